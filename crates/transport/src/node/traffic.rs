//! One call's messages to and from its node.
//!
//! A stalled communicator must not block another, though they share queues and a pool. So a letter
//! that finds its queue full waits here instead, and a payload that finds the pool exhausted is cut
//! into as many letters as it takes. Both are slow, rare, and always make progress.

use bytemuck::Zeroable;
use ring_core::{Error, IN_FLIGHT, Rank, Result};

use super::Seat;
use super::pool::Refusal;
use super::queue::{INLINE_BYTES, Letter};
use crate::link::{Call, Peer};

pub(crate) struct Traffic {
    /// The letter that has been reserved.
    draft: Letter,
    /// Its payload, if that must be cut up.
    loose: Vec<u8>,
    /// Messages that have not fitted into their queues yet, oldest first.
    backlog: Vec<Parcel>,
    /// The first `held` are in use. Boxes keep inline payloads in place as the list grows.
    #[expect(clippy::vec_box)]
    received: Vec<Box<Received>>,
    held: usize,
}

struct Parcel {
    to: Peer,
    letter: Letter,
    loose: Vec<u8>,
    /// How much of `loose` has left.
    sent: usize,
}

struct Received {
    from: Seat,
    letter: Letter,
    /// A payload that came in several letters, or as much of it as has arrived.
    pieced: Vec<u8>,
}

impl Default for Traffic {
    fn default() -> Self {
        let draft = Letter::zeroed();
        Self { draft, loose: Vec::new(), backlog: Vec::new(), received: Vec::new(), held: 0 }
    }
}

impl Traffic {
    #[inline]
    pub fn reserve(
        &mut self,
        call: Call<'_>,
        to: impl Iterator<Item = Peer> + Clone,
        len: usize,
    ) -> Result<Option<*mut u8>> {
        let waiting_for = |seat| self.backlog.iter().filter(|parcel| parcel.to.at == seat).count();
        if !self.backlog.is_empty() && to.clone().any(|peer| waiting_for(peer.at) >= IN_FLIGHT) {
            return Ok(None);
        }
        self.draft.sign(call.signature);
        self.draft.len = u32::try_from(len).expect("a segment is far below 4 GiB");
        self.draft.block = Letter::INLINE;
        if len <= INLINE_BYTES {
            return Ok(Some(self.draft.inline.as_mut_ptr()));
        }
        let lend = || call.mailbox().lend(call.channel.tag(), to.clone().map(|peer| peer.at), len);
        match lend() {
            Ok((block, slot)) => {
                self.draft.block = block;
                Ok(Some(slot))
            }
            Err(Refusal::Ahead) => {
                match to.clone().find(|peer| call.mailbox().has_departed(peer.at)) {
                    Some(peer) => Err(Error::PeerGone { peer: peer.member }),
                    None => Ok(None),
                }
            }
            Err(Refusal::Exhausted) => {
                self.loose.resize(len, 0);
                Ok(Some(self.loose.as_mut_ptr()))
            }
        }
    }

    #[inline]
    pub fn send(&mut self, call: Call<'_>, to: impl Iterator<Item = Peer>) {
        for peer in to {
            self.draft.tag = peer.tag;
            let unhindered = self.backlog.is_empty() && self.loose.is_empty();
            if !(unhindered && call.mailbox().post(peer.at, &self.draft)) {
                let loose = self.loose.clone();
                self.backlog.push(Parcel { to: peer, letter: self.draft, loose, sent: 0 });
            }
        }
        self.loose.clear();
    }

    /// Whether the backlog is empty.
    #[inline]
    pub fn flush(&mut self, call: Call<'_>) -> Result<bool> {
        if !self.backlog.is_empty() {
            self.work_off_backlog(call)?;
        }
        Ok(self.backlog.is_empty())
    }

    #[inline]
    pub fn receive(
        &mut self,
        call: Call<'_>,
        member: Rank,
        from: Seat,
        len: usize,
    ) -> Result<Option<*const u8>> {
        if self.held == self.received.len() {
            self.received.push(Box::new(Received {
                from,
                letter: Letter::zeroed(),
                pieced: vec![],
            }));
        }
        let Received { from: sender, letter, pieced } = &mut *self.received[self.held];
        let mailbox = call.mailbox();
        let departed = mailbox.has_departed(from);
        while mailbox.collect(from, call.channel.tag(), letter) {
            call.signature.check(member, &letter.signature())?;
            if letter.len as usize != len {
                return Err(Error::Length {
                    peer: member,
                    expected: len,
                    got: letter.len as usize,
                });
            }
            let payload = if letter.block != Letter::INLINE {
                mailbox.block(from, letter.block).cast_const()
            } else if len <= INLINE_BYTES {
                letter.inline.as_ptr()
            } else {
                pieced.extend_from_slice(&letter.inline[..INLINE_BYTES.min(len - pieced.len())]);
                if pieced.len() < len {
                    continue;
                }
                pieced.as_ptr()
            };
            (*sender, self.held) = (from, self.held + 1);
            return Ok(Some(payload));
        }
        if departed { Err(Error::PeerGone { peer: member }) } else { Ok(None) }
    }

    #[inline]
    pub fn release(&mut self, call: Call<'_>) {
        for message in &mut self.received[..self.held] {
            match message.letter.block {
                Letter::INLINE => message.pieced = Vec::new(),
                block => call.mailbox().give_back(message.from, block),
            }
        }
        self.held = 0;
    }

    pub fn abandon(&mut self, call: Call<'_>) {
        self.release(call);
        *self = Self::default();
    }

    #[cold]
    fn work_off_backlog(&mut self, call: Call<'_>) -> Result<()> {
        let mut index = 0;
        while index < self.backlog.len() {
            let (earlier, rest) = self.backlog.split_at_mut(index);
            let to = rest[0].to;
            let departed = call.mailbox().has_departed(to.at);
            if earlier.iter().all(|parcel| parcel.to.at != to.at) && rest[0].post(call) {
                self.backlog.remove(index);
            } else if departed {
                return Err(Error::PeerGone { peer: to.member });
            } else {
                index += 1;
            }
        }
        Ok(())
    }
}

impl Parcel {
    /// Posts as much as fits, and returns whether that was all.
    fn post(&mut self, call: Call<'_>) -> bool {
        loop {
            let piece = &self.loose[self.sent..self.loose.len().min(self.sent + INLINE_BYTES)];
            self.letter.inline[..piece.len()].copy_from_slice(piece);
            if !call.mailbox().post(self.to.at, &self.letter) {
                return false;
            }
            self.sent += piece.len();
            if self.sent == self.loose.len() {
                return true;
            }
        }
    }
}

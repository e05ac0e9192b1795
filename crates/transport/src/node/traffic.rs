//! One call's messages to and from its node.
//!
//! A stalled communicator must not block another, though they share queues and a pool. So a letter
//! that finds its queue full waits here instead, and a payload that finds the pool exhausted is cut
//! into as many letters as it takes. Both are slow, rare, and always make progress.
//!
//! Before it comes to that, a payload that finds the mapped part of the pool full is spilt: it goes
//! through the rest, at the cost of a copy by the kernel on each side.

use std::mem;

use bytemuck::Zeroable;
use ring_core::{Error, IN_FLIGHT, Rank, Result};

use super::pool::{Block, Refusal};
use super::queue::{INLINE_BYTES, Letter};
use super::{Mailbox, Seat};
use crate::link::{Call, Peer};

pub(crate) struct Traffic {
    /// The letter that has been reserved.
    draft: Letter,
    /// The block that it names for each receiver; none if its payload is inline.
    blocks: Vec<Block>,
    /// Its payload, if that must be spilt or cut up.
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
    /// A payload that was spilt, or one that came in several letters, or as much of it as has arrived.
    pieced: Vec<u8>,
}

impl Default for Traffic {
    fn default() -> Self {
        // A sender may first run ahead in any call, even one that has often been made before.
        let (draft, backlog) = (Letter::zeroed(), Vec::with_capacity(8 * IN_FLIGHT));
        Self { draft, blocks: vec![], loose: vec![], backlog, received: vec![], held: 0 }
    }
}

impl Traffic {
    #[inline]
    pub fn reserve(
        &mut self,
        call: Call<'_>,
        to: impl Iterator<Item = Peer> + Clone,
        len: usize,
        slots: &mut Vec<*mut u8>,
    ) -> Result<bool> {
        let waiting_for = |seat| self.backlog.iter().filter(|parcel| parcel.to.at == seat).count();
        if !self.backlog.is_empty() && to.clone().any(|peer| waiting_for(peer.at) >= IN_FLIGHT) {
            return Ok(false);
        }
        self.draft.len = u32::try_from(len).expect("a segment is far below 4 GiB");
        self.blocks.clear();
        if len <= INLINE_BYTES {
            slots.push(self.draft.inline.as_mut_ptr());
            return Ok(true);
        }

        let (mailbox, seats) = (call.mailbox(), to.clone().map(|peer| peer.at));
        if self.reuse_blocks(mailbox, seats.clone(), len) {
            slots
                .extend(seats.zip(&self.blocks).map(|(seat, &block)| mailbox.address(seat, block)));
            return Ok(true);
        }
        match mailbox.lend(call.channel.tag(), seats.clone(), len) {
            Ok(block) => {
                if mailbox.is_mapped(block) {
                    slots.extend(seats.clone().next().map(|seat| mailbox.address(seat, block)));
                } else {
                    slots.push(self.loose_slot(len));
                }
                self.blocks.extend(seats.map(|_| block));
            }
            Err(Refusal::Ahead) => {
                let gone = to.clone().find(|peer| mailbox.has_departed(peer.at));
                return gone.map_or(Ok(false), |peer| Err(Error::PeerGone { peer: peer.member }));
            }
            Err(Refusal::Exhausted) => slots.push(self.loose_slot(len)),
        }
        Ok(true)
    }

    /// Finds a block for each receiver that is already in this core's cache, or takes none. A fold
    /// answers in the very blocks that its operands came in.
    #[inline]
    fn reuse_blocks(
        &mut self,
        mailbox: &Mailbox,
        to: impl Iterator<Item = Seat> + Clone,
        len: usize,
    ) -> bool {
        let held = &mut self.received[..self.held];
        let operand = |held: &[Box<Received>], seat| {
            held.iter().map(Box::as_ref).position(|Received { from, letter, .. }| {
                *from == seat && letter.block.is_keepable() && letter.len as usize == len
            })
        };
        if to.clone().all(|seat| operand(held, seat).is_some()) {
            for seat in to {
                let letter = &mut held[operand(held, seat).expect("found just above")].letter;
                self.blocks
                    .push(mailbox.turn_round(seat, mem::replace(&mut letter.block, Block::NONE)));
            }
        } else if let (Some(seat), 1) = (to.clone().next(), to.count()) {
            self.blocks.extend(mailbox.take_kept(seat, len));
        }
        !self.blocks.is_empty()
    }

    #[inline]
    pub fn send(&mut self, call: Call<'_>, to: impl Iterator<Item = Peer> + Clone) {
        if !self.loose.is_empty() {
            self.spill(call, to.clone());
        }
        for (index, peer) in to.enumerate() {
            self.draft.block = self.blocks.get(index).copied().unwrap_or(Block::NONE);
            (self.draft.tag, self.draft.signature) = (peer.tag, call.signature_for(peer.member));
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
        // All that a peer sent is visible once its departure is, so one more look settles it.
        let mut departed = false;
        loop {
            if !mailbox.collect(from, call.channel.tag(), len, letter) {
                match (departed, mailbox.has_departed(from)) {
                    (true, _) => return Err(Error::PeerGone { peer: member }),
                    (false, false) => return Ok(None),
                    (false, true) => departed = true,
                }
                continue;
            }
            call.signature_for(member).check(member, &letter.signature)?;
            if letter.len as usize != len {
                return Err(Error::Length {
                    peer: member,
                    expected: len,
                    got: letter.len as usize,
                });
            }
            let payload = if letter.block != Block::NONE {
                if mailbox.is_mapped(letter.block) {
                    mailbox.address(from, letter.block.reversed()).cast_const()
                } else {
                    *pieced = fetch(mailbox, from, letter)?;
                    pieced.as_ptr()
                }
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
    }

    #[inline]
    pub fn release(&mut self, call: Call<'_>) {
        for message in &mut self.received[..self.held] {
            match message.letter.block {
                Block::NONE => message.pieced = Vec::new(),
                block => call.mailbox().give_back(message.from, block),
            }
        }
        self.held = 0;
    }

    /// A member whose queue is full.
    pub fn slow_receiver(&self) -> Option<Rank> {
        self.backlog.first().map(|parcel| parcel.to.member)
    }

    pub fn abandon(&mut self, call: Call<'_>) {
        self.release(call);
        *self = Self::default();
    }

    #[cold]
    fn loose_slot(&mut self, len: usize) -> *mut u8 {
        self.loose.resize(len, 0);
        self.loose.as_mut_ptr()
    }

    /// Moves a loose payload to its block, if it has one. Failing that, it will be cut up.
    #[cold]
    fn spill(&mut self, call: Call<'_>, to: impl Iterator<Item = Peer>) {
        let Some(&block) = self.blocks.first() else { return };
        match call.mailbox().spill(block, to.map(|peer| peer.at), &self.loose) {
            Ok(()) => self.loose.clear(),
            Err(_) => self.blocks.clear(),
        }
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

/// Takes a spilt payload, after which its letter names no block.
#[cold]
fn fetch(mailbox: &Mailbox, from: Seat, letter: &mut Letter) -> Result<Vec<u8>> {
    let mut payload = vec![0; letter.len as usize];
    mailbox.fetch(from, mem::replace(&mut letter.block, Block::NONE), &mut payload).map_err(
        |error| Error::Transport(format!("cannot read the node's shared file: {error}")),
    )?;
    Ok(payload)
}

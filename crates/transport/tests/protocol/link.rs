//! A rank of a model, and the little that the protocol asks of a call.

use std::rc::Rc;

use ring_core::{Collected, PACKET_BYTES, Rank, Result, Signature};

use crate::Name;
use crate::node::{LocalRank, Mailbox, Neighbour, Region, Traffic};
use crate::packet::Header;

/// One communicator on one rank, with calls that wait. Ranks are local ranks, and all use the same name.
pub struct Link {
    channel: Channel,
    traffic: Traffic,
}

pub struct Channel {
    region: Region,
    mailbox: Rc<Mailbox>,
    name: Name,
}

#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub channel: &'a Channel,
}

#[derive(Clone, Copy)]
pub struct Peer {
    pub member: Rank,
    pub at: LocalRank,
}

impl Link {
    /// One for each rank of a new node. A rank departs when its last link is dropped.
    pub fn node<const RANKS: usize>() -> [Self; RANKS] {
        Self::on(&Region::new(RANKS))
    }

    /// The same, in a given region.
    pub fn on<const RANKS: usize>(region: &Region) -> [Self; RANKS] {
        std::array::from_fn(|local| {
            // SAFETY: each local rank is taken once.
            let mailbox = Rc::new(unsafe { Mailbox::new(region.clone(), local) });
            let channel = Channel { region: region.clone(), mailbox, name: Name::ROOT };
            Self { channel, traffic: Traffic::default() }
        })
    }

    /// A second communicator on the same rank.
    pub fn sibling(&self) -> Self {
        let Channel { region, mailbox, name } = &self.channel;
        let channel =
            Channel { region: region.clone(), mailbox: mailbox.clone(), name: name.child(0) };
        Self { channel, traffic: Traffic::default() }
    }

    /// Sends message `number`, of `len` bytes, and waits until it has left.
    pub fn send(&mut self, to: &[Rank], number: u8, len: usize) -> Result<()> {
        let (call, mut slots) = (&Call { channel: &self.channel }, vec![]);
        let bytes = payload(number, len);
        // As the executor does, it first tries to post a short message.
        if let (&[member], ..=PACKET_BYTES) = (to, len) {
            let (neighbour, header) =
                (call.neighbour(Peer { member, at: member }), || call.header(member, len, 0));
            // SAFETY: the payload fits.
            if unsafe { self.traffic.post(neighbour, header, &bytes[..]) } {
                return Ok(());
            }
        }
        until(|| {
            Ok(self.traffic.reserve(call, call.nearby(to), (len, None), |slot| slots.push(slot))?)
        })?;
        for slot in slots {
            // SAFETY: a slot holds `len` bytes.
            unsafe { self.channel.region.write(slot, &bytes) };
        }
        self.traffic.send(call, call.nearby(to), len);
        until(|| Ok(self.traffic.flush(*call)?))
    }

    /// Waits for a message, checks that it is `number`, and holds it.
    pub fn hold(&mut self, from: Rank, number: u8, len: usize) -> Result<()> {
        let (call, peer) = (&Call { channel: &self.channel }, Peer { member: from, at: from });
        // The first poll goes as a sprint's does.
        let mut may_collect = len <= PACKET_BYTES;
        until(|| {
            let message = match std::mem::take(&mut may_collect) {
                // SAFETY: it is given no place.
                true => match unsafe {
                    self.traffic
                        .collect(call.neighbour(peer), (len, None), || call.header(from, len, 0))
                } {
                    Collected::Message(bytes) => Some(bytes),
                    _ => None,
                },
                false => self.traffic.receive(call, peer, len)?.map(|(bytes, _)| bytes),
            };
            let Some(bytes) = message else { return Ok(false) };
            // SAFETY: a message that is held has `len` bytes.
            assert_eq!(unsafe { self.channel.region.read(bytes, len) }, payload(number, len));
            Ok(true)
        })
    }

    /// Gives back the messages that are held.
    pub fn release(&mut self) {
        self.traffic.release(Call { channel: &self.channel });
    }

    /// Waits for a message, checks that it is `number`, and gives it back.
    pub fn receive(&mut self, from: Rank, number: u8, len: usize) -> Result<()> {
        self.hold(from, number, len).map(|()| self.release())
    }
}

impl Channel {
    pub fn name(&self) -> Name {
        self.name
    }
}

impl<'a> Call<'a> {
    pub fn mailbox(self) -> &'a Mailbox {
        &self.channel.mailbox
    }

    pub fn neighbour(self, peer: Peer) -> &'a Neighbour {
        &self.mailbox().neighbours()[peer.at]
    }

    pub fn nearby(self, members: &[Rank]) -> impl Iterator<Item = Peer> + Clone {
        members.iter().map(|&member| Peer { member, at: member })
    }

    pub fn header(self, to: Rank, len: usize, place: u32) -> Header {
        Header {
            signature: self.signature_for(to),
            name: self.channel.name,
            len: len as u32,
            place,
        }
    }

    pub fn signature_for(self, _peer: Rank) -> Signature {
        Signature::default()
    }
}

/// Polls. Two ranks that wait could take turns for ever, so after a few polls loom tries no more
/// variants of the execution, and just runs it to its end.
fn until(mut is_done: impl FnMut() -> Result<bool>) -> Result<()> {
    const POLLS: usize = 4;
    let mut polls = 0;
    while !is_done()? {
        polls += 1;
        if polls == POLLS {
            loom::skip_branch();
        }
        loom::thread::yield_now();
    }
    Ok(())
}

fn payload(number: u8, len: usize) -> Vec<u8> {
    (0..len).map(|index| number.wrapping_add(index as u8)).collect()
}

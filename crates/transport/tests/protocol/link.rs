//! A rank of a model, and the little that the protocol asks of a call.

use std::rc::Rc;

use ring_core::{Rank, Result, Signature};

use crate::node::{Mailbox, Region, Seat, Traffic};

/// One communicator on one rank, with calls that wait. Ranks are seats, and all use the same tag.
pub struct Link {
    channel: Channel,
    traffic: Traffic,
}

pub struct Channel {
    region: Region,
    mailbox: Rc<Mailbox>,
    tag: u32,
}

#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub channel: &'a Channel,
}

#[derive(Clone, Copy)]
pub struct Peer {
    pub member: Rank,
    pub at: Seat,
    pub tag: u32,
}

impl Link {
    /// One for each rank of a new node. A rank departs when its last link is dropped.
    pub fn node<const RANKS: usize>() -> [Self; RANKS] {
        Self::on(&Region::new(RANKS))
    }

    /// The same, in a given region.
    pub fn on<const RANKS: usize>(region: &Region) -> [Self; RANKS] {
        std::array::from_fn(|seat| {
            // SAFETY: each seat is taken once.
            let mailbox = Rc::new(unsafe { Mailbox::new(region.clone(), seat) });
            let channel = Channel { region: region.clone(), mailbox, tag: 0 };
            Self { channel, traffic: Traffic::default() }
        })
    }

    /// A second communicator on the same rank.
    pub fn sibling(&self) -> Self {
        let Channel { region, mailbox, tag } = &self.channel;
        let channel = Channel { region: region.clone(), mailbox: mailbox.clone(), tag: tag + 1 };
        Self { channel, traffic: Traffic::default() }
    }

    /// Sends message `number`, of `len` bytes, and waits until it has left.
    pub fn send(&mut self, to: &[Rank], number: u8, len: usize) -> Result<()> {
        let (call, mut slots) = (Call { channel: &self.channel }, vec![]);
        let to = to.iter().map(|&member| Peer { member, at: member, tag: call.channel.tag });
        until(|| self.traffic.reserve(call, to.clone(), len, &mut slots))?;
        for slot in slots {
            // SAFETY: a slot holds `len` bytes.
            unsafe { self.channel.region.write(slot, &payload(number, len)) };
        }
        self.traffic.send(call, to);
        until(|| self.traffic.flush(call))
    }

    /// Waits for a message, checks that it is `number`, and holds it.
    pub fn hold(&mut self, from: Rank, number: u8, len: usize) -> Result<()> {
        let call = Call { channel: &self.channel };
        until(|| {
            let Some(bytes) = self.traffic.receive(call, from, from, len)? else {
                return Ok(false);
            };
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
    pub fn tag(&self) -> u32 {
        self.tag
    }
}

impl<'a> Call<'a> {
    pub fn mailbox(self) -> &'a Mailbox {
        &self.channel.mailbox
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

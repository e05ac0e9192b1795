//! Messages between neighbours that can use each other's device memory.
//!
//! The receiver speaks first. If the message will be stored, it says where, and the sender's kernel
//! writes it there. If it will be folded, the sender says where it lies, and the receiver's kernel
//! reads it there. So a ring's all-reduce is one fused kernel, which reads each input once and writes
//! each output once. Memory that cannot be shared costs one more copy, through the sender's arena.
//!
//! The caller's buffers are mapped only while the call runs, when they cannot be freed. No kernel
//! ever waits for another rank: only hosts do.

use std::collections::VecDeque;

use bytemuck::{Pod, Zeroable};
use ring_core::{Error, IN_FLIGHT, Rank, Result, SendRecv};

use super::Means;
use crate::{Gpu, Identity, Lease, Mark, Neighbourhood, Queue, Shared};

pub(super) struct Mapped {
    first: Rank,
    partners: Vec<Partner>,
    /// The message that has been reserved: for each receiver, where it must fetch it, if it must.
    reserved: Vec<(Rank, Option<Shared>)>,
    slot: Option<Lease>,
    /// The senders of held messages that lie in their memory.
    borrowed: Vec<Rank>,
    closing: bool,
}

struct Partner {
    identity: Identity,
    /// Whether the call involves it, and it has not said [`Kind::Closed`].
    listening: bool,
    involved: bool,
    /// Notes for it, each to leave once the queue has reached a mark.
    outbox: VecDeque<(Option<Mark>, Note)>,
    /// Where it wants this rank's next messages.
    wishes: VecDeque<Option<Shared>>,
    /// Where this rank wants its next messages.
    expected: VecDeque<Option<*mut u8>>,
    /// Where those that it has sent lie, unless they are where they were wanted.
    delivered: VecDeque<Option<Shared>>,
    /// This rank's messages that it has yet to fetch.
    loans: VecDeque<Option<Lease>>,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Note {
    kind: u32,
    has_place: u32,
    place: Shared,
}

enum Kind {
    Wish,
    Delivery,
    /// The oldest loan has been read.
    Fetched,
    /// The sender has unmapped everything, and this is its last note.
    Closed,
}

impl Mapped {
    pub fn new(neighbours: Option<&Neighbourhood>) -> Self {
        let partner = |&identity| Partner {
            identity,
            listening: false,
            involved: false,
            outbox: VecDeque::new(),
            wishes: VecDeque::new(),
            expected: VecDeque::new(),
            delivered: VecDeque::new(),
            loans: VecDeque::new(),
        };
        Self {
            first: neighbours.map_or(0, |neighbours| neighbours.first),
            partners: neighbours.iter().flat_map(|group| &group.identities).map(partner).collect(),
            reserved: Vec::new(),
            slot: None,
            borrowed: Vec::new(),
            closing: false,
        }
    }

    pub fn reaches(&self, peer: Rank) -> bool {
        peer.wrapping_sub(self.first) < self.partners.len()
    }

    pub fn expect(&mut self, gpu: &mut Gpu, from: Rank, into: Option<*mut u8>) -> Result<()> {
        let partner = self.partner(from);
        let place = into.and_then(|into| gpu.device.share(into, &partner.identity));
        partner.expected.push_back(into);
        partner.outbox.push_back((None, Note::new(Kind::Wish, place)));
        Ok(())
    }

    pub fn receive(&mut self, gpu: &mut Gpu, from: Rank) -> Result<Option<*const u8>> {
        let partner = self.partner(from);
        if !partner.listening && partner.delivered.front() != Some(&None) {
            return Err(Error::PeerGone { peer: from });
        }
        let Some(place) = partner.delivered.pop_front() else { return Ok(None) };
        let wanted = partner.expected.pop_front().flatten();
        let Some(place) = place else { return Ok(Some(wanted.unwrap_or_default())) };
        let data = gpu.device.map(&place, &partner.identity).ok_or_else(|| {
            Error::Device(format!(
                "cannot map rank {from}'s buffer; RINGFOLD_TRANSPORT=mpi avoids that"
            ))
        })?;
        self.borrowed.push(from);
        Ok(Some(data))
    }

    pub fn release(&mut self, gpu: &mut Gpu) -> Result<()> {
        while let Some(from) = self.borrowed.pop() {
            let read = gpu.device.mark(Queue::Main)?;
            self.partner(from).outbox.push_back((Some(read), Note::new(Kind::Fetched, None)));
        }
        Ok(())
    }

    pub fn reserve(
        &mut self,
        gpu: &mut Gpu,
        to: &[Rank],
        len: usize,
        lent: Option<*const u8>,
        slots: &mut Vec<*mut u8>,
    ) -> Result<bool> {
        let mut ready = true;
        for &peer in to {
            let partner = self.partner(peer);
            if !partner.listening {
                return Err(Error::PeerGone { peer });
            }
            ready &= !partner.wishes.is_empty() && partner.loans.len() < IN_FLIGHT;
        }
        self.reserved.clear();
        if !ready {
            return Ok(false);
        }
        for &peer in to {
            let Partner { identity, wishes, .. } = &self.partners[peer - self.first];
            let place = if len == 0 {
                None
            } else if let Some(target) = wishes[0].and_then(|wish| gpu.device.map(&wish, identity))
            {
                slots.push(target);
                None
            } else if let Some(place) = lent.and_then(|data| gpu.device.share(data, identity)) {
                Some(place)
            } else {
                if self.slot.is_none() {
                    gpu.reserve_arena()?;
                    self.slot = gpu.slot(len)?;
                    slots.extend(self.slot.as_ref().map(Lease::data));
                }
                match self.slot.as_ref().and_then(|slot| gpu.device.share(slot.data(), identity)) {
                    None if gpu.has_slots_out() => return Ok(false),
                    None => {
                        return Err(Error::Device(format!(
                            "no room for {len} bytes of scratch; free some device memory"
                        )));
                    }
                    place => place,
                }
            };
            self.reserved.push((peer, place));
        }
        Ok(true)
    }

    pub fn send(&mut self, gpu: &mut Gpu) -> Result<()> {
        let slot = self.slot.take();
        for (peer, place) in self.reserved.drain(..) {
            let partner = &mut self.partners[peer - self.first];
            partner.wishes.pop_front();
            partner.loans.extend(place.map(|_| slot.clone()));
            partner
                .outbox
                .push_back((Some(gpu.device.mark(Queue::Main)?), Note::new(Kind::Delivery, place)));
        }
        Ok(())
    }

    pub fn is_flushed(&self) -> bool {
        self.partners.iter().all(|partner| partner.outbox.is_empty() && partner.loans.is_empty())
    }

    /// Lets go of all that neighbours have shared. One that still needs this rank then fails.
    pub fn close(&mut self, gpu: &mut Gpu) {
        if !std::mem::replace(&mut self.closing, true) {
            gpu.device.unmap_all();
            for partner in self.partners.iter_mut().filter(|partner| partner.involved) {
                partner.outbox = [(None, Note::new(Kind::Closed, None))].into();
            }
        }
    }

    pub fn is_closed(&self) -> bool {
        self.partners.iter().all(|partner| !partner.listening && partner.outbox.is_empty())
    }

    pub fn pump(&mut self, means: &mut Means<'_, '_>) -> Result<()> {
        for (peer, partner) in (self.first..).zip(&mut self.partners) {
            while let Some(&(mark, note)) = partner.outbox.front() {
                let due = mark.map_or(Ok(true), |mark| means.gpu.device.reached(mark))?;
                if !due || !means.host.try_send(peer, bytemuck::bytes_of(&note))? {
                    break;
                }
                partner.outbox.pop_front();
            }
            while partner.listening
                && let Some(note) = means.host.receive(peer, size_of::<Note>())?
            {
                // SAFETY: the message has that length, and any bytes are a note.
                partner.take(unsafe { note.cast::<Note>().read_unaligned() });
                means.host.release()?;
            }
        }
        Ok(())
    }

    fn partner(&mut self, peer: Rank) -> &mut Partner {
        let partner = &mut self.partners[peer - self.first];
        if !partner.involved {
            (partner.involved, partner.listening) = (true, true);
        }
        partner
    }
}

impl Partner {
    fn take(&mut self, note: Note) {
        let place = (note.has_place == 1).then_some(note.place);
        match note.kind {
            kind if kind == Kind::Wish as u32 => self.wishes.push_back(place),
            kind if kind == Kind::Delivery as u32 => self.delivered.push_back(place),
            kind if kind == Kind::Fetched as u32 => drop(self.loans.pop_front()),
            _ => {
                self.listening = false;
                self.loans.clear();
            }
        }
    }
}

impl Note {
    fn new(kind: Kind, place: Option<Shared>) -> Self {
        Self {
            kind: kind as u32,
            has_place: place.is_some().into(),
            place: place.unwrap_or(Shared::zeroed()),
        }
    }
}

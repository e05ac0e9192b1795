//! Messages between neighbours that can use each other's device memory.
//!
//! The receiver speaks first. If the message will be stored, it says where, and the sender's kernel
//! writes it there. If it will be folded, the sender says where it lies, and the receiver's kernel
//! reads it there. So a ring's all-reduce is one fused kernel, which reads each input once and writes
//! each output once. Memory that is not [lent](Lending) costs one more copy, through the sender's arena.
//!
//! An empty message is left out, since ranks have just compared their calls. No kernel ever waits for another rank: only hosts do.

use std::collections::VecDeque;
use std::mem::offset_of;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytemuck::{Pod, Zeroable};
use ring_core::{Error, IN_FLIGHT, Rank, Result, SendRecv};

use super::Means;
use crate::depot::Mapping;
use crate::{Gpu, Identity, Lease, Lending, Mark, Neighbourhood, Queue, Registered, Shared};

pub(super) struct Mapped {
    first: Rank,
    partners: Vec<Partner>,
    /// The message that has been reserved: for each receiver, where it must fetch it, if it must.
    reserved: Vec<(Rank, Option<Shared>)>,
    slot: Option<Lease>,
    /// The senders of held messages that lie in their memory.
    borrowed: Vec<Rank>,
    lending: Lending,
    /// What the call uses of other processes' memory.
    mappings: Vec<Arc<Mapping>>,
    /// If processes take turns on the GPU, how long its first message waits for the others, and since when it has.
    grace: Option<(Duration, Option<Instant>)>,
    closing: bool,
}

struct Partner {
    identity: Identity,
    /// Whether the call involves it, and it has not said [`Kind::Closed`].
    listening: bool,
    involved: bool,
    outbox: VecDeque<(Due, Note)>,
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

/// When a note may leave.
#[derive(Clone, Copy, PartialEq)]
enum Due {
    Now,
    At(Mark),
    /// At the queue's next mark. One mark can then serve several notes, and one launch several patches.
    AtNextMark,
}

enum Kind {
    Wish,
    Delivery,
    /// The oldest loan has been read.
    Fetched,
    /// The sender has finished with the receiver's memory, and this is its last note.
    Closed,
}

impl Mapped {
    pub fn new(neighbours: Option<&Neighbourhood>, lending: Lending) -> Self {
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
            lending,
            mappings: Vec::new(),
            grace: neighbours.and_then(Neighbourhood::round_of_turns).map(|round| (round, None)),
            closing: false,
        }
    }

    pub fn reaches(&self, peer: Rank) -> bool {
        peer.wrapping_sub(self.first) < self.partners.len()
    }

    pub fn expect(&mut self, gpu: &mut Gpu, from: Rank, len: usize, into: Option<*mut u8>) {
        let (lending, partner) = (self.lending, self.partner(from));
        let place = into.and_then(|into| gpu.share(span(into, len), &partner.identity, lending));
        partner.expected.push_back(into);
        partner.outbox.push_back((Due::Now, Note::new(Kind::Wish, place)));
    }

    pub fn receive(&mut self, gpu: &mut Gpu, from: Rank) -> Result<Option<*const u8>> {
        // Work on the first message alone would take a turn, and work on the others one more.
        if let Some((grace, since)) = &mut self.grace {
            let is_due =
                |partner: &Partner| !partner.expected.is_empty() && partner.delivered.is_empty();
            if self.partners.iter().any(is_due)
                && since.get_or_insert_with(Instant::now).elapsed() < *grace
            {
                return Ok(None);
            }
            self.grace = None;
        }
        let partner = self.partner(from);
        if !partner.listening && partner.delivered.front() != Some(&None) {
            return Err(Error::PeerGone { peer: from });
        }
        let Some(place) = partner.delivered.pop_front() else { return Ok(None) };
        let wanted = partner.expected.pop_front().flatten();
        let Some(place) = place else { return Ok(Some(wanted.unwrap_or_default())) };
        let owner = partner.identity;
        let data = gpu.map(&place, &owner, &mut self.mappings).ok_or_else(|| {
            Error::Device(format!(
                "cannot map rank {from}'s buffer; RINGFOLD_TRANSPORT=mpi avoids that"
            ))
        })?;
        self.borrowed.push(from);
        Ok(Some(data))
    }

    pub fn release(&mut self, gpu: &Gpu) {
        while let Some(from) = self.borrowed.pop() {
            self.partner(from).outbox.push_back((Due::after(gpu), Note::new(Kind::Fetched, None)));
        }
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
            let place = if let Some(target) =
                wishes[0].and_then(|wish| gpu.map(&wish, identity, &mut self.mappings))
            {
                slots.push(target);
                None
            } else if let Some(place) =
                lent.and_then(|data| gpu.share(span(data, len), identity, self.lending))
            {
                Some(place)
            } else {
                if self.slot.is_none() {
                    gpu.reserve_arena()?;
                    self.slot = gpu.slot(len)?;
                    slots.extend(self.slot.as_ref().map(Lease::data));
                }
                let refusal = |problem| {
                    Error::Device(format!(
                        "{problem} {len} bytes of scratch; free some device memory"
                    ))
                };
                let slot = match &self.slot {
                    Some(slot) => span(slot.data(), len),
                    None if gpu.has_slots_out() => return Ok(false),
                    None => return Err(refusal("no room for")),
                };
                Some(
                    gpu.share(slot, identity, self.lending)
                        .ok_or_else(|| refusal("cannot share"))?,
                )
            };
            self.reserved.push((peer, place));
        }
        Ok(true)
    }

    pub fn send(&mut self, gpu: &Gpu) {
        let slot = self.slot.take();
        for (peer, place) in self.reserved.drain(..) {
            let partner = &mut self.partners[peer - self.first];
            partner.wishes.pop_front();
            partner.loans.extend(place.map(|_| slot.clone()));
            partner.outbox.push_back((Due::after(gpu), Note::new(Kind::Delivery, place)));
        }
    }

    /// Marks the queue for the notes that wait for that: if any is a delivery, or else only if the rank `is_waiting`.
    pub fn settle(&mut self, gpu: &mut Gpu, is_waiting: bool) -> Result<()> {
        let is_urgent = |(due, note): &(Due, Note)| {
            *due == Due::AtNextMark && (is_waiting || note.kind == Kind::Delivery as u32)
        };
        if self.partners.iter().flat_map(|partner| &partner.outbox).any(is_urgent) {
            let mark = gpu.mark(Queue::Main)?;
            let all = self.partners.iter_mut().flat_map(|partner| &mut partner.outbox);
            all.filter(|(due, _)| *due == Due::AtNextMark)
                .for_each(|(due, _)| *due = Due::At(mark));
        }
        Ok(())
    }

    pub fn is_flushed(&self) -> bool {
        self.partners.iter().all(|partner| partner.outbox.is_empty() && partner.loans.is_empty())
    }

    /// Lets go of all that neighbours have shared, or leaves it to a `keeper`. One that still needs this rank then fails.
    pub fn close(&mut self, keeper: Option<&mut Registered>) {
        if !std::mem::replace(&mut self.closing, true) {
            if let Some(keeper) = keeper {
                std::mem::swap(&mut keeper.theirs, &mut self.mappings);
            }
            self.mappings.clear();
            for partner in self.partners.iter_mut().filter(|partner| partner.involved) {
                partner.outbox = [(Due::Now, Note::new(Kind::Closed, None))].into();
            }
        }
    }

    pub fn is_closed(&self) -> bool {
        self.partners.iter().all(|partner| !partner.listening && partner.outbox.is_empty())
    }

    pub fn pump(&mut self, means: &mut Means<'_, '_>) -> Result<()> {
        for (peer, partner) in (self.first..).zip(&mut self.partners) {
            // Within a process, a place is only an address, and a note fits the shortest kind of message.
            let is_stranger = partner.identity.process != means.gpu.depot.identity.process;
            let len = if is_stranger { size_of::<Note>() } else { offset_of!(Note, place.offset) };
            while let Some(&(due, note)) = partner.outbox.front() {
                let is_due = match due {
                    Due::At(mark) => means.gpu.device.reached(mark)?,
                    _ => due == Due::Now,
                };
                if !is_due || !means.host.try_send(peer, &bytemuck::bytes_of(&note)[..len])? {
                    break;
                }
                partner.outbox.pop_front();
            }
            while partner.listening
                && let Some(bytes) = means.host.receive(peer, len)?
            {
                let mut note = Note::zeroed();
                // SAFETY: the message has that length, and any bytes are a note.
                unsafe { bytes.copy_to_nonoverlapping((&raw mut note).cast(), len) };
                partner.take(note);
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

impl Due {
    /// After all that is in the queue now.
    fn after(gpu: &Gpu) -> Self {
        gpu.device.last_mark(Queue::Main).map_or(Self::AtNextMark, Self::At)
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

fn span(start: *const u8, len: usize) -> Range<usize> {
    start.addr()..start.addr() + len
}

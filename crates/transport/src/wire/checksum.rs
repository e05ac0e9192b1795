//! A wire that verifies every message of another.
//!
//! A message travels as a copy, behind a [`Seal`]. It reaches its receiver's buffer only if the two still agree, so
//! headers, credits and notices are covered like any payload.
//!
//! Nothing tells which communicator a corrupted message was for, and that one would wait for it or take the next in its
//! place. So from then on every receive fails, except those of notices, by which ranks release each other.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use bytemuck::{Pod, Zeroable};
use ring_core::{Corruption, Error, Rank, Result, Site};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{Ticket, Wire};
use crate::{HostName, Mutex};

/// It reads and writes the bytes of its messages, so they must be on the host.
pub struct ChecksumWire {
    inner: Arc<dyn Wire>,
    rank: Rank,
    hosts: Vec<HostName>,
    /// The frames that no transfer holds, by their length. A network registers each only once.
    spares: Mutex<BTreeMap<usize, Vec<Frame>>>,
    /// The first that it has met.
    corruption: OnceLock<Corruption>,
}

/// What comes before a message.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Seal {
    /// The message's, since a wire does not tell how much has come.
    len: u64,
    /// Its XXH3-64, seeded with its receiver and its tag.
    checksum: u64,
}

const SEAL_BYTES: usize = size_of::<Seal>();

/// Room for a seal and a message.
type Frame = Vec<u8>;

/// What a ticket points to. One that is never spent leaks, as its frame must.
struct Transfer {
    /// The inner wire's, until that is spent.
    ticket: Option<Ticket>,
    frame: Frame,
    /// Absent in a send.
    receive: Option<Receive>,
}

#[derive(Clone, Copy)]
struct Receive {
    from: Option<Rank>,
    tag: u32,
    data: *mut u8,
    capacity: usize,
}

impl ChecksumWire {
    /// That of a `rank`, in a job whose ranks are on these `hosts` and all have one.
    ///
    /// # Safety
    ///
    /// The wire must be given no tickets but its own, and none that is spent.
    pub unsafe fn around(inner: Arc<dyn Wire>, rank: Rank, hosts: Vec<HostName>) -> Self {
        Self { inner, rank, hosts, spares: Mutex::default(), corruption: OnceLock::new() }
    }

    /// One for a message of up to `len` bytes.
    fn take_frame(&self, len: usize) -> Frame {
        let room = SEAL_BYTES + len.next_power_of_two();
        let spare = self.spares.lock().get_mut(&room).and_then(Vec::pop);
        spare.unwrap_or_else(|| vec![0; room])
    }

    /// Spends a ticket whose frame the inner wire has finished with.
    fn retire(&self, ticket: &Ticket) {
        let Transfer { frame, .. } = Transfer::end(ticket);
        self.spares.lock().entry(frame.len()).or_default().push(frame);
    }

    /// Hands a `receive` the message that has come in a `frame`, if it is intact.
    fn deliver(&self, frame: &[u8], Receive { from, tag, data, capacity }: Receive) -> Result<()> {
        let (seal, room) = frame[..SEAL_BYTES + capacity].split_at(SEAL_BYTES);
        let Seal { len, checksum: expected } = bytemuck::pod_read_unaligned(seal);
        let message = room.get(..len as usize);
        let intact = message.filter(|message| checksum(message, self.rank, tag) == expected);
        let message = intact.ok_or_else(|| self.note_corruption(from))?;
        // SAFETY: the receive has not ended, so its buffer is writable, and the message fits.
        unsafe { data.copy_from_nonoverlapping(message.as_ptr(), message.len()) };
        Ok(())
    }

    #[cold]
    fn note_corruption(&self, from: Option<Rank>) -> Error {
        let site = |rank: Rank| Site { rank, host: self.hosts[rank].to_string() };
        let found = || Corruption { call: None, sender: from.map(site), receiver: site(self.rank) };
        self.corruption.get_or_init(found).clone().into()
    }
}

impl Wire for ChecksumWire {
    unsafe fn send(&self, to: Rank, tag: u32, data: *const u8, len: usize) -> Result<Ticket> {
        let mut frame = self.take_frame(len);
        let (seal, message) = frame[..SEAL_BYTES + len].split_at_mut(SEAL_BYTES);
        // SAFETY: the caller's promise.
        unsafe { data.copy_to_nonoverlapping(message.as_mut_ptr(), len) };
        let checksum = checksum(message, to, tag);
        seal.copy_from_slice(bytemuck::bytes_of(&Seal { len: len as u64, checksum }));
        // SAFETY: the transfer keeps the frame until the send has ended.
        let ticket = unsafe { self.inner.send(to, tag, frame.as_ptr(), SEAL_BYTES + len) }?;
        Ok(Transfer { ticket: Some(ticket), frame, receive: None }.begin())
    }

    unsafe fn receive(
        &self,
        from: Option<Rank>,
        tag: u32,
        data: *mut u8,
        capacity: usize,
    ) -> Result<Ticket> {
        let (mut frame, room) = (self.take_frame(capacity), SEAL_BYTES + capacity);
        // Otherwise a message that has lost all its bytes would pass for the frame's last.
        frame[..SEAL_BYTES].fill(u8::MAX);
        // SAFETY: the transfer keeps the frame until the receive has ended.
        let ticket = unsafe { self.inner.receive(from, tag, frame.as_mut_ptr(), room) }?;
        let receive = Some(Receive { from, tag, data, capacity });
        Ok(Transfer { ticket: Some(ticket), frame, receive }.begin())
    }

    /// A ticket whose test fails lasts until it is cancelled or forgotten.
    fn test(&self, ticket: &mut Ticket) -> Result<bool> {
        let transfer = Transfer::of(ticket);
        if let (Some(corruption), Some(Receive { from: Some(_), .. })) =
            (self.corruption.get(), transfer.receive)
        {
            transfer.ticket.take().into_iter().for_each(|inner| self.inner.cancel_receive(inner));
            return Err(corruption.clone().into());
        }
        if !transfer.ticket.as_mut().map_or(Ok(true), |inner| self.inner.test(inner))? {
            return Ok(false);
        }
        transfer.ticket = None;
        transfer.receive.map_or(Ok(()), |receive| self.deliver(&transfer.frame, receive))?;
        self.retire(ticket);
        Ok(true)
    }

    fn cancel_receive(&self, mut ticket: Ticket) {
        let inner = Transfer::of(&mut ticket).ticket.take();
        inner.into_iter().for_each(|inner| self.inner.cancel_receive(inner));
        self.retire(&ticket);
    }

    fn forget_send(&self, ticket: Ticket) {
        let Transfer { ticket: inner, frame, .. } = Transfer::end(&ticket);
        inner.into_iter().for_each(|inner| self.inner.forget_send(inner));
        frame.leak();
    }

    fn receives_from_any(&self) -> bool {
        self.inner.receives_from_any()
    }

    fn node(&self) -> Option<u64> {
        self.inner.node()
    }

    fn suits_any_thread(&self) -> bool {
        self.inner.suits_any_thread()
    }

    fn idle(&self) {
        self.inner.idle();
    }

    fn is_open(&self) -> bool {
        self.inner.is_open()
    }

    fn eager_bytes(&self, is_same_host: bool) -> usize {
        self.inner.eager_bytes(is_same_host).saturating_sub(SEAL_BYTES)
    }

    fn largest_tag(&self) -> u32 {
        self.inner.largest_tag()
    }
}

impl Transfer {
    fn begin(self) -> Ticket {
        Ticket(Box::into_raw(Box::new(self)).expose_provenance())
    }

    fn of(ticket: &mut Ticket) -> &mut Self {
        // SAFETY: whoever made the wire has promised that its tickets come from `begin`, and are not spent.
        unsafe { &mut *std::ptr::with_exposed_provenance_mut(ticket.0) }
    }

    /// Spends the ticket.
    fn end(ticket: &Ticket) -> Self {
        // SAFETY: as above.
        *unsafe { Box::from_raw(std::ptr::with_exposed_provenance_mut(ticket.0)) }
    }
}

/// That of a `message` for a rank. One that goes astray, to another rank or tag, has the wrong one there.
fn checksum(message: &[u8], to: Rank, tag: u32) -> u64 {
    xxh3_64_with_seed(message, (to as u64) << 32 | u64::from(tag))
}

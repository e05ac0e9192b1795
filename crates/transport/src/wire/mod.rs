//! Messages over anything that can move bytes between ranks.
//!
//! A short message is a *packet*: a header, and the payload after it. All communicators' packets from
//! one peer come through one [port], whose receive starts before the wire is first polled for them.
//! Where a packet would pass the wire's limit for sending at once, it goes in pieces. Where the receiver
//! can [foretell](forecast) the header, that is left out.
//!
//! A long message goes straight between the callers' buffers where it can. A wire cannot withdraw a
//! send, so one starts only against a *credit*: a header from the receiver, which says under which tag
//! it will start the receive. That holds even if its call fails. So a sender can always finish what it
//! has started, before it lets its caller free the buffer.

mod checksum;
mod envelope;
mod forecast;
mod framing;
mod mpi;
mod port;
mod posting;
mod receiving;
mod sending;
mod staging;
mod tags;

use ring_core::{LinkCosts, Rank, Result};

use crate::packet::Header;
pub use checksum::ChecksumWire;
pub use mpi::MpiWire;
pub(crate) use port::Port;
pub(crate) use posting::Posting;
pub(crate) use receiving::Receiving;
pub(crate) use sending::Sending;

/// The longest payload of a packet: over sockets. Copying more costs more than waiting for a credit.
pub(crate) const EAGER_BYTES: usize = LinkCosts::SOCKETS.eager_bytes;
/// The same over a faster network.
pub(crate) const RDMA_EAGER_BYTES: usize = 40 << 10;
/// The same in a job on one host, where a credit comes sooner.
pub(crate) const LOCAL_EAGER_BYTES: usize = 8 << 10;
/// The tests in one poll of a call whose thread has nothing else to do. What ends between two polls waits longer.
pub(crate) const PATIENCE: u32 = 32;
const HEADER_BYTES: usize = size_of::<Header>();

/// The tags that ringfold uses.
pub(crate) enum Tag {}

impl Tag {
    pub const NOTICE: u32 = 0;
    const PACKET: u32 = 1;
    /// A packet's further pieces.
    const PIECE: u32 = 2;
    /// The first of those for long messages.
    const LONG: u16 = 3;
}

/// Whether a wire must be told of a round's messages. A packet needs no credit. If it is the only one, its
/// receive can start with the rank's own send, and so before the wire is polled.
#[inline]
pub fn needs_notice(messages: usize, longest: usize) -> bool {
    messages > 1 || longest > LOCAL_EAGER_BYTES
}

/// Whether a send that has just started needs no test.
#[inline(always)]
fn is_complete(wire: &(impl Wire + ?Sized), send: &Ticket) -> bool {
    wire.completed().is_some_and(|completed| completed.0 == send.0)
}

/// Non-blocking, tagged messages of bytes.
///
/// Between two ranks, sends and receives with the same tag match in the order in which they were
/// started. A send need not complete before its receive has started. Testing any transfer must let
/// all of them make progress.
pub trait Wire: Send + Sync {
    /// Starts sending `len` bytes.
    ///
    /// # Safety
    ///
    /// They must stay readable and unchanged until the transfer completes.
    unsafe fn send(&self, to: Rank, tag: u32, data: *const u8, len: usize) -> Result<Ticket>;

    /// Starts receiving a message of at most `capacity` bytes. It may come from any rank only if
    /// [`receives_from_any`](Self::receives_from_any) says so.
    ///
    /// # Safety
    ///
    /// They must stay writable until the transfer completes or is cancelled.
    unsafe fn receive(
        &self,
        from: Option<Rank>,
        tag: u32,
        data: *mut u8,
        capacity: usize,
    ) -> Result<Ticket>;

    /// Whether a transfer has completed. If so, its ticket is spent. An error ends the transfer too:
    /// as in MPI, its buffer is not used again.
    fn test(&self, ticket: &mut Ticket) -> Result<bool>;

    /// Withdraws a receive. Its buffer is not written after this returns.
    fn cancel_receive(&self, ticket: Ticket);

    /// Stops watching a send, which may or may not complete. Unless it has failed, its bytes
    /// stay readable for good.
    fn forget_send(&self, ticket: Ticket);

    /// Whether a receive may leave its sender open. Without that, a rank that fails or disagrees
    /// cannot always release the others.
    fn receives_from_any(&self) -> bool {
        true
    }

    /// A number that the ranks of this rank's node have in common, and no others. Schedules then keep most bytes
    /// within nodes. It changes no result, and counts only if every rank gives one.
    fn node(&self) -> Option<u64> {
        None
    }

    /// Whether a thread of ringfold's own may use it at any time, as stream-ordered calls need.
    fn suits_any_thread(&self) -> bool {
        false
    }

    /// Called when the thread can do nothing until a transfer completes. It may wait for one.
    fn idle(&self) {
        std::thread::yield_now();
    }

    /// Whether it may still be called. Asked only when ringfold lets go of it.
    fn is_open(&self) -> bool {
        true
    }

    /// The longest message that it sends without waiting for the receiver, to a rank on the same host
    /// or on another. It is only a hint: ringfold cuts messages that are a little longer.
    fn eager_bytes(&self, _is_same_host: bool) -> usize {
        usize::MAX
    }

    /// The ticket, if there is one, that [`send`](Self::send) gives for a transfer that is complete
    /// already. Ringfold then need not test it.
    fn completed(&self) -> Option<Ticket> {
        None
    }

    /// The longest message that it sends with less ado than a [prepared](Self::prepare_send) one.
    fn inline_bytes(&self) -> usize {
        usize::MAX
    }

    /// Prepares a longer send that will be started many times, if it can.
    fn prepare_send(&self, _to: Rank, _tag: u32, _data: *const u8, _len: usize) -> Option<Ticket> {
        None
    }

    /// Prepares a receive that will be started many times, if it can and that saves time.
    fn prepare_receive(
        &self,
        _from: Rank,
        _tag: u32,
        _data: *mut u8,
        _capacity: usize,
    ) -> Option<Ticket> {
        None
    }

    /// Starts a transfer that was prepared, and is not under way. An error from [`test`](Self::test) spends
    /// the `prepared` ticket too, as in Open MPI.
    ///
    /// # Safety
    ///
    /// As for [`send`](Self::send) or [`receive`](Self::receive).
    unsafe fn start_prepared(&self, _prepared: &mut Ticket) -> Result<Ticket> {
        unreachable!("it prepares none")
    }

    /// Forgets such a transfer. Only a send may be under way.
    fn discard_prepared(&self, _prepared: Ticket) {}

    /// The largest tag that it can carry.
    fn largest_tag(&self) -> u32 {
        i32::MAX as u32
    }

    /// Itself, if it is MPI. Most calls are then compiled with its methods inlined.
    #[doc(hidden)]
    fn as_mpi(&self) -> Option<&MpiWire> {
        None
    }
}

/// A [`Wire`]'s name for a transfer in flight.
#[derive(Debug)]
pub struct Ticket(pub usize);

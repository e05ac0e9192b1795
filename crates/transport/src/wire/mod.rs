//! Messages over anything that can move bytes between ranks.

mod greeting;
mod mpi;
mod receiving;
mod sending;
mod staging;

use ring_core::{Rank, Result};

pub(crate) use greeting::Lane;
pub use mpi::MpiWire;
pub(crate) use receiving::Receiving;
pub(crate) use sending::Sending;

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

    /// Called when the thread can do nothing until a transfer completes. It may wait for one.
    fn idle(&self) {
        std::thread::yield_now();
    }

    /// Whether it may still be called. Asked only when ringfold lets go of it.
    fn is_open(&self) -> bool {
        true
    }

    /// The largest tag that it can carry.
    fn largest_tag(&self) -> u32 {
        i32::MAX as u32
    }
}

/// A [`Wire`]'s name for a transfer in flight.
#[derive(Debug)]
pub struct Ticket(pub usize);

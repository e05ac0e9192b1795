//! Messages over anything that can move bytes between ranks.

mod mpi;
mod staging;
mod traffic;

use ring_core::{Rank, Result};

pub use mpi::MpiWire;
pub(crate) use traffic::Traffic;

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

    /// Starts receiving a message of at most `capacity` bytes.
    ///
    /// # Safety
    ///
    /// They must stay writable until the transfer completes or is cancelled.
    unsafe fn receive(
        &self,
        from: Rank,
        tag: u32,
        data: *mut u8,
        capacity: usize,
    ) -> Result<Ticket>;

    /// Whether a transfer has completed. If so, its ticket is spent.
    fn test(&self, ticket: &mut Ticket) -> Result<bool>;

    /// Withdraws a receive. Its buffer is not written after this returns.
    fn cancel_receive(&self, ticket: Ticket);

    /// Stops watching a send, which may or may not complete.
    fn forget_send(&self, ticket: Ticket);

    /// Lets traffic that is not ringfold's make progress.
    fn progress(&self);

    /// The largest tag that it can carry.
    fn largest_tag(&self) -> u32;
}

/// A [`Wire`]'s name for a transfer in flight.
#[derive(Debug)]
pub struct Ticket(pub usize);

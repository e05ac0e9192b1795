//! Messages between the ranks of a node, through memory that they all map.
//!
//! Each pair of ranks has a [queue] of packets each way. A short payload travels in the packet
//! itself, next to the flag that announces it. A longer one lies in its sender's [pool], where
//! the receivers read it in place. Every communicator shares these, so memory does not grow with
//! their number, and pages are only backed once a pair has used them.
//!
//! `tests/protocol` model-checks the protocol, with its own [region], [sizes] and [sync].

mod allowance;
mod file;
mod frame;
mod handover;
mod host;
mod layout;
mod mailbox;
mod pool;
mod queue;
mod region;
mod sizes;
mod sync;
#[cfg(test)]
mod tests;
mod traffic;

pub use allowance::room_for_a_region;
pub use handover::{Invitation, Listener};
pub use host::{Cores, HostName, Resident};
pub use layout::Layout;
pub use mailbox::Mailbox;
pub(crate) use mailbox::Neighbour;
pub use region::Region;
pub use traffic::POSTED_BYTES;
pub(crate) use traffic::Traffic;

/// A rank's index among those of its node.
pub(crate) type LocalRank = usize;

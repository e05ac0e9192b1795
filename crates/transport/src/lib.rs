//! Messages between ranks: threads, shared memory and MPI point-to-point.
//!
//! Ranks of one node, be they threads or processes, write to each other's [`Mailbox`]. All others
//! are reached over a [`Wire`], such as MPI. Three lifetimes keep communicators cheap:
//!
//! | Type | One for each | Holds |
//! |---|---|---|
//! | [`Endpoint`] | rank of a job | the mailbox and the wire |
//! | [`Channel`] | communicator | its name, and a route to each member |
//! | [`Link`] | call in flight | its messages; this is the [`SendRecv`](ring_core::SendRecv) |

mod call_log;
mod channel;
mod control;
mod endpoint;
mod link;
mod mutex;
mod node;
mod packet;
mod waiting;
mod wire;

pub use channel::{Channel, Members};
pub use control::{Noticeboard, is_off_wire, keep_off_wire};
pub use endpoint::{Endpoint, Neighbourhood};
pub use link::{Link, LinkState, known};
pub use mutex::{Mutex, is_serial, set_serial};
pub use node::{
    Cores, HostName, Invitation, Layout, Listener, Mailbox, POSTED_BYTES, Region, Resident,
    room_for_a_region,
};
pub use packet::Name;
pub use waiting::Waiting;
pub use wire::{ChecksumWire, MpiWire, Ticket, Wire, needs_notice};

/// Gives a `value` back on a path that short calls seldom take, so that theirs is laid out straight.
#[cold]
fn seldom<T>(value: T) -> T {
    value
}

/// Does some `work` in a function of its own, so that its caller needs no registers for it.
#[inline(never)]
fn apart<T>(work: impl FnOnce() -> T) -> T {
    work()
}

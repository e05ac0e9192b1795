//! The crate's own protocol, over memory that loom watches.

#![allow(dead_code, reason = "the crate has uses for these files that no model has")]

#[path = "../../../src/node/frame.rs"]
mod frame;
#[path = "../../../src/node/mailbox.rs"]
mod mailbox;
#[path = "../../../src/node/pool.rs"]
mod pool;
#[path = "../../../src/node/queue.rs"]
mod queue;
#[path = "../../../src/node/traffic.rs"]
mod traffic;

mod region;

pub use mailbox::Mailbox;
pub(crate) use mailbox::Neighbour;
pub use region::Region;
pub(crate) use traffic::Traffic;

pub type LocalRank = usize;

/// So small that a few messages use everything up.
pub mod sizes {
    /// Each end can write three packets before it needs the pile.
    pub const CELLS: u32 = 8;
    /// Just too long for one packet.
    pub const GRANULE_BYTES: usize = super::queue::INLINE_BYTES + 8;
    pub const POOL_BYTES: usize = 3 * GRANULE_BYTES;
    pub const KEEPABLE_BYTES: usize = 2 * GRANULE_BYTES;
    pub const KEPT_BLOCKS: usize = 1;
    pub const SHORT_DEPTH: usize = 2;
}

mod sync {
    use bytemuck::Zeroable;
    use loom::cell::UnsafeCell;
    pub use loom::sync::atomic::AtomicU64;

    use super::queue::Packet;

    /// Taking a pointer counts as the access, which holds if no atomic operation comes between them.
    pub struct Cell {
        packet: UnsafeCell<Packet>,
        flag: AtomicU64,
    }

    impl Cell {
        pub fn new() -> Self {
            Self { packet: UnsafeCell::new(Packet::zeroed()), flag: AtomicU64::new(0) }
        }

        pub fn flag(&self) -> &AtomicU64 {
            &self.flag
        }

        pub fn as_ptr(&self) -> *const Packet {
            self.packet.with(|packet| packet)
        }

        pub fn as_mut_ptr(&self) -> *mut Packet {
            self.packet.with_mut(|packet| packet)
        }
    }
}

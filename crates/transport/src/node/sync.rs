//! What queues are made of. The model checker substitutes types that track every access.

use std::cell::UnsafeCell;
pub use std::sync::atomic::AtomicU64;

use super::queue::Packet;

/// A place for one packet.
#[repr(C, align(128))]
pub struct Cell(UnsafeCell<Packet>);

const _: () = assert!(size_of::<Cell>() == 128);

impl Cell {
    #[inline]
    pub fn flag(&self) -> &AtomicU64 {
        // SAFETY: the field is aligned, and in a cell is only ever accessed through this.
        unsafe { AtomicU64::from_ptr(&raw mut (*self.0.get()).flag) }
    }

    /// The packet, for reading all but its flag straight away.
    #[inline]
    pub fn as_ptr(&self) -> *const Packet {
        self.0.get()
    }

    /// The packet, for writing all but its flag straight away.
    #[inline]
    pub fn as_mut_ptr(&self) -> *mut Packet {
        self.0.get()
    }
}

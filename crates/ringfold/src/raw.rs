//! All that a front needs, beyond the names that any program uses: it makes a [`Front`] and
//! [`Addresses`] of its own arguments, and has a [`Communicator`](crate::Communicator) `execute` or `launch` them.
//!
//! This is the interface between ringfold's own crates, and may change in any release.

pub use ring_core::{Layout, Overlap, SoftFloat};
pub use transport::{Mutex as SpinLock, Name, keep_off_wire, set_serial};

pub use crate::api::exact::add_exactly;
pub use crate::api::persistent::Prepared;
pub use crate::call::{Addresses, Args, Extent, Front, Keepsake, Key};
pub use crate::engine::progress::{
    advance_all, advance_neglected, drive_in_common, is_busy, wait_until,
};
pub use crate::engine::record::Recorded;
pub use crate::engine::stall::call_off_if;
pub use crate::support::{lock, say};

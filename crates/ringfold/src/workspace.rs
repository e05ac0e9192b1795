//! What a call in flight needs besides its arguments.
//!
//! It belongs to the calling thread, not to the communicator, so a repeated call allocates nothing and
//! a thousand communicators need no more memory than one.

use std::cell::Cell;
use std::ops::{Deref, DerefMut};

use ring_core::{AlignedBytes, Executor};
use transport::LinkState;

use crate::gpu::Gpus;
use crate::plans::Plans;

#[derive(Default)]
pub(crate) struct Workspace {
    pub host: HostSpace,
    pub gpus: Gpus,
}

/// What every call uses.
#[derive(Default)]
pub(crate) struct HostSpace {
    pub plans: Plans,
    pub executor: Executor,
    pub link: LinkState,
    pub scratch: AlignedBytes,
    pub working: AlignedBytes,
}

/// A thread's workspace, or a new one if that is in use. It goes back when dropped.
pub(crate) struct Borrowed(Option<Box<Workspace>>);

thread_local! {
    static KEPT: Cell<Option<Box<Workspace>>> = const { Cell::new(None) };
}

impl Workspace {
    #[inline]
    pub fn borrow() -> Borrowed {
        // Exit handlers still make calls when the thread's own storage is gone.
        Borrowed(Some(KEPT.try_with(Cell::take).ok().flatten().unwrap_or_default()))
    }
}

impl Deref for Borrowed {
    type Target = Workspace;

    #[inline]
    fn deref(&self) -> &Workspace {
        self.0.as_ref().expect("present until dropped")
    }
}

impl DerefMut for Borrowed {
    #[inline]
    fn deref_mut(&mut self) -> &mut Workspace {
        self.0.as_mut().expect("present until dropped")
    }
}

impl Drop for Borrowed {
    #[inline]
    fn drop(&mut self) {
        KEPT.try_with(|kept| kept.set(self.0.take())).ok();
    }
}

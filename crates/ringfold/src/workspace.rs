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
    /// Those of calls that were in flight at the same time.
    spare: Option<Box<Self>>,
    spares: usize,
}

/// What every call uses.
#[derive(Default)]
pub(crate) struct HostSpace {
    pub engine: Engine,
    pub link: LinkState,
    pub scratch: AlignedBytes,
    pub working: AlignedBytes,
}

#[derive(Default)]
pub(crate) struct Engine {
    pub plans: Plans,
    pub executor: Executor,
}

/// A thread's workspace, or a new one if that is in use. It goes back when dropped.
pub(crate) struct Borrowed(Option<Box<Workspace>>);

const MOST_SPARES: usize = 7;
/// Only a custom op with huge elements takes more working memory than this.
const KEPT_BYTES: usize = 6 << 20;

thread_local! {
    static KEPT: Cell<Option<Box<Workspace>>> = const { Cell::new(None) };
}

impl Workspace {
    #[inline(always)]
    pub fn borrow() -> Borrowed {
        // Exit handlers still make calls when the thread's own storage is gone.
        let take = |kept: &Cell<Option<Box<Self>>>| {
            let mut first = kept.take()?;
            kept.set(first.spare.take());
            Some(first)
        };
        Borrowed(Some(KEPT.try_with(take).ok().flatten().unwrap_or_default()))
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
        let Some(mut workspace) = self.0.take() else { return };
        let HostSpace { scratch, working, .. } = &mut workspace.host;
        if scratch.capacity() + working.capacity() > KEPT_BYTES {
            (*scratch, *working) = Default::default();
        }
        let keep = |kept: &Cell<Option<Box<Workspace>>>| match kept.take() {
            Some(first) if first.spares == MOST_SPARES => kept.set(Some(first)),
            first => {
                workspace.spares = first.as_ref().map_or(0, |first| first.spares + 1);
                workspace.spare = first;
                kept.set(Some(workspace));
            }
        };
        KEPT.try_with(keep).ok();
    }
}

//! What a running call needs besides its arguments.
//!
//! It belongs to the context, not to a communicator, so a repeated call allocates nothing and a thousand
//! communicators need no more memory than one.

use std::ptr::null_mut;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Arc, Mutex};

use device::{Depots, Gpus, Stream};
use ring_core::{Accumulator, AlignedBytes, Executor, LocalSum, Plan, VastStores, Working};
use transport::LinkState;

use super::cache::Cache;
use super::stall::StallDetector;
use crate::lock;

#[derive(Default)]
pub(crate) struct Workspace {
    pub cache: Cache,
    pub executor: Executor,
    pub link: LinkState,
    /// That of any window but the first.
    pub plan: Plan,
    /// The scratch space, the space aside and the bounce buffers.
    pub spaces: [AlignedBytes; 3],
    pub working: Working,
    pub stores: VastStores,
    pub gpus: Gpus,
    pub stall: StallDetector,
    /// Whether it is known to be fit for keeping.
    pub is_tidy: bool,
    /// Whether it is the first of its [`Workspaces`], which has a place of its own.
    is_first: bool,
}

/// The workspaces that no call is using.
pub(crate) struct Workspaces {
    /// From a `Box`, or null while a call has it.
    first: AtomicPtr<Workspace>,
    /// Those of calls that ran at the same time.
    others: Mutex<Vec<Box<Workspace>>>,
    /// Whether threads may use them at once even if they are said to [take turns](transport::is_serial).
    is_always_shared: bool,
    depots: Arc<Depots>,
}

// SAFETY: its pointers are only those of the call that has it, which are good on any thread.
unsafe impl Send for Workspace {}

const MOST_OTHERS: usize = 7;
/// Only a custom op with huge elements takes more working memory than this.
const KEPT_BYTES: usize = 22 << 20;

impl Workspaces {
    pub fn new(is_always_shared: bool) -> Arc<Self> {
        let depots = Arc::default();
        let first = Box::into_raw(Workspace::new(&depots, true));
        Arc::new(Self { first: first.into(), others: Mutex::default(), is_always_shared, depots })
    }

    #[inline(always)]
    pub fn take(&self) -> Box<Workspace> {
        let first = if transport::is_serial() && !self.is_always_shared {
            let first = self.first.load(Relaxed);
            self.first.store(null_mut(), Relaxed);
            first
        } else {
            self.first.swap(null_mut(), Acquire)
        };
        match first {
            // SAFETY: it came from a box, and is now this thread's.
            first if !first.is_null() => unsafe { Box::from_raw(first) },
            _ => self.take_other(),
        }
    }

    #[inline(always)]
    pub fn give_back(&self, mut workspace: Box<Workspace>) {
        if !workspace.is_tidy {
            workspace.tidy();
        }
        match workspace.is_first {
            true => self.first.store(Box::into_raw(workspace), Release),
            false => self.keep_other(workspace),
        }
    }

    /// Adds `terms` to a real and an imaginary sum, wherever they lie, after the work on a `stream`.
    ///
    /// # Safety
    ///
    /// Their pointers must be to that many aligned elements.
    pub unsafe fn add_exactly(
        &self,
        stream: Stream,
        terms: &LocalSum,
        sums: &mut [Accumulator; 2],
    ) -> ring_core::Result<()> {
        let mut workspace = self.take();
        // SAFETY: the caller's promise.
        let outcome = unsafe { workspace.gpus.add_exactly(stream, terms, sums) };
        self.give_back(workspace);
        outcome
    }

    #[cold]
    fn take_other(&self) -> Box<Workspace> {
        lock(&self.others).pop().unwrap_or_else(|| Workspace::new(&self.depots, false))
    }

    #[cold]
    fn keep_other(&self, workspace: Box<Workspace>) {
        let others = &mut *lock(&self.others);
        others.extend((others.len() < MOST_OTHERS).then_some(workspace));
    }
}

impl Drop for Workspaces {
    fn drop(&mut self) {
        drop(self.take());
    }
}

impl Workspace {
    fn new(depots: &Arc<Depots>, is_first: bool) -> Box<Self> {
        Box::new(Self { gpus: Gpus::new(Arc::clone(depots)), is_first, ..Self::default() })
    }

    #[inline(never)]
    fn tidy(&mut self) {
        self.link.tidy();
        if self.spaces.iter().map(AlignedBytes::capacity).sum::<usize>() + self.working.capacity()
            > KEPT_BYTES
        {
            (self.spaces, self.working) = Default::default();
        }
        self.is_tidy = true;
    }
}

//! Ringfold's side of each MPI communicator: made by its first collective, and freed with it.

use std::cell::{Cell, RefCell, UnsafeCell};
use std::collections::BTreeMap;
use std::ffi::c_int;
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::{Arc, Mutex};

use libmpi::Comm;
use ringfold::{Communicator, Rank};

use crate::call::{Stop, contain};
use crate::failure::Failure;
use crate::lock;
use crate::process::Process;
use crate::recent::{Epoch, Recent};
use crate::report::Reason;

/// An intracommunicator that has carried a collective.
pub struct Served {
    pub comm: Comm,
    pub engine: Communicator,
    /// Room for a call's list of chunks, kept so that the next call allocates nothing.
    pub chunks: Vec<Range<usize>>,
}

impl Served {
    /// The rank that the program names as `root`.
    #[inline]
    pub fn root(&self, root: c_int) -> Result<Rank, Failure> {
        let size = self.engine.size();
        if (root as usize) < size { Ok(root as usize) } else { Err(Failure::Root { root, size }) }
    }
}

/// Ringfold's side of one communicator, for each thread that needs its own.
///
/// MPI lets only one thread at a time use a communicator for a collective. But vendors tolerate several
/// on one of a single rank, and libraries rely on that with `MPI_COMM_SELF`.
struct Slot {
    is_alone: bool,
    served: Mutex<BTreeMap<Option<libc::pthread_t>, Box<UnsafeCell<Served>>>>,
}

impl Slot {
    fn owner(&self) -> Option<libc::pthread_t> {
        // SAFETY: it always succeeds.
        self.is_alone.then(|| unsafe { libc::pthread_self() })
    }

    fn get(&self) -> Option<NonNull<Served>> {
        lock(&self.served).get(&self.owner()).and_then(|served| NonNull::new(served.get()))
    }
}

static SLOTS: Mutex<BTreeMap<Comm, Arc<Slot>>> = Mutex::new(BTreeMap::new());
static EPOCH: Epoch = Epoch::new();

thread_local! {
    static RECENT: Recent<Comm, NonNull<Served>> = const { Recent::new(&EPOCH) };
    /// The communicator that this thread is freeing, and where its slot waits meanwhile.
    static FREEING: Cell<Option<(Comm, *const LastUse)>> = const { Cell::new(None) };
}

type LastUse = RefCell<Option<Arc<Slot>>>;

/// Ringfold's side of `comm`, which lives until that is freed. Collective the first time.
#[inline(always)]
pub fn find(process: &Process, comm: Comm) -> Result<NonNull<Served>, Stop> {
    Recent::of_thread(&RECENT).get_or(comm, || look_up(process, comm))
}

/// Counts a call on `comm` that has failed here, since other ranks may be carrying it out.
///
/// # Safety
/// As for [`serve`](crate::call::serve).
pub unsafe fn forgo(comm: Comm) {
    if let Some(mut served) = existing(comm).and_then(|slot| slot.get()) {
        // SAFETY: the caller's promise.
        unsafe { served.as_mut() }.engine.forgo();
    }
}

/// Runs `free`, the vendor's `MPI_Comm_free`.
///
/// The program's own attribute callbacks may still reduce on `comm`, after ringfold's has run or
/// when it is too late to add one. What they use must not outlive the handle.
pub fn while_freeing<T>(comm: Comm, free: impl FnOnce() -> T) -> T {
    struct Frame(Option<(Comm, *const LastUse)>, LastUse);
    impl Drop for Frame {
        fn drop(&mut self) {
            FREEING.set(self.0);
            self.1.take().into_iter().for_each(discard);
        }
    }
    let frame = Frame(FREEING.get(), LastUse::default());
    FREEING.set(Some((comm, &frame.1)));
    free()
}

/// Whether this thread is in the middle of freeing `comm`.
pub fn is_freeing(comm: Comm) -> bool {
    last_use(comm, |_| ()).is_some()
}

/// Drops ringfold's side of every communicator.
pub fn forget_all() {
    let slots = std::mem::take(&mut *lock(&SLOTS));
    slots.into_values().for_each(discard);
}

fn look_up(process: &Process, comm: Comm) -> Result<NonNull<Served>, Stop> {
    if let Some(served) = existing(comm).and_then(|slot| slot.get()) {
        return Ok(served);
    }
    let served = connect(process, comm)?;
    let slot = keep(process, comm, served.engine.size() == 1)?;
    lock(&slot.served).insert(slot.owner(), Box::new(UnsafeCell::new(served)));
    Ok(slot.get().expect("inserted just above"))
}

fn existing(comm: Comm) -> Option<Arc<Slot>> {
    let listed = lock(&SLOTS).get(&comm).cloned();
    listed.or_else(|| last_use(comm, |waiting| waiting.borrow().clone())?)
}

fn connect(process: &Process, comm: Comm) -> Result<Served, Stop> {
    let mpi = process.mpi;
    if mpi.is_null_comm(comm) || (mpi.is_predefined(comm) && !mpi.is_running()) {
        return Err(Stop::PassOn(Reason::NoCommunicator));
    }
    if mpi.is_inter(comm).map_err(Failure::Raised)? {
        return Err(Stop::PassOn(Reason::Intercommunicator));
    }
    Ok(Served { comm, engine: process.connect(comm)?, chunks: Vec::new() })
}

/// The slot that lasts until `comm` is gone. Another thread may have just made it.
fn keep(process: &Process, comm: Comm, is_alone: bool) -> Result<Arc<Slot>, Stop> {
    let new = Arc::new(Slot { is_alone, served: Mutex::default() });
    if last_use(comm, |waiting| waiting.replace(Some(new.clone()))).is_some() {
        return Ok(new);
    }
    let slot = lock(&SLOTS).entry(comm).or_insert(new.clone()).clone();
    if Arc::ptr_eq(&slot, &new) && !process.mpi.is_predefined(comm) {
        process.mpi.when_comm_freed(comm, forget).map_err(Failure::Raised)?;
    }
    Ok(slot)
}

fn forget(comm: Comm) {
    let Some(slot) = lock(&SLOTS).remove(&comm) else { return };
    last_use(comm, |waiting| waiting.replace(Some(slot.clone())));
    discard(slot);
}

fn discard(slot: Arc<Slot>) {
    EPOCH.advance();
    let _ = contain::<_, Failure>(move || {
        drop(slot);
        Ok(())
    });
}

/// Runs `body` if this thread is in the middle of freeing `comm`.
fn last_use<T>(comm: Comm, body: impl FnOnce(&LastUse) -> T) -> Option<T> {
    let (_, waiting) = FREEING.get().filter(|&(freeing, _)| freeing == comm)?;
    // SAFETY: `while_freeing` withdraws the pointer before its frame ends.
    Some(body(unsafe { &*waiting }))
}

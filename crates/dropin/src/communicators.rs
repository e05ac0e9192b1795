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
use crate::given::Given;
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

struct Slot(UnsafeCell<Served>);

// SAFETY: MPI lets only one thread at a time use a communicator for a collective, or free it.
unsafe impl Sync for Slot {}

static SLOTS: Mutex<BTreeMap<Comm, Arc<Slot>>> = Mutex::new(BTreeMap::new());
static EPOCH: Epoch = Epoch::new();

thread_local! {
    static RECENT: Recent<Given<Comm>, NonNull<Served>> = const { Recent::new(&EPOCH) };
    /// The communicator that this thread is freeing, and where its slot waits meanwhile.
    static FREEING: Cell<Option<(Comm, *const LastUse)>> = const { Cell::new(None) };
}

type LastUse = RefCell<Option<Arc<Slot>>>;

/// Ringfold's side of `comm`, which lives until that is freed. Collective the first time.
#[inline(always)]
pub fn find(process: &Process, comm: Given<Comm>) -> Result<NonNull<Served>, Stop> {
    Recent::of_thread(&RECENT).get_or(comm, || look_up(process, comm.resolve(process.mpi)))
}

/// Counts a call on `comm` that has failed here, since other ranks may be carrying it out.
///
/// # Safety
/// No other thread may be in a collective on `comm`.
pub unsafe fn forgo(comm: Comm) {
    if let Some(slot) = existing(comm) {
        // SAFETY: the caller's promise.
        unsafe { &mut *slot.0.get() }.engine.forgo();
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
    let slot = existing(comm).map_or_else(|| keep(process, comm, connect(process, comm)?), Ok)?;
    Ok(NonNull::from(&slot.0).cast())
}

fn existing(comm: Comm) -> Option<Arc<Slot>> {
    let listed = lock(&SLOTS).get(&comm).cloned();
    listed.or_else(|| last_use(comm, |waiting| waiting.borrow().clone())?)
}

fn connect(process: &Process, comm: Comm) -> Result<Arc<Slot>, Stop> {
    let mpi = process.mpi;
    if mpi.is_null_comm(comm) || (mpi.is_predefined(comm) && !mpi.is_running()) {
        return Err(Stop::PassOn(Reason::NoCommunicator));
    }
    if mpi.is_inter(comm).map_err(Failure::Raised)? {
        return Err(Stop::PassOn(Reason::Intercommunicator));
    }
    let served = Served { comm, engine: process.connect(comm)?, chunks: Vec::new() };
    Ok(Arc::new(Slot(UnsafeCell::new(served))))
}

/// Holds a new slot until `comm` is gone.
fn keep(process: &Process, comm: Comm, slot: Arc<Slot>) -> Result<Arc<Slot>, Stop> {
    if last_use(comm, |waiting| waiting.replace(Some(slot.clone()))).is_some() {
        return Ok(slot);
    }
    if !process.mpi.is_predefined(comm) {
        process.mpi.when_comm_freed(comm, forget).map_err(Failure::Raised)?;
    }
    lock(&SLOTS).insert(comm, slot.clone());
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

//! Progress for pending calls while their rank is in a call of the vendor's that no loop or meeting can stand for.
//!
//! Under `MPI_THREAD_MULTIPLE`, that is any call which a thread entered before another started the collective. So a
//! thread of ringfold's takes over whenever no other has come by for a while. At a lower level it is only a few
//! functions. Open MPI calls back from inside those. Under another MPI the thread takes over there too, but it may not
//! send, so it advances only calls that stay within the node.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, Once};
use std::time::Duration;

use libmpi::Mpi;
use ringfold::raw::{
    advance_all, advance_neglected, is_busy, keep_off_wire, lock, say, set_serial,
};

/// How long a pending call may go without attention.
const PATIENCE: Duration = Duration::from_millis(10);

/// The calls that are in [`during`]. The thread holds this while it works, so none returns meanwhile.
static BLOCKED: Mutex<usize> = Mutex::new(0);

static IS_THREADED: AtomicBool = AtomicBool::new(false);

/// Takes note of whether the thread level of `MPI_Init`, or of a session, `is_multiple`, and of whether the program
/// `has_sessions`, each with a level of its own.
pub fn note_thread_level(is_multiple: bool, has_sessions: bool) {
    IS_THREADED.fetch_or(is_multiple, Relaxed);
    // SAFETY: MPI's rules then make threads take turns.
    unsafe { set_serial(!is_threaded() && !has_sessions) };
}

/// Whether MPI has given `MPI_THREAD_MULTIPLE`.
#[inline]
pub fn is_threaded() -> bool {
    IS_THREADED.load(Relaxed)
}

/// Takes note that a call has been started.
#[inline]
pub fn note_start() {
    if is_busy() && is_threaded() {
        start_thread();
    }
}

/// Makes a call of the `vendor`'s, which may block, but makes no collective call through the drop-in.
#[inline(always)]
pub fn during<T>(vendor: impl FnOnce() -> T) -> T {
    if is_busy() { beside_pending_calls(vendor) } else { vendor() }
}

#[cold]
#[inline(never)]
fn beside_pending_calls<T>(vendor: impl FnOnce() -> T) -> T {
    struct Blocked;
    impl Drop for Blocked {
        fn drop(&mut self) {
            *lock(&BLOCKED) -= 1;
        }
    }

    advance_all();
    let Some(mpi) = Mpi::loaded().ok().filter(|_| !is_threaded()) else {
        return vendor();
    };
    if let Some(_callback) = mpi.call_while_blocked(call_back) {
        return vendor();
    }
    // SAFETY: it promises nothing. The vendor may yet call the program back, and so reach the drop-in.
    unsafe { set_serial(false) };
    start_thread();
    *lock(&BLOCKED) += 1;
    let _blocked = Blocked;
    vendor()
}

extern "C" fn call_back() -> std::ffi::c_int {
    /// A call that advances tests its messages, and so comes back here.
    static IS_RUNNING: AtomicBool = AtomicBool::new(false);
    if !IS_RUNNING.swap(true, Relaxed) {
        // A call that panics reports that through its request.
        std::panic::catch_unwind(advance_all).ok();
        IS_RUNNING.store(false, Relaxed);
    }
    0
}

fn start_thread() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        if let Err(error) = std::thread::Builder::new().name("ringfold".into()).spawn(take_over) {
            say(format_args!("no thread can advance pending collectives: {error}"));
        }
    });
}

fn take_over() {
    // SAFETY: a set of signals is plain data. The program's handlers expect one of its own threads.
    unsafe {
        let mut signals = std::mem::zeroed();
        libc::sigfillset(&raw mut signals);
        libc::pthread_sigmask(libc::SIG_BLOCK, &raw const signals, std::ptr::null_mut());
    }
    loop {
        std::thread::sleep(PATIENCE);
        let is_threaded = is_threaded();
        keep_off_wire(!is_threaded);
        let permit = || Some(lock(&BLOCKED)).filter(|blocked| is_threaded || **blocked > 0);
        std::panic::catch_unwind(|| advance_neglected(permit)).ok();
    }
}

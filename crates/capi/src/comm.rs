//! The communicator's handle, and what can be asked of it besides collectives.

use std::cell::UnsafeCell;
use std::ffi::{c_int, c_void};

use ringfold::{Communicator, Monitor, Stream};

use crate::codes::{RULES, ringfold_rule};
use crate::pointer::{Out, natural, required, take};
use crate::status::{Result, status};

/// One rank's membership in a group of ranks on a processor grid.
pub struct ringfold_comm {
    communicator: UnsafeCell<Communicator>,
    /// All that another thread may touch during a call.
    monitor: Monitor,
}

/// This member's rank.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_comm_rank(comm: *mut ringfold_comm, rank: *mut c_int) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { query(comm, rank, "rank", |comm| comm.rank() as c_int) }
}

/// The number of members.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_comm_size(comm: *mut ringfold_comm, size: *mut c_int) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { query(comm, size, "size", |comm| comm.size() as c_int) }
}

/// The grid's number of dimensions, and as many of its extents as there is `capacity` for.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_comm_grid(
    comm: *mut ringfold_comm,
    capacity: c_int,
    extents: *mut c_int,
    dimensions: *mut c_int,
) -> c_int {
    // SAFETY: the caller's promise.
    status(|| unsafe {
        let grid = communicator(comm)?.grid().extents();
        Out::new(dimensions, "dimensions")?.put(grid.len() as c_int);
        for (axis, &extent) in grid.iter().take(natural(capacity, "capacity")?).enumerate() {
            required(extents, "extents")?.add(axis).write(extent as c_int);
        }
        Ok(())
    })
}

/// The rule for floating-point sums.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_comm_rule(
    comm: *mut ringfold_comm,
    rule: *mut ringfold_rule,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { query(comm, rule, "rule", |comm| RULES.code(comm.rule())) }
}

/// Changes the rule for later calls. Every member must do the same.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_comm_set_rule(
    comm: *mut ringfold_comm,
    rule: ringfold_rule,
) -> c_int {
    let rule = RULES.value(rule);
    // SAFETY: the caller's promise.
    status(|| unsafe { communicator(comm) }.and_then(|comm| rule.map(|rule| comm.set_rule(rule))))
}

/// Names the cudaStream_t whose work later calls wait for, before they touch buffers on a GPU or in
/// pinned memory. At first that is null, the default stream.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_comm_set_stream(
    comm: *mut ringfold_comm,
    stream: *mut c_void,
) -> c_int {
    // SAFETY: the caller's promise.
    status(|| unsafe {
        communicator(comm).map(|comm| _ = comm.set_stream(Stream::from_raw(stream.addr())))
    })
}

/// Advances calls in flight, looks for news from other members, and returns the error that has
/// failed the communicator, if one has.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_comm_poll(comm: *mut ringfold_comm) -> c_int {
    // SAFETY: the caller's promise.
    status(|| Ok(unsafe { communicator(comm) }?.poll()?))
}

/// Fails the communicator: its calls in flight end with an error, and so do other members'. It must
/// still be freed. Another thread may call this during a call, if that thread may use the transport.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_comm_abort(comm: *mut ringfold_comm) -> c_int {
    // SAFETY: the handle is live, and all that a call changes lies in its cell.
    status(|| required(comm, "comm").map(|comm| unsafe { comm.as_ref() }.monitor.abort()))
}

/// Waits for the calls in flight, frees the communicator unless it is null, and sets it to null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_comm_free(comm: *mut *mut ringfold_comm) -> c_int {
    // SAFETY: the caller's promise.
    status(|| unsafe { take(comm, "comm") }.map(drop))
}

impl From<Communicator> for ringfold_comm {
    fn from(communicator: Communicator) -> Self {
        Self { monitor: communicator.monitor(), communicator: communicator.into() }
    }
}

/// # Safety
///
/// `comm` must be null, or a live handle that nothing but an abort uses during `'a`.
#[inline]
pub(crate) unsafe fn communicator<'a>(comm: *mut ringfold_comm) -> Result<&'a mut Communicator> {
    // SAFETY: the caller's promise.
    Ok(unsafe { &mut *required(comm, "comm")?.as_ref().communicator.get() })
}

/// Makes a call with another stream than the communicator's own.
///
/// # Safety
///
/// As for [`communicator`], and the stream must be alive.
pub(crate) unsafe fn in_stream(
    comm: *mut ringfold_comm,
    stream: *mut c_void,
    call: impl FnOnce(&mut Communicator) -> Result,
) -> Result {
    // SAFETY: the caller's promise.
    let (comm, stream) = unsafe { (communicator(comm)?, Stream::from_raw(stream.addr())) };
    let own = comm.set_stream(stream);
    let outcome = call(comm);
    comm.set_stream(own);
    outcome
}

unsafe fn query(
    comm: *mut ringfold_comm,
    answer: *mut c_int,
    name: &str,
    ask: fn(&Communicator) -> c_int,
) -> c_int {
    // SAFETY: the caller's promise.
    status(|| unsafe {
        Out::new(answer, name)?.put(ask(communicator(comm)?));
        Ok(())
    })
}

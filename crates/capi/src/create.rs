//! Making a first communicator: of MPI's processes, on the caller's own transport, or of threads.

use std::ffi::c_int;
use std::ptr::null;

use libmpi::{Comm, Mpi};
use ringfold::mpi::Job;
use ringfold::{Communicator, Request};

use crate::callbacks::{CallbackWire, ringfold_callbacks};
use crate::comm::ringfold_comm;
use crate::pointer::{Out, natural, required};
use crate::request::ringfold_request;
use crate::settings::{or_environment, ringfold_settings};
use crate::status::{Failure, Result, status};

/// The node of a rank whose transport does not know it.
pub const RINGFOLD_NO_NODE: c_int = -1;

/// A communicator of the ranks of an MPI intracommunicator, on its Cartesian topology if it has one.
/// Collective. Use and free it only where MPI may be called. See the macro ringfold_comm_from_mpi.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_comm_from_mpi_handle(
    handle: usize,
    created: *mut *mut ringfold_comm,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { ringfold_comm_from_mpi_with_handle(handle, null(), created) }
}

/// Starts ringfold_comm_from_mpi_handle. This form duplicates the MPI communicator, and so runs its
/// attribute callbacks.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_comm_ifrom_mpi_handle(
    handle: usize,
    created: *mut *mut ringfold_comm,
    request: *mut *mut ringfold_request,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { ringfold_comm_ifrom_mpi_with_handle(handle, null(), created, request) }
}

/// As ringfold_comm_from_mpi_handle, with these settings.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_comm_from_mpi_with_handle(
    handle: usize,
    settings: *const ringfold_settings,
    created: *mut *mut ringfold_comm,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { from_mpi(|mpi| Comm::from_raw(mpi.abi().handle(handle)), settings, created) }
}

/// Starts ringfold_comm_from_mpi_with_handle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_comm_ifrom_mpi_with_handle(
    handle: usize,
    settings: *const ringfold_settings,
    created: *mut *mut ringfold_comm,
    request: *mut *mut ringfold_request,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe {
        create(created, Some(request), || {
            start_mpi(|mpi| Comm::from_raw(mpi.abi().handle(handle)), settings)
        })
    }
}

/// As ringfold_comm_from_mpi_handle, from an MPI_Fint.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_comm_from_mpi_fortran(
    handle: c_int,
    created: *mut *mut ringfold_comm,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { ringfold_comm_from_mpi_with_fortran(handle, null(), created) }
}

/// Starts ringfold_comm_from_mpi_fortran.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_comm_ifrom_mpi_fortran(
    handle: c_int,
    created: *mut *mut ringfold_comm,
    request: *mut *mut ringfold_request,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { ringfold_comm_ifrom_mpi_with_fortran(handle, null(), created, request) }
}

/// As ringfold_comm_from_mpi_fortran, with these settings.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_comm_from_mpi_with_fortran(
    handle: c_int,
    settings: *const ringfold_settings,
    created: *mut *mut ringfold_comm,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { from_mpi(|mpi| mpi.comm_from_fortran(handle), settings, created) }
}

/// Starts ringfold_comm_from_mpi_with_fortran.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_comm_ifrom_mpi_with_fortran(
    handle: c_int,
    settings: *const ringfold_settings,
    created: *mut *mut ringfold_comm,
    request: *mut *mut ringfold_request,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe {
        create(created, Some(request), || start_mpi(|mpi| mpi.comm_from_fortran(handle), settings))
    }
}

/// A communicator on the caller's own transport, which carries all its messages. Collective.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_comm_from_callbacks(
    callbacks: *const ringfold_callbacks,
    rank: c_int,
    size: c_int,
    created: *mut *mut ringfold_comm,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe {
        ringfold_comm_from_callbacks_with(callbacks, rank, size, RINGFOLD_NO_NODE, null(), created)
    }
}

/// Starts ringfold_comm_from_callbacks.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_comm_ifrom_callbacks(
    callbacks: *const ringfold_callbacks,
    rank: c_int,
    size: c_int,
    created: *mut *mut ringfold_comm,
    request: *mut *mut ringfold_request,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe {
        ringfold_comm_ifrom_callbacks_with(
            callbacks,
            rank,
            size,
            RINGFOLD_NO_NODE,
            null(),
            created,
            request,
        )
    }
}

/// As ringfold_comm_from_callbacks, with these settings. Ranks that give the same `node`, which is any number but
/// RINGFOLD_NO_NODE, are on one node, and schedules keep traffic within it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_comm_from_callbacks_with(
    callbacks: *const ringfold_callbacks,
    rank: c_int,
    size: c_int,
    node: c_int,
    settings: *const ringfold_settings,
    created: *mut *mut ringfold_comm,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { over(callbacks, [rank, size, node], settings, created, None) }
}

/// Starts ringfold_comm_from_callbacks_with.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_comm_ifrom_callbacks_with(
    callbacks: *const ringfold_callbacks,
    rank: c_int,
    size: c_int,
    node: c_int,
    settings: *const ringfold_settings,
    created: *mut *mut ringfold_comm,
    request: *mut *mut ringfold_request,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { over(callbacks, [rank, size, node], settings, created, Some(request)) }
}

/// Fills `comms` with a communicator for each of `size` ranks in this process. Give each to a thread,
/// or drive several from one thread with non-blocking calls.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_comm_from_threads(
    size: c_int,
    comms: *mut *mut ringfold_comm,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { ringfold_comm_from_threads_with(size, null(), comms) }
}

/// As ringfold_comm_from_threads, with these settings.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_comm_from_threads_with(
    size: c_int,
    settings: *const ringfold_settings,
    comms: *mut *mut ringfold_comm,
) -> c_int {
    // SAFETY: the caller's promise.
    status(|| unsafe {
        let comms = required(comms, "comms")?;
        let ranks = Communicator::threads(natural(size, "size")?, &or_environment(settings)?)?;
        for (rank, comm) in ranks.into_iter().enumerate() {
            Out::new(comms.add(rank).as_ptr(), "comms")?.give(comm.into());
        }
        Ok(())
    })
}

/// Starts making a communicator, and waits for it unless there is a place for a request.
pub(crate) unsafe fn create<T: Into<Option<Communicator>> + 'static>(
    created: *mut *mut ringfold_comm,
    request: Option<*mut *mut ringfold_request>,
    start: impl FnOnce() -> Result<Request<T>>,
) -> c_int {
    // SAFETY: the caller's promise, which for `created` holds as long as the request.
    status(|| unsafe {
        let request = request.map(|request| Out::handle(request, "request")).transpose()?;
        let created = Out::handle(created, "created")?;
        let pending = ringfold_request::new(start()?, move |outcome| {
            if let Some(comm) = outcome.into() {
                created.give(comm.into());
            }
        });
        let Some(request) = request else { return pending.wait() };
        request.give(pending);
        Ok(())
    })
}

/// Unlike a wait for [`start_mpi`], this runs none of the program's attribute callbacks.
unsafe fn from_mpi(
    handle: impl FnOnce(&Mpi) -> Comm,
    settings: *const ringfold_settings,
    created: *mut *mut ringfold_comm,
) -> c_int {
    // SAFETY: the caller's promise.
    status(|| unsafe {
        let (created, (mpi, comm)) = (Out::handle(created, "created")?, intracommunicator(handle)?);
        created.give(Job::communicator_alone(mpi, comm, &or_environment(settings)?)?.into());
        Ok(())
    })
}

unsafe fn start_mpi(
    handle: impl FnOnce(&Mpi) -> Comm,
    settings: *const ringfold_settings,
) -> Result<Request<Communicator>> {
    let (mpi, comm) = intracommunicator(handle)?;
    // SAFETY: the caller's promise.
    Ok(Job::start_communicator(mpi, comm, &unsafe { or_environment(settings) }?)?)
}

/// Takes the wire before it checks anything, so that a refusal releases the callbacks.
unsafe fn over(
    callbacks: *const ringfold_callbacks,
    [rank, size, node]: [c_int; 3],
    settings: *const ringfold_settings,
    created: *mut *mut ringfold_comm,
    request: Option<*mut *mut ringfold_request>,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe {
        let wire = CallbackWire::new(callbacks, (node != RINGFOLD_NO_NODE).then_some(node as u64));
        create(created, request, || {
            let (wire, rank, size) = (wire?, natural(rank, "rank")?, natural(size, "size")?);
            Ok(Communicator::start_over(wire, rank, size, &or_environment(settings)?)?)
        })
    }
}

fn intracommunicator(handle: impl FnOnce(&Mpi) -> Comm) -> Result<(&'static Mpi, Comm)> {
    let mpi = Mpi::loaded()?;
    let refuse = |problem| Err(Failure::argument(problem));
    if mpi.is_finalized() {
        return refuse("MPI has been finalised; make communicators before MPI_Finalize");
    }
    let comm = handle(mpi);
    // Other communicators may stem from a session, which needs no `MPI_Init`.
    if !mpi.is_initialized() && mpi.is_predefined(comm) {
        return refuse("MPI has not been initialised; call MPI_Init first");
    }
    if mpi.is_null_comm(comm) || mpi.is_inter(comm)? {
        return refuse("the MPI communicator is null or has two groups; pass an intracommunicator");
    }
    Ok((mpi, comm))
}

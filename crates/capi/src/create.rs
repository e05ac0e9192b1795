//! Making communicators.

use std::ffi::c_int;

use libmpi::{Comm, Mpi};
use ringfold::mpi::Job;
use ringfold::{Communicator, Grid, Request, Settings};

use crate::callbacks::{CallbackWire, ringfold_callbacks};
use crate::comm::{communicator, ringfold_comm};
use crate::pointer::{Out, array, natural, required};
use crate::request::ringfold_request;
use crate::status::{Failure, Result, status};

/// The color of a rank that wants no part in a split.
pub const RINGFOLD_NO_COLOR: c_int = -1;

/// A communicator of the ranks of an MPI intracommunicator, on its Cartesian topology if it has one.
/// Collective. Use and free it only where MPI may be called. See the macro ringfold_comm_from_mpi.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_comm_from_mpi_handle(
    handle: usize,
    created: *mut *mut ringfold_comm,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { from_mpi(created, |mpi| Comm::from_raw(mpi.abi().handle(handle))) }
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
    unsafe {
        create(created, Some(request), || start_mpi(|mpi| Comm::from_raw(mpi.abi().handle(handle))))
    }
}

/// As ringfold_comm_from_mpi_handle, from an MPI_Fint.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_comm_from_mpi_fortran(
    handle: c_int,
    created: *mut *mut ringfold_comm,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { from_mpi(created, |mpi| mpi.comm_from_fortran(handle)) }
}

/// Starts ringfold_comm_from_mpi_fortran.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_comm_ifrom_mpi_fortran(
    handle: c_int,
    created: *mut *mut ringfold_comm,
    request: *mut *mut ringfold_request,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { create(created, Some(request), || start_mpi(|mpi| mpi.comm_from_fortran(handle))) }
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
    unsafe { from_wire(CallbackWire::new(callbacks, None), rank, size, created) }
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
        let wire = CallbackWire::new(callbacks, None);
        create(created, Some(request), || start_over(wire?, rank, size))
    }
}

/// As ringfold_comm_from_callbacks, for a transport that knows its nodes. Ranks that give the same
/// `node`, which is any number, are on one node, and schedules keep traffic within it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_comm_from_callbacks_on_node(
    callbacks: *const ringfold_callbacks,
    rank: c_int,
    size: c_int,
    node: c_int,
    created: *mut *mut ringfold_comm,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { from_wire(CallbackWire::new(callbacks, Some(node as u64)), rank, size, created) }
}

/// Starts ringfold_comm_from_callbacks_on_node.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_comm_ifrom_callbacks_on_node(
    callbacks: *const ringfold_callbacks,
    rank: c_int,
    size: c_int,
    node: c_int,
    created: *mut *mut ringfold_comm,
    request: *mut *mut ringfold_request,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe {
        let wire = CallbackWire::new(callbacks, Some(node as u64));
        create(created, Some(request), || start_over(wire?, rank, size))
    }
}

/// Fills `comms` with a communicator for each of `size` ranks in this process. Give each to a thread,
/// or drive several from one thread with non-blocking calls.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_comm_from_threads(
    size: c_int,
    comms: *mut *mut ringfold_comm,
) -> c_int {
    // SAFETY: the caller's promise.
    status(|| unsafe {
        let comms = required(comms, "comms")?;
        let ranks = Communicator::threads(natural(size, "size")?, &Settings::from_env()?)?;
        for (rank, comm) in ranks.into_iter().enumerate() {
            Out::new(comms.add(rank).as_ptr(), "comms")?.give(comm.into());
        }
        Ok(())
    })
}

/// A communicator of the ranks that give the same `color`, sorted by `key` and then by rank, on the
/// default grid. A rank that gives RINGFOLD_NO_COLOR gets null. Collective.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_comm_split(
    comm: *mut ringfold_comm,
    color: c_int,
    key: c_int,
    created: *mut *mut ringfold_comm,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { create(created, None, || start_split(communicator(comm)?, color, key)) }
}

/// Starts ringfold_comm_split.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_comm_isplit(
    comm: *mut ringfold_comm,
    color: c_int,
    key: c_int,
    created: *mut *mut ringfold_comm,
    request: *mut *mut ringfold_request,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { create(created, Some(request), || start_split(communicator(comm)?, color, key)) }
}

/// A communicator of the ranks that differ from this one only along `count` of the grid's `axes`,
/// which are numbered from 0. Collective.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_comm_along(
    comm: *mut ringfold_comm,
    count: c_int,
    axes: *const c_int,
    created: *mut *mut ringfold_comm,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { create(created, None, || start_along(comm, count, axes)) }
}

/// Starts ringfold_comm_along.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_comm_ialong(
    comm: *mut ringfold_comm,
    count: c_int,
    axes: *const c_int,
    created: *mut *mut ringfold_comm,
    request: *mut *mut ringfold_request,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { create(created, Some(request), || start_along(comm, count, axes)) }
}

/// A communicator of the same ranks, row-major on the grid with these `count` extents. Collective.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_comm_with_grid(
    comm: *mut ringfold_comm,
    count: c_int,
    extents: *const c_int,
    created: *mut *mut ringfold_comm,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { create(created, None, || start_with_grid(comm, count, extents)) }
}

/// Starts ringfold_comm_with_grid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_comm_iwith_grid(
    comm: *mut ringfold_comm,
    count: c_int,
    extents: *const c_int,
    created: *mut *mut ringfold_comm,
    request: *mut *mut ringfold_request,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { create(created, Some(request), || start_with_grid(comm, count, extents)) }
}

/// Starts making a communicator, and waits for it unless there is a place for a request.
unsafe fn create<T: Into<Option<Communicator>> + 'static>(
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
unsafe fn from_mpi(created: *mut *mut ringfold_comm, handle: impl FnOnce(&Mpi) -> Comm) -> c_int {
    status(|| {
        // SAFETY: the caller's promise.
        let created = unsafe { Out::handle(created, "created") }?;
        let (mpi, comm) = intracommunicator(handle)?;
        created.give(Job::communicator_alone(mpi, comm, &Settings::from_env()?)?.into());
        Ok(())
    })
}

/// Takes the wire before it checks anything, so that a refusal releases the callbacks.
unsafe fn from_wire(
    wire: Result<CallbackWire>,
    rank: c_int,
    size: c_int,
    created: *mut *mut ringfold_comm,
) -> c_int {
    status(|| {
        // SAFETY: the caller's promise.
        let created = unsafe { Out::handle(created, "created") }?;
        let (wire, rank, size) = (wire?, natural(rank, "rank")?, natural(size, "size")?);
        created.give(Communicator::over(wire, rank, size, &Settings::from_env()?)?.into());
        Ok(())
    })
}

fn start_mpi(handle: impl FnOnce(&Mpi) -> Comm) -> Result<Request<Communicator>> {
    let (mpi, comm) = intracommunicator(handle)?;
    Ok(Job::start_communicator(mpi, comm, &Settings::from_env()?)?)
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

fn start_over(wire: CallbackWire, rank: c_int, size: c_int) -> Result<Request<Communicator>> {
    let (rank, size) = (natural(rank, "rank")?, natural(size, "size")?);
    Ok(Communicator::start_over(wire, rank, size, &Settings::from_env()?)?)
}

fn start_split(
    comm: &mut Communicator,
    color: c_int,
    key: c_int,
) -> Result<Request<Option<Communicator>>> {
    let color = (color != RINGFOLD_NO_COLOR).then(|| natural(color, "color")).transpose()?;
    Ok(comm.start_split(color.map(|color| color as u32), key.into())?)
}

unsafe fn start_along(
    comm: *mut ringfold_comm,
    count: c_int,
    axes: *const c_int,
) -> Result<Request<Communicator>> {
    // SAFETY: the caller's promise.
    unsafe { Ok(communicator(comm)?.start_along(&naturals(axes, count, "axes")?)?) }
}

unsafe fn start_with_grid(
    comm: *mut ringfold_comm,
    count: c_int,
    extents: *const c_int,
) -> Result<Request<Communicator>> {
    // SAFETY: the caller's promise.
    unsafe {
        let grid = Grid::new(naturals(extents, count, "extents")?)?;
        Ok(communicator(comm)?.start_with_grid(grid)?)
    }
}

unsafe fn naturals(list: *const c_int, count: c_int, name: &str) -> Result<Vec<usize>> {
    // SAFETY: the caller's promise.
    let list = unsafe { array(list, natural(count, "count")?, name) }?;
    list.iter().map(|&number| natural(number, name)).collect()
}

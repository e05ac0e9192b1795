//! Making communicators from others.

use std::ffi::c_int;

use ringfold::{Communicator, Grid, Request};

use crate::comm::{communicator, ringfold_comm};
use crate::create::create;
use crate::pointer::{natural, naturals};
use crate::request::ringfold_request;
use crate::status::Result;

/// The color of a rank that wants no part in a split.
pub const RINGFOLD_NO_COLOR: c_int = -1;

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
    unsafe {
        Ok(communicator(comm)?.start_along(&naturals(axes, natural(count, "count")?, "axes")?)?)
    }
}

unsafe fn start_with_grid(
    comm: *mut ringfold_comm,
    count: c_int,
    extents: *const c_int,
) -> Result<Request<Communicator>> {
    // SAFETY: the caller's promise.
    unsafe {
        let grid = Grid::new(naturals(extents, natural(count, "count")?, "extents")?)?;
        Ok(communicator(comm)?.start_with_grid(grid)?)
    }
}

//! Collectives that are checked and compiled once, for ringfold_start.

use std::ffi::{c_int, c_void};
use std::ptr::null;

use ringfold::Collective::*;

use crate::arguments::{Arguments, prepare};
use crate::codes::{ringfold_op, ringfold_type};
use crate::comm::ringfold_comm;
use crate::request::ringfold_request;

/// Prepares ringfold_allreduce.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_allreduce_init(
    comm: *mut ringfold_comm,
    send: *const c_void,
    recv: *mut c_void,
    count: usize,
    r#type: ringfold_type,
    op: ringfold_op,
    request: *mut *mut ringfold_request,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe {
        prepare(comm, request, move || Arguments::new(AllReduce, send, recv, count, r#type).op(op))
    }
}

/// Prepares ringfold_reduce.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_reduce_init(
    comm: *mut ringfold_comm,
    send: *const c_void,
    recv: *mut c_void,
    count: usize,
    r#type: ringfold_type,
    op: ringfold_op,
    root: c_int,
    request: *mut *mut ringfold_request,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe {
        prepare(comm, request, move || {
            Arguments::new(Reduce, send, recv, count, r#type).op(op).root(root)
        })
    }
}

/// Prepares ringfold_scan.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_scan_init(
    comm: *mut ringfold_comm,
    send: *const c_void,
    recv: *mut c_void,
    count: usize,
    r#type: ringfold_type,
    op: ringfold_op,
    request: *mut *mut ringfold_request,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe {
        prepare(comm, request, move || Arguments::new(Scan, send, recv, count, r#type).op(op))
    }
}

/// Prepares ringfold_exscan.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_exscan_init(
    comm: *mut ringfold_comm,
    send: *const c_void,
    recv: *mut c_void,
    count: usize,
    r#type: ringfold_type,
    op: ringfold_op,
    request: *mut *mut ringfold_request,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe {
        prepare(comm, request, move || {
            Arguments::new(ExclusiveScan, send, recv, count, r#type).op(op)
        })
    }
}

/// Prepares ringfold_reduce_scatter.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_reduce_scatter_init(
    comm: *mut ringfold_comm,
    send: *const c_void,
    recv: *mut c_void,
    count: usize,
    r#type: ringfold_type,
    op: ringfold_op,
    request: *mut *mut ringfold_request,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe {
        prepare(comm, request, move || {
            Arguments::new(ReduceScatter, send, recv, count, r#type).op(op)
        })
    }
}

/// Prepares ringfold_reduce_scatterv.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_reduce_scatterv_init(
    comm: *mut ringfold_comm,
    send: *const c_void,
    recv: *mut c_void,
    counts: *const usize,
    r#type: ringfold_type,
    op: ringfold_op,
    request: *mut *mut ringfold_request,
) -> c_int {
    let arguments = Arguments::new(ReduceScatter, send, recv, 0, r#type).op(op);
    // SAFETY: the caller's promise.
    unsafe { prepare(comm, request, move || arguments.chunks(counts, null())) }
}

/// Prepares ringfold_bcast.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_bcast_init(
    comm: *mut ringfold_comm,
    buffer: *mut c_void,
    count: usize,
    r#type: ringfold_type,
    root: c_int,
    request: *mut *mut ringfold_request,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe {
        prepare(comm, request, move || {
            Arguments::new(Broadcast, buffer, buffer, count, r#type).root(root)
        })
    }
}

/// Prepares ringfold_allgather.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_allgather_init(
    comm: *mut ringfold_comm,
    send: *const c_void,
    recv: *mut c_void,
    count: usize,
    r#type: ringfold_type,
    request: *mut *mut ringfold_request,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { prepare(comm, request, move || Arguments::new(AllGather, send, recv, count, r#type)) }
}

/// Prepares ringfold_allgatherv.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_allgatherv_init(
    comm: *mut ringfold_comm,
    send: *const c_void,
    recv: *mut c_void,
    counts: *const usize,
    offsets: *const usize,
    r#type: ringfold_type,
    request: *mut *mut ringfold_request,
) -> c_int {
    let arguments = Arguments::new(AllGather, send, recv, 0, r#type);
    // SAFETY: the caller's promise.
    unsafe { prepare(comm, request, move || arguments.chunks(counts, offsets)) }
}

/// Prepares ringfold_gather.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_gather_init(
    comm: *mut ringfold_comm,
    send: *const c_void,
    recv: *mut c_void,
    count: usize,
    r#type: ringfold_type,
    root: c_int,
    request: *mut *mut ringfold_request,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe {
        prepare(comm, request, move || Arguments::new(Gather, send, recv, count, r#type).root(root))
    }
}

/// Prepares ringfold_gatherv.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_gatherv_init(
    comm: *mut ringfold_comm,
    send: *const c_void,
    count: usize,
    recv: *mut c_void,
    counts: *const usize,
    offsets: *const usize,
    r#type: ringfold_type,
    root: c_int,
    request: *mut *mut ringfold_request,
) -> c_int {
    let arguments = Arguments::new(GatherUneven, send, recv, count, r#type).root(root);
    // SAFETY: the caller's promise.
    unsafe { prepare(comm, request, move || arguments.chunks(counts, offsets)) }
}

/// Prepares ringfold_scatter.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_scatter_init(
    comm: *mut ringfold_comm,
    send: *const c_void,
    recv: *mut c_void,
    count: usize,
    r#type: ringfold_type,
    root: c_int,
    request: *mut *mut ringfold_request,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe {
        prepare(comm, request, move || {
            Arguments::new(Scatter, send, recv, count, r#type).root(root)
        })
    }
}

/// Prepares ringfold_scatterv.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_scatterv_init(
    comm: *mut ringfold_comm,
    send: *const c_void,
    counts: *const usize,
    offsets: *const usize,
    recv: *mut c_void,
    count: usize,
    r#type: ringfold_type,
    root: c_int,
    request: *mut *mut ringfold_request,
) -> c_int {
    let arguments = Arguments::new(ScatterUneven, send, recv, count, r#type).root(root);
    // SAFETY: the caller's promise.
    unsafe { prepare(comm, request, move || arguments.chunks(counts, offsets)) }
}

/// Prepares ringfold_alltoall.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_alltoall_init(
    comm: *mut ringfold_comm,
    send: *const c_void,
    recv: *mut c_void,
    count: usize,
    r#type: ringfold_type,
    request: *mut *mut ringfold_request,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { prepare(comm, request, move || Arguments::new(AllToAll, send, recv, count, r#type)) }
}

/// Prepares ringfold_alltoallv.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_alltoallv_init(
    comm: *mut ringfold_comm,
    send: *const c_void,
    send_counts: *const usize,
    send_offsets: *const usize,
    recv: *mut c_void,
    counts: *const usize,
    offsets: *const usize,
    r#type: ringfold_type,
    request: *mut *mut ringfold_request,
) -> c_int {
    let arguments = Arguments::new(AllToAllUneven, send, recv, 0, r#type).chunks(counts, offsets);
    // SAFETY: the caller's promise.
    unsafe { prepare(comm, request, move || arguments.sent(send_counts, send_offsets)) }
}

/// Prepares ringfold_barrier.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_barrier_init(
    comm: *mut ringfold_comm,
    request: *mut *mut ringfold_request,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { prepare(comm, request, Arguments::barrier) }
}

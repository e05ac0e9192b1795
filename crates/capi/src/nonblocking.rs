//! Collectives that return a request at once.

use std::ffi::{c_int, c_void};
use std::ptr::null;

use ringfold::Collective::*;

use crate::arguments::{Arguments, start};
use crate::codes::{ringfold_op, ringfold_type};
use crate::comm::ringfold_comm;
use crate::request::ringfold_request;

/// Starts ringfold_allreduce.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_iallreduce(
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
        start(comm, request, move || Arguments::new(AllReduce, send, recv, count, r#type).op(op))
    }
}

/// Starts ringfold_reduce.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_ireduce(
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
        start(comm, request, move || {
            Arguments::new(Reduce, send, recv, count, r#type).op(op).root(root)
        })
    }
}

/// Starts ringfold_scan.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_iscan(
    comm: *mut ringfold_comm,
    send: *const c_void,
    recv: *mut c_void,
    count: usize,
    r#type: ringfold_type,
    op: ringfold_op,
    request: *mut *mut ringfold_request,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { start(comm, request, move || Arguments::new(Scan, send, recv, count, r#type).op(op)) }
}

/// Starts ringfold_exscan.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_iexscan(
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
        start(comm, request, move || {
            Arguments::new(ExclusiveScan, send, recv, count, r#type).op(op)
        })
    }
}

/// Starts ringfold_reduce_scatter.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_ireduce_scatter(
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
        start(comm, request, move || {
            Arguments::new(ReduceScatter, send, recv, count, r#type).op(op)
        })
    }
}

/// Starts ringfold_reduce_scatterv.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_ireduce_scatterv(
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
    unsafe { start(comm, request, move || arguments.chunks(counts, null())) }
}

/// Starts ringfold_bcast.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_ibcast(
    comm: *mut ringfold_comm,
    buffer: *mut c_void,
    count: usize,
    r#type: ringfold_type,
    root: c_int,
    request: *mut *mut ringfold_request,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe {
        start(comm, request, move || {
            Arguments::new(Broadcast, buffer, buffer, count, r#type).root(root)
        })
    }
}

/// Starts ringfold_allgather.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_iallgather(
    comm: *mut ringfold_comm,
    send: *const c_void,
    recv: *mut c_void,
    count: usize,
    r#type: ringfold_type,
    request: *mut *mut ringfold_request,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { start(comm, request, move || Arguments::new(AllGather, send, recv, count, r#type)) }
}

/// Starts ringfold_allgatherv.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_iallgatherv(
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
    unsafe { start(comm, request, move || arguments.chunks(counts, offsets)) }
}

/// Starts ringfold_gather.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_igather(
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
        start(comm, request, move || Arguments::new(Gather, send, recv, count, r#type).root(root))
    }
}

/// Starts ringfold_gatherv.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_igatherv(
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
    unsafe { start(comm, request, move || arguments.chunks(counts, offsets)) }
}

/// Starts ringfold_scatter.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_iscatter(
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
        start(comm, request, move || Arguments::new(Scatter, send, recv, count, r#type).root(root))
    }
}

/// Starts ringfold_scatterv.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_iscatterv(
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
    unsafe { start(comm, request, move || arguments.chunks(counts, offsets)) }
}

/// Starts ringfold_alltoall.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_ialltoall(
    comm: *mut ringfold_comm,
    send: *const c_void,
    recv: *mut c_void,
    count: usize,
    r#type: ringfold_type,
    request: *mut *mut ringfold_request,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { start(comm, request, move || Arguments::new(AllToAll, send, recv, count, r#type)) }
}

/// Starts ringfold_alltoallv.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_ialltoallv(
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
    unsafe { start(comm, request, move || arguments.sent(send_counts, send_offsets)) }
}

/// Starts ringfold_barrier.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_ibarrier(
    comm: *mut ringfold_comm,
    request: *mut *mut ringfold_request,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { start(comm, request, Arguments::barrier) }
}

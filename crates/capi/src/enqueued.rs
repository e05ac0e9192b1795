//! Collectives that go in a CUDA stream.

use std::ffi::{c_int, c_void};
use std::ptr::null;

use ringfold::Collective::*;

use crate::arguments::{Arguments, enqueue};
use crate::codes::{ringfold_op, ringfold_type};
use crate::comm::ringfold_comm;

/// Enqueues ringfold_allreduce.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_enqueue_allreduce(
    comm: *mut ringfold_comm,
    send: *const c_void,
    recv: *mut c_void,
    count: usize,
    r#type: ringfold_type,
    op: ringfold_op,
    stream: *mut c_void,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe {
        enqueue(comm, stream, move || Arguments::new(AllReduce, send, recv, count, r#type).op(op))
    }
}

/// Enqueues ringfold_reduce.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_enqueue_reduce(
    comm: *mut ringfold_comm,
    send: *const c_void,
    recv: *mut c_void,
    count: usize,
    r#type: ringfold_type,
    op: ringfold_op,
    root: c_int,
    stream: *mut c_void,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe {
        enqueue(comm, stream, move || {
            Arguments::new(Reduce, send, recv, count, r#type).op(op).root(root)
        })
    }
}

/// Enqueues ringfold_scan.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_enqueue_scan(
    comm: *mut ringfold_comm,
    send: *const c_void,
    recv: *mut c_void,
    count: usize,
    r#type: ringfold_type,
    op: ringfold_op,
    stream: *mut c_void,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { enqueue(comm, stream, move || Arguments::new(Scan, send, recv, count, r#type).op(op)) }
}

/// Enqueues ringfold_exscan.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_enqueue_exscan(
    comm: *mut ringfold_comm,
    send: *const c_void,
    recv: *mut c_void,
    count: usize,
    r#type: ringfold_type,
    op: ringfold_op,
    stream: *mut c_void,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe {
        enqueue(comm, stream, move || {
            Arguments::new(ExclusiveScan, send, recv, count, r#type).op(op)
        })
    }
}

/// Enqueues ringfold_reduce_scatter.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_enqueue_reduce_scatter(
    comm: *mut ringfold_comm,
    send: *const c_void,
    recv: *mut c_void,
    count: usize,
    r#type: ringfold_type,
    op: ringfold_op,
    stream: *mut c_void,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe {
        enqueue(comm, stream, move || {
            Arguments::new(ReduceScatter, send, recv, count, r#type).op(op)
        })
    }
}

/// Enqueues ringfold_reduce_scatterv.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_enqueue_reduce_scatterv(
    comm: *mut ringfold_comm,
    send: *const c_void,
    recv: *mut c_void,
    counts: *const usize,
    r#type: ringfold_type,
    op: ringfold_op,
    stream: *mut c_void,
) -> c_int {
    let arguments = Arguments::new(ReduceScatter, send, recv, 0, r#type).op(op);
    // SAFETY: the caller's promise.
    unsafe { enqueue(comm, stream, move || arguments.chunks(counts, null())) }
}

/// Enqueues ringfold_bcast.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_enqueue_bcast(
    comm: *mut ringfold_comm,
    buffer: *mut c_void,
    count: usize,
    r#type: ringfold_type,
    root: c_int,
    stream: *mut c_void,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe {
        enqueue(comm, stream, move || {
            Arguments::new(Broadcast, buffer, buffer, count, r#type).root(root)
        })
    }
}

/// Enqueues ringfold_allgather.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_enqueue_allgather(
    comm: *mut ringfold_comm,
    send: *const c_void,
    recv: *mut c_void,
    count: usize,
    r#type: ringfold_type,
    stream: *mut c_void,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { enqueue(comm, stream, move || Arguments::new(AllGather, send, recv, count, r#type)) }
}

/// Enqueues ringfold_allgatherv.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_enqueue_allgatherv(
    comm: *mut ringfold_comm,
    send: *const c_void,
    recv: *mut c_void,
    counts: *const usize,
    offsets: *const usize,
    r#type: ringfold_type,
    stream: *mut c_void,
) -> c_int {
    let arguments = Arguments::new(AllGather, send, recv, 0, r#type);
    // SAFETY: the caller's promise.
    unsafe { enqueue(comm, stream, move || arguments.chunks(counts, offsets)) }
}

/// Enqueues ringfold_gather.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_enqueue_gather(
    comm: *mut ringfold_comm,
    send: *const c_void,
    recv: *mut c_void,
    count: usize,
    r#type: ringfold_type,
    root: c_int,
    stream: *mut c_void,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe {
        enqueue(comm, stream, move || Arguments::new(Gather, send, recv, count, r#type).root(root))
    }
}

/// Enqueues ringfold_gatherv.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_enqueue_gatherv(
    comm: *mut ringfold_comm,
    send: *const c_void,
    count: usize,
    recv: *mut c_void,
    counts: *const usize,
    offsets: *const usize,
    r#type: ringfold_type,
    root: c_int,
    stream: *mut c_void,
) -> c_int {
    let arguments = Arguments::new(GatherUneven, send, recv, count, r#type).root(root);
    // SAFETY: the caller's promise.
    unsafe { enqueue(comm, stream, move || arguments.chunks(counts, offsets)) }
}

/// Enqueues ringfold_scatter.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_enqueue_scatter(
    comm: *mut ringfold_comm,
    send: *const c_void,
    recv: *mut c_void,
    count: usize,
    r#type: ringfold_type,
    root: c_int,
    stream: *mut c_void,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe {
        enqueue(comm, stream, move || Arguments::new(Scatter, send, recv, count, r#type).root(root))
    }
}

/// Enqueues ringfold_scatterv.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_enqueue_scatterv(
    comm: *mut ringfold_comm,
    send: *const c_void,
    counts: *const usize,
    offsets: *const usize,
    recv: *mut c_void,
    count: usize,
    r#type: ringfold_type,
    root: c_int,
    stream: *mut c_void,
) -> c_int {
    let arguments = Arguments::new(ScatterUneven, send, recv, count, r#type).root(root);
    // SAFETY: the caller's promise.
    unsafe { enqueue(comm, stream, move || arguments.chunks(counts, offsets)) }
}

/// Enqueues ringfold_alltoall.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_enqueue_alltoall(
    comm: *mut ringfold_comm,
    send: *const c_void,
    recv: *mut c_void,
    count: usize,
    r#type: ringfold_type,
    stream: *mut c_void,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { enqueue(comm, stream, move || Arguments::new(AllToAll, send, recv, count, r#type)) }
}

/// Enqueues ringfold_alltoallv.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_enqueue_alltoallv(
    comm: *mut ringfold_comm,
    send: *const c_void,
    send_counts: *const usize,
    send_offsets: *const usize,
    recv: *mut c_void,
    counts: *const usize,
    offsets: *const usize,
    r#type: ringfold_type,
    stream: *mut c_void,
) -> c_int {
    let arguments = Arguments::new(AllToAllUneven, send, recv, 0, r#type).chunks(counts, offsets);
    // SAFETY: the caller's promise.
    unsafe { enqueue(comm, stream, move || arguments.sent(send_counts, send_offsets)) }
}

/// Enqueues ringfold_barrier.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_enqueue_barrier(
    comm: *mut ringfold_comm,
    stream: *mut c_void,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { enqueue(comm, stream, Arguments::barrier) }
}

//! Collectives that return when their result is complete.

use std::ffi::{c_int, c_void};
use std::ptr::null;

use ringfold::Collective::*;

use crate::arguments::{Arguments, run};
use crate::codes::{ringfold_op, ringfold_type};
use crate::comm::ringfold_comm;

/// Gives every rank the reduction of all ranks' `count` elements. In place, `send` is
/// RINGFOLD_IN_PLACE or equals `recv`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_allreduce(
    comm: *mut ringfold_comm,
    send: *const c_void,
    recv: *mut c_void,
    count: usize,
    r#type: ringfold_type,
    op: ringfold_op,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { run(comm, move || Arguments::new(AllReduce, send, recv, count, r#type).op(op)) }
}

/// As ringfold_allreduce, with the same bits, but only the root's `recv` is written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_reduce(
    comm: *mut ringfold_comm,
    send: *const c_void,
    recv: *mut c_void,
    count: usize,
    r#type: ringfold_type,
    op: ringfold_op,
    root: c_int,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe {
        run(comm, move || Arguments::new(Reduce, send, recv, count, r#type).op(op).root(root))
    }
}

/// As ringfold_allreduce, over the ranks up to and including this one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_scan(
    comm: *mut ringfold_comm,
    send: *const c_void,
    recv: *mut c_void,
    count: usize,
    r#type: ringfold_type,
    op: ringfold_op,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { run(comm, move || Arguments::new(Scan, send, recv, count, r#type).op(op)) }
}

/// As ringfold_allreduce, over the ranks before this one. Rank 0's `recv` is not written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_exscan(
    comm: *mut ringfold_comm,
    send: *const c_void,
    recv: *mut c_void,
    count: usize,
    r#type: ringfold_type,
    op: ringfold_op,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { run(comm, move || Arguments::new(ExclusiveScan, send, recv, count, r#type).op(op)) }
}

/// Reduces `count` elements for each rank, and gives each its chunk, with ringfold_allreduce's
/// bits. In place, `recv` is RINGFOLD_IN_PLACE, and the result replaces this rank's chunk of `send`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_reduce_scatter(
    comm: *mut ringfold_comm,
    send: *const c_void,
    recv: *mut c_void,
    count: usize,
    r#type: ringfold_type,
    op: ringfold_op,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { run(comm, move || Arguments::new(ReduceScatter, send, recv, count, r#type).op(op)) }
}

/// As ringfold_reduce_scatter, with `counts[r]` elements for rank r.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_reduce_scatterv(
    comm: *mut ringfold_comm,
    send: *const c_void,
    recv: *mut c_void,
    counts: *const usize,
    r#type: ringfold_type,
    op: ringfold_op,
) -> c_int {
    let arguments = Arguments::new(ReduceScatter, send, recv, 0, r#type).op(op);
    // SAFETY: the caller's promise.
    unsafe { run(comm, move || arguments.chunks(counts, null())) }
}

/// Copies the root's `count` elements to every rank.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_bcast(
    comm: *mut ringfold_comm,
    buffer: *mut c_void,
    count: usize,
    r#type: ringfold_type,
    root: c_int,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe {
        run(comm, move || Arguments::new(Broadcast, buffer, buffer, count, r#type).root(root))
    }
}

/// Gives every rank the `count` elements of each, in rank order. In place, `send` is
/// RINGFOLD_IN_PLACE, and this rank's chunk is already in `recv`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_allgather(
    comm: *mut ringfold_comm,
    send: *const c_void,
    recv: *mut c_void,
    count: usize,
    r#type: ringfold_type,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { run(comm, move || Arguments::new(AllGather, send, recv, count, r#type)) }
}

/// As ringfold_allgather, with rank r's `counts[r]` elements at element `offsets[r]` of `recv`.
/// If `offsets` is null, the chunks follow one another.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_allgatherv(
    comm: *mut ringfold_comm,
    send: *const c_void,
    recv: *mut c_void,
    counts: *const usize,
    offsets: *const usize,
    r#type: ringfold_type,
) -> c_int {
    let arguments = Arguments::new(AllGather, send, recv, 0, r#type);
    // SAFETY: the caller's promise.
    unsafe { run(comm, move || arguments.chunks(counts, offsets)) }
}

/// As ringfold_allgather, but only the root has a `recv`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_gather(
    comm: *mut ringfold_comm,
    send: *const c_void,
    recv: *mut c_void,
    count: usize,
    r#type: ringfold_type,
    root: c_int,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { run(comm, move || Arguments::new(Gather, send, recv, count, r#type).root(root)) }
}

/// As ringfold_allgatherv, but only the root has `recv`, `counts` and `offsets`. Each rank gives its
/// own `count`, which is ignored in place.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_gatherv(
    comm: *mut ringfold_comm,
    send: *const c_void,
    count: usize,
    recv: *mut c_void,
    counts: *const usize,
    offsets: *const usize,
    r#type: ringfold_type,
    root: c_int,
) -> c_int {
    let arguments = Arguments::new(GatherUneven, send, recv, count, r#type).root(root);
    // SAFETY: the caller's promise.
    unsafe { run(comm, move || arguments.chunks(counts, offsets)) }
}

/// The reverse of ringfold_gather. In place, the root's `recv` is RINGFOLD_IN_PLACE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_scatter(
    comm: *mut ringfold_comm,
    send: *const c_void,
    recv: *mut c_void,
    count: usize,
    r#type: ringfold_type,
    root: c_int,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { run(comm, move || Arguments::new(Scatter, send, recv, count, r#type).root(root)) }
}

/// The reverse of ringfold_gatherv. In place, the root's `recv` is RINGFOLD_IN_PLACE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_scatterv(
    comm: *mut ringfold_comm,
    send: *const c_void,
    counts: *const usize,
    offsets: *const usize,
    recv: *mut c_void,
    count: usize,
    r#type: ringfold_type,
    root: c_int,
) -> c_int {
    let arguments = Arguments::new(ScatterUneven, send, recv, count, r#type).root(root);
    // SAFETY: the caller's promise.
    unsafe { run(comm, move || arguments.chunks(counts, offsets)) }
}

/// Gives rank r the r-th `count` elements of every rank's `send`, in rank order. In place, `send` is
/// RINGFOLD_IN_PLACE or equals `recv`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_alltoall(
    comm: *mut ringfold_comm,
    send: *const c_void,
    recv: *mut c_void,
    count: usize,
    r#type: ringfold_type,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { run(comm, move || Arguments::new(AllToAll, send, recv, count, r#type)) }
}

/// As ringfold_alltoall, with counts and offsets for each buffer, as in ringfold_allgatherv. In place,
/// `send` is RINGFOLD_IN_PLACE, and its lists are ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_alltoallv(
    comm: *mut ringfold_comm,
    send: *const c_void,
    send_counts: *const usize,
    send_offsets: *const usize,
    recv: *mut c_void,
    counts: *const usize,
    offsets: *const usize,
    r#type: ringfold_type,
) -> c_int {
    let arguments = Arguments::new(AllToAllUneven, send, recv, 0, r#type).chunks(counts, offsets);
    // SAFETY: the caller's promise.
    unsafe { run(comm, move || arguments.sent(send_counts, send_offsets)) }
}

/// Returns once every rank has called it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_barrier(comm: *mut ringfold_comm) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { run(comm, Arguments::barrier) }
}

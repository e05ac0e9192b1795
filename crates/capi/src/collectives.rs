// Each collective: its comment in the header, its parameters after `comm`, and the call that they describe.
// `forms.rs` makes four exports of each, and the header's generator their prototypes.
collectives! {
    /// Gives every rank the reduction of all ranks' `count` elements. In place, `send` is
    /// RINGFOLD_IN_PLACE or equals `recv`.
    allreduce(send: *const c_void, recv: *mut c_void, count: usize, r#type: ringfold_type, op: ringfold_op)
        = Arguments::new(AllReduce, send, recv, count, r#type).op(op);

    /// As ringfold_allreduce, with the same bits, but only the root's `recv` is written.
    reduce(send: *const c_void, recv: *mut c_void, count: usize, r#type: ringfold_type, op: ringfold_op, root: c_int)
        = Arguments::new(Reduce, send, recv, count, r#type).op(op).root(root);

    /// As ringfold_allreduce, over the ranks up to and including this one.
    scan(send: *const c_void, recv: *mut c_void, count: usize, r#type: ringfold_type, op: ringfold_op)
        = Arguments::new(Scan, send, recv, count, r#type).op(op);

    /// As ringfold_allreduce, over the ranks before this one. Rank 0's `recv` is not written.
    exscan(send: *const c_void, recv: *mut c_void, count: usize, r#type: ringfold_type, op: ringfold_op)
        = Arguments::new(ExclusiveScan, send, recv, count, r#type).op(op);

    /// Reduces `count` elements for each rank, and gives each its chunk, with ringfold_allreduce's
    /// bits. In place, `recv` is RINGFOLD_IN_PLACE, and the result replaces this rank's chunk of `send`.
    reduce_scatter(send: *const c_void, recv: *mut c_void, count: usize, r#type: ringfold_type, op: ringfold_op)
        = Arguments::new(ReduceScatter, send, recv, count, r#type).op(op);

    /// As ringfold_reduce_scatter, with `counts[r]` elements for rank r.
    reduce_scatterv(
        send: *const c_void, recv: *mut c_void, counts: *const usize,
        r#type: ringfold_type, op: ringfold_op
    ) = Arguments::new(ReduceScatter, send, recv, 0, r#type).op(op).chunks(counts, null());

    /// Copies the root's `count` elements to every rank.
    bcast(buffer: *mut c_void, count: usize, r#type: ringfold_type, root: c_int)
        = Arguments::new(Broadcast, buffer, buffer, count, r#type).root(root);

    /// Gives every rank the `count` elements of each, in rank order. In place, `send` is
    /// RINGFOLD_IN_PLACE, and this rank's chunk is already in `recv`.
    allgather(send: *const c_void, recv: *mut c_void, count: usize, r#type: ringfold_type)
        = Arguments::new(AllGather, send, recv, count, r#type);

    /// As ringfold_allgather, with rank r's `counts[r]` elements at element `offsets[r]` of `recv`.
    /// If `offsets` is null, the chunks follow one another.
    allgatherv(
        send: *const c_void, recv: *mut c_void, counts: *const usize,
        offsets: *const usize, r#type: ringfold_type
    ) = Arguments::new(AllGather, send, recv, 0, r#type).chunks(counts, offsets);

    /// As ringfold_allgather, but only the root has a `recv`.
    gather(send: *const c_void, recv: *mut c_void, count: usize, r#type: ringfold_type, root: c_int)
        = Arguments::new(Gather, send, recv, count, r#type).root(root);

    /// As ringfold_allgatherv, but only the root has `recv`, `counts` and `offsets`. Each rank gives its
    /// own `count`, which is ignored in place.
    gatherv(
        send: *const c_void, count: usize, recv: *mut c_void, counts: *const usize,
        offsets: *const usize, r#type: ringfold_type, root: c_int
    ) = Arguments::new(GatherUneven, send, recv, count, r#type).root(root).chunks(counts, offsets);

    /// The reverse of ringfold_gather. In place, the root's `recv` is RINGFOLD_IN_PLACE.
    scatter(send: *const c_void, recv: *mut c_void, count: usize, r#type: ringfold_type, root: c_int)
        = Arguments::new(Scatter, send, recv, count, r#type).root(root);

    /// The reverse of ringfold_gatherv. In place, the root's `recv` is RINGFOLD_IN_PLACE.
    scatterv(
        send: *const c_void, counts: *const usize, offsets: *const usize, recv: *mut c_void,
        count: usize, r#type: ringfold_type, root: c_int
    ) = Arguments::new(ScatterUneven, send, recv, count, r#type).root(root).chunks(counts, offsets);

    /// Gives rank r the r-th `count` elements of every rank's `send`, in rank order. In place, `send` is
    /// RINGFOLD_IN_PLACE or equals `recv`.
    alltoall(send: *const c_void, recv: *mut c_void, count: usize, r#type: ringfold_type)
        = Arguments::new(AllToAll, send, recv, count, r#type);

    /// As ringfold_alltoall, with counts and offsets for each buffer, as in ringfold_allgatherv. In place,
    /// `send` is RINGFOLD_IN_PLACE, and its lists are ignored.
    alltoallv(
        send: *const c_void, send_counts: *const usize, send_offsets: *const usize,
        recv: *mut c_void, counts: *const usize, offsets: *const usize, r#type: ringfold_type
    ) = Arguments::new(AllToAllUneven, send, recv, 0, r#type).sent(send_counts, send_offsets).chunks(counts, offsets);

    /// Returns once every rank has called it.
    barrier() = Arguments::new(Barrier, null(), null_mut(), 0, RINGFOLD_UINT8);
}

//! The collectives, with their parameters in the standard's order.

use std::ffi::c_int;

use libmpi::{Comm, Datatype, Mpi, Narrowing, Op};
use ringfold::Collective::*;

use super::entry::Entry;
use super::parameters::{Buffer, Count, List, Offsets, Parameter, Root, Types, Width};
use super::{Word, aside};
use crate::arguments::Arguments;
use crate::call::{Form, serve, serve_in_common};
use crate::exchanging::Places::{Bytes, Consecutive, Items, Same};
use crate::exchanging::{Blocks, Exchanging};
use crate::failure::{Failure, raise};
use crate::moving::{Data, Moving, Nothing};
use crate::process::Process;
use crate::reducing::Reducing;

collective! {
    "Allreduce" "allreduce"
    (input: Buffer, output: Buffer, counts: Count, datatype: Datatype, op: Op) =>
    Reducing { collective: AllReduce, input, output, counts, datatype, op, root: 0 }
}

collective! {
    "Reduce" "reduce"
    (input: Buffer, output: Buffer, counts: Count, datatype: Datatype, op: Op, root: Root) =>
    Reducing { collective: Reduce, input, output, counts, datatype, op, root }
}

collective! {
    "Reduce_scatter" "reduce_scatter"
    (input: Buffer, output: Buffer, counts: List, datatype: Datatype, op: Op) =>
    Reducing { collective: ReduceScatter, input, output, counts, datatype, op, root: 0 }
}

collective! {
    "Reduce_scatter_block" "reduce_scatter_block"
    (input: Buffer, output: Buffer, counts: Count, datatype: Datatype, op: Op) =>
    Reducing { collective: ReduceScatter, input, output, counts, datatype, op, root: 0 }
}

collective! {
    "Scan" "scan"
    (input: Buffer, output: Buffer, counts: Count, datatype: Datatype, op: Op) =>
    Reducing { collective: Scan, input, output, counts, datatype, op, root: 0 }
}

collective! {
    "Exscan" "exscan"
    (input: Buffer, output: Buffer, counts: Count, datatype: Datatype, op: Op) =>
    Reducing { collective: ExclusiveScan, input, output, counts, datatype, op, root: 0 }
}

collective! {
    "Bcast" "bcast"
    (own: Buffer, count: Count, datatype: Datatype, root: Root) =>
    Moving::broadcast(Data(own, count, datatype), root)
}

collective! {
    "Allgather" "allgather"
    (own: Buffer, count: Count, own_type: Datatype,
     all: Buffer, counts: Count, all_type: Datatype) =>
    Moving::chunks(AllGather, Data(own, count, own_type), Data(all, counts, all_type), 0)
}

collective! {
    "Allgatherv" "allgatherv"
    (own: Buffer, count: Count, own_type: Datatype,
     all: Buffer, counts: List, places: List, all_type: Datatype) =>
    Moving::chunks(AllGather, Data(own, count, own_type), Data(all, counts, all_type), 0)
        .at(places)
}

collective! {
    "Gather" "gather"
    (own: Buffer, count: Count, own_type: Datatype,
     all: Buffer, counts: Count, all_type: Datatype, root: Root) =>
    Moving::chunks(Gather, Data(own, count, own_type), Data(all, counts, all_type), root)
}

collective! {
    "Gatherv" "gatherv"
    (own: Buffer, count: Count, own_type: Datatype,
     all: Buffer, counts: List, places: List, all_type: Datatype, root: Root) =>
    Moving::chunks(GatherUneven, Data(own, count, own_type), Data(all, counts, all_type), root)
        .at(places)
}

collective! {
    "Scatter" "scatter"
    (all: Buffer, counts: Count, all_type: Datatype,
     own: Buffer, count: Count, own_type: Datatype, root: Root) =>
    Moving::chunks(Scatter, Data(own, count, own_type), Data(all, counts, all_type), root)
}

collective! {
    "Scatterv" "scatterv"
    (all: Buffer, counts: List, places: List, all_type: Datatype,
     own: Buffer, count: Count, own_type: Datatype, root: Root) =>
    Moving::chunks(ScatterUneven, Data(own, count, own_type), Data(all, counts, all_type), root)
        .at(places)
}

collective!("Barrier" "barrier" () => {
    crate::arrears::note_barrier();
    Nothing
});

collective! {
    "Alltoall" "alltoall"
    (from: Buffer, sent: Count, sent_type: Datatype,
     to: Buffer, received: Count, received_type: Datatype) =>
    Exchanging(
        AllToAll,
        Blocks(from, sent, Consecutive(sent_type)),
        Blocks(to, received, Consecutive(received_type)),
    )
}

collective! {
    "Alltoallv" "alltoallv"
    (from: Buffer, sent: List, sources: List, sent_type: Datatype,
     to: Buffer, received: List, places: List, received_type: Datatype) =>
    Exchanging(
        AllToAllUneven,
        Blocks(from, sent, Items(sources, sent_type)),
        Blocks(to, received, Items(places, received_type)),
    )
}

collective! {
    "Alltoallw" "alltoallw"
    (from: Buffer, sent: List, sources: List, sent_types: Types,
     to: Buffer, received: List, places: List, received_types: Types) =>
    Exchanging(
        AllToAllUneven,
        Blocks(from, sent, Bytes(sources, sent_types)),
        Blocks(to, received, Bytes(places, received_types)),
    )
}

collective! {
    "Neighbor_allgather" "neighbor_allgather"
    (from: Buffer, sent: Count, sent_type: Datatype,
     to: Buffer, received: Count, received_type: Datatype) =>
    Exchanging(
        NeighbourAllGather,
        Blocks(from, sent, Same(sent_type)),
        Blocks(to, received, Consecutive(received_type)),
    )
}

collective! {
    "Neighbor_allgatherv" "neighbor_allgatherv"
    (from: Buffer, sent: Count, sent_type: Datatype,
     to: Buffer, received: List, places: List, received_type: Datatype) =>
    Exchanging(
        NeighbourAllGather,
        Blocks(from, sent, Same(sent_type)),
        Blocks(to, received, Items(places, received_type)),
    )
}

collective! {
    "Neighbor_alltoall" "neighbor_alltoall"
    (from: Buffer, sent: Count, sent_type: Datatype,
     to: Buffer, received: Count, received_type: Datatype) =>
    Exchanging(
        NeighbourAllToAll,
        Blocks(from, sent, Consecutive(sent_type)),
        Blocks(to, received, Consecutive(received_type)),
    )
}

collective! {
    "Neighbor_alltoallv" "neighbor_alltoallv"
    (from: Buffer, sent: List, sources: List, sent_type: Datatype,
     to: Buffer, received: List, places: List, received_type: Datatype) =>
    Exchanging(
        NeighbourAllToAll,
        Blocks(from, sent, Items(sources, sent_type)),
        Blocks(to, received, Items(places, received_type)),
    )
}

collective! {
    "Neighbor_alltoallw" "neighbor_alltoallw"
    (from: Buffer, sent: List, sources: Offsets, sent_types: Types,
     to: Buffer, received: List, places: Offsets, received_types: Types) =>
    Exchanging(
        NeighbourAllToAll,
        Blocks(from, sent, Bytes(sources, sent_types)),
        Blocks(to, received, Bytes(places, received_types)),
    )
}

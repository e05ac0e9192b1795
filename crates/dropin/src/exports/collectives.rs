//! The collectives, with their parameters in the standard's order.

use std::ffi::c_int;

use libmpi::{Comm, Datatype, Mpi, Narrowing, Op};
use ringfold::Collective::*;

use super::entry::Entry;
use super::parameters::{Buffer, Count, List, Parameter, Root, Width};
use super::{Word, aside};
use crate::arguments::Arguments;
use crate::call::serve;
use crate::failure::{Failure, raise};
use crate::moving::{Data, Moving};
use crate::process::Process;
use crate::reducing::Reducing;
use crate::report::Reason;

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

//! The collectives, with their parameters in the standard's order.

use std::ffi::c_int;

use ringfold::Collective::*;

use super::binding::{Binding, Buffer, Count, List, Parameter, Root};
use super::{Word, answer, undefined};
use crate::call::serve;
use crate::given::Given;
use crate::moving::{Data, Moving};
use crate::process::Process;
use crate::recording::Pending;
use crate::reducing::Reducing;
use crate::report::{Function, Reason};

type Type = Given<libmpi::Datatype>;
type Op = Given<libmpi::Op>;

collective! {
    "Allreduce" "allreduce" "ALLREDUCE"
    (input: Buffer, output: Buffer, counts: Count, datatype: Type, op: Op) =>
    Reducing { collective: AllReduce, input, output, counts, datatype, op, root: 0 }
}

collective! {
    "Reduce" "reduce" "REDUCE"
    (input: Buffer, output: Buffer, counts: Count, datatype: Type, op: Op, root: Root) =>
    Reducing { collective: Reduce, input, output, counts, datatype, op, root }
}

collective! {
    "Reduce_scatter" "reduce_scatter" "REDUCE_SCATTER"
    (input: Buffer, output: Buffer, counts: List, datatype: Type, op: Op) =>
    Reducing { collective: ReduceScatter, input, output, counts, datatype, op, root: 0 }
}

collective! {
    "Reduce_scatter_block" "reduce_scatter_block" "REDUCE_SCATTER_BLOCK"
    (input: Buffer, output: Buffer, counts: Count, datatype: Type, op: Op) =>
    Reducing { collective: ReduceScatter, input, output, counts, datatype, op, root: 0 }
}

collective! {
    "Scan" "scan" "SCAN"
    (input: Buffer, output: Buffer, counts: Count, datatype: Type, op: Op) =>
    Reducing { collective: Scan, input, output, counts, datatype, op, root: 0 }
}

collective! {
    "Exscan" "exscan" "EXSCAN"
    (input: Buffer, output: Buffer, counts: Count, datatype: Type, op: Op) =>
    Reducing { collective: ExclusiveScan, input, output, counts, datatype, op, root: 0 }
}

collective! {
    "Bcast" "bcast" "BCAST"
    (own: Buffer, count: Count, datatype: Type, root: Root) =>
    Moving::broadcast(Data(own, count, datatype), root)
}

collective! {
    "Allgather" "allgather" "ALLGATHER"
    (own: Buffer, count: Count, own_type: Type,
     all: Buffer, counts: Count, all_type: Type) =>
    Moving::chunks(AllGather, Data(own, count, own_type), Data(all, counts, all_type), 0)
}

collective! {
    "Allgatherv" "allgatherv" "ALLGATHERV"
    (own: Buffer, count: Count, own_type: Type,
     all: Buffer, counts: List, places: List, all_type: Type) =>
    Moving::chunks(AllGather, Data(own, count, own_type), Data(all, counts, all_type), 0)
        .at(places)
}

collective! {
    "Gather" "gather" "GATHER"
    (own: Buffer, count: Count, own_type: Type,
     all: Buffer, counts: Count, all_type: Type, root: Root) =>
    Moving::chunks(Gather, Data(own, count, own_type), Data(all, counts, all_type), root)
}

collective! {
    "Gatherv" "gatherv" "GATHERV"
    (own: Buffer, count: Count, own_type: Type,
     all: Buffer, counts: List, places: List, all_type: Type, root: Root) =>
    Moving::chunks(GatherUneven, Data(own, count, own_type), Data(all, counts, all_type), root)
        .at(places)
}

collective! {
    "Scatter" "scatter" "SCATTER"
    (all: Buffer, counts: Count, all_type: Type,
     own: Buffer, count: Count, own_type: Type, root: Root) =>
    Moving::chunks(Scatter, Data(own, count, own_type), Data(all, counts, all_type), root)
}

collective! {
    "Scatterv" "scatterv" "SCATTERV"
    (all: Buffer, counts: List, places: List, all_type: Type,
     own: Buffer, count: Count, own_type: Type, root: Root) =>
    Moving::chunks(ScatterUneven, Data(own, count, own_type), Data(all, counts, all_type), root)
        .at(places)
}

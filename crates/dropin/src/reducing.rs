//! The collectives that reduce: all-reduce, reduce, reduce-scatter and the scans.
//!
//! Each takes a vector from every rank, and gives a rank all, a part or none of a result.

use std::ffi::c_int;

use libmpi::{Datatype, Mpi, Op};
use ringfold::Collective::{self, *};
use ringfold::raw::{Addresses, Args, Key, Overlap};
use ringfold::{Arithmetic, Reduction};

use crate::arguments::{Arguments, Chunks, Exposure, Lowered, Member};
use crate::counts::Counts;
use crate::datatypes::{self, Method, Reducer, is_special};
use crate::failure::{Halt, Result};
use crate::local_op::LocalOp;
use crate::reducer;

#[derive(Clone, Copy)]
pub struct Reducing {
    pub collective: Collective,
    pub input: *mut u8,
    pub output: *mut u8,
    /// The length of the vector or, in a reduce-scatter, of each rank's chunk.
    pub counts: Counts,
    pub datatype: Datatype,
    pub op: Op,
    /// 0 where there is none.
    pub root: c_int,
}

impl Arguments for Reducing {
    #[inline(always)]
    unsafe fn key<T>(
        &self,
        member: &Member<'_>,
        then: impl FnOnce(Key<'_>, Addresses) -> Result<T, Halt>,
    ) -> Result<T, Halt> {
        let Self { collective, input, output, counts, datatype, op, root } = *self;
        let (specials, is_in_place) = member.specials(input, output);
        let input = if is_in_place && !self.is_bystander(member) { output } else { input };
        let form = specials << 2
            | u32::from(collective == ReduceScatter && input == output) << 1
            | u32::from(counts.is_listed());
        // SAFETY: the caller's promise.
        let (count, list) = unsafe { counts.key(member.ranks) }?;
        let words =
            [count, datatype.into_raw() as u64, op.into_raw() as u64, datatypes::dated(root), 0];
        then(Key::new(collective, form, words, [list, &[]]), [input, output])
    }

    unsafe fn lower<T>(
        &self,
        member: &Member<'_>,
        then: impl FnOnce(&Lowered<'_>) -> Result<T, Halt>,
    ) -> Result<T, Halt> {
        let (Self { collective, output, counts, op, .. }, Member { mpi, rank, ranks, .. }) =
            (*self, *member);
        let root = if collective.has_root() { member.root(self.root)? } else { 0 };
        // SAFETY: the caller's promise.
        let whole = unsafe { datatypes::find(mpi, self.datatype, member.comm) }?;
        let &Reducer { element, per_item, ref method } = reducer::find(mpi, whole, op)?;
        let parts = if collective.has_chunks() { ranks } else { 1 };
        // SAFETY: the caller's promise, and the first call checks any list.
        let (total, items_of) =
            unsafe { (counts.total(parts, whole.most_items)?, |rank| counts.of(rank) as usize) };

        let (mut input, items, has_data) =
            (self.input, items_of(rank), || total > 0 && per_item > 0);
        if is_special(input) || is_special(output) {
            let is_bystander = self.is_bystander(member);
            let gets_none = is_bystander || collective == ExclusiveScan && rank == 0;
            if mpi.is_in_place(input) && !is_bystander {
                input = output;
            }
            if is_special(output) && has_data() && items > 0 && !gets_none {
                element.check_address(mpi, output, "receive")?;
            }
            if is_special(input) && has_data() {
                element.check_address(mpi, input, "send")?;
            }
        }

        let listed = if counts.is_listed() { ranks } else { 0 };
        let (mut local_op, local, custom, reduction, together);
        local_op = None;
        match *method {
            Method::Kernel(ref kernel) => (reduction, together) = (kernel, 1),
            Method::Local(arithmetic, namesake) => {
                let keeps_whole = arithmetic == Arithmetic::User && whole.may_hide_records;
                together =
                    if keeps_whole { longest_record((0..listed).map(items_of), items) } else { 1 };
                local = LocalOp { mpi, element, together, op, namesake, arithmetic };
                custom = Reduction::custom(&local);
                (reduction, local_op) = (&custom, Some(local));
            }
        }
        let count = |items: usize| if together == 1 { items * per_item } else { items / together };
        let mut chunks = Chunks::new();
        for items in (0..listed).map(items_of) {
            let start = chunks.last().map_or(0, |last| last.end);
            chunks.push(start..start + count(items));
        }
        let (offset, layout) = element.locate(total.wrapping_mul(per_item));
        // The first chunk is at the front anyway.
        let is_shifted = collective == ReduceScatter && input == output && rank > 0;
        let overlap =
            if is_shifted && has_data() && items > 0 { Overlap::Front } else { Overlap::None };
        let (reduction, plain) = (Some(reduction), Args::new(collective, count(items)));
        then(&Lowered {
            args: Args { reduction, root, chunks: &chunks, layouts: [layout; 2], overlap, ..plain },
            addresses: [input, output].map(|buffer| buffer.wrapping_offset(offset)),
            types: [Some(whole); 2],
            items,
            datatype: Some(self.datatype),
            op: Some(op),
            local_op,
        })
    }

    fn exposure(&self, mpi: &Mpi) -> Exposure {
        let reduced = (self.root != mpi.abi().proc_null()).then_some(self.datatype);
        Exposure { buffers: [self.input, self.output], reduced }
    }

    fn rooted(&self) -> (Collective, c_int) {
        (self.collective, self.root)
    }

    fn applied(&self, mpi: &Mpi) -> Option<(Datatype, Op)> {
        mpi.op_name(self.op).is_none().then_some((self.datatype, self.op))
    }
}

impl Reducing {
    /// Whether it is a reduce to another rank.
    #[inline(always)]
    fn is_bystander(&self, member: &Member<'_>) -> bool {
        self.collective == Reduce && member.rank != self.root as usize
    }
}

/// The most items that a record can have, if it fits this rank's count and all that are `listed`.
fn longest_record(listed: impl Iterator<Item = usize>, own: usize) -> usize {
    // An op's length is an `int`, so vendors cut a longer vector too.
    Some(listed.fold(own, num_integer::gcd))
        .filter(|items| (1..=i32::MAX as usize).contains(items))
        .unwrap_or(1)
}

//! What a record says about a reduction.

use ringfold::Collective;

use super::Reducing;
use crate::failure::Result;
use crate::footprint::{Footprint, Member, Recordable};

impl Recordable for Reducing {
    unsafe fn footprint(&self, member: &Member) -> Result<Footprint> {
        let Self { collective, output, counts, datatype, op, .. } = *self;
        let (rank, root) = (member.rank, member.root(self.root)?);
        let chunks = if collective.has_chunks() { member.ranks } else { 1 };
        // SAFETY: the caller's promise.
        let (count, len) = unsafe { (member.count(counts, rank)?, counts.total(chunks, 1)?) };
        let is_bystander = collective == Collective::Reduce && rank != root;
        let gets_none = is_bystander || (collective == Collective::ExclusiveScan && rank == 0);
        let in_place = self.input.cast_const() == member.mpi.abi().in_place() && !is_bystander;
        let front = |buffer, len| member.region(buffer, datatype, vec![(0, len)]);
        Ok(Footprint {
            input: front(if in_place { output } else { self.input }, len)?,
            output: front(output, if gets_none { 0 } else { count })?,
            count,
            datatype: Some(datatype),
            op: Some(op),
            root: collective.has_root().then_some(root),
        })
    }
}

//! What a record says about a call that moves data.

use std::ops::Range;

use ringfold::Collective::*;
use ringfold::Rank;

use super::{Data, Moving};
use crate::counts::Counts;
use crate::failure::Result;
use crate::footprint::{Footprint, Member, Recordable, Region};

impl Recordable for Moving {
    unsafe fn footprint(&self, member: &Member) -> Result<Footprint> {
        let Self { collective, displacements, .. } = *self;
        let (rank, root) = (member.rank, member.root(self.root)?);
        // SAFETY: the caller's promise, and only arrays that matter on this rank are read.
        let region =
            |Data(buffer, counts, datatype), places: Option<Counts>, ranks: Range<Rank>| unsafe {
                places.map_or(Ok(()), Counts::check)?;
                let block = |rank| {
                    let len = member.count(counts, rank)?;
                    Ok((
                        places.map_or(rank.wrapping_mul(len) as i64, |list| list.of(rank)) as isize,
                        len,
                    ))
                };
                member.region(buffer, datatype, ranks.map(block).collect::<Result<_>>()?)
            };
        let held = self.all.filter(|_| collective == AllGather || rank == root);
        let all = held.map(|all| region(all, displacements, 0..member.ranks)).transpose()?;
        let (Data(_, counts, datatype), own) = match held {
            Some(all) if self.own.0.cast_const() == member.mpi.abi().in_place() => {
                (all, region(all, displacements, rank..rank + 1)?)
            }
            _ => (self.own, region(self.own, None, 0..1)?),
        };
        let (input, output) = match collective {
            Broadcast if rank == root => (own.clone(), own),
            Broadcast => (Region::default(), own),
            Scatter | ScatterUneven => (all.unwrap_or_default(), own),
            _ => (own, all.unwrap_or_default()),
        };
        // SAFETY: the caller's promise.
        let count = unsafe { member.count(counts, rank) }?;
        let (datatype, root) =
            ((count > 0).then_some(datatype), collective.has_root().then_some(root));
        Ok(Footprint { input, output, count, datatype, op: None, root })
    }
}

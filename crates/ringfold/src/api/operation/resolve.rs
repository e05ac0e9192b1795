//! The checks that make an [`Operation`] a safe [`Call`].

use std::ops::Range;

use device::Stream;
use ring_core::Collective::{AllGather, AllToAll, AllToAllUneven, Gather, GatherUneven, Reduce};
use ring_core::{Edge, Rank, Reduction};

use super::Operation;
use crate::api::buffer::Span;
use crate::api::call::Call;
use crate::error::{Error, Result};

/// Room for those of a call.
#[derive(Default)]
pub(crate) struct Lists {
    chunks: Vec<Range<usize>>,
    edges: [Vec<Edge>; 2],
}

impl<'a> Operation<'a> {
    /// The call that it is on one of `size` ranks, with its chunks kept in `lists`. That call
    /// touches nothing outside the buffers.
    #[inline]
    pub(crate) fn resolve<'b>(
        &self,
        rank: Rank,
        size: usize,
        lists: &'b mut Lists,
    ) -> Result<Call<'b>>
    where
        'a: 'b,
    {
        let Self { collective, output, root, .. } = *self;
        let reduction = self.reducer.map(|(reducer, element)| reducer.on(element)).transpose()?;
        let input = self.input.unwrap_or(output);
        let mut call =
            Call { reduction, root, ..Call::new(collective, input.start, output.start, 0) };
        let is_bystander = collective.has_root() && rank != root;
        let own_bytes = match collective {
            Gather | GatherUneven | Reduce if is_bystander => input.bytes,
            _ if is_bystander => output.bytes,
            AllToAllUneven => return self.list_edges(call, size, lists),
            AllToAll => {
                self.equal("output", output.bytes, "the input has", input.bytes)?;
                let whole = ("output", self.len(output)?);
                self.shares.cut(collective, whole, (rank, size), &mut lists.chunks)?.len()
                    * self.unit
            }
            _ if collective.has_chunks() => {
                self.share_out(&mut call, (rank, size), &mut lists.chunks)?
            }
            _ => self.equal("output", output.bytes, "the input has", input.bytes)?,
        };
        Ok(Call { count: elements(own_bytes, &call)?, ..call })
    }

    /// The stream that its buffers name, if they name one.
    #[inline]
    pub(crate) fn stream(&self) -> Result<Option<Stream>> {
        let refusal = |problem| Error::Arguments { collective: self.collective, problem };
        self.input.unwrap_or(self.output).stream_with(self.output).map_err(refusal)
    }

    /// Gives the call of a rank that has all chunks their list, and returns the bytes of its own.
    fn share_out<'b>(
        &self,
        call: &mut Call<'b>,
        place: (Rank, usize),
        chunks: &'b mut Vec<Range<usize>>,
    ) -> Result<usize> {
        let Self { collective, output, unit, .. } = *self;
        let gathers = matches!(collective, AllGather | Gather | GatherUneven);
        let named: [(_, Span); 2] = [("output", output), ("input", self.input.unwrap_or(output))];
        let [(name, whole), (own_name, own)] = if gathers { named } else { [named[1], named[0]] };
        let chunk = self.shares.cut(collective, (name, self.len(whole)?), place, chunks)?;
        for chunk in &mut *chunks {
            *chunk = elements(chunk.start * unit, call)?..elements(chunk.end * unit, call)?;
        }
        call.chunks = chunks;
        let (within, bytes) = (output.start.wrapping_add(chunk.start * unit), chunk.len() * unit);
        match self.input {
            Some(_) => _ = self.equal(own_name, own.bytes, "this rank's count is", bytes)?,
            None if gathers => call.input = within,
            None => call.output = within,
        }
        Ok(bytes)
    }

    /// Gives an uneven all-to-all its edges.
    fn list_edges<'b>(
        &self,
        call: Call<'b>,
        size: usize,
        lists: &'b mut Lists,
    ) -> Result<Call<'b>> {
        let (&Self { collective, output, unit, .. }, Lists { chunks, edges }) = (self, lists);
        let input = ("input", self.input.unwrap_or(output), self.shares);
        for ((name, span, shares), edges) in
            [input, ("output", output, self.received)].into_iter().zip(&mut *edges)
        {
            let each = shares.cut(collective, (name, self.len(span)?), (0, size), chunks)?.len();
            let chunk = |peer| chunks.get(peer).cloned().unwrap_or(peer * each..(peer + 1) * each);
            edges.clear();
            edges.extend((0..size).map(|peer| Edge {
                peer,
                chunk: chunk(peer).start * unit..chunk(peer).end * unit,
            }));
        }
        if self.input.is_none() && edges[0] != edges[1] {
            return Err(Error::Arguments {
                collective,
                problem: "needs the same shares twice, in place",
            });
        }
        Ok(Call { edges: [&edges[0], &edges[1]], ..call })
    }

    /// The caller's elements in a buffer.
    fn len(&self, buffer: Span) -> Result<usize> {
        buffer
            .bytes
            .checked_div(self.unit)
            .ok_or(Error::PartialElement { bytes: 0, element_bytes: 0 })
    }

    /// Refuses unequal numbers of bytes, naming them in the caller's elements.
    #[inline]
    fn equal(
        &self,
        buffer: &'static str,
        bytes: usize,
        because: &'static str,
        needed: usize,
    ) -> Result<usize> {
        if bytes != needed {
            let (len, needed) = (bytes / self.unit, needed / self.unit);
            return Err(Error::Length { buffer, len, because, needed });
        }
        Ok(bytes)
    }
}

/// So many bytes, in the units of a call.
#[inline]
fn elements(bytes: usize, call: &Call<'_>) -> Result<usize> {
    let element_bytes = call.reduction.map_or(1, Reduction::element_bytes);
    match bytes.checked_rem(element_bytes) {
        Some(0) => Ok(bytes / element_bytes),
        _ => Err(Error::PartialElement { bytes, element_bytes }),
    }
}

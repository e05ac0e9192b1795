//! Scans: each rank gets the pairwise tree over the ranks up to itself, whatever the grid.
//!
//! That tree is a sum of whole blocks of ranks, one for each bit of their number, added from the
//! smallest up. Short vectors form those blocks by recursive doubling, in ⌈log2 P⌉ steps of N bytes.
//! Long ones are transposed, so that each rank forms every prefix of one chunk, for 2N bytes.
//! Exact ones send only raw terms: transposed too, or if they are short, from every rank to all by doubling.
//! A few ranks that read each other's memory form their own trees straight from the buffers, one after another.

use std::ops::Range;
use std::slice;

use super::writer::chain;
use super::{Block, Collective, Schedule, View, Writer};
use crate::plan::{Place, Source, Term};
use crate::topology::pairwise_merges;
use crate::{Rank, Rule};

pub(super) fn windows(call: &Schedule<'_>) -> usize {
    let needs_no_scratch = call.scans_directly() || call.topology.size() <= 2 && call.streams();
    if needs_no_scratch { 1 } else { call.windows_for(2, call.count) }
}

impl Schedule<'_> {
    /// Up to 4 ranks, that reads and writes less than partial sums in scratch space would.
    fn scans_directly(&self) -> bool {
        let everyone = &self.topology.everyone;
        let carries = self.element_bytes <= everyone.segment_bytes(everyone.size - 1);
        everyone.costs.is_mapped && everyone.size <= 4 && carries
    }
}

impl Writer<'_> {
    pub(super) fn scan(&mut self) {
        let (call, everyone) = (self.call, &self.call.topology.everyone);
        let span = self.window.share(&(0..call.count));
        let inclusive = call.collective == Collective::Scan;
        let chunk_bytes = span.len() / everyone.size * call.element_bytes;
        // Up to 4 ranks, doubling sends no more than 2N either.
        let long = everyone.size > 4 && chunk_bytes > everyone.costs.message_bytes;
        let is_raw = call.rule == Rule::Exact && everyone.size > 2;
        if call.scans_directly() {
            self.scan_directly(&span, inclusive);
        } else if is_raw
            && everyone.is_wide()
            && call.is_short(slice::from_ref(everyone), span.len())
        {
            self.scan_gathered(&span, inclusive);
        } else if long || is_raw {
            self.scan_transposed(&span, inclusive);
        } else {
            self.scan_by_doubling(&span, inclusive);
        }
    }

    /// A rank writes its output only once the higher ones have read its input, so nothing is copied even in place.
    fn scan_directly(&mut self, span: &Range<usize>, inclusive: bool) {
        let (call, everyone) = (self.call, &self.call.topology.everyone);
        let (rank, segment) = (everyone.position, self.segment(everyone));
        // If so, rank 1's result stands for its own term and rank 0's on all higher ranks.
        let reuses = inclusive && call.rule != Rule::Exact;
        let lend = |this: &mut Self, view, readers: Range<Rank>| {
            let Block { place, bytes } = call.block(view, span);
            for reader in readers.rev() {
                this.plan.round(segment);
                this.plan.copy(bytes, place).send([reader]);
            }
        };
        let readers = if reuses && rank < 2 { 2.min(everyone.size) } else { everyone.size };
        lend(self, View::INPUT, rank + 1..readers);

        let (first, end) = (usize::from(reuses && rank > 1), rank + usize::from(inclusive));
        let own = call.block(View::INPUT, span).place;
        let term = |index: Rank| Term {
            source: if index == rank { own.into() } else { Source::Peer(index) },
            merges: if index == first { 0 } else { pairwise_merges(index, end) as u8 },
        };
        if end > 0 {
            self.plan.round(segment);
            self.add([View::INPUT, View::OUTPUT], span, (first..end).map(term));
        }
        if reuses && rank == 1 {
            lend(self, View::OUTPUT, 2..everyone.size);
        }
    }

    fn scan_gathered(&mut self, span: &Range<usize>, inclusive: bool) {
        let (call, everyone) = (self.call, &self.call.topology.everyone);
        let row = self.gather_vectors(everyone, call.block(View::INPUT, span));
        let ranks = 0..everyone.position + usize::from(inclusive);
        if !ranks.is_empty() {
            self.local_round();
            self.add([View::INPUT, View::OUTPUT], span, chain(ranks.map(|rank| row(rank).into())));
        }
    }

    fn scan_by_doubling(&mut self, span: &Range<usize>, inclusive: bool) {
        let (call, everyone) = (self.call, &self.call.topology.everyone);
        let (rank, ranks) = (everyone.position, everyone.size);
        let (own, output) = (call.block(View::INPUT, span), call.block(View::OUTPUT, span).place);
        let [kept_total, kept_left] = [(); 2].map(|()| self.scratch(span).start);
        // The sums over this rank's block, and over the part of it that its result covers.
        let (mut total, mut prefix) =
            (Source::Local(own.place), inclusive.then_some(Source::Local(own.place)));

        // Rank 0's result is its input in canonical form, which it makes while its first message travels.
        // But in place it could then not lend its input, and on a wire that costs more than waiting for one segment.
        let (streams, segment) = (call.streams(), everyone.segment_bytes(1));
        let is_one_long_message = everyone.costs.message_bytes < own.bytes && own.bytes <= segment;
        let lends = is_one_long_message && !call.topology.is_within_node(2);
        let is_made_early = streams && ranks > 1 && !lends;

        for (block, _) in everyone.doublings().filter(|(block, _)| rank ^ block < ranks) {
            let partner = rank ^ block;
            let needed_later = (rank | (2 * block - 1)) + 1 < ranks;
            let mut theirs = Source::Peer(partner);
            let segment = if streams { self.whole_elements(segment) } else { segment };
            let makes_own = inclusive && rank == 0 && block == 1 && is_made_early;
            // What it sends is its input in the first round, and after that the total that it keeps.
            if partner < rank || makes_own || needed_later && block > 1 {
                self.plan.overwriting_round(segment);
            } else {
                self.plan.round(segment);
            }
            if partner > rank || needed_later {
                self.plan.copy(own.bytes, total).send([partner]);
            }
            if makes_own {
                self.plan.fold(own.bytes, chain([total])).store(output);
            }
            // What arrives is kept if it is added twice, or can be added only once it is whole.
            let additions = usize::from(needed_later) + usize::from(partner < rank);
            if additions > streams.into() {
                self.plan.copy(own.bytes, theirs).store(kept_left).lag(1);
                theirs = kept_left.into();
            }
            if !streams {
                self.local_round();
            }
            if needed_later {
                let halves = if partner < rank { [theirs, total] } else { [total, theirs] };
                self.plan.fold(own.bytes, chain(halves)).store(kept_total).lag(1);
                total = kept_total.into();
            }
            if partner < rank {
                self.plan
                    .fold(own.bytes, chain([theirs].into_iter().chain(prefix)))
                    .store(output)
                    .lag(1);
                prefix = Some(output.into());
            }
        }
        if inclusive && rank == 0 && !is_made_early {
            self.local_round();
            self.plan.fold(own.bytes, chain([own.place.into()])).store(output);
        }
    }

    /// Replaces each rank's `row` by the prefix that ends with it.
    fn form_prefixes(&mut self, bytes: usize, row: impl Fn(Rank) -> Place) {
        let (everyone, term) = (&self.call.topology.everyone, |rank| Source::Local(row(rank)));
        if self.call.rule == Rule::Exact {
            let last = everyone.size - 1;
            self.plan.fold(bytes, chain((0..=last).map(term))).store(row(last));
            return (0..last)
                .rev()
                .for_each(|rank| _ = self.plan.fold_one_fewer().store(row(rank)));
        }
        self.plan.fold(bytes, chain([term(0)])).store(row(0));
        for (block, _) in everyone.doublings() {
            for rank in (0..everyone.size).filter(|rank| rank & block != 0) {
                let last_on_left = rank - rank % block - 1;
                self.plan.fold(bytes, chain([last_on_left, rank].map(term))).store(row(rank));
            }
        }
    }

    fn scan_transposed(&mut self, span: &Range<usize>, inclusive: bool) {
        let (call, everyone) = (self.call, &self.call.topology.everyone);
        let chunk = |rank| everyone.chunk(Rule::Relay, span, rank);
        let row = self.transpose(&chunk);
        let own = call.block(View::INPUT, &chunk(everyone.position));
        if own.bytes > 0 {
            self.local_round();
            self.plan.copy(own.bytes, own.place).store(row(everyone.position).place);
            self.form_prefixes(own.bytes, |rank| row(rank).place);
        }

        let prefix =
            |rank: usize| rank.checked_sub((!inclusive).into()).map(|last| row(last).place);
        let output = |rank| call.block(View::OUTPUT, &chunk(rank));
        self.plan.round(everyone.segment_bytes(everyone.size - 1));
        for rank in everyone.ahead() {
            if let Some(place) = prefix(rank) {
                self.plan.copy(own.bytes, place).send([rank]);
            }
        }
        if let Some(place) = prefix(everyone.position) {
            self.plan.copy(own.bytes, place).store(output(everyone.position).place);
            self.receive_chunks(everyone, output, 1);
        }
    }
}

//! Reduce-scatter of chunks that the caller chooses, one for each rank.
//!
//! On one ring, chunks travel straight between the caller's buffers. Nested rings cut the input as an all-reduce
//! does, keep their sums in scratch space, and hand the last ones over to the ranks whose chunks they are in.
//! Either way a rank sends about N bytes. A short vector is all-reduced instead, which takes fewer rounds.

use std::ops::Range;

use super::cost::Way;
use super::hand_over::Owners;
use super::{Schedule, View, Writer};
use crate::plan::Buffer::Output;
use crate::topology::Ring;

/// How the sums are formed.
enum Route<'a> {
    Alone,
    /// As part of an all-reduce.
    Exchange,
    /// By each chunk's rank, from all terms.
    Raw,
    OneRing(&'a Ring),
    Nested,
}

pub(super) fn windows(call: &Schedule<'_>) -> usize {
    match call.route() {
        Route::Alone | Route::Exchange | Route::OneRing(_) => 1,
        Route::Raw => {
            let longest = call.chunks.iter().map(Range::len).max().unwrap_or(call.count);
            call.windows_for(call.topology.size(), longest)
        }
        Route::Nested => call.windows_of(call.longest_to_scatter(call.rings())),
    }
}

impl Schedule<'_> {
    fn route(&self) -> Route<'_> {
        let (rings, is_wide) = (self.rings(), self.topology.everyone.is_wide());
        let way = || self.cheapest(rings, self.total() * self.element_bytes, 1).0;
        match rings {
            [] => Route::Alone,
            _ if is_wide && matches!(way(), Way::Exchange) => Route::Exchange,
            _ if !self.cuts_freely() => Route::Raw,
            [ring] if ring.teams.is_none() || !matches!(way(), Way::Scatter(Some(_))) => {
                Route::OneRing(ring)
            }
            _ => Route::Nested,
        }
    }
}

impl Writer<'_> {
    pub(super) fn reduce_scatter(&mut self) {
        let (call, window, everything) = (self.call, self.window, 0..self.call.total());
        let input = |rank| call.block(View::INPUT, &call.chunk(rank));
        match call.route() {
            Route::Alone => self.reduce_alone(input(0)),
            Route::Exchange => {
                let sums = self.scratch(&everything);
                let own = call.block(sums, &call.chunk(call.topology.rank()));
                self.exchange(call.rings(), [View::INPUT, sums], &everything, &everything);
                self.local_round();
                self.plan.copy(own.bytes, own.place).store(Output.at(0));
            }
            Route::Raw => {
                let result = call.block(View::OUTPUT, &window.share(&(0..call.count))).place;
                self.reduce_raw_chunks(|rank| window.share(&call.chunk(rank)), result);
            }
            Route::OneRing(ring) => _ = self.ring_reduce_scatter(ring, input).store(Output.at(0)),
            Route::Nested => self.in_slices(&window.share(&everything), |this, slice| {
                let (rings, output) =
                    (call.rings(), View::at(Output.at(0), call.own_chunk().start));
                let sums = this.scatter_along(rings, [View::INPUT, View::ANYWHERE], slice);
                this.hand_over(slice, (Owners::Along(rings), sums), (Owners::Chunks, output));
            }),
        }
    }
}

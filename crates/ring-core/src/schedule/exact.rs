//! All-reduce under `exact`, on more ranks than one narrow ring holds.
//!
//! A partial sum can need hundreds of bytes, so every term of an element must reach one rank
//! unadded. But terms may take any route, and come in any order. A rank holds *rows* of them, one
//! from each rank that it has heard of, and each ring multiplies those rows by k in one of two ways:
//!
//! - The first rings *deal* them: each member takes one chunk of every row, and later shares that
//!   chunk's sums. That is 2(k - 1) steps, and a rank holds as many bytes as before.
//! - The others *pool* them: each member takes all. That is half the steps, and k times the bytes.
//!
//! Each deal sends nearly N bytes, so a longer vector deals along several rings at once. The longest
//! go straight to their owners, and only sums take the rings: P - 1 + Σ(k - 1) steps, and 2N(P - 1)/P
//! bytes.

use std::iter::successors;
use std::ops::Range;

use super::cost::ADDITION;
use super::{Block, Schedule, View, Writer, exchange};
use crate::Rank;
use crate::Rule::Exact;
use crate::plan::Place;
use crate::topology::Ring;

/// The most ranks among which several rings deal at once.
const WIDEST_DEAL: usize = 128;

/// The wait for a deal's chunks to arrive, relative to the cost of one message.
const ROUND_MESSAGES: usize = 4;

/// How terms reach their owners along some rings.
#[derive(Clone, Copy)]
struct Route<'a> {
    dealing: &'a [Ring],
    pooling: &'a [Ring],
    /// Rings after the first, which stands for a node, deal at once if they span no more ranks.
    widest: usize,
}

/// Terms for the elements of `span` from `count` ranks, one rank's after another's.
struct Rows {
    place: Place,
    count: usize,
    span: Range<usize>,
}

impl<'a> Route<'a> {
    /// The rings of each deal.
    fn deals(self) -> impl Iterator<Item = &'a [Ring]> {
        let deal_from = move |start: usize| {
            let rest = self.dealing.get(start..).filter(|rest| !rest.is_empty())?;
            let fits = |ring: &&Ring| ring.stride * ring.size <= rest[0].stride * self.widest;
            let joined = if start == 0 { 0 } else { rest[1..].iter().take_while(fits).count() };
            Some(start..start + 1 + joined)
        };
        successors(deal_from(0), move |deal| deal_from(deal.end))
            .map(move |deal| &self.dealing[deal])
    }
}

impl Schedule<'_> {
    /// Whether an all-reduce is this module's to write.
    pub(super) fn routes_terms(&self) -> bool {
        self.rule == Exact && self.topology.everyone.is_wide()
    }

    /// The cheapest route, unless terms had better go straight to their owners.
    fn route(&self) -> Option<Route<'_>> {
        let (rings, everyone) = (&self.topology.broad, &self.topology.everyone);
        let bytes = self.count * self.element_bytes;
        if bytes > self.topology.window_bytes {
            return None;
        }
        let straight =
            (everyone.size - 1) * everyone.costs.message_bytes + sharing(rings) + 2 * bytes;
        let splits = (0..=rings.len()).map(|dealers| rings.split_at(dealers));
        let routes = splits.flat_map(|(dealing, pooling)| {
            [1, WIDEST_DEAL].map(|widest| Route { dealing, pooling, widest })
        });
        let costed = routes.filter_map(|route| Some((route, self.cost_of(route)?)));
        let (route, cost) = costed.min_by_key(|&(_, cost)| cost)?;
        (cost < straight).then_some(route)
    }

    /// What a route costs the rank with the longest rows, if they fit in scratch space.
    fn cost_of(&self, route: Route<'_>) -> Option<usize> {
        let (mut longest, mut held) = (0..self.count, self.count * self.element_bytes);
        let (mut rows, mut cost, mut room) =
            (1, sharing(route.dealing), self.topology.window_bytes);
        for rings in route.deals() {
            let (ring, sorted) = (Ring::spanning(rings), if rows > 1 { held } else { 0 });
            longest = dealt(rings, &longest, 0);
            let row = longest.len() * self.element_bytes;
            // Some chunks travel while others are still being sent.
            let message = ring.costs.message_bytes;
            cost += ROUND_MESSAGES * message + (ring.size - 1) * (message.max(rows * row) + row);
            (rows, held) = (rows * ring.size, rows * ring.size * row);
            room = room.checked_sub(sorted + held)?;
        }
        for ring in route.pooling {
            cost += exchange::steps(ring) * ring.costs.message_bytes + (ring.size - 1) * held;
            held *= ring.size;
            room = room.checked_sub(held)?;
        }
        Some(cost + (held as f64 * ADDITION) as usize)
    }
}

impl Writer<'_> {
    pub(super) fn exact_all_reduce(&mut self) {
        let (call, route) = (self.call, self.call.route());
        let (everyone, everything) = (&call.topology.everyone, 0..call.count);
        let dealing = route.map_or(call.pairwise_rings(), |route| route.dealing);
        let part = |view, rings, rank| call.block(view, &dealt(rings, &everything, rank));
        let own = part(View::OUTPUT, dealing, everyone.position);

        if let Some(route) = route {
            let input = Rows { place: View::INPUT.start, count: 1, span: everything.clone() };
            let rows = route.deals().fold(input, |rows, rings| self.deal(rings, &rows));
            let rows = route.pooling.iter().fold(rows, |rows, ring| self.pool(ring, rows));
            self.local_round();
            let terms = everyone.tree(|row| (rows.place + row * own.bytes).into());
            self.plan.fold(own.bytes, terms).store(own.place);
        } else {
            let terms = |rank| part(View::INPUT, dealing, rank);
            self.ring_reduce_scatter(everyone, terms).store(own.place);
        }
        for (level, ring) in dealing.iter().enumerate().rev() {
            let sums = |position| part(View::OUTPUT, &dealing[..=level], ring.member(position));
            self.ring_all_gather(ring, sums(ring.position).place, sums);
        }
    }

    /// Sends each rank that `rings` span its chunk of every row, and returns the rows of this rank's.
    fn deal(&mut self, rings: &[Ring], rows: &Rows) -> Rows {
        let (ring, size) = (&Ring::spanning(rings), self.call.element_bytes);
        let chunk = |position| dealt(rings, &rows.span, ring.member(position));
        let offset = |position| (chunk(position).start - rows.span.start) * size;
        // A single row is sorted by chunk already.
        let mut sorted = rows.place;
        if rows.count > 1 {
            sorted = self.set_aside(rows.count * rows.span.len() * size);
            self.local_round();
            for position in 0..ring.size {
                let (start, bytes) = (offset(position), chunk(position).len() * size);
                for row in 0..rows.count {
                    let from = rows.place + row * rows.span.len() * size + start;
                    self.plan.copy(bytes, from).store(sorted + rows.count * start + row * bytes);
                }
            }
        }
        let hand = |position| Block {
            place: sorted + rows.count * offset(position),
            bytes: rows.count * chunk(position).len() * size,
        };
        self.plan.round(ring.segment_bytes(ring.size - 1));
        self.send_chunks(ring, hand);
        let place = self.stack(ring, hand(ring.position));
        Rows { place, count: rows.count * ring.size, span: chunk(ring.position) }
    }

    /// Gives every member all members' rows.
    fn pool(&mut self, ring: &Ring, rows: Rows) -> Rows {
        let bytes = rows.count * rows.span.len() * self.call.element_bytes;
        let own = Block { place: rows.place, bytes };
        let place = if ring.is_wide() {
            self.gather_vectors(ring, own);
            self.set_aside(ring.size * bytes)
        } else {
            self.plan.round(ring.segment_bytes(ring.size - 1));
            self.plan.copy(bytes, own.place).send(ring.peers());
            self.stack(ring, own)
        };
        Rows { place, count: rows.count * ring.size, ..rows }
    }

    /// Lays `own` and as many bytes from each peer side by side in scratch space.
    fn stack(&mut self, ring: &Ring, own: Block) -> Place {
        let first = self.set_aside(ring.size * own.bytes);
        let block = |position: usize| Block { place: first + position * own.bytes, ..own };
        self.plan.copy(own.bytes, own.place).store(block(ring.position).place);
        self.receive_chunks(ring, block, 1);
        first
    }
}

/// The part of `span` that `rank` is left with once `rings` have dealt.
fn dealt(rings: &[Ring], span: &Range<usize>, rank: Rank) -> Range<usize> {
    rings.iter().fold(span.clone(), |span, ring| ring.chunk(Exact, &span, ring.position_of(rank)))
}

/// What the messages cost that share sums along `rings`.
fn sharing(rings: &[Ring]) -> usize {
    rings.iter().map(|ring| (ring.size - 1) * ring.costs.message_bytes).sum()
}

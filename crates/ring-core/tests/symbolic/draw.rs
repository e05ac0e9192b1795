//! Makes cases. A test picks the call, the grid and the regime; a seeded generator picks the rest.

use std::ops::Range;

use fastrand::Rng;
use ring_core::{Collective, Edge, LinkCosts, Rule, Tuning};

use crate::case::Case;

pub type Call = (Collective, Rule);

/// A length of vector and a tuning, which together steer a call to some of its schedules.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Regime {
    /// The host's tunings, and one element in the vector or in each chunk.
    Single,
    /// The host's tunings, and from no elements to a few for each rank.
    Short,
    /// The host's tunings, and from 4 KiB to megabytes.
    Long,
    /// Messages cost so much that vectors travel whole.
    DearMessages,
    /// Messages are free, so that vectors are cut all the way down.
    FreeMessages,
    /// Scratch space holds only part of the vector.
    SmallWindows,
    /// One member of each ring does its additions.
    OneOwner,
    /// An element is longer than a message.
    HugeElements,
    /// The vector goes among nodes in slices.
    Slices,
}

impl Regime {
    pub const ALL: [Self; 9] = [
        Self::Single,
        Self::Short,
        Self::Long,
        Self::DearMessages,
        Self::FreeMessages,
        Self::SmallWindows,
        Self::OneOwner,
        Self::HugeElements,
        Self::Slices,
    ];
}

/// Every collective, with each rule that it can follow.
pub fn calls() -> impl Iterator<Item = Call> {
    Collective::ALL.into_iter().flat_map(|collective| {
        let rules: &[Rule] = match collective {
            Collective::Scan | Collective::ExclusiveScan => &[Rule::Ordered, Rule::Exact],
            _ if collective.reduces() => &Rule::ALL,
            _ => &[Rule::Ordered],
        };
        rules.iter().map(move |&rule| (collective, rule))
    })
}

/// Prime factors, largest first.
pub fn default_grid(ranks: usize) -> Vec<usize> {
    match (2..=ranks).find(|&factor| ranks.is_multiple_of(factor)) {
        Some(least) => [default_grid(ranks / least), vec![least]].concat(),
        None => vec![],
    }
}

/// The default grid, a flat ring, or any of three axes.
pub fn grid(ranks: usize, random: &mut Rng) -> Vec<usize> {
    match random.usize(..4) {
        0 | 1 => default_grid(ranks),
        2 => vec![ranks],
        _ => default_grid(ranks).into_iter().fold(vec![1; 3], |mut grid, factor| {
            grid[random.usize(..3)] *= factor;
            grid
        }),
    }
}

pub fn case(call: Call, grid: Vec<usize>, regime: Regime, random: &mut Rng) -> Case {
    let ((collective, rule), ranks) = (call, grid.iter().product::<usize>());
    let element_bytes = match regime {
        _ if !collective.reduces() => 1,
        Regime::HugeElements => 100,
        _ => pick([4, 8, 16, 24], random),
    };
    let total = match regime {
        _ if collective == Collective::Barrier => 0,
        Regime::Single => 1,
        Regime::Short => pick([2, ranks, 3 * ranks].map(|most| random.usize(..=most)), random),
        Regime::Long => {
            (random.usize(4096..8192) << random.usize(..longest(ranks))) / element_bytes
        }
        Regime::HugeElements => random.usize(1..=4),
        _ => pick([2, 20, 20].map(|most| random.usize(1..=most * ranks)), random),
    };
    let parts = if collective.has_chunks() || collective.has_edges() { ranks } else { 1 };
    let (count, in_place) = (total.div_ceil(parts), random.bool() && !collective.has_neighbours());
    let total = count * parts;
    let tuning = tuning(regime, ranks, total, element_bytes, random);
    Case {
        collective,
        rule,
        commutes: collective.reduces() && rule == Rule::Ordered && random.usize(..4) == 0,
        grid,
        tuning,
        nodes: nodes(ranks, tuning.neighbours, random),
        undecided: undecided(total, random),
        element_bytes,
        count: if collective.has_edges() { 0 } else { count },
        edges: edges(collective, ranks, count, in_place, random),
        chunks: chunks(collective, ranks, count, random),
        root: if collective.has_root() {
            pick([0, ranks - 1, random.usize(..ranks)], random)
        } else {
            0
        },
        in_place,
        notice_bytes: pick([0, 1, usize::MAX], random),
        latecomer: random.usize(..ranks),
    }
}

/// How often a long vector may double. Each window can cost a message between every two ranks.
fn longest(ranks: usize) -> usize {
    if ranks <= 64 { 12 } else { 9 }
}

fn tuning(regime: Regime, ranks: usize, count: usize, element: usize, random: &mut Rng) -> Tuning {
    let bytes = count * element;
    // Narrow rings get many segments for each chunk, and wide ones as many as time allows.
    let segments = random.usize(1..=if regime == Regime::DearMessages { 2 } else { 32 });
    let link = LinkCosts {
        message_bytes: match regime {
            Regime::DearMessages => 1 << 30,
            Regime::FreeMessages => 0,
            _ => bytes >> random.usize(..12),
        },
        segment_bytes: match regime {
            Regime::HugeElements => random.usize(60..100),
            _ => (bytes / segments).max(element),
        },
        eager_bytes: pick([usize::MAX, bytes / 2], random),
        in_flight_bytes: 1 << 40,
        widest_merge: 1,
        one_owner: regime == Regime::OneOwner,
        is_mapped: matches!(regime, Regime::OneOwner | Regime::FreeMessages),
        lock_step: random.bool(),
    };
    let window_bytes = match regime {
        Regime::Single | Regime::Short | Regime::Long => return Tuning::host(pick([1, 8], random)),
        Regime::SmallWindows => bytes * 3 / 4 + ranks * element,
        Regime::HugeElements => random.usize(1..=4) * (ranks + 1) * element,
        _ => 1 << 30,
    };
    let near = LinkCosts { widest_merge: pick([1, 4, 8], random), ..link };
    if regime == Regime::Slices {
        let near = LinkCosts { message_bytes: link.message_bytes / 64, ..near };
        let (far, slice_bytes) =
            (LinkCosts { widest_merge: 1, ..near }, element.max(bytes / random.usize(8..300)));
        return Tuning {
            neighbours: pick([1, 2, 4, 8], random),
            near,
            far,
            window_bytes,
            slice_bytes,
        };
    }
    Tuning {
        neighbours: pick([1, 1, 8, ranks], random),
        near,
        far: link,
        window_bytes,
        slice_bytes: 0,
    }
}

/// Unknown nodes, or ones of any size in rows, dealt round or scattered. Each keeps so many `neighbours` together.
fn nodes(ranks: usize, neighbours: usize, random: &mut Rng) -> Vec<u32> {
    let groups = ranks.div_ceil(neighbours) as u32;
    let width = random.u32(1..=groups.min(20));
    let nodes: Vec<_> = match random.usize(..5) {
        0 | 1 => return vec![],
        2 => (0..groups).map(|group| group / width).collect(),
        3 => (0..groups).map(|group| group % groups.div_ceil(width)).collect(),
        _ => (0..groups).map(|_| random.u32(..groups.div_ceil(width))).collect(),
    };
    (0..ranks).map(|rank| nodes[rank / neighbours]).collect()
}

/// None of so many elements, a few short runs, or all.
fn undecided(count: usize, random: &mut Rng) -> Vec<Range<usize>> {
    let (runs, longest) = pick([(0, 0), (5, 4), (1, 0)], random);
    let run = |_| match longest {
        0 => 0..count,
        _ => {
            let start = random.usize(..=count);
            start..start + random.usize(1..=longest)
        }
    };
    (0..runs).map(run).collect()
}

/// Uneven chunks, some of them empty, always or half the time where the collective allows them.
fn chunks(
    collective: Collective,
    ranks: usize,
    mean: usize,
    random: &mut Rng,
) -> Vec<Range<usize>> {
    let optional = matches!(collective, Collective::ReduceScatter | Collective::AllGather);
    if !(collective.is_uneven() || optional && random.bool()) {
        return vec![];
    }
    // Only a reduce-scatter's chunks must follow one another.
    let displaced = !collective.reduces() && random.bool();
    let mut end = 0;
    let mut chunks: Vec<_> = (0..ranks)
        .map(|_| {
            let start = end + if displaced { random.usize(..2) } else { 0 };
            end = start + pick([0, mean, random.usize(..=2 * mean)], random);
            start..end
        })
        .collect();
    if displaced {
        random.shuffle(&mut chunks);
    }
    chunks
}

/// A graph of chunks, some of them empty, which lie in any order. Neighbours have many edges in common.
fn edges(
    collective: Collective,
    ranks: usize,
    mean: usize,
    in_place: bool,
    random: &mut Rng,
) -> Vec<[Vec<Edge>; 2]> {
    if !collective.has_edges() {
        return vec![];
    }
    let gathers = collective == Collective::NeighbourAllGather;
    let mut all = vec![[Vec::new(), Vec::new()]; ranks];
    for from in 0..ranks {
        let peers = match collective {
            Collective::AllToAllUneven => Vec::from_iter((0..ranks).step_by(ranks.div_ceil(32))),
            _ => (0..random.usize(..12)).map(|_| (from + random.usize(..3)) % ranks).collect(),
        };
        let mut chunk = 0..mean;
        for (index, to) in peers.into_iter().enumerate() {
            if index == 0 || !gathers {
                chunk = 0..pick([0, mean, random.usize(..=2 * mean)], random);
            }
            for (from, to) in [(from, to), (to, from)].into_iter().take(1 + usize::from(in_place)) {
                all[from][0].push(Edge { peer: to, chunk: chunk.clone() });
                all[to][1].push(Edge { peer: from, chunk: chunk.clone() });
            }
        }
    }
    for sides in &mut all {
        for edges in &mut sides[usize::from(gathers)..] {
            let (mut placed, mut end) = (Vec::from_iter(edges), 0);
            random.shuffle(&mut placed);
            for Edge { chunk, .. } in placed {
                let start = end + random.usize(..2);
                (end, *chunk) = (start + chunk.len(), start..start + chunk.len());
            }
        }
        if in_place {
            sides[1] = sides[0].clone();
        }
    }
    all
}

fn pick<T: Copy, const N: usize>(choices: [T; N], random: &mut Rng) -> T {
    choices[random.usize(..N)]
}

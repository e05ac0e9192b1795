//! The schedules that a call takes, in ringfold and in the schemes that it is compared with.

use ring_core::{
    Collective, Edge, Op, Placement, Plan, Rank, Reduction, Rule, Schedule, Topology, Tuning, Type,
};

use super::survey::survey;
use super::tally::Tally;
use super::{Cost, CostError, MAX_BYTES, Machine, countable};
use crate::Grid;

/// A collective on buffers in host memory. Any root is rank 0, and any chunks are equal. Neighbours
/// are those on the grid.
///
/// ```
/// use cartesian::cost::{Call, Machine, Scheme};
/// use ring_core::{Collective, Rule, Type};
///
/// let grid = "3.6.4.4".parse()?;
/// let call = Call::new(grid, Collective::AllReduce, Rule::Ordered, Type::F64, 13 << 20)?;
/// assert_eq!(call.cost(Scheme::Ringfold, &Machine::default())?.most.steps, 18);
/// assert_eq!(call.cost(Scheme::FlatRing, &Machine::default())?.most.steps, 574);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Call {
    grid: Grid,
    collective: Collective,
    /// The rules that the call follows as asked, and if `relay` were chosen.
    rule: Rule,
    relayed: Rule,
    commutes: bool,
    element_bytes: usize,
    count: usize,
}

/// A way to carry out a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scheme {
    /// As the library does, on the call's grid and under its rule.
    Ringfold,
    /// Under `relay` on one ring. An all-reduce goes all the way round, even for one element.
    FlatRing,
    /// The same along each axis in turn, as the Grid library does its all-reduce.
    RingPerAxis,
}

/// One collective within a scheme, among ranks that lie `stride` apart.
struct Leg {
    extents: Vec<usize>,
    stride: usize,
    rule: Rule,
    tuning: Tuning,
    placement: Placement,
}

impl Call {
    /// A call whose whole vector has `bytes`, rounded up to whole elements and equal chunks. A
    /// reduction is a sum, if the type has one.
    pub fn new(
        grid: Grid,
        collective: Collective,
        rule: Rule,
        element: Type,
        bytes: usize,
    ) -> Result<Self, CostError> {
        countable(&grid)?;
        if bytes > MAX_BYTES {
            return Err(CostError::TooManyBytes(bytes));
        }
        let op = if Op::Sum.suits(element) { Op::Sum } else { Op::MinLoc };
        let reduction = collective.reduces().then_some(Reduction::builtin(element, op)?);
        let [rule, relayed] = [rule, Rule::Relay].map(|rule| collective.rule(reduction, rule));
        reduction.map(|reduction| reduction.under(rule)).transpose()?;
        let element_bytes = element.bytes();
        let count = match grid.chunks_in(collective) {
            0 => 0,
            chunks => bytes.div_ceil(element_bytes * chunks),
        };
        let commutes = reduction.is_some_and(Reduction::commutes);
        Ok(Self { grid, collective, rule, relayed, commutes, element_bytes, count })
    }

    /// The rule that it follows. Only floating-point sums follow the one chosen.
    pub fn rule(&self) -> Rule {
        self.rule
    }

    /// The length of the whole vector.
    pub fn bytes(&self) -> usize {
        self.grid.chunks_in(self.collective) * self.count * self.element_bytes
    }

    /// What it costs when carried out by `scheme`.
    pub fn cost(&self, scheme: Scheme, machine: &Machine) -> Result<Cost, CostError> {
        let legs = self.legs(scheme, machine);
        let mut plan = Plan::default();
        survey(self.grid.ranks(), machine, |rank| Ok(self.tally(&legs, rank, machine, &mut plan)))
    }

    fn legs(&self, scheme: Scheme, machine: &Machine) -> Vec<Leg> {
        let tuning = machine.tuning(self.grid.ranks());
        let ring = |size: usize, stride: usize| {
            let (rule, tuning) = match self.collective {
                // Without scratch space, an all-reduce has no short cut for short vectors.
                Collective::AllReduce => (Rule::Relay, Tuning { window_bytes: 0, ..tuning }),
                _ => (self.relayed, tuning),
            };
            let tuning = Tuning { slice_bytes: 0, ..tuning };
            Leg { extents: vec![size], stride, rule, tuning, placement: Placement::default() }
        };
        let extents = self.grid.extents();
        match scheme {
            Scheme::Ringfold => {
                let placement = machine.placement(self.grid.ranks());
                vec![Leg {
                    extents: extents.to_vec(),
                    stride: 1,
                    rule: self.rule,
                    tuning,
                    placement,
                }]
            }
            Scheme::FlatRing => vec![ring(self.grid.ranks(), 1)],
            Scheme::RingPerAxis => (0..extents.len())
                .filter(|&axis| extents[axis] > 1)
                .map(|axis| ring(extents[axis], self.grid.stride(axis)))
                .collect(),
        }
    }

    fn tally(&self, legs: &[Leg], rank: Rank, machine: &Machine, plan: &mut Plan) -> Tally {
        let Self { collective, commutes, element_bytes, count, .. } = *self;
        let is_far = machine.is_far_from(rank);
        let peers = match collective {
            Collective::AllToAllUneven => Vec::from_iter(0..self.grid.ranks()),
            _ if collective.has_neighbours() => self.grid.neighbours(rank).collect(),
            _ => Vec::new(),
        };
        let edges = Vec::from_iter(peers.into_iter().map(|peer| Edge { peer, chunk: 0..count }));
        let (edges, mut tally) = ([&edges[..]; 2], Tally::default());
        for &Leg { ref extents, stride, rule, tuning, ref placement } in legs {
            let position = rank / stride % extents.iter().product::<usize>();
            let first = rank - position * stride;
            let topology = &Topology::new(extents, position, tuning, placement);
            let schedule = Schedule {
                topology,
                collective,
                rule,
                commutes,
                element_bytes,
                count,
                root: 0,
                chunks: &[],
                edges,
            };
            tally.add_schedule(&schedule, plan, |peer| is_far(first + peer * stride));
        }
        tally
    }
}

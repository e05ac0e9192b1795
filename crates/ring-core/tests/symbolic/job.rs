//! Runs a case: the real executor on every rank's real plans.

use std::cell::RefCell;
use std::ptr::without_provenance_mut;

use ring_core::Collective::*;
use ring_core::plan::Buffer::Aside;
use ring_core::{Buffers, Certify, Executor, Placement, Plan, Rank, Schedule, SendRecv, Topology};

use crate::case::Case;
use crate::contract::Contract;
use crate::memory::{ASIDE, Algebra, INPUT, OUTPUT, SCRATCH, Space};
use crate::network::{Link, Network};
use crate::shape::Shape;
use crate::tape::Tape;

/// Fewer than the engine's, so that short vectors can have too many.
const MOST_UNDECIDED: usize = 20;

/// Panics unless the case ends by itself, with the contract's outputs on every rank.
pub fn run(case: &Case) -> Shape {
    let _blame = Blame(case);
    let (ranks, placement) = (0..case.ranks(), Placement::new(case.nodes.iter().copied()));
    let topologies: Vec<_> = ranks
        .clone()
        .map(|rank| Topology::new(&case.grid, rank, case.tuning, &placement))
        .collect();
    let spaces: Vec<_> = ranks.clone().map(|_| RefCell::default()).collect();
    let contract = Contract::new(case);
    let mut members: Vec<_> =
        ranks.map(|rank| Member::new(case, &contract, &topologies[rank], &spaces[rank])).collect();
    let (mut network, mut shape) = (Network::new(&spaces, case.notice_bytes), Shape::default());

    (0..case.ranks()).for_each(|rank| network.wake(rank));
    for absent in [Some(case.latecomer), None] {
        if case.collective == Barrier {
            assert!(!members.iter().any(Member::has_ended), "a rank left before the last one came");
        }
        network.wake(case.latecomer);
        while let Some(rank) = network.next_ready() {
            if Some(rank) != absent {
                members[rank].advance(&mut Link { network: &mut network, rank }, &mut shape);
            }
        }
    }

    if let Some(rank) = members.iter().position(|member| !member.has_ended()) {
        match (Link { network: &mut network, rank }).awaited() {
            Some(peer) => panic!("deadlock: rank {rank} waits for rank {peer}"),
            None => panic!("deadlock: rank {rank} waits for its sends to be received"),
        }
    }
    assert!(network.is_empty(), "a message or a posted receive is left over");
    members.iter().for_each(Member::check_buffers);
    shape
}

/// One rank in its call.
struct Member<'a> {
    schedule: Schedule<'a>,
    memory: Algebra<'a>,
    buffers: Buffers<'static>,
    /// What the caller's buffers must hold in the end.
    expected: Tape,
    executor: Executor,
    /// The plan of `window` or of its conclusion, once that has begun.
    plan: Option<Plan>,
    is_concluding: bool,
    window: usize,
    windows: usize,
}

impl<'a> Member<'a> {
    fn new(
        case: &'a Case,
        contract: &Contract<'_>,
        topology: &'a Topology,
        space: &'a RefCell<Space>,
    ) -> Self {
        let (rank, schedule) = (topology.rank(), case.schedule(topology));
        let ([input, output], result) = (addresses(case, rank), contract.output(rank));
        space.borrow_mut().buffers.write(input, &contract.input(rank));
        space.borrow_mut().writable =
            result.parts.iter().map(|part| output + part.start..output + part.end).collect();
        let mut expected = space.borrow().buffers.clone();
        expected.write(output, &result.tape);

        let [input, output, scratch] = [input, output, SCRATCH].map(without_provenance_mut::<u8>);
        Self {
            schedule,
            memory: Algebra { space, case },
            buffers: Buffers::new(input, output, scratch),
            expected,
            executor: Executor::default(),
            plan: None,
            is_concluding: false,
            window: 0,
            windows: schedule.windows(),
        }
    }

    fn has_ended(&self) -> bool {
        self.window == self.windows
    }

    /// Does all that needs no waiting.
    fn advance(&mut self, link: &mut Link<'_, '_>, shape: &mut Shape) {
        while !self.has_ended() {
            if self.plan.is_none() {
                let plan =
                    if self.is_concluding { self.conclusion(shape) } else { self.opening(shape) };
                self.memory.space.borrow_mut().renew_scratch(plan.scratch_bytes());
                self.executor.rewind();
                self.plan = Some(plan);
            }
            let plan = self.plan.as_ref().unwrap();
            // SAFETY: neither the link nor the memory reads or writes through a pointer.
            let ended =
                unsafe { self.executor.advance(plan, &self.buffers, link, &mut self.memory) };
            if !ended.expect("neither the link nor the memory returns errors") {
                return;
            }
            (self.plan, self.is_concluding) =
                (None, self.schedule.certifies() && !self.is_concluding);
            self.window += usize::from(!self.is_concluding);
        }
    }

    fn opening(&mut self, shape: &mut Shape) -> Plan {
        let mut plan = Plan::default();
        self.schedule.write(self.window, &mut plan);
        shape.note(&self.schedule, self.window, &plan);
        if self.schedule.certifies() {
            // As in the engine, an output that can hold the sums stands for the space aside.
            let (sums, case) = (self.schedule.certified(self.window), self.memory.case);
            let is_output = case.collective == AllReduce && !case.in_place;
            let aside = if is_output { OUTPUT + sums.start } else { ASIDE };
            self.buffers.addresses[Aside as usize] = without_provenance_mut(aside);
            self.memory.space.borrow_mut().renew_aside(sums.len());
        }
        plan
    }

    fn conclusion(&mut self, shape: &mut Shape) -> Plan {
        let (mut plan, mut found) = (Plan::default(), Vec::new());
        let (sums, len) =
            (self.buffers.addresses[Aside as usize], self.schedule.certified(self.window).len());
        // SAFETY: the memory reads through no pointer.
        let are_few = unsafe { self.memory.find_undecided(sums, len, MOST_UNDECIDED, &mut found) };
        let undecided = are_few.unwrap().then_some(&found[..]);
        self.schedule.conclude(self.window, undecided, &mut plan);
        shape.note_conclusion(undecided);
        plan
    }

    fn check_buffers(&self) {
        let (mut space, rank) = (self.memory.space.borrow_mut(), self.schedule.topology.rank());
        space.renew_scratch(0);
        space.renew_aside(0);
        assert_eq!(space.buffers, self.expected, "rank {rank} does not get the contract's result");
    }
}

/// Where a rank's input and output start.
fn addresses(case: &Case, rank: Rank) -> [usize; 2] {
    let own_chunk = OUTPUT + case.bytes(case.chunk(rank)).start;
    match case.collective {
        _ if !case.in_place => [INPUT, OUTPUT],
        AllGather | Gather | GatherUneven => [own_chunk, OUTPUT],
        ReduceScatter | Scatter | ScatterUneven => [OUTPUT, own_chunk],
        _ => [OUTPUT, OUTPUT],
    }
}

/// Names the case behind a panic, even one of a schedule's own.
struct Blame<'a>(&'a Case);

impl Drop for Blame<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("in {:?}", self.0);
        }
    }
}

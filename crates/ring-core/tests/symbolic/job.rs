//! Runs a case: the real executor on every rank's real plans.

use std::cell::RefCell;
use std::ptr::without_provenance_mut;

use ring_core::Collective::*;
use ring_core::{Buffers, Executor, Plan, Rank, Schedule, SendRecv, Topology};

use crate::case::Case;
use crate::contract::Contract;
use crate::memory::{Algebra, INPUT, OUTPUT, SCRATCH, Space};
use crate::network::{Link, Network};
use crate::shape::Shape;
use crate::tape::Tape;

/// Panics unless the case ends by itself, with the contract's outputs on every rank.
pub fn run(case: &Case) -> Shape {
    let _blame = Blame(case);
    let ranks = 0..case.ranks();
    let topologies: Vec<_> =
        ranks.clone().map(|rank| Topology::new(&case.grid, rank, case.tuning)).collect();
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
    /// The plan of `window`, once that has begun.
    plan: Option<Plan>,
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
            memory: Algebra { space, rule: case.rule, element_bytes: case.element_bytes },
            buffers: Buffers::new(input, output, scratch),
            expected,
            executor: Executor::default(),
            plan: None,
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
            let plan = self.plan.get_or_insert_with(|| {
                let mut plan = Plan::default();
                self.schedule.write(self.window, &mut plan);
                shape.note(&self.schedule, self.window, &plan);
                self.memory.space.borrow_mut().renew_scratch(plan.scratch_bytes());
                self.executor.rewind();
                plan
            });
            // SAFETY: neither the link nor the memory reads or writes through a pointer.
            let ended =
                unsafe { self.executor.advance(plan, &self.buffers, link, &mut self.memory) };
            if !ended.expect("neither the link nor the memory returns errors") {
                return;
            }
            (self.plan, self.window) = (None, self.window + 1);
        }
    }

    fn check_buffers(&self) {
        let (mut space, rank) = (self.memory.space.borrow_mut(), self.schedule.topology.rank());
        space.renew_scratch(0);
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

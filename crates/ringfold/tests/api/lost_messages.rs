//! Every kind of call, on a network that delays its messages and fails one of them.

use std::cell::RefCell;
use std::ops::Range;
use std::time::Duration;

use fastrand::Rng;
use ringfold::raw::Name;
use ringfold::{
    Collective, Communicator, Element, ErrorKind, Grid, InPlace, Input, Operation, Output, Procs,
    Request, Rule, Settings, Transfer, Transit,
};

use crate::arrays::{Array, Dimension, UNTOUCHED};
use crate::jobs::{failure, impatient};
use crate::network::{Act, Network};
use crate::requests::start_sum;
use crate::trial::{Memory, Trial};

const ACTS: [Act; 3] = [Act::Send, Act::Receive, Act::Test];

thread_local! {
    static NETWORK: RefCell<Option<Network>> = const { RefCell::new(None) };
}

/// A buffer that must not be freed while this thread's network could still use it.
#[derive(Clone)]
struct Watched<T>(Vec<T>);

impl<T: Element> Memory<T> for Watched<T> {
    fn holding(values: Vec<T>) -> Self {
        Self(values)
    }

    fn input(&self) -> Input<'_, T> {
        (&self.0).into()
    }

    fn output(&mut self) -> Output<'_, T> {
        (&mut self.0).into()
    }

    fn into_vec(self) -> Vec<T> {
        self.0.clone()
    }
}

impl<T> Drop for Watched<T> {
    fn drop(&mut self) {
        let Range { start, end } = self.0.as_ptr_range();
        let network = NETWORK.with_borrow(Clone::clone).expect("a test makes one first");
        assert!(!network.may_touch(start.cast()..end.cast()), "a buffer is freed while in use");
    }
}

/// One call, as every rank starts it and judges its result.
struct Ordeal<'a, B> {
    name: String,
    grid: Grid,
    rule: Rule,
    start: &'a dyn Fn(&mut Communicator) -> Request<B>,
    is_right: &'a dyn Fn(usize, B) -> bool,
}

impl<B> Ordeal<'_, B> {
    /// For each of some seeds, runs it with delays alone and then with a fault of each kind.
    fn endure(&self, seeds: usize, rng: &mut Rng) {
        for _ in 0..seeds {
            let seed = rng.u64(..);
            for (act, count) in ACTS.into_iter().zip(self.run(seed, None)) {
                self.run(seed, Some((act, rng.usize(..count.max(1)))));
            }
        }
    }

    /// Returns how many acts of each kind the call took.
    fn run(&self, seed: u64, fault: Option<(Act, usize)>) -> [usize; 3] {
        let case = format!("{} on {}, {}, seed {seed}, {fault:?}", self.name, self.grid, self.rule);
        let network = Network::new(seed);
        NETWORK.set(Some(network.clone()));
        let mut ranks = network.ranks(self.grid.ranks(), &settings(&self.grid, self.rule));
        let twins = ranks.iter_mut().map(|comm| comm.start_with_grid(self.grid.clone()).unwrap());
        let mut twins = Request::wait_all(twins).unwrap();

        let before = ACTS.map(|act| network.count(act));
        fault.inspect(|&(act, number)| network.fail(act, Some(before[act as usize] + number)));
        let mut requests = Vec::from_iter(ranks.iter_mut().map(self.start).enumerate());
        let mut failed = false;
        while !requests.is_empty() {
            for (rank, request) in requests.extract_if(.., |(_, request)| request.test()) {
                match request.wait() {
                    Ok(buffers) => assert!((self.is_right)(rank, buffers), "rank {rank}: {case}"),
                    Err(error) => {
                        assert_eq!(error.kind(), ErrorKind::Transport, "{error}: {case}");
                        failed = true;
                    }
                }
            }
        }
        let acts = ACTS.map(|act| network.count(act) - before[act as usize]);
        ACTS.into_iter().for_each(|act| network.fail(act, None));

        assert!(fault.is_some() || !failed, "{case}");
        check_aftermath(&mut ranks, &mut twins, failed, network.is_like_mpi() && fault.is_some());
        acts
    }
}

/// A failure is for good, on every member, and on no other communicator, unless pieces of a packet
/// `may_be_lost`. Even then none hangs, and no sum is wrong.
fn check_aftermath(
    ranks: &mut [Communicator],
    twins: &mut [Communicator],
    failed: bool,
    may_be_lost: bool,
) {
    let start = |comm: &mut Communicator| comm.start((), |_| Operation::barrier()).unwrap();
    for barrier in Vec::from_iter(ranks.iter_mut().map(start)) {
        if failed { _ = failure(barrier.wait()) } else { barrier.wait().unwrap() }
    }
    let sums = Vec::from_iter(twins.iter_mut().map(|twin| start_sum(twin, 3000)));
    for sums in sums.into_iter().map(Request::wait).filter(|sums| sums.is_ok() || !may_be_lost) {
        assert!(sums.unwrap().iter().all(|&sum| sum as usize == twins.len()));
    }
    assert!(ranks.iter().all(|comm| comm.poll().is_err() == failed));
}

fn settings(grid: &Grid, rule: Rule) -> Settings {
    Settings { rule, procs: Procs::Grid(grid.clone()), ..impatient() }
}

fn collective(collective: Collective, rule: Rule, grid: &str, share: usize, rng: &mut Rng) {
    let grid: Grid = grid.parse().unwrap();
    let spread = if collective.is_uneven() { share } else { 0 };
    let counts = Vec::from_iter((0..grid.ranks()).map(|_| share + rng.usize(..=spread)));
    let (root, in_place) = (rng.usize(..grid.ranks()), rng.bool());
    let ranks = Communicator::threads(grid.ranks(), &settings(&grid, rule)).unwrap();
    let trial = |comm| Trial::<Watched<_>>::new(comm, collective, &counts, root, in_place);
    let trials = Vec::from_iter(ranks.iter().map(trial));
    let ordeal = Ordeal {
        name: format!("{collective} of {counts:?}"),
        grid,
        rule,
        start: &|comm| trials[comm.rank()].clone().start(comm),
        is_right: &|_, trial| trial.matches(),
    };
    ordeal.endure(3, rng);
}

fn transfer(transit: Transit, array: &Array, rng: &mut Rng) {
    let (partition, root) = (array.partition(), array.root);
    let input_and_result = |rank| {
        let whole = Vec::from_iter((0..partition.count() as u32).filter(|_| rank == root));
        match transit {
            Transit::Scatter => (whole, array.part(rank)),
            Transit::Gather => (array.part(rank), whole),
            Transit::Halo => (array.part(rank), array.padded(rank, true)),
        }
    };
    let data = Vec::from_iter((0..array.grid().ranks()).map(input_and_result));
    let start = |comm: &mut Communicator| {
        let transfer = match transit {
            Transit::Scatter => Transfer::scatter(comm, &partition, root),
            Transit::Gather => Transfer::gather(comm, &partition, root),
            Transit::Halo => Transfer::halo(comm, &array.halo()),
        };
        let (input, result) = &data[comm.rank()];
        let buffers = (Watched(input.clone()), Watched(vec![UNTOUCHED; result.len()]));
        transfer.unwrap().start(comm, buffers, |(from, to)| (from.input(), to.output())).unwrap()
    };
    let ordeal = Ordeal {
        name: format!("{transit} of {array:?}"),
        grid: array.grid(),
        rule: Rule::Ordered,
        start: &start,
        is_right: &|rank, (_, output)| output.0 == data[rank].1,
    };
    ordeal.endure(8, rng);
}

#[test]
fn every_collective_under_every_rule() {
    let rng = &mut Rng::with_seed(0);
    for kind in Collective::ALL {
        for &rule in if kind.reduces() { &Rule::ALL[..] } else { &[Rule::Ordered] } {
            for (grid, share) in [("5", 1), ("3.2", 200), ("3", 3000), ("2.2", 10_000)] {
                collective(kind, rule, grid, share, rng);
            }
        }
    }
}

#[test]
fn calls_of_several_segments() {
    let rng = &mut Rng::with_seed(1);
    collective(Collective::AllReduce, Rule::Relay, "2", 300_000, rng);
    collective(Collective::Broadcast, Rule::Ordered, "3", 100_000, rng);
}

#[test]
fn a_call_that_has_timed_out_leaves_its_buffer_alone() {
    let settings = Settings { timeout: Some(Duration::from_millis(100)), ..Settings::default() };
    let broadcast = |comm: &mut Communicator| {
        comm.broadcast(InPlace, Watched(vec![7_u8; 3 << 20]).output(), 0).unwrap_err().kind()
    };
    for first in [0, 1] {
        let network = Network::new(first as u64);
        NETWORK.set(Some(network.clone()));
        let mut ranks = network.ranks(2, &settings);
        assert_eq!(broadcast(&mut ranks[first]), ErrorKind::Timeout);
        assert_eq!(broadcast(&mut ranks[1 - first]), ErrorKind::Transport);
    }
}

#[test]
fn nothing_is_lent_to_a_peer_that_has_given_up() {
    const BYTES: usize = 50_000;
    let settings = Settings { timeout: Some(Duration::from_millis(100)), ..Settings::default() };
    let network = Network::new(0);
    let mut ranks = network.ranks(2, &settings);
    let mut twins =
        Vec::from_iter(ranks.iter().map(|comm| comm.duplicate(Name::ROOT.child("twin"))));
    let broadcast = |comm: &mut Communicator| {
        comm.start(vec![7_u8; BYTES], |data| Operation::broadcast(InPlace, data, 0)).unwrap()
    };
    assert_eq!(broadcast(&mut ranks[1]).wait().unwrap_err().kind(), ErrorKind::Timeout);
    // The root has just looked for bad news, but about another communicator.
    Request::wait_all(twins.iter_mut().map(broadcast)).unwrap();
    let before = network.bytes_sent();
    assert_eq!(broadcast(&mut ranks[0]).wait().unwrap_err().kind(), ErrorKind::Transport);
    assert!(network.bytes_sent() - before < BYTES);
}

#[test]
fn every_transfer() {
    let rng = &mut Rng::with_seed(2);
    for (extent, width) in [(6, 1), (200, 30)] {
        let dimension = Dimension { extent, ranks: 2, block: 0, width, periodic: true };
        let dimensions = vec![dimension; 2];
        let array = Array { dimensions, transposed: false, corners: true, root: 1 };
        Transit::ALL.into_iter().for_each(|transit| transfer(transit, &array, rng));
    }
}

//! Ranks that make different calls, and ranks that only seem to.

use std::sync::Barrier;
use std::thread;
use std::time::Duration;

use fastrand::Rng;
use ringfold::{
    Call, Collective, Communicator, Edge, EngineError, Error, Grid, InPlace, Op, Partition,
    Reduction, Rule, Shares, Transfer, Type,
};

use crate::jobs::{MEDIA, Medium, at_once, failure, twin};

/// Long enough for a waiting rank to ask what its peer is doing.
const STALL: Duration = Duration::from_millis(1300);
/// Lies in a buffer, and around it, before a call.
const BLANK: u8 = 0xa5;
const MARGIN: usize = 64;

#[derive(Clone, Copy, Debug)]
struct Arguments {
    collective: Collective,
    count: usize,
    element: Type,
    op: Op,
    root: usize,
    rule: Rule,
}

/// What a rank does once its own call has ended.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Sequel {
    CallsAgain,
    Idles,
    WorksElsewhere,
    DropsIt,
    Leaves,
}

#[derive(Clone, Copy, Debug)]
struct Case {
    medium: Medium,
    size: usize,
    odd_rank: usize,
    /// Those of the other ranks, and those of the odd one.
    sides: [Arguments; 2],
    /// The side whose inputs are not zeros, and must not show on the other.
    marked: usize,
    sequel: Sequel,
}

impl Arguments {
    fn draw(collective: Collective, size: usize, rng: &mut Rng) -> Self {
        let (count, root) = ([1, 5, 700, 40_000][rng.usize(..4)], rng.usize(..size));
        Self { collective, count, element: Type::F32, op: Op::Sum, root, rule: Rule::Ordered }
    }

    /// Every way in which one argument that counts can differ.
    fn variants(self, size: usize) -> Vec<Self> {
        let (collective, reduces) = (self.collective, self.collective.reduces());
        let other_schedule = if self.count > 700 { 2 } else { 30_000 };
        let variants = [
            (collective != Collective::Barrier, Self { count: self.count + 1, ..self }),
            (collective != Collective::Barrier, Self { count: other_schedule, ..self }),
            (collective.has_root(), Self { root: (self.root + 1) % size, ..self }),
            (reduces, Self { element: Type::I32, ..self }),
            (reduces, Self { op: Op::Max, ..self }),
            (reduces, Self { rule: Rule::Exact, ..self }),
            (collective == Collective::AllReduce, Self { rule: Rule::Relay, ..self }),
        ];
        variants.into_iter().filter_map(|(counts, variant)| counts.then_some(variant)).collect()
    }

    /// Makes the call on inputs of this byte, and returns its output too.
    fn call(self, comm: &mut Communicator, byte: u8) -> (Result<(), Error>, Vec<u8>) {
        use Collective::*;
        let Self { collective, root, .. } = self;
        let own = if collective == Barrier { 0 } else { 4 * self.count };
        let gathers = matches!(collective, AllGather | Gather | GatherUneven | AllToAll)
            || collective.has_edges();
        let input = vec![byte; own * comm.size()];
        let mut output = vec![BLANK; 2 * MARGIN + if gathers { input.len() } else { own }];
        let listed = if collective.is_uneven() { comm.size() } else { 0 };
        let chunks = Vec::from_iter((0..listed).map(|rank| rank * own..(rank + 1) * own));
        let reduction =
            Reduction::builtin(self.element, self.op).ok().filter(|_| collective.reduces());
        let edge = |peer| Edge { peer, chunk: peer * own..(peer + 1) * own };
        let edges = Vec::from_iter((0..comm.size()).filter(|_| collective.has_edges()).map(edge));
        let count = match collective {
            _ if collective.has_edges() => 0,
            _ if collective.reduces() => self.count,
            _ => own,
        };
        let plain = Call::new(collective, input.as_ptr(), output[MARGIN..].as_mut_ptr(), count);
        comm.set_rule(self.rule);
        // SAFETY: both buffers are as long as the collective needs.
        let outcome = unsafe {
            comm.run_raw(&Call { reduction, root, chunks: &chunks, edges: [&edges; 2], ..plain })
        };
        let margins = [&output[..MARGIN], &output[output.len() - MARGIN..]];
        assert!(margins == [[BLANK; MARGIN]; 2], "{self:?} wrote outside its buffer");
        (outcome, output)
    }
}

impl Case {
    fn draw(size: usize, sides: [Arguments; 2], rng: &mut Rng) -> Self {
        use Sequel::*;
        let sequel = [CallsAgain, Idles, WorksElsewhere, DropsIt, Leaves][rng.usize(..5)];
        // Over a wire, a rank that has left cannot be asked what it did.
        let medium = if sequel == Leaves { Medium::Threads } else { MEDIA[rng.usize(..2)] };
        Self { medium, size, odd_rank: rng.usize(..size), sides, marked: rng.usize(..2), sequel }
    }

    fn run(self) {
        let ended = Barrier::new(self.size);
        let errors = self.medium.run(self.size, |world| self.rank(world, &ended));
        let errors = Vec::from_iter(errors.into_iter().flatten());
        // If every rank only sends and none calls again, each has its own right result.
        let is_explained = errors.is_empty() || errors.iter().any(|error| self.is_named_in(error));
        assert!(
            is_explained,
            "{self:?}: {:#?}",
            Vec::from_iter(errors.iter().map(Error::to_string))
        );
    }

    fn rank(self, mut world: Communicator, ended: &Barrier) -> Option<Error> {
        let (mut comm, mut alone) = (twin(&mut world), world.along(&[]).unwrap());
        let side = usize::from(world.rank() == self.odd_rank);
        let (outcome, output) =
            self.sides[side].call(&mut comm, 0x41 * u8::from(side == self.marked));
        let is_clean = output.iter().all(|byte| [0, BLANK].contains(byte));
        assert!(side == self.marked || is_clean, "mismatched data was used: {self:?}");
        match (self.sequel, self.medium) {
            (Sequel::CallsAgain, _) => {}
            (Sequel::Idles, Medium::Threads) => _ = ended.wait(),
            (Sequel::Idles, Medium::Wire) => thread::sleep(STALL),
            (Sequel::WorksElsewhere, _) => {
                (0..600).for_each(|_| alone.barrier().unwrap());
                world.barrier().unwrap();
            }
            (Sequel::DropsIt, _) => {
                drop(comm);
                world.barrier().unwrap();
                return outcome.is_err().then(|| failure(outcome));
            }
            (Sequel::Leaves, _) => return outcome.is_err().then(|| failure(outcome)),
        }
        // If every rank only sent, the one that finds out may have done its part in a barrier by then.
        let error = failure(comm.barrier().and_then(|()| comm.barrier()));
        world.barrier().unwrap();
        Some(error)
    }

    /// Whether an error gives both of the calls that differ.
    fn is_named_in(self, error: &Error) -> bool {
        let Error::Engine(EngineError::Mismatch { ours, theirs, .. }) = error else { return false };
        let named =
            |side: &Arguments| error.to_string().contains(&format!("#0 {}(", side.collective));
        ours != theirs && ours.sequence() == theirs.sequence() && self.sides.iter().all(named)
    }
}

fn run_all(cases: &[Case]) {
    cases.chunks(72).for_each(|cases| _ = at_once(cases.iter().copied(), Case::run));
}

#[test]
fn any_two_collectives() {
    let (rng, mut cases) = (&mut Rng::with_seed(0), Vec::new());
    for first in Collective::ALL {
        for second in Collective::ALL.into_iter().filter(|&second| second != first) {
            let size = rng.usize(2..=5);
            let sides = [first, second].map(|collective| Arguments::draw(collective, size, rng));
            cases.push(Case::draw(size, sides, rng));
        }
    }
    run_all(&cases);
}

#[test]
fn any_argument_of_any_collective() {
    let (rng, mut cases) = (&mut Rng::with_seed(1), Vec::new());
    for collective in Collective::ALL.repeat(2) {
        let size = rng.usize(2..=6);
        let usual = Arguments::draw(collective, size, rng);
        cases.extend(
            usual.variants(size).into_iter().map(|odd| Case::draw(size, [usual, odd], rng)),
        );
    }
    run_all(&cases);
}

/// Rank 0 waits for rank 2, which has sent its chunk to rank 1. So no message shows the difference.
#[test]
fn a_rank_that_only_sends_to_the_wrong_root() {
    use Sequel::*;
    let usual = Arguments::draw(Collective::GatherUneven, 1, &mut Rng::with_seed(0));
    let sides = [0, 1].map(|root| Arguments { count: 1, root, ..usual });
    let case = |medium, sequel| Case { medium, size: 3, odd_rank: 2, sides, marked: 1, sequel };
    let mut cases = vec![case(Medium::Threads, Leaves)];
    for sequel in [CallsAgain, Idles, WorksElsewhere, DropsIt] {
        cases.extend(MEDIA.map(|medium| case(medium, sequel)));
    }
    run_all(&cases);
}

#[test]
fn grids_and_partitions() {
    for medium in MEDIA {
        let messages = medium.run(6, |mut world| {
            let grid: Grid = if world.rank() == 4 { "3.2" } else { "2.3" }.parse().unwrap();
            let partition = Partition::blocked(grid.clone(), &[6, 6]).unwrap();
            let (mut comm, mut whole) = (twin(&mut world), [0; 36]);
            let gather = Transfer::gather(&comm, &partition, 0).unwrap();
            let outcome = gather.run(&mut comm, &[world.rank(); 6], &mut whole);
            failure(outcome.and_then(|()| comm.barrier()));
            assert!(!whole.contains(&4));

            let error = failure(twin(&mut world).with_grid(grid));
            world.barrier().unwrap();
            error.to_string()
        });
        assert!(messages.iter().any(|it| it.contains("2.3") && it.contains("3.2")), "{messages:?}");
    }
}

#[test]
fn a_stray_message_never_reaches_a_later_communicator() {
    Medium::Threads.run(2, |mut world| {
        let rank = world.rank();
        twin(&mut world).broadcast(InPlace, &mut [1], rank).unwrap();
        let mut data = [2];
        twin(&mut world).broadcast(InPlace, &mut data, 0).unwrap();
        assert_eq!(data, [2]);
    });
}

#[test]
fn correct_ranks_may_stall_run_ahead_and_use_many_communicators() {
    at_once(MEDIA.into_iter().flat_map(|medium| [(medium, 0), (medium, 2)]), |(medium, slow)| {
        medium.run(3, |mut world| {
            let rank = world.rank();
            let mut comms = Vec::from_iter((0..300).map(|_| twin(&mut world)));
            for call in 0..900_usize {
                if rank == slow && call % 600 == 1 {
                    thread::sleep(STALL);
                }
                let comm = &mut comms[call.saturating_sub(600)];
                let (counts, mut all) = ([1, 2, 1 + call % 3], [0; 6]);
                let (own, all) = (&[call; 3][..counts[rank]], &mut all[..counts.iter().sum()]);
                comm.gather(own, &mut *all, Shares::Counts(&counts), 0).unwrap();
                assert!(rank != 0 || all.iter().all(|&it| it == call));
            }
            drop(comms);
            world.barrier().unwrap();
        })
    });
}

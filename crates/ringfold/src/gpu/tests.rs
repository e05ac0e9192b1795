//! Agreement, mapping and staging, against the stand-in for a GPU.

use std::thread;

use device::stand_in::{self, Machine, StandIn, Traits};
use reference::{Inputs, Problem};

use crate::Collective::*;
use crate::{Call, Combine, Communicator, Op, Procs, Reduction, Rule, Settings, Type};

const ROOMY: Traits = Traits { gpu: 0, spare_bytes: 16 << 20, maps: true, kernels: true };
const LONG: usize = 300_007;

/// Where a rank keeps its input and its output.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Host,
    Plain,
    /// On the device, but out of other processes' reach.
    Pool,
}

#[derive(Clone, Copy)]
struct Rank {
    machine: Machine,
    kinds: [Kind; 2],
}

fn process(traits: Traits, kind: Kind) -> Rank {
    Rank { machine: Machine::new(traits), kinds: [kind; 2] }
}

fn own_gpus(ranks: u8, kind: Kind) -> Vec<Rank> {
    (0..ranks).map(|gpu| process(Traits { gpu, ..ROOMY }, kind)).collect()
}

impl Rank {
    /// Runs `call` with the buffers in this rank's memory, and returns the output.
    fn call(
        self,
        input: Option<&[u8]>,
        output: &[u8],
        call: impl FnOnce(*const u8, *mut u8),
    ) -> Vec<u8> {
        let place = |bytes, kind| {
            (kind != Kind::Host).then(|| self.machine.upload(bytes, kind == Kind::Plain))
        };
        let (from, to) =
            (input.and_then(|bytes| place(bytes, self.kinds[0])), place(output, self.kinds[1]));
        let mut output = output.to_vec();
        let target = to.as_ref().map_or(output.as_mut_ptr(), |to| to.address());
        let source = input.map_or(target.cast_const(), <[u8]>::as_ptr);
        call(from.as_ref().map_or(source, |from| from.address()), target);
        to.map_or(output, |to| to.download())
    }
}

fn on_each<T: Send>(
    ranks: &[Rank],
    procs: Procs,
    work: impl Fn(&mut Communicator, Rank) -> T + Sync,
) -> Vec<T> {
    let settings = Settings { procs, ..Settings::default() };
    let comms = Communicator::threads_with(ranks.len(), &settings, Some(&StandIn)).unwrap();
    thread::scope(|scope| {
        let work = &work;
        let spawn = |(mut comm, &rank)| scope.spawn(move || work(&mut comm, rank));
        let running: Vec<_> = comms.into_iter().zip(ranks).map(spawn).collect();
        running.into_iter().map(|rank| rank.join().unwrap()).collect()
    })
}

/// Checks every collective under every rule, and returns the bytes that crossed to or from the host.
fn exercise(ranks: &[Rank], count: usize) -> usize {
    let crossed = on_each(ranks, Procs::Auto, |comm, rank| {
        let sum = Reduction::builtin(Type::F32, Op::Sum).unwrap();
        let extents = comm.grid().extents().to_vec();
        for (rule, named) in
            [(Rule::Ordered, reference::Rule::Ordered), (Rule::Relay, reference::Rule::Relay)]
        {
            let reduction = reference::Reduction::named("f32", "sum").unwrap();
            let problem = Problem {
                reduction,
                rule: named,
                extents: &extents,
                count,
                inputs: Inputs::Hostile,
                seed: 5,
            };
            let (input, whole) = (problem.input(comm.rank()), problem.result(0..count));
            let edge = |rank: usize| count * rank * rank / (ranks.len() * ranks.len());
            let cut = |unit| {
                Vec::from_iter(
                    (0..ranks.len()).map(|rank| unit * edge(rank)..unit * edge(rank + 1)),
                )
            };
            let (chunks, in_bytes) = (cut(1), cut(4));
            let own = &whole[4 * edge(comm.rank())..4 * edge(comm.rank() + 1)];
            let poison = vec![0xaa; whole.len()];
            comm.set_rule(rule);

            // SAFETY: each buffer has the length that its call needs.
            unsafe {
                let mut all_reduce = |from, to| {
                    comm.run_raw(&Call {
                        reduction: Some(sum),
                        ..Call::new(AllReduce, from, to, count)
                    })
                    .unwrap()
                };
                assert!(rank.call(Some(&input), &poison, &mut all_reduce) == whole, "{rule}");
                assert!(rank.call(None, &input, all_reduce) == whole, "{rule}, in place");
                let scatter = |from, to| {
                    comm.run_raw(&Call {
                        reduction: Some(sum),
                        chunks: &chunks,
                        ..Call::new(ReduceScatter, from, to, own.len() / 4)
                    })
                    .unwrap()
                };
                assert!(rank.call(Some(&input), &poison[..own.len()], scatter) == own, "{rule}");
                let gather = |from, to| {
                    comm.run_raw(&Call {
                        chunks: &in_bytes,
                        ..Call::new(AllGather, from, to, own.len())
                    })
                    .unwrap()
                };
                assert!(rank.call(Some(own), &poison, gather) == whole, "{rule}");
            }
        }
        stand_in::bytes_crossed()
    });
    crossed.into_iter().sum()
}

#[test]
fn short_calls_go_through_the_host() {
    for count in [0, 1, 1000] {
        assert_eq!(exercise(&own_gpus(3, Kind::Plain), count) > 0, count > 0);
    }
}

#[test]
fn neighbours_keep_long_vectors_on_their_gpus() {
    for kind in [Kind::Plain, Kind::Pool] {
        let one_context = [process(ROOMY, kind); 4];
        let taking_turns = [(); 3].map(|()| process(ROOMY, kind));
        for ranks in [&one_context[..], &taking_turns, &own_gpus(1, kind), &own_gpus(2, kind)] {
            assert_eq!(exercise(ranks, LONG), 0, "{kind:?} on {} ranks", ranks.len());
        }
    }
}

#[test]
fn nested_rings_and_several_segments_fit_a_small_arena() {
    assert_eq!(exercise(&own_gpus(10, Kind::Pool), LONG), 0);
    assert_eq!(exercise(&own_gpus(2, Kind::Pool), 2_000_003), 0);
}

#[test]
fn ranks_may_differ_in_their_kinds_of_memory() {
    let mut ranks = own_gpus(4, Kind::Plain);
    ranks[1].kinds = [Kind::Pool, Kind::Plain];
    ranks[2].kinds = [Kind::Plain, Kind::Pool];
    assert_eq!(exercise(&ranks, LONG), 0);

    ranks[0].kinds = [Kind::Host, Kind::Host];
    ranks[1].kinds = [Kind::Host, Kind::Plain];
    ranks[2].kinds = [Kind::Pool, Kind::Host];
    for count in [7, LONG] {
        assert!(exercise(&ranks, count) > 0);
    }
}

#[test]
fn one_rank_that_lacks_something_takes_all_down_a_slower_path() {
    for lacking in [
        Traits { spare_bytes: 0, ..ROOMY },
        Traits { maps: false, ..ROOMY },
        Traits { kernels: false, ..ROOMY },
    ] {
        let mut ranks = own_gpus(3, Kind::Pool);
        ranks[1] = process(lacking, Kind::Pool);
        assert!(exercise(&ranks, LONG) > 0, "{lacking:?}");
    }
}

#[test]
fn a_custom_op_runs_on_the_host_in_rank_order() {
    struct Append;
    impl Combine for Append {
        fn element_bytes(&self) -> usize {
            1
        }

        fn combine(&self, left: &mut [u8], right: &mut [u8]) -> Result<(), String> {
            for (left, right) in left.iter().zip(right) {
                *right |= left << (right.ilog2() / 2 * 2 + 2);
            }
            Ok(())
        }
    }
    let outputs = on_each(&own_gpus(3, Kind::Plain), Procs::Flat, |comm, rank| {
        let input = vec![comm.rank() as u8 + 1; 4 * LONG];
        // SAFETY: the buffer has that length.
        rank.call(None, &input, |from, to| unsafe {
            comm.run_raw(&Call {
                reduction: Some(Reduction::custom(&Append)),
                ..Call::new(AllReduce, from, to, input.len())
            })
            .unwrap();
        })
    });
    assert!(outputs.iter().flatten().all(|&digits| digits == 0b01_10_11));
}

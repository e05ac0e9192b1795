//! Agreement, mapping and staging, against the stand-in for a GPU.

mod lending;
mod ordered;

use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;

use device::stand_in::{self, Machine, Traits};
use record::{Data, Digest, Reader};
use reference::{Inputs, Problem, Source};
use ringfold::Collective::*;
use ringfold::raw::{Args, Layout, Overlap};
use ringfold::{
    Call, Combine, Communicator, Halo, Input, LocalSum, Op, Output, Partition, Procs, Reduction,
    Request, Rule, Settings, Ticket, Transfer, Type, Wire,
};

const ROOMY: Traits = Traits { gpu: 0, spare_bytes: 512 << 20, maps: true, kernels: true };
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

#[test]
fn the_root_of_a_scatter_in_place_keeps_its_chunk() {
    for count in [5, 4 * LONG] {
        on_each(&own_gpus(2, Kind::Plain), Procs::Auto, |comm, rank| {
            let (whole, me) =
                (Vec::from_iter((0..2 * count).map(|at| (at % 251) as u8)), comm.rank());
            let overlap = if me == 0 { Overlap::Unchanged } else { Overlap::None };
            let args = Args { overlap, ..Args::new(Scatter, count) };
            // SAFETY: the buffer holds both chunks.
            let scatter = |_, data| unsafe { comm.execute(&args, [data; 2]).unwrap() };
            assert!(rank.call(None, &whole, scatter)[..count] == whole[me * count..][..count]);
        });
    }
}

fn on_each<T: Send>(
    ranks: &[Rank],
    procs: Procs,
    work: impl Fn(&mut Communicator, Rank) -> T + Sync,
) -> Vec<T> {
    let settings = Settings { procs, ..Settings::default() };
    stand_in::install();
    let comms = Communicator::threads(ranks.len(), &settings).unwrap();
    on_these(comms, ranks, work)
}

fn on_these<T: Send>(
    comms: Vec<Communicator>,
    ranks: &[Rank],
    work: impl Fn(&mut Communicator, Rank) -> T + Sync,
) -> Vec<T> {
    thread::scope(|scope| {
        let work = &work;
        let spawn = |(mut comm, &rank)| scope.spawn(move || work(&mut comm, rank));
        let running: Vec<_> = comms.into_iter().zip(ranks).map(spawn).collect();
        running.into_iter().map(|rank| rank.join().unwrap()).collect()
    })
}

/// Checks every collective under every rule, and returns the bytes that crossed to or from the host.
fn exercise(ranks: &[Rank], count: usize) -> usize {
    on_each(ranks, Procs::Auto, |comm, rank| exercise_one(comm, rank, count)).into_iter().sum()
}

fn exercise_one(comm: &mut Communicator, rank: Rank, count: usize) -> usize {
    let (me, size, extents) = (comm.rank(), comm.size(), comm.grid().extents().to_vec());
    let (sum, root) = (Reduction::builtin(Type::F32, Op::Sum).ok(), size / 2);
    let edge = |rank: usize| count * rank * rank / (size * size);
    let cut = |unit| Vec::from_iter((0..size).map(|rank| unit * edge(rank)..unit * edge(rank + 1)));
    let (chunks, in_bytes) = (cut(1), cut(4));
    let mut check = |rule, call: Call<'_>, input: Option<&[u8]>, before: &[u8], after: &[u8]| {
        comm.set_rule(rule);
        // SAFETY: each buffer has the length that its call needs.
        let run = |input, output| unsafe { comm.run_raw(&Call { input, output, ..call }).unwrap() };
        assert!(rank.call(input, before, run) == after, "{}, {rule}", call.collective);
    };
    let call = |collective: ringfold::Collective, count| Call {
        reduction: sum.filter(|_| collective.reduces()),
        root,
        ..Call::new(collective, std::ptr::null(), std::ptr::null_mut(), count)
    };

    for rule in Rule::ALL {
        let reduction = reference::Reduction::named("f32", "sum").unwrap();
        let problem = Problem {
            reduction,
            rule: reference::Rule::named(&rule.to_string()).unwrap(),
            extents: &extents,
            count,
            inputs: Inputs::Hostile,
            seed: 5,
        };
        let (input, whole) = (problem.input(me), problem.result(0..count));
        let (own, poison) = (&whole[in_bytes[me].clone()], vec![0xaa; whole.len()]);
        let scatter = Call { chunks: &chunks, ..call(ReduceScatter, own.len() / 4) };
        check(rule, call(AllReduce, count), Some(&input), &poison, &whole);
        check(rule, call(AllReduce, count), None, &input, &whole);
        check(rule, scatter, Some(&input), &poison[..own.len()], own);
        check(rule, call(Reduce, count), None, &input, if me == root { &whole } else { &input });
        if rule == Rule::Ordered {
            let gather = Call { chunks: &in_bytes, ..call(AllGather, own.len()) };
            check(rule, gather, Some(own), &poison, &whole);
            check(
                rule,
                call(Broadcast, whole.len()),
                None,
                if me == root { &whole } else { &poison },
                &whole,
            );
        }
        if rule != Rule::Relay {
            let prefix = problem.values(Source::First(me + 1), 0..count);
            check(rule, call(Scan, count), None, &input, &prefix);
        }
    }
    stand_in::bytes_crossed()
}

#[test]
fn an_all_reduce_among_threads_is_one_kernel_at_any_length() {
    let sum = Reduction::builtin(Type::U8, Op::Sum).ok();
    for count in [1, 8, 80, 81, LONG] {
        let queued = on_each(&[process(ROOMY, Kind::Plain); 4], Procs::Auto, |comm, rank| {
            let call = |input, output| Call {
                reduction: sum,
                ..Call::new(AllReduce, input, output, count)
            };
            // SAFETY: both buffers have that length.
            let run = |input, output| unsafe { comm.run_raw(&call(input, output)).unwrap() };
            assert!(rank.call(Some(&vec![3; count]), &vec![0; count], run) == vec![12; count]);
            stand_in::work_queued()
        });
        assert_eq!(queued.iter().sum::<usize>(), 1, "{count} bytes");
    }
}

#[test]
fn short_calls_go_through_the_host_if_processes_take_turns_on_a_gpu() {
    for count in [0, 1, 1000, LONG] {
        assert_eq!(exercise(&[(); 3].map(|()| process(ROOMY, Kind::Plain)), count) > 0, count > 0);
    }
}

#[test]
fn a_process_takes_no_turn_on_a_shared_gpu_for_a_short_copy() {
    let ranks = [(); 4].map(|()| process(ROOMY, Kind::Plain));
    for (count, crossings) in [(2_000_003, 2), (5_000_011, 0)] {
        on_each(&ranks, Procs::Auto, |comm, rank| {
            let chunk = |rank| (0..count).map(move |at| (at % 251 + rank) as u8);
            let (me, whole) = (comm.rank(), Vec::from_iter((0..4).flat_map(chunk)));
            let args = Args::new(ringfold::Collective::Gather, count);
            // SAFETY: the buffers hold one chunk, and all.
            let gather = |from: *const u8, to| unsafe {
                comm.execute(&args, [from.cast_mut(), to]).unwrap()
            };
            let output = rank.call(Some(&Vec::from_iter(chunk(me))), &vec![0; 4 * count], gather);
            assert_eq!(output == whole, me == 0);
            assert_eq!(stand_in::bytes_crossed(), if me == 0 { 0 } else { crossings * count });
        });
    }
}

#[test]
fn neighbours_keep_vectors_on_their_gpus() {
    for kind in [Kind::Plain, Kind::Pool] {
        let one_context = [process(ROOMY, kind); 4];
        let taking_turns = [(); 2].map(|()| process(ROOMY, kind));
        for (ranks, count) in [
            (&one_context[..], 100),
            (&one_context, LONG),
            (&taking_turns, 3 * LONG),
            (&own_gpus(1, kind), LONG),
            (&own_gpus(2, kind), LONG),
        ] {
            assert_eq!(exercise(ranks, count), 0, "{count} of {kind:?} on {} ranks", ranks.len());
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
fn exact_totals_do_not_depend_on_where_their_terms_lie() {
    // The last share spans several batches when it has to come to the host.
    const EDGES: [usize; 4] = [0, 16_000, 16_000, 5 << 20];
    // As singles or as doubles, these are finite and have full mantissas.
    let [a, b] = [0x9e37_79b9_u32, 0x85eb_ca6b].map(|odd| {
        let word = |index: u32| index.wrapping_mul(odd) & 0x81ff_ffff | 0x3e00_0000;
        Vec::from_iter((0..EDGES[3] as u32 / 4).flat_map(|index| word(index).to_ne_bytes()))
    });
    let totals = |comm: &mut Communicator, rank: Rank| {
        let own =
            if comm.size() == 1 { 0..a.len() } else { EDGES[comm.rank()]..EDGES[comm.rank() + 1] };
        let mut totals = Vec::new();
        rank.call(Some(&a[own.clone()]), &b[own.clone()], |a, b| {
            for element in [Type::F32, Type::F64, Type::C32, Type::C64] {
                let terms = |b| LocalSum::new(element, own.len() / element.bytes(), a, b).unwrap();
                for terms in [terms(None), terms(Some(b)), terms(None).squares()] {
                    // SAFETY: both vectors have that length, and the allocator's alignment.
                    let parts = unsafe { comm.total_raw(&terms) }.unwrap();
                    totals.extend(parts.map(|part| part.round::<f64>().to_bits()));
                }
            }
        });
        totals
    };
    let expected = on_each(&own_gpus(1, Kind::Host), Procs::Auto, totals).remove(0);
    for last in [
        process(ROOMY, Kind::Plain),
        process(Traits { kernels: false, ..ROOMY }, Kind::Pool),
        Rank { kinds: [Kind::Host, Kind::Plain], ..process(ROOMY, Kind::Plain) },
    ] {
        let ranks = [process(ROOMY, Kind::Pool), process(ROOMY, Kind::Host), last];
        assert!(on_each(&ranks, Procs::Auto, totals).iter().all(|totals| *totals == expected));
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

#[test]
fn gaps_between_uneven_chunks_stay_untouched() {
    for unit in [10, LONG * 2] {
        let chunks = [4 * unit..6 * unit, 0..0, unit..2 * unit];
        let outputs = on_each(&own_gpus(3, Kind::Plain), Procs::Auto, |comm, rank| {
            let input = vec![comm.rank() as u8 + 1; chunks[comm.rank()].len()];
            [AllGather, GatherUneven].map(|collective| {
                rank.call(Some(&input), &vec![0; 7 * unit], |from, to| {
                    let call =
                        Call { chunks: &chunks, ..Call::new(collective, from, to, input.len()) };
                    // SAFETY: the chunks lie within the output.
                    unsafe { comm.run_raw(&call).unwrap() };
                })
            })
        });
        let gathered = [0, 3, 0, 0, 1, 1, 0].map(|byte| vec![byte; unit]).concat();
        assert!(outputs.iter().all(|[everywhere, _]| *everywhere == gathered));
        assert!(outputs[0][1] == gathered && outputs[1][1] == vec![0; 7 * unit]);
    }
}

#[test]
fn an_array_moves_between_any_kinds_of_memory() {
    let partition = Partition::blocked("1.3".parse().unwrap(), &[2, 6]).unwrap();
    let halo = Halo::new(partition, &[1, 1], &[true, true]).unwrap();
    let mut ranks = own_gpus(3, Kind::Plain);
    ranks[1].kinds = [Kind::Host, Kind::Plain];
    ranks[2].kinds = [Kind::Pool, Kind::Host];
    let padded = on_each(&ranks, Procs::Auto, |comm, rank| {
        let part = [1, 2, 3, 4].map(|value| 10 * comm.rank() as u8 + value);
        let exchange = Transfer::<u8>::halo(comm, &halo).unwrap();
        rank.call(Some(&part), &[0; 16], |from, to| {
            // SAFETY: those are their lengths.
            let (from, to) =
                unsafe { (Input::from_raw_parts(from, 4), Output::from_raw_parts(to, 16)) };
            exchange.run(comm, from, to).unwrap();
        })
    });
    assert_eq!(padded[0], [0, 3, 4, 0, 22, 1, 2, 11, 24, 3, 4, 13, 0, 1, 2, 0]);
    assert_eq!(padded[1], [0, 13, 14, 0, 2, 11, 12, 21, 4, 13, 14, 23, 0, 11, 12, 0]);
    assert_eq!(padded[2], [0, 23, 24, 0, 12, 21, 22, 1, 14, 23, 24, 3, 0, 21, 22, 0]);
}

/// Three ranks' terms, and their sum.
fn terms_and_sum(count: usize) -> ([Vec<u8>; 3], Vec<u8>) {
    let reduction = reference::Reduction::named("f32", "sum").unwrap();
    let (rule, inputs) = (reference::Rule::Ordered, Inputs::Hostile);
    let problem = Problem { reduction, rule, extents: &[3], count, inputs, seed: 6 };
    ([0, 1, 2].map(|rank| problem.input(rank)), problem.result(0..count))
}

/// Checks a sum on three ranks, with a `hole` of so many bytes after each number. Each rank's call is
/// started by a thread that then ends, and is finished by another.
fn hand_over_a_sum(settings: &Settings, kind: Kind, count: usize, hole: usize) {
    stand_in::install();
    let comms = Communicator::threads(3, settings).unwrap();
    let layout = (hole > 0).then(|| Layout::run(4).repeated(count, 4 + hole as isize));
    let sum = Reduction::builtin(Type::F32, Op::Sum).unwrap();
    let args = Args {
        reduction: Some(&sum),
        layouts: [layout.as_ref(); 2],
        ..Args::new(AllReduce, count)
    };
    let spread = |bytes: &[u8]| {
        Vec::from_iter(bytes.chunks(4).flat_map(|it| it.iter().chain(&[0xaa; 8][..hole])).copied())
    };
    let ((terms, sum), turn) = (terms_and_sum(count), AtomicUsize::new(0));
    let outputs = on_these(comms, &own_gpus(3, kind), |comm, rank| {
        let input = spread(&terms[comm.rank()]);
        rank.call(Some(&input), &vec![0xaa; input.len()], |from, to| {
            let (comm, addresses) = (&*comm, [from as usize, to as usize]);
            while turn.load(Ordering::Acquire) < comm.rank() {
                thread::yield_now();
            }
            thread::scope(|scope| {
                // SAFETY: both buffers have that layout, and last until the call has ended.
                let start = || unsafe { comm.launch(&args, addresses.map(|it| it as *mut u8)) };
                let request = scope.spawn(start).join().unwrap().unwrap();
                let has_ended = request.test();
                turn.fetch_add(1, Ordering::Release);
                scope.spawn(|| request.wait().unwrap());
                assert!(comm.rank() == 2 || !has_ended, "it ended without its peers");
            });
        })
    });
    assert!(outputs == vec![spread(&sum); 3], "{count} numbers, holes of {hole}, {kind:?}");
}

#[test]
fn another_thread_may_finish_a_call_on_a_gpu() {
    for (count, hole) in [(1000, 0), (LONG, 0), (1000, 4), (LONG, 8)] {
        for kind in [Kind::Plain, Kind::Pool] {
            hand_over_a_sum(&Settings::default(), kind, count, hole);
        }
    }
}

/// These calls, too, are finished by other threads than those that start them.
#[test]
fn a_record_is_the_same_wherever_the_buffers_lie() {
    const COUNTS: [usize; 2] = [1000, LONG];
    let on_host = |bytes: &[u8]| {
        let mut fingerprint = ring_core::Fingerprint::default();
        fingerprint.add(bytes);
        let fingerprint = (bytes.len() >= Data::LONG_BYTES).then(|| fingerprint.value());
        Data { fingerprint, ..Digest::of(bytes).into() }
    };
    let records = [(Kind::Host, 0), (Kind::Plain, 0), (Kind::Host, 4), (Kind::Pool, 4)].map(
        |(kind, hole)| {
            let directory = tempfile::tempdir().unwrap();
            let settings =
                Settings { record: Some(directory.path().into()), ..Settings::default() };
            COUNTS.into_iter().for_each(|count| hand_over_a_sum(&settings, kind, count, hole));
            let mut calls = Vec::new();
            for rank in 0..3 {
                let mut file =
                    Reader::open(&directory.path().join(format!("api-{rank}.record"))).unwrap();
                for (terms, sum) in COUNTS.map(terms_and_sum) {
                    let record::Call { entry, operation, data, .. } = file.read().unwrap().unwrap();
                    let stays = kind == Kind::Plain && sum.len() >= Data::LONG_BYTES;
                    let expected = [&terms[rank], &sum].map(|bytes| on_host(bytes));
                    let expected =
                        expected.map(|it| Data { digest: it.digest.filter(|_| !stays), ..it });
                    assert_eq!(data, expected, "holes of {hole}, {kind:?}");
                    calls.push((operation, entry.communicator, entry.sequence, entry.count));
                }
                assert!(file.read().unwrap().is_none());
            }
            calls
        },
    );
    assert!(records.iter().all(|calls| *calls == records[0]), "{records:?}");
}

/// A wire that buffers everything, and can reach device memory.
struct Network {
    rank: usize,
    paths: Arc<Mutex<Paths>>,
    from_device: Arc<AtomicUsize>,
    suits_any_thread: bool,
}

/// By sender, receiver and tag.
type Paths = BTreeMap<(usize, usize, u32), Path>;

#[derive(Default)]
struct Path {
    messages: VecDeque<Vec<u8>>,
    receives: VecDeque<usize>,
}

impl Wire for Network {
    fn node(&self) -> Option<u64> {
        Some(self.rank as u64 / 2 % 3)
    }

    unsafe fn send(
        &self,
        to: usize,
        tag: u32,
        data: *const u8,
        len: usize,
    ) -> ring_core::Result<Ticket> {
        let on_device = stand_in::behind(data).cast_const() != data;
        self.from_device.fetch_add(if on_device { len } else { 0 }, Ordering::Relaxed);
        // SAFETY: the caller's promise.
        let bytes = unsafe { std::slice::from_raw_parts(stand_in::behind(data), len) };
        self.paths
            .lock()
            .unwrap()
            .entry((self.rank, to, tag))
            .or_default()
            .messages
            .push_back(bytes.to_vec());
        Ok(Ticket(0))
    }

    unsafe fn receive(
        &self,
        from: Option<usize>,
        tag: u32,
        data: *mut u8,
        _: usize,
    ) -> ring_core::Result<Ticket> {
        let path = (from.unwrap(), self.rank, tag);
        self.paths.lock().unwrap().entry(path).or_default().receives.push_back(data as usize);
        Ok(Ticket(data as usize))
    }

    fn test(&self, ticket: &mut Ticket) -> ring_core::Result<bool> {
        let mut paths = self.paths.lock().unwrap();
        for Path { messages, receives } in paths.values_mut() {
            let ready = messages.len().min(receives.len());
            for (bytes, to) in messages.drain(..ready).zip(receives.drain(..ready)) {
                // SAFETY: the receiver keeps its buffer until it has left the list.
                unsafe { stand_in::behind(to as *const u8).copy_from(bytes.as_ptr(), bytes.len()) };
            }
        }
        Ok(paths.values().all(|path| !path.receives.contains(&ticket.0)))
    }

    fn cancel_receive(&self, _: Ticket) {}

    fn forget_send(&self, _: Ticket) {}

    fn suits_any_thread(&self) -> bool {
        self.suits_any_thread
    }

    fn receives_from_any(&self) -> bool {
        false
    }
}

#[test]
fn a_wire_gets_device_pointers_only_on_request() {
    stand_in::install();
    for (cuda_aware, size, count) in
        [(false, 3, 2 * LONG), (true, 3, 2 * LONG), (false, 10, LONG), (true, 10, LONG)]
    {
        let (paths, from_device) = (Arc::default(), Arc::default());
        let settings = Settings { cuda_aware, ..Settings::default() };
        let start = |rank| {
            let wire = Network {
                rank,
                paths: Arc::clone(&paths),
                from_device: Arc::clone(&from_device),
                suits_any_thread: false,
            };
            Communicator::start_over(wire, rank, size, &settings).unwrap()
        };
        let comms = Request::wait_all((0..size).map(start)).unwrap();
        on_these(comms, &own_gpus(size as u8, Kind::Plain), |comm, rank| {
            exercise_one(comm, rank, count)
        });
        assert_eq!(AtomicUsize::load(&from_device, Ordering::Relaxed) > 0, cuda_aware);
    }
}

/// Both ranks are on one node, and their wire would take device pointers.
#[test]
fn a_checksum_brings_all_messages_through_the_host() {
    stand_in::install();
    for checksum in [false, true] {
        let (paths, from_device) = (Arc::default(), Arc::default());
        let settings = Settings { checksum, cuda_aware: true, ..Settings::default() };
        let start = |rank| {
            let (paths, from_device) = (Arc::clone(&paths), Arc::clone(&from_device));
            let wire = Network { rank, paths, from_device, suits_any_thread: false };
            Communicator::start_over(wire, rank, 2, &settings).unwrap()
        };
        let comms = Request::wait_all((0..2).map(start)).unwrap();
        let crossed =
            on_these(comms, &own_gpus(2, Kind::Plain), |comm, rank| exercise_one(comm, rank, LONG));
        assert!(crossed.iter().all(|&bytes| (bytes > LONG) == checksum), "{crossed:?}");
    }
}

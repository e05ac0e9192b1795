//! A repeated call allocates nothing, communicators leak nothing, and requests and early messages take
//! little. This is a program of its own because it replaces the allocator.

#[path = "api/network.rs"]
#[expect(dead_code, reason = "its faults are for other tests")]
mod network;

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::thread;

use ringfold::raw::Name;
use ringfold::{Communicator, InPlace, Op, Operation, Request, Rule, Settings, Shares};

use crate::network::Network;

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
    /// What this thread has allocated, less what it has freed.
    static BYTES: Cell<isize> = const { Cell::new(0) };
    /// The part of that in buffers for a wire's packets, whose number depends on timing.
    static PACKET_BYTES: Cell<isize> = const { Cell::new(0) };
}

fn count(layout: Layout, sign: isize) {
    let bytes = sign * layout.size() as isize;
    BYTES.set(BYTES.get() + bytes);
    if layout.size() >> 10 == ring_core::LinkCosts::SOCKETS.eager_bytes >> 10 {
        PACKET_BYTES.set(PACKET_BYTES.get() + bytes);
    }
}

// SAFETY: every request goes to the system allocator unchanged, and the counter allocates nothing.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        count(layout, 1);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        count(layout, -1);
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[track_caller]
fn repeat(mut call: impl FnMut() -> Result<(), ringfold::Error>) {
    call().unwrap();
    let before = ALLOCATIONS.get();
    (0..10).for_each(|_| call().unwrap());
    assert_eq!(ALLOCATIONS.get() - before, 0, "allocations in repeated calls");
}

fn every_collective(communicator: &mut Communicator, share: usize) {
    let counts = vec![share; communicator.size()];
    let input = vec![1.0; share * communicator.size()];
    let (mut output, mut part) = (input.clone(), vec![0.0; share]);
    repeat(|| communicator.all_reduce(&input, &mut output, Op::Sum));
    repeat(|| communicator.all_reduce_in_place(&mut output, Op::Sum));
    repeat(|| communicator.reduce(&input, &mut output, Op::Sum, 1));
    repeat(|| communicator.scan(&input, &mut output, Op::Sum));
    repeat(|| communicator.exclusive_scan(&input, &mut output, Op::Sum));
    repeat(|| communicator.broadcast(&input, &mut output, 1));
    repeat(|| communicator.barrier());
    for shares in [Shares::Even, Shares::Counts(&counts)] {
        repeat(|| communicator.reduce_scatter(&input, &mut part, shares, Op::Sum));
    }
    let backwards: Vec<_> =
        (0..counts.len()).rev().map(|at| at * share..(at + 1) * share).collect();
    for shares in [Shares::Even, Shares::Counts(&counts), Shares::Ranges(&backwards)] {
        repeat(|| communicator.all_gather(&part, &mut output, shares));
        repeat(|| communicator.gather(&part, &mut output, shares, 1));
        repeat(|| communicator.scatter(&input, &mut part, shares, 1));
    }
}

#[test]
fn a_repeated_call_allocates_nothing() {
    for ranks in [2, 5, 6] {
        thread::scope(|scope| {
            for mut communicator in Communicator::threads(ranks, &Settings::default()).unwrap() {
                scope.spawn(move || {
                    for rule in Rule::ALL {
                        communicator.set_rule(rule);
                        for share in [1, 300, 50_000] {
                            every_collective(&mut communicator, share);
                        }
                    }
                });
            }
        });
    }
}

/// The ranks of a job on a node, and those of one on a wire.
fn on_either_transport<const N: usize>() -> [[Communicator; N]; 2] {
    let settings = &Settings::default();
    [Communicator::threads(N, settings).unwrap(), Network::new(0).ranks(N, settings)]
        .map(|ranks| ranks.try_into().unwrap())
}

/// Makes communicators of all these ranks, sums on each, and frees it.
fn churn(ranks: &mut [Communicator], communicators: usize) {
    let sum = |comm: &mut Communicator| {
        comm.start([1; 100], |data| Operation::all_reduce(InPlace, data, Op::Sum)).unwrap()
    };
    for _ in 0..communicators / 2 {
        let lines = ranks.iter_mut().map(|comm| comm.start_along(&[0]).unwrap());
        let mut lines = Request::wait_all(lines).unwrap();
        let parts = lines.iter_mut().map(|comm| comm.start_split(Some(0), 0).unwrap());
        let mut parts = Request::wait_all(parts).unwrap();
        let sums = Request::wait_all(lines.iter_mut().chain(parts.iter_mut().flatten()).map(sum));
        assert_eq!(sums.unwrap(), [[3; 100]; 6]);
    }
}

#[test]
fn ten_thousand_communicators_leak_nothing() {
    for mut ranks in on_either_transport::<3>() {
        churn(&mut ranks, 1000);
        let before = BYTES.get() - PACKET_BYTES.get();
        churn(&mut ranks, 10_000);
        // Reused buffers may still grow a little, but not by a byte for each rank of each.
        let (growth, packets) = (BYTES.get() - PACKET_BYTES.get() - before, PACKET_BYTES.get());
        assert!(growth < 30_000, "{growth} bytes more are in use");
        assert!(packets < 8 << 20, "packets take {packets} bytes");
    }
}

#[test]
fn a_request_in_flight_takes_under_a_kilobyte() {
    const REQUESTS: usize = 1000;
    let sum = |comm: &mut Communicator, value: usize| {
        comm.start([value as u64], |data| Operation::all_reduce(InPlace, data, Op::Sum)).unwrap()
    };
    for [mut early, mut late] in on_either_transport() {
        let (first, before) = (sum(&mut early, 0), BYTES.get());
        let queued = Vec::from_iter((1..=REQUESTS).map(|value| sum(&mut early, value)));
        let each = (BYTES.get() - before) as usize / REQUESTS;
        assert!(each < 1000, "a request takes {each} bytes");
        for (value, request) in [first].into_iter().chain(queued).enumerate() {
            let sums = Request::wait_all([request, sum(&mut late, 2 * value)]).unwrap();
            assert_eq!(sums, [[3 * value as u64]; 2]);
        }
    }
}

/// Broadcasts so many words at a time until it is held back, and returns how often it began to.
fn run_ahead(root: &mut Communicator, words: usize) -> u32 {
    let before = BYTES.get();
    for value in 0.. {
        let request = root.start(vec![value; words], |data| Operation::broadcast(InPlace, data, 0));
        let (request, growth) = (request.unwrap(), BYTES.get() - before);
        assert!(growth < 24 << 20, "{value} broadcasts of {words} words take {growth} bytes");
        if !(0..2000).any(|_| request.test()) {
            return value + 1;
        }
    }
    unreachable!("nothing held the root back")
}

/// The other rank sleeps, or waits on another communicator and so reads what is in its way.
#[test]
fn messages_that_arrive_early_take_bounded_memory() {
    for (words, is_waiting) in [1, 250, 100_000].into_iter().flat_map(|n| [(n, false), (n, true)]) {
        for [mut root, mut other] in on_either_transport() {
            let mut twins = [&root, &other].map(|comm| comm.duplicate(Name::ROOT.child("twin")));
            let barrier =
                |comm: &mut Communicator| comm.start((), |()| Operation::barrier()).unwrap();
            let waiting = is_waiting.then(|| barrier(&mut twins[1]));
            for value in 0..run_ahead(&mut root, words) {
                let mut data = vec![u32::MAX; words];
                other.broadcast(InPlace, &mut data, 0).unwrap();
                assert!(data == vec![value; words]);
            }
            let waiting = waiting.unwrap_or_else(|| barrier(&mut twins[1]));
            Request::wait_all([barrier(&mut twins[0]), waiting]).unwrap();
        }
    }
}

//! A repeated call allocates nothing. This is a program of its own because it replaces the allocator.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::thread;

use ringfold::{Communicator, Op, Rule, Settings, Shares};

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

// SAFETY: every request goes to the system allocator unchanged, and the counter allocates nothing.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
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

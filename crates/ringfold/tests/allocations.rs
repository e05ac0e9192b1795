//! A repeated call allocates nothing. This is a program of its own because it replaces the allocator.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::thread;

use ringfold::{Communicator, Op, Rule, Settings};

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
    repeat(|| communicator.reduce_scatter(&input, &mut part, &counts, Op::Sum));
    repeat(|| communicator.all_gather(&part, &mut output, &counts));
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

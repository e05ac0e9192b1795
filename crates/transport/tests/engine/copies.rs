//! How often a byte is copied on its way through an all-reduce.

use ring_core::{LinkCosts, Rule};

use crate::job::*;

/// The bytes that each rank's copies and folds store, in P-ths of the vector.
fn chunks_written(extents: &[usize], rule: Rule, nodes: &[usize]) -> (usize, usize) {
    // Whole segments that are longer than a packet, since a wire stages the others.
    const CHUNK: usize = 5 << 16;
    let tuning = tuning(LinkCosts { in_flight_bytes: 4 << 20, ..COSTS });
    let count = nodes.len() * CHUNK;
    let arguments = Arguments { rule, tuning, ..Arguments::sum(extents, count) };
    let start =
        |(rank, channel)| arguments.start(channel, rank, Some(vec![1; count]), vec![0; count]);
    let mut calls = Vec::from_iter(channels(&endpoints(nodes)).iter().enumerate().map(start));
    finish(&mut calls);
    assert!(calls.iter().all(|call| call.output == vec![nodes.len() as u8; count]));
    let most = |bytes: fn(&Call) -> usize| calls.iter().map(bytes).max().unwrap().div_ceil(CHUNK);
    (most(|call| call.written.by_copies), most(|call| call.written.by_folds))
}

/// A byte that a rank does not own is copied into shared memory once and out of it once. One that it
/// owns is never copied: a single fold stores it in the result, and back in the P - 1 slots that it
/// has just read.
#[test]
fn on_a_node_a_byte_is_copied_in_once_and_out_once() {
    for extents in [&[2][..], &[3], &[4], &[2, 2], &[3, 2], &[2, 3], &[2, 2, 2], &[8]] {
        let ranks = extents.iter().product();
        let written = chunks_written(extents, Rule::Ordered, &vec![0; ranks]);
        assert_eq!(written, (2 * (ranks - 1), ranks), "{extents:?}");
    }
}

/// Partial sums go from slot to slot. Finished chunks are stored and forwarded in one step.
#[test]
fn a_relay_never_stores_a_partial_sum() {
    for ranks in [2, 3, 4, 6, 8] {
        let written = chunks_written(&[ranks], Rule::Relay, &vec![0; ranks]);
        assert_eq!(written, (1 + (ranks - 1) + (ranks - 2), ranks));
    }
}

#[test]
fn a_wire_moves_long_vectors_between_the_callers_own_buffers() {
    for ranks in [2, 3, 4, 6, 8] {
        assert_eq!(chunks_written(&[ranks], Rule::Ordered, &Vec::from_iter(0..ranks)), (0, 1));
    }
}

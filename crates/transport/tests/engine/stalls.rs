//! A collective that waits for a late rank must not hold up another.

use crate::job::*;

/// Rank 0 starts many sums that rank 1 has not, and both then make a new one.
fn overtake(stalled: usize, count: usize) {
    let endpoints = endpoints(&[0, 0]);
    let arguments = Arguments::sum(&[2], count);
    let pair = |value: u8| {
        let channels = channels(&endpoints);
        [0, 1].map(|rank| arguments.start(&channels[rank], rank, None, vec![value; count]))
    };
    let mut pairs = Vec::from_iter((0..stalled).map(|index| pair(index as u8 % 100)));
    for [early, _] in &mut pairs {
        assert!(!early.advance().unwrap());
    }

    let mut last = pair(101);
    finish(&mut last);
    assert!(last.iter().all(|call| call.output == vec![202; count]));

    for (index, pair) in pairs.iter_mut().enumerate().rev() {
        finish(pair);
        assert!(pair.iter().all(|call| call.output == vec![2 * (index as u8 % 100); count]));
    }
}

#[test]
fn a_full_queue_blocks_no_other_communicator() {
    overtake(200, 8);
}

#[test]
fn an_exhausted_pool_blocks_no_other_communicator() {
    overtake(130, 1_000_000);
}

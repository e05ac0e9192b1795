//! Scores, against a count of every byte.

use std::cmp::Reverse;

use cartesian::{Grid, Partition, Spread};
use device::placement::{MAX_PAGES, PAGE_BYTES, PlacementError, Score};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 3000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_score_is_what_counting_every_byte_gives(
        partition in partitions(),
        element_bytes in 1..8_usize,
        page_bytes in prop_oneof![1..12_usize, 12..100_usize, 100..2000_usize],
    ) {
        let mut bytes_per_place = vec![0; partition.grid().ranks()];
        let (mut places, mut bytes_on_owner) = (Vec::new(), 0);
        for page in owners_of_bytes(&partition, element_bytes).chunks(page_bytes) {
            let mut owned = vec![0; bytes_per_place.len()];
            page.iter().for_each(|&owner| owned[owner] += 1);
            let &place = page.iter().max_by_key(|&&owner| (owned[owner], Reverse(owner))).unwrap();
            bytes_per_place[place] += page.len();
            bytes_on_owner += owned[place];
            places.push(place);
        }
        places.dedup();

        let score = Score::of(&partition, element_bytes, page_bytes)?;
        prop_assert_eq!(score.bytes_per_place(), bytes_per_place);
        prop_assert_eq!(score.allocations(), places.len());
        prop_assert_eq!(score.bytes_on_owner(), bytes_on_owner);
    }
}

#[test]
fn a_large_lattice_is_scored_on_many_places() {
    // A page has 21 1/3 rows, which are shared evenly among 32 places, 16 sites at a time.
    let partition = blocked("16.16.16.32", &[256, 256, 256, 512]);
    let score = Score::of(&partition, 192, PAGE_BYTES).unwrap();
    assert_eq!(score.total_bytes(), partition.count() * 192);
    assert!((0.5 / 32.0..0.75 / 32.0).contains(&score.share_on_owner()), "{score}");
}

#[test]
fn columns_narrower_than_a_page_all_go_to_the_first_place() {
    let score = Score::of(&blocked("1.4", &[4096, 4096]), 8, PAGE_BYTES).unwrap();
    assert_eq!(
        score.to_string(),
        "bytes per place  0 to 134217728\nallocations      1\non their owner   25.0%"
    );
}

#[test]
fn an_empty_array_takes_nothing() {
    let score = Score::of(&blocked("2.2", &[0, 1 << 62]), 8, PAGE_BYTES).unwrap();
    assert_eq!((score.most_bytes(), score.allocations(), score.share_on_owner()), (0, 0, 1.0));
}

#[test]
fn impossible_sizes_are_refused() {
    let line = blocked("2", &[MAX_PAGES + 1]);
    let refusal = |element, page| Score::of(&line, element, page).unwrap_err();
    assert_eq!(refusal(0, 1), PlacementError::ZeroBytes("an element"));
    assert_eq!(refusal(1, 0), PlacementError::ZeroBytes("a page"));
    for bytes in [1, PAGE_BYTES, usize::MAX] {
        assert!(matches!(refusal(bytes, bytes), PlacementError::TooLarge { .. }));
    }
}

fn blocked(grid: &str, extents: &[usize]) -> Partition {
    Partition::blocked(grid.parse().unwrap(), extents).unwrap()
}

/// Every kind of spread, over axes in any order, with extents that need not reach every rank.
fn partitions() -> impl Strategy<Value = Partition> {
    let shapes = (1..=4_usize).prop_flat_map(|dimensions| {
        let longest = [200, 40, 14_usize, 7][dimensions - 1];
        let each = (1..=longest, 1..=6_usize, 0..4, 1..=5_usize);
        (vec(each, dimensions), Just(Vec::from_iter(0..dimensions)).prop_shuffle())
    });
    shapes.prop_map(|(shape, axes)| {
        let (mut grid, mut dimensions) = (vec![1; axes.len()], Vec::new());
        for ((extent, ranks, kind, block), axis) in shape.into_iter().zip(axes) {
            let spread = match kind {
                0 => Spread::Whole,
                1 => Spread::Blocked(axis),
                2 => Spread::Cyclic(axis),
                _ => Spread::BlockCyclic { axis, block },
            };
            grid[axis] = if spread == Spread::Whole { 1 } else { ranks };
            dimensions.push((extent, spread));
        }
        Partition::new(Grid::new(grid).unwrap(), &dimensions).unwrap()
    })
}

fn owners_of_bytes(partition: &Partition, element_bytes: usize) -> Vec<usize> {
    let whole = Vec::from_iter(partition.extents().into_iter().map(|it| (it, Spread::Whole)));
    let array = Partition::new(Grid::for_ranks(1), &whole).unwrap().part(0);
    let owner = |offset| partition.owner(&array.index(offset)).unwrap();
    (0..array.count())
        .flat_map(|offset| std::iter::repeat_n(owner(offset), element_bytes))
        .collect()
}

//! Calls as applications make them, in any memory.

use bytemuck::cast_slice;
use ringfold::Collective::*;
use ringfold::{Communicator, Complex, Element, InPlace, Op, Reduction, Rule, Type};

use crate::support::{assert_bits, on_grid, typed};
use crate::trial::{Memory, Trial};

/// Seven collectives of 1,048,576 floats, all in flight at once. The size must be a power of two.
pub fn a_million_floats<M: Memory<f32>>(world: &mut Communicator) {
    let mut comm = world.start_split(Some(0), 0).unwrap().wait().unwrap().unwrap();
    let counts = vec![(1 << 20) / comm.size(); comm.size()];
    for (root, in_place) in [(0, false), (comm.size() - 1, true)] {
        let collectives = [Broadcast, Reduce, AllGather, ReduceScatter, AllReduce, Gather, Scatter];
        let trials = collectives.map(|each| Trial::<M>::new(&comm, each, &counts, root, in_place));
        for request in trials.map(|trial| trial.start(&mut comm)) {
            request.wait().unwrap().judge();
        }
    }
}

/// All-gathers of complex doubles, held as `T`, at 1 to 6 ranks.
pub fn uneven_all_gathers<T: Element, M: Memory<T>>() {
    for ranks in 1..=6 {
        let blocks = |len: &dyn Fn(usize) -> usize| -> Vec<usize> {
            (0..ranks).flat_map(|rank| vec![rank; len(rank)]).collect()
        };
        let uneven = blocks(&|rank| (rank + 1) % 4 * 1009);
        let two_give =
            blocks(&|rank| if rank == ranks / 3 || rank == ranks - 1 { 518_400 } else { 0 });
        let column_major_panel = blocks(&|rank| 17 + 61 * rank % 100).repeat(48);
        on_grid(&[ranks], Rule::Ordered, |mut comm| {
            for owners in [&uneven, &two_give, &column_major_panel] {
                gather_equals_sum::<T, M>(&mut comm, owners);
            }
        });
    }
}

/// Gathers each element from its owner, and compares that with a sum in which the others give zero.
fn gather_equals_sum<T: Element, M: Memory<T>>(comm: &mut Communicator, owners: &[usize]) {
    let hold = |values: &[Complex<f64>]| M::holding(typed(cast_slice(values)));
    let value = |index| Complex::new((index + 1) as f64 / 3.0, -7.0 / (index + 1) as f64);
    let owned = |rank| (0..owners.len()).filter(move |&index| owners[index] == rank);
    let zeros = vec![Complex::default(); owners.len()];

    let mut filled = zeros.clone();
    owned(comm.rank()).for_each(|index| filled[index] = value(index));
    let mut sum = hold(&filled);
    comm.all_reduce(InPlace, sum.output(), Reduction::builtin(Type::C64, Op::Sum).unwrap())
        .unwrap();

    let parts = size_of::<Complex<f64>>() / size_of::<T>();
    let counts: Vec<_> = (0..comm.size()).map(|rank| parts * owned(rank).count()).collect();
    let (own, mut all) = (hold(&Vec::from_iter(owned(comm.rank()).map(value))), hold(&zeros));
    comm.all_gather(own.input(), all.output(), &counts).unwrap();

    let mut unpacked = zeros;
    let packed = typed::<Complex<f64>>(cast_slice(&all.into_vec()));
    (0..comm.size()).flat_map(owned).zip(packed).for_each(|(index, got)| unpacked[index] = got);
    assert_bits(&sum.into_vec(), cast_slice(&unpacked));
    assert_bits(&unpacked, cast_slice(&Vec::from_iter((0..owners.len()).map(value))));
}

/// Exact sums on five ranks or more, of which none, a few or all cancel so far that no partial sum can decide them.
pub fn cancelling_sums<M: Memory<f64>>(comm: &mut Communicator) {
    const LARGE: [f64; 5] = [1e300, 0.0, 1e100, -1e300, -1e100];
    let (rank, size) = (comm.rank(), comm.size());
    for (count, period) in [(700, 50), (90_001, usize::MAX), (90_001, 997), (90_001, 1)] {
        let cancels = |index: usize| (index + 1).is_multiple_of(period);
        let term = |index| match rank {
            _ if !cancels(index) => (index * (rank + 1)) as f64,
            1 => index as f64 * 1e-200,
            _ => LARGE.get(rank).copied().unwrap_or(0.0),
        };
        let sum = |index| match cancels(index) {
            false => (index * size * (size + 1) / 2) as f64,
            true => index as f64 * 1e-200,
        };
        let expected = Vec::from_iter((0..count).map(sum));
        let (mut data, mut sums) =
            (M::holding((0..count).map(term).collect()), M::holding(vec![-1.0; count]));
        comm.all_reduce(data.input(), sums.output(), Op::Sum).unwrap();
        comm.all_reduce(ringfold::InPlace, data.output(), Op::Sum).unwrap();
        assert!(sums.into_vec() == expected && data.into_vec() == expected, "{count}, {period}");
    }
}

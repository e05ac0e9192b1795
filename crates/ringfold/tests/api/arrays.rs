//! Scatters, gathers and halo exchanges, judged element by element from global indices.

use proptest::collection::vec;
use proptest::prelude::*;
use ringfold::{Communicator, Element, Grid, Halo, InPlace, Partition, Spread, Transfer};

use crate::trial::Memory;

#[derive(Clone, Debug)]
pub struct Array {
    pub dimensions: Vec<Dimension>,
    /// Whether the grid's axes come in the opposite order.
    pub transposed: bool,
    pub corners: bool,
    pub root: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct Dimension {
    pub extent: usize,
    pub ranks: usize,
    /// Blocked if 0.
    pub block: usize,
    pub width: usize,
    pub periodic: bool,
}

pub const UNTOUCHED: u32 = u32::MAX;

pub fn arrays() -> impl Strategy<Value = Array> {
    let dimension = (0..11_usize, 1..4_usize, 0..8_usize, 0..24_usize, any::<bool>());
    let dimension = dimension.prop_map(|(extent, ranks, block, width, periodic)| {
        let block = block.saturating_sub(4);
        let width = if block > 0 {
            0
        } else if width > 20 {
            width - 12
        } else {
            width % 3
        };
        Dimension { extent: extent.max(width % 2), ranks, block, width, periodic }
    });
    (vec(dimension, 1..=4), any::<[bool; 2]>(), 0..100_usize)
        .prop_map(|(dimensions, [transposed, corners], root)| Array {
            dimensions,
            transposed,
            corners,
            root,
        })
        .prop_filter("too many ranks", |array| array.grid().ranks() <= 12)
}

/// Its faces take several segments, and are strided along all but one dimension.
pub fn large() -> Array {
    let blocked = |extent, ranks| Dimension { extent, ranks, block: 0, width: 9, periodic: true };
    let dimensions = vec![blocked(101, 2), blocked(90, 1), blocked(203, 2)];
    Array { dimensions, transposed: false, corners: true, root: 2 }
}

impl Array {
    pub fn grid(&self) -> Grid {
        let mut extents = Vec::from_iter(self.dimensions.iter().map(|it| it.ranks));
        if self.transposed {
            extents.reverse();
        }
        Grid::new(extents).unwrap()
    }

    pub fn partition(&self) -> Partition {
        let spread = |(index, it): (usize, &Dimension)| match (self.axis(index), it.block) {
            _ if it.ranks == 1 && it.extent % 2 == 0 && it.block == 0 => (it.extent, Spread::Whole),
            (axis, 0) => (it.extent, Spread::Blocked(axis)),
            (axis, 1) => (it.extent, Spread::Cyclic(axis)),
            (axis, block) => (it.extent, Spread::BlockCyclic { axis, block }),
        };
        Partition::new(self.grid(), &Vec::from_iter(self.dimensions.iter().enumerate().map(spread)))
            .unwrap()
    }

    pub fn halo(&self) -> Halo {
        let (widths, periodic): (Vec<_>, Vec<_>) =
            self.dimensions.iter().map(|it| (it.width, it.periodic)).unzip();
        let halo = Halo::new(self.partition(), &widths, &periodic).unwrap();
        if self.corners { halo.with_corners().unwrap() } else { halo }
    }

    /// Moves it every way. Whole arrays and plain inputs are in an `A`, and the other buffers in a `B`.
    pub fn check<T: Element + PartialEq, A: Memory<T>, B: Memory<T>>(
        &self,
        comm: &mut Communicator,
        value: fn(u32) -> T,
    ) {
        let (rank, root) = (comm.rank(), self.root % comm.size());
        let (partition, halo) = (self.partition(), self.halo());
        let values = |numbers: &[u32]| Vec::from_iter(numbers.iter().copied().map(value));
        let blank = |len| vec![value(UNTOUCHED); len];
        let whole = values(&Vec::from_iter((0..partition.count() as u32).filter(|_| rank == root)));
        let [part, middle, padded] =
            [self.part(rank), self.padded(rank, false), self.padded(rank, true)]
                .map(|it| values(&it));

        let (from, mut to) = (A::holding(whole.clone()), B::holding(blank(part.len())));
        Transfer::scatter(comm, &partition, root)
            .unwrap()
            .run(comm, from.input(), to.output())
            .unwrap();
        assert!(to.into_vec() == part, "scatter");
        let (from, mut to) = (B::holding(part.clone()), A::holding(blank(whole.len())));
        Transfer::gather(comm, &partition, root)
            .unwrap()
            .run(comm, from.input(), to.output())
            .unwrap();
        assert!(to.into_vec() == whole, "gather");

        let exchange = Transfer::halo(comm, &halo).unwrap();
        let buffers = (A::holding(part), B::holding(blank(padded.len())));
        let request =
            exchange.start(comm, buffers, |(from, to)| (from.input(), to.output())).unwrap();
        let mut in_place = B::holding(middle);
        exchange.run(comm, InPlace, in_place.output()).unwrap();
        assert!(request.wait().unwrap().1.into_vec() == padded, "halo");
        assert!(in_place.into_vec() == padded, "halo in place");
    }

    /// The row-major numbers of a rank's elements.
    pub fn part(&self, rank: usize) -> Vec<u32> {
        let row =
            |index| Vec::from_iter(self.indices(rank, index).into_iter().map(|it| (Some(it), 0)));
        self.numbers(row, 0)
    }

    /// Those of its padded part, with the halo `filled` or not.
    pub fn padded(&self, rank: usize, filled: bool) -> Vec<u32> {
        let row = |index: usize| {
            let (Dimension { extent, width, periodic, .. }, own) =
                (self.dimensions[index], self.indices(rank, index));
            let Some((&first, &last)) = own.first().zip(own.last()) else { return vec![] };
            let beyond = |at: isize| {
                let wrapped = at.rem_euclid(extent as isize);
                ((periodic || wrapped == at).then_some(wrapped as usize), 1)
            };
            let before = (1..=width as isize).rev().map(|hops| beyond(first as isize - hops));
            let after = (1..=width as isize).map(|hops| beyond(last as isize + hops));
            before.chain(own.iter().map(|&it| (Some(it), 0))).chain(after).collect()
        };
        self.numbers(
            row,
            if !filled {
                0
            } else if self.corners {
                usize::MAX
            } else {
                1
            },
        )
    }

    /// Every combination of an index from each `row`. Each says whether it is in the halo, and an
    /// element that is so along more than `depth` dimensions is untouched.
    fn numbers(
        &self,
        row: impl Fn(usize) -> Vec<(Option<usize>, usize)>,
        depth: usize,
    ) -> Vec<u32> {
        let mut all = vec![(Some(0), 0)];
        for (row, Dimension { extent, .. }) in
            (0..).map(row).take(self.dimensions.len()).zip(&self.dimensions)
        {
            let extend = |(number, outside): (Option<usize>, usize)| {
                row.iter().map(move |&(index, more)| {
                    (number.zip(index).map(|(a, b)| a * extent + b), outside + more)
                })
            };
            all = all.into_iter().flat_map(extend).collect();
        }
        let number = |(number, outside): (Option<usize>, _)| {
            number.filter(|_| outside <= depth).map_or(UNTOUCHED, |it| it as u32)
        };
        all.into_iter().map(number).collect()
    }

    /// A rank's indices along a dimension, by dealing them all out.
    fn indices(&self, rank: usize, dimension: usize) -> Vec<usize> {
        let Dimension { extent, ranks, block, .. } = self.dimensions[dimension];
        let mut owners = Vec::from_iter((0..extent).map(|index| index / block.max(1) % ranks));
        if block == 0 {
            owners.sort();
        }
        let coordinate = self.grid().coordinates(rank)[self.axis(dimension)];
        (0..extent).filter(|&index| owners[index] == coordinate).collect()
    }

    fn axis(&self, dimension: usize) -> usize {
        if self.transposed { self.dimensions.len() - 1 - dimension } else { dimension }
    }
}

//! A fold to try, and its result on the CPU.

use device::Space;
use ring_core::{Builtin, Host, Memory, Op, Operand, Type, Working};

/// The merges of seven operands, summed pairwise.
pub const SEVEN: &[u8] = &[0, 1, 0, 2, 0, 1, 2];

/// A reduction that follows its tree.
pub const fn plain(element: Type, op: Op) -> Option<Builtin> {
    Some(Builtin { element, op, exact: false })
}

/// A fold, whose vectors lie one after another in an arena.
#[derive(Clone, Copy, Debug)]
pub struct Case<'a> {
    pub reduction: Option<Builtin>,
    pub merges: &'a [u8],
    pub targets: usize,
    /// Whether the targets are the first operands.
    pub in_place: bool,
    pub count: usize,
    /// The first vector's distance from alignment, and what each later one adds to that.
    pub offset: usize,
    pub stagger: usize,
    pub space: Space,
}

impl Case<'_> {
    pub const PLAIN: Self = Self {
        reduction: plain(Type::F64, Op::Sum),
        merges: SEVEN,
        targets: 2,
        in_place: false,
        count: 3001,
        offset: 0,
        stagger: 0,
        space: Space::Device,
    };

    pub fn len(&self) -> usize {
        self.count * self.reduction.map_or(1, |reduction| reduction.element.bytes())
    }

    pub fn start(&self, vector: usize) -> usize {
        256 + self.offset + vector * ((self.len() + 32).next_multiple_of(256) + self.stagger)
    }

    pub fn vectors(&self, arena: *mut u8) -> (Vec<Operand>, Vec<*mut u8>) {
        let at = |vector| arena.wrapping_add(self.start(vector));
        let operands = self
            .merges
            .iter()
            .zip(0..)
            .map(|(&merges, vector)| Operand { data: at(vector), merges });
        let first = if self.in_place { 0 } else { self.merges.len() };
        (operands.collect(), (first..first + self.targets).map(at).collect())
    }

    /// The arena before the fold.
    pub fn before(&self) -> Vec<u8> {
        let mut before = vec![0xa5; self.start(self.merges.len() + self.targets)];
        if let Some(Builtin { element, op, .. }) = self.reduction {
            let problem = reference::Problem {
                reduction: reference::Reduction::named(&element.to_string(), &op.to_string())
                    .unwrap(),
                rule: reference::Rule::Ordered,
                extents: &[self.merges.len()],
                count: self.count,
                inputs: reference::Inputs::Hostile,
                seed: self.offset as u64,
            };
            for rank in 0..self.merges.len() {
                before[self.start(rank)..][..self.len()].copy_from_slice(&problem.input(rank));
            }
        } else {
            before.iter_mut().zip(0..).for_each(|(byte, index)| *byte = (index % 251) as u8);
        }
        before
    }

    /// The arena after the fold on the CPU.
    pub fn after(&self, before: &[u8]) -> Vec<u8> {
        let (mut after, mut working) = (before.to_vec(), Working::default());
        let (operands, to) = self.vectors(after.as_mut_ptr());
        let reduction = self.reduction.map(|builtin| builtin.reduction().unwrap());
        let mut host = Host::new(reduction.as_ref(), None, &mut working);
        // SAFETY: the vectors lie apart in the arena.
        unsafe {
            match reduction {
                Some(_) => host.fold(&operands, &to, self.len()).unwrap(),
                None => host.copy(operands[0].data, &to, self.len()).unwrap(),
            }
        }
        after
    }
}

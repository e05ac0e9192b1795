//! What stands in for numbers: the tree of additions that made them.

use ring_core::{Rank, Rule};

/// A 64-bit fingerprint of a tree whose leaves are ranks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tree(u64);

/// What some bytes hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Symbol {
    pub tree: Tree,
    /// Whether a fold wrote them. Even a sum of one term needs one, to put a NaN in canonical form.
    pub folded: bool,
    /// Whether they are partial sums, which are longer than elements.
    pub is_partial: bool,
}

impl Tree {
    /// A rank's input.
    pub fn leaf(rank: Rank) -> Self {
        Self(mix(!(rank as u64)))
    }

    /// One addition. `ordered` serves ops that do not commute, but `relay` only floating-point sums.
    pub fn add(self, right: Self, rule: Rule) -> Self {
        let (left, right) = match rule {
            Rule::Relay => (self.0.min(right.0), self.0.max(right.0)),
            _ => (self.0, right.0),
        };
        Self(mix(mix(left).wrapping_add(right)))
    }

    /// The true sum of some terms, which no order or grouping changes.
    pub fn true_sum(terms: &[Self]) -> Self {
        Self(terms.iter().map(|term| term.0).fold(0, u64::wrapping_add))
    }

    /// One rounding of that. It leaves a single term as it is.
    pub fn rounded_sum(terms: &[Self]) -> Self {
        if let [only] = terms { *only } else { Self::true_sum(terms).rounded() }
    }

    pub fn rounded(self) -> Self {
        Self(mix(self.0))
    }
}

impl Symbol {
    pub const UNDECIDED: Self = Self { tree: Tree(0), folded: true, is_partial: false };

    pub fn input(rank: Rank) -> Self {
        Self { tree: Tree::leaf(rank), folded: false, is_partial: false }
    }

    pub fn sum(tree: Tree) -> Self {
        Self { tree, folded: true, is_partial: false }
    }
}

/// A permutation in which every bit depends on all: SplitMix64's.
fn mix(mut bits: u64) -> u64 {
    bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ bits >> 31
}

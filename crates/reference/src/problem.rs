//! The values of one call, as bytes: what each rank contributes, and what they add up to.

use std::ops::Range;

use half::{bf16, f16};
use num_complex::Complex;

use crate::inputs::{Draw, Inputs};
use crate::ops::{Op, Pair};
use crate::rule::{Rule, ordered, relay};
use crate::shape::Source;

/// A seeded vector on each rank, and a way to reduce them.
#[derive(Clone, Copy, Debug)]
pub struct Problem<'a> {
    /// The type and the operation.
    pub reduction: Reduction,
    /// The order of a floating-point sum. Everything else is [`Rule::Ordered`] regardless.
    pub rule: Rule,
    /// The processor grid, row-major.
    pub extents: &'a [usize],
    /// The number of elements on each rank.
    pub count: usize,
    /// The kind of values.
    pub inputs: Inputs,
    /// Chooses the values.
    pub seed: u64,
}

/// An element type with an operation that suits it.
#[derive(Clone, Copy, Debug)]
pub struct Reduction {
    op: Op,
    follows_rule: bool,
    input: fn(&Problem, usize, Range<usize>) -> Vec<u8>,
    result: fn(&Problem, Range<usize>) -> Vec<u8>,
}

impl Problem<'_> {
    /// All that `rank` contributes.
    pub fn input(&self, rank: usize) -> Vec<u8> {
        self.values(Source::Rank(rank), 0..self.count)
    }

    /// These elements of the all-reduce.
    pub fn result(&self, elements: Range<usize>) -> Vec<u8> {
        assert!(elements.end <= self.count, "{elements:?} of only {} elements", self.count);
        (self.reduction.result)(self, elements)
    }

    /// These elements of any source.
    pub fn values(&self, source: Source, elements: Range<usize>) -> Vec<u8> {
        match source {
            Source::Rank(rank) => (self.reduction.input)(self, rank, elements),
            Source::Shifted(rank, by) => {
                let [start, end] =
                    [elements.start, elements.end].map(|at| at.wrapping_add_signed(by));
                self.values(Source::Rank(rank), start..end)
            }
            Source::All => self.result(elements),
            Source::First(ranks) => {
                let rule = if self.rule == Rule::Exact { Rule::Exact } else { Rule::Ordered };
                Problem { rule, extents: &[ranks], ..*self }.result(elements)
            }
        }
    }

    fn term<T: Draw>(&self, rank: usize, index: usize) -> T {
        self.inputs.draw(self.reduction.op, self.seed, rank, index)
    }
}

impl Reduction {
    /// Looks a type and an operation up by ringfold's names for them, such as `f64` and `sum`.
    ///
    /// Returns `None` if a name is unknown or the operation does not suit the type.
    pub fn named(element: &str, op: &str) -> Option<Self> {
        let op = Op::named(op)?;
        match element {
            "i8" => Self::of::<i8>(op),
            "i16" => Self::of::<i16>(op),
            "i32" => Self::of::<i32>(op),
            "i64" => Self::of::<i64>(op),
            "u8" => Self::of::<u8>(op),
            "u16" => Self::of::<u16>(op),
            "u32" => Self::of::<u32>(op),
            "u64" => Self::of::<u64>(op),
            "f16" => Self::of::<f16>(op),
            "bf16" => Self::of::<bf16>(op),
            "f32" => Self::of::<f32>(op),
            "f64" => Self::of::<f64>(op),
            "c32" => Self::of::<Complex<f32>>(op),
            "c64" => Self::of::<Complex<f64>>(op),
            "f32-i32" => Self::of::<Pair<f32, i32>>(op),
            "f64-i32" => Self::of::<Pair<f64, i32>>(op),
            "i16-i32" => Self::of::<Pair<i16, i32>>(op),
            "i32-i32" => Self::of::<Pair<i32, i32>>(op),
            "i64-i32" => Self::of::<Pair<i64, i32>>(op),
            "f32-f32" => Self::of::<Pair<f32, f32>>(op),
            "f64-f64" => Self::of::<Pair<f64, f64>>(op),
            _ => None,
        }
    }

    /// Whether this is a floating-point sum, the only kind of reduction that a [`Rule`] governs.
    pub fn follows_rule(&self) -> bool {
        self.follows_rule
    }

    fn of<T: Draw>(op: Op) -> Option<Self> {
        let follows_rule = T::EXACT_SUM.is_some() && op == Op::Sum;
        T::takes(op).then_some(Self { op, follows_rule, input: input::<T>, result: result::<T> })
    }
}

fn input<T: Draw>(problem: &Problem, rank: usize, elements: Range<usize>) -> Vec<u8> {
    let values: Vec<T> = elements.map(|index| problem.term(rank, index)).collect();
    bytemuck::cast_slice(&values).to_vec()
}

fn result<T: Draw>(problem: &Problem, elements: Range<usize>) -> Vec<u8> {
    let Problem { reduction: Reduction { op, follows_rule, .. }, extents, count, .. } = *problem;
    let combine = |left: T, right: T| left.combine(op, right);
    let mut terms = vec![T::zeroed(); extents.iter().product()];
    let element = |index| {
        for (rank, term) in terms.iter_mut().enumerate() {
            *term = problem.term(rank, index);
        }
        let total = match problem.rule {
            Rule::Relay if follows_rule => relay(extents, &mut terms, index, count, combine),
            Rule::Exact if follows_rule => T::EXACT_SUM.expect("a type with exact sums")(&terms),
            _ => ordered(extents, &mut terms, combine),
        };
        total.canonical(op)
    };
    let values: Vec<T> = elements.map(element).collect();
    bytemuck::cast_slice(&values).to_vec()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn solve(names: [&str; 2], rule: Rule, extents: &[usize], inputs: Inputs) -> Vec<u8> {
        let reduction = Reduction::named(names[0], names[1]).unwrap();
        Problem { reduction, rule, extents, count: 50, inputs, seed: 3 }.result(0..50)
    }

    #[test]
    fn hostile_inputs_tell_rules_and_grids_apart() {
        for element in ["f16", "bf16", "f32", "f64", "c32", "c64"] {
            let sum = |rule, extents| solve([element, "sum"], rule, extents, Inputs::Hostile);
            assert_ne!(sum(Rule::Ordered, &[3]), sum(Rule::Relay, &[3]));
            assert_ne!(sum(Rule::Ordered, &[2, 3]), sum(Rule::Ordered, &[3, 2]));
        }
    }

    #[test]
    fn exact_sums_know_no_grid() {
        for element in ["f16", "bf16", "f32", "f64", "c32", "c64"] {
            let sum = |rule, extents| solve([element, "sum"], rule, extents, Inputs::Hostile);
            assert_eq!(sum(Rule::Exact, &[2, 3]), sum(Rule::Exact, &[3, 2]));
            assert_eq!(sum(Rule::Exact, &[2]), sum(Rule::Ordered, &[2]));
            assert_ne!(sum(Rule::Exact, &[3]), sum(Rule::Ordered, &[3]));
        }
    }

    #[test]
    fn tame_inputs_do_not() {
        for names in [["f32", "sum"], ["f32", "product"], ["c32", "sum"], ["c32", "product"]] {
            let total = |rule, extents| solve(names, rule, extents, Inputs::Tame);
            assert_eq!(total(Rule::Ordered, &[288]), total(Rule::Relay, &[3, 6, 4, 4]));
        }
    }

    #[test]
    fn the_rule_governs_only_sums() {
        let product = |rule| solve(["f64", "product"], rule, &[5], Inputs::Hostile);
        assert_eq!(product(Rule::Ordered), product(Rule::Relay));
    }

    #[test]
    fn unsuitable_operations_are_unknown() {
        assert!(Reduction::named("f64", "bit-xor").is_none());
        assert!(Reduction::named("c64", "min").is_none());
        assert!(Reduction::named("i32", "minloc").is_none());
    }
}

//! The reductions that `bench` and `check` try, as the engine and the reference each know them.

use anyhow::{Context, Result};
use itertools::Itertools;
use ringfold::{Collective, Op, Reduction, Type};

use crate::options::Pick;

/// An element type and an operation that suits it.
#[derive(Clone, Copy)]
pub struct Kernel {
    pub element: Type,
    pub op: Op,
    pub reference: reference::Reduction,
}

impl Kernel {
    pub fn new(element: Type, op: Op) -> Result<Self> {
        Reduction::builtin(element, op)?;
        let reference = reference::Reduction::named(&element.to_string(), &op.to_string())
            .with_context(|| format!("the reference has no {op} of {element}"))?;
        Ok(Self { element, op, reference })
    }

    pub fn reduction(self) -> Reduction<'static> {
        Reduction::builtin(self.element, self.op).expect("`new` accepted the pair")
    }

    /// Those of `kernels` that `collective` can tell apart, if it only moves data or has none.
    pub fn distinct(kernels: &[Self], collective: Collective) -> Vec<Self> {
        match collective {
            Collective::Barrier => kernels.iter().copied().take(1).collect(),
            _ if collective.reduces() => kernels.to_vec(),
            _ => kernels.iter().copied().unique_by(|kernel| kernel.element.bytes()).collect(),
        }
    }

    /// Every suitable pairing of these types and operations. There must be at least one.
    pub fn pairings(types: &Pick<Type>, ops: &Pick<Op>) -> Result<Vec<Self>> {
        let pairs = itertools::iproduct!(types.among(&Type::ALL), ops.among(&Op::ALL));
        let (suitable, unsuitable): (Vec<_>, _) =
            pairs.partition(|&(&element, op)| op.suits(element));
        let chosen = if suitable.is_empty() { unsuitable } else { suitable };
        chosen.into_iter().map(|(&element, &op)| Self::new(element, op)).collect()
    }
}

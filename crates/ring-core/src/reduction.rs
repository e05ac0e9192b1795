//! What a reduction computes: an op on a type, and the rule that orders its additions.

use crate::{Error, Result, Type, named_enum};

named_enum! {
    /// A built-in operation.
    pub enum Op: "an op" {
        /// Addition. Integers wrap.
        Sum = "sum",
        /// Multiplication. Integers wrap, and a complex product is unfused.
        Product = "product" | "prod",
        /// The least value: IEEE 754-2019's `minimum` on floats.
        Min = "min",
        /// The greatest value: IEEE 754-2019's `maximum` on floats.
        Max = "max",
        /// 1 if no input is zero, else 0.
        LogicalAnd = "logical-and" | "land",
        /// 1 if any input is not zero, else 0.
        LogicalOr = "logical-or" | "lor",
        /// 1 if an odd number of inputs are not zero, else 0.
        LogicalXor = "logical-xor" | "lxor",
        /// Bitwise and.
        BitAnd = "bit-and" | "band",
        /// Bitwise or.
        BitOr = "bit-or" | "bor",
        /// Bitwise exclusive or.
        BitXor = "bit-xor" | "bxor",
        /// The least value, with the lowest index that holds it. -0 and +0 tie.
        MinLoc = "minloc",
        /// The greatest value, with the lowest index that holds it. -0 and +0 tie.
        MaxLoc = "maxloc",
    }
}

named_enum! {
    /// The order of additions in a floating-point sum. A rule's bits never change.
    #[derive(Default)]
    pub enum Rule: "a summation rule" {
        /// Pairwise along each dimension of the grid, last first.
        #[default]
        Ordered = "ordered",
        /// From neighbour to neighbour round each ring, starting where the element's chunk does.
        Relay = "relay",
        /// The true sum, rounded once: the same on any grid and any number of ranks.
        Exact = "exact",
    }
}

/// An associative operation that the caller supplies. It need not commute.
pub trait Combine: Sync {
    /// The size of one element: at least a byte.
    fn element_bytes(&self) -> usize;

    /// Which parts of the bit contract apply.
    fn arithmetic(&self) -> Arithmetic {
        Arithmetic::User
    }

    /// The built-in op that it stands for, if any. Ranks must agree on that too.
    fn op(&self) -> Option<Op> {
        None
    }

    /// Sets `right = left op right` for each element, where `left` stems from lower ranks.
    /// Both are scratch copies of whole elements, aligned to 64 bytes.
    fn combine(&self, left: &mut [u8], right: &mut [u8]) -> std::result::Result<(), String>;

    /// Gives results the one form in which they are stored, even those that stem from one rank.
    /// Doing so early must change no later result.
    fn canonicalize(&self, _elements: &mut [u8]) {}
}

/// What kind of computation a [`Combine`] stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arithmetic {
    /// The program's own code, which runs in the program's floating-point mode.
    User,
    /// A built-in op on a type that has no kernel. It runs in the default floating-point mode.
    Builtin,
    /// As `Builtin`, and a floating-point sum, so the [`Rule`] governs it.
    FloatSum,
}

/// An op together with a type that it suits.
#[derive(Clone, Copy)]
pub struct Reduction<'a>(pub(crate) Kind<'a>);

#[derive(Clone, Copy)]
pub(crate) enum Kind<'a> {
    Builtin(Builtin),
    /// The size and the arithmetic are asked for once, so that an op cannot change them after a call
    /// is checked.
    Custom(&'a dyn Combine, usize, Arithmetic),
}

/// What a kernel computes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Builtin {
    /// The type of the elements.
    pub element: Type,
    /// An op that suits it.
    pub op: Op,
    /// Whether it is a sum under [`Rule::Exact`], whatever the tree.
    pub exact: bool,
}

impl Op {
    /// Whether this op is defined on elements of a type.
    #[inline]
    pub const fn suits(self, element: Type) -> bool {
        use Type::*;
        let locates = matches!(self, Op::MinLoc | Op::MaxLoc);
        match element {
            I8 | I16 | I32 | I64 | U8 | U16 | U32 | U64 => !locates,
            F16 | BF16 | F32 | F64 => matches!(self, Op::Sum | Op::Product | Op::Min | Op::Max),
            C32 | C64 => matches!(self, Op::Sum | Op::Product),
            F32I32 | F64I32 | I16I32 | I32I32 | I64I32 | F32F32 | F64F64 => locates,
        }
    }
}

impl Builtin {
    /// The reduction that has this kernel, if there is one.
    pub fn reduction(self) -> Result<Reduction<'static>> {
        let rule = if self.exact { Rule::Exact } else { Rule::Ordered };
        Reduction::builtin(self.element, self.op)?.under(rule)
    }
}

impl<'a> Reduction<'a> {
    /// A built-in op on a built-in type.
    #[inline]
    pub fn builtin(element: Type, op: Op) -> Result<Self> {
        if !op.suits(element) {
            return Err(Error::UnsuitableOp { element, op });
        }
        Ok(Self(Kind::Builtin(Builtin { element, op, exact: false })))
    }

    /// The caller's own op.
    pub fn custom(op: &'a dyn Combine) -> Self {
        Self(Kind::Custom(op, op.element_bytes(), op.arithmetic()))
    }

    /// Its type and op, unless it is the caller's own.
    #[inline]
    pub fn as_builtin(self) -> Option<Builtin> {
        let Kind::Builtin(builtin) = self.0 else { return None };
        Some(builtin)
    }

    /// The size of one element.
    #[inline]
    pub fn element_bytes(self) -> usize {
        match self.0 {
            Kind::Builtin(builtin) => builtin.element.bytes(),
            Kind::Custom(_, bytes, _) => bytes,
        }
    }

    /// The reduction that kernels must do when `chosen` is in force.
    #[inline]
    pub fn under(self, chosen: Rule) -> Result<Self> {
        use Type::*;
        let exact = self.rule(chosen) == Rule::Exact;
        match self.0 {
            Kind::Builtin(builtin)
                if !exact || matches!(builtin.element, F32 | F64 | C32 | C64) =>
            {
                Ok(Self(Kind::Builtin(Builtin { exact, ..builtin })))
            }
            Kind::Builtin(builtin) => Err(Error::NotExact(builtin.element.to_string())),
            Kind::Custom(_, bytes, _) if exact => Err(Error::NotExact(format!(
                "extended floats such as long double and binary128, here of {bytes} bytes"
            ))),
            Kind::Custom(..) => Ok(self),
        }
    }

    /// The rule that applies when `chosen` is in force: it governs floating-point sums only.
    #[inline]
    pub fn rule(self, chosen: Rule) -> Rule {
        use Type::*;
        match self.0 {
            Kind::Builtin(Builtin {
                element: F16 | BF16 | F32 | F64 | C32 | C64,
                op: Op::Sum,
                ..
            }) => chosen,
            Kind::Custom(_, _, Arithmetic::FloatSum) => chosen,
            _ => Rule::Ordered,
        }
    }
}

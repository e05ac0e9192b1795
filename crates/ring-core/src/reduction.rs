//! What a reduction computes: an op on a type, and the rule that orders its additions.

use std::num::NonZeroU64;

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

    /// As [`combine`](Self::combine), on operands where they lie, at any alignment. That saves copying
    /// them. It gives `None`, and changes nothing, if it cannot take them there.
    fn combine_in_place(&self, _left: &[u8], _right: &mut [u8]) -> Option<Result<()>> {
        None
    }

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
pub struct Reduction<'a> {
    /// A [`Code`]. As one number, it copies and compares in one instruction.
    code: NonZeroU64,
    /// This and the arithmetic are asked for once, so that an op cannot change them after a call is checked.
    element_bytes: usize,
    custom: Option<&'a dyn Combine>,
}

/// Whether a [`Reduction`] is exact, as the bits that this sets in its code.
#[derive(Clone, Copy, Debug, Default)]
pub struct Exactness(u64);

/// All that decides the plans and the signatures of a reduction, but for the size of its elements.
#[derive(Clone, Copy)]
#[repr(C)]
struct Code {
    /// Never zero. A built-in op's says where its kernels are in their table, unless it is exact.
    mark: u16,
    /// It means nothing for a custom op.
    builtin: Builtin,
    arithmetic: Arithmetic,
    namesake: Option<Op>,
    is_custom: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum Kind<'a> {
    Builtin(Builtin),
    /// With the size of its elements.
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
    /// Whether it takes its inputs as true or false.
    pub const fn is_logical(self) -> bool {
        matches!(self, Op::LogicalAnd | Op::LogicalOr | Op::LogicalXor)
    }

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

impl Type {
    /// A number from 1 for each pair of a type and an op.
    pub(crate) const fn index_with(self, op: Op) -> usize {
        1 + self as usize * Op::ALL.len() + op as usize
    }
}

impl Builtin {
    /// The reduction that has this kernel, if there is one.
    pub fn reduction(self) -> Result<Reduction<'static>> {
        let rule = if self.exact { Rule::Exact } else { Rule::Ordered };
        Reduction::builtin(self.element, self.op)?.under(rule)
    }
}

impl Code {
    #[inline(always)]
    const fn bits(self) -> NonZeroU64 {
        // SAFETY: it has eight bytes without padding, and its mark is not zero.
        unsafe { std::mem::transmute::<Self, NonZeroU64>(self) }
    }
}

impl<'a> Reduction<'a> {
    /// Merges accumulators, in the form of their [words](crate::Accumulator::words).
    pub const MERGE: Self =
        Self::of_builtin(Builtin { element: Type::I64, op: Op::Sum, exact: false });

    /// A built-in op on a built-in type.
    #[inline]
    pub fn builtin(element: Type, op: Op) -> Result<Self> {
        /// The code and the size of an element, for each pair that suits.
        const TABLE: [[Option<(NonZeroU64, usize)>; Op::ALL.len()]; Type::ALL.len()] = {
            let (mut table, mut index) = ([[None; Op::ALL.len()]; Type::ALL.len()], 0);
            while index < Op::ALL.len() * Type::ALL.len() {
                let (element, op) =
                    (Type::ALL[index / Op::ALL.len()], Op::ALL[index % Op::ALL.len()]);
                if op.suits(element) {
                    let Reduction { code, element_bytes, .. } =
                        Reduction::of_builtin(Builtin { element, op, exact: false });
                    table[element as usize][op as usize] = Some((code, element_bytes));
                }
                index += 1;
            }
            table
        };
        match TABLE[element as usize][op as usize] {
            Some((code, element_bytes)) => Ok(Self { code, element_bytes, custom: None }),
            None => Err(Error::UnsuitableOp { element, op }),
        }
    }

    /// The caller's own op.
    #[inline(always)]
    pub fn custom(op: &'a dyn Combine) -> Self {
        let (namesake, arithmetic) = (op.op(), op.arithmetic());
        let builtin = Builtin { element: Type::U8, op: Op::Sum, exact: false };
        let code = Code { builtin, arithmetic, namesake, is_custom: true, mark: u16::MAX };
        Self { code: code.bits(), element_bytes: op.element_bytes(), custom: Some(op) }
    }

    #[inline(always)]
    const fn of_builtin(builtin: Builtin) -> Self {
        let mark =
            if builtin.exact { u16::MAX } else { builtin.element.index_with(builtin.op) as u16 };
        let code = Code {
            builtin,
            arithmetic: Arithmetic::Builtin,
            namesake: None,
            is_custom: false,
            mark,
        };
        Self { code: code.bits(), element_bytes: builtin.element.bytes(), custom: None }
    }

    #[inline(always)]
    fn code(&self) -> Code {
        // SAFETY: the number was made from one.
        unsafe { std::mem::transmute::<NonZeroU64, Code>(self.code) }
    }

    /// The index of its kernels, or else one beyond all.
    #[inline(always)]
    pub(crate) fn index(&self) -> usize {
        self.code().mark.into()
    }

    #[inline(always)]
    pub(crate) fn kind(&self) -> Kind<'a> {
        let code = self.code();
        self.custom.map_or(Kind::Builtin(code.builtin), |op| {
            Kind::Custom(op, self.element_bytes, code.arithmetic)
        })
    }

    /// Its type and op, unless it is the caller's own.
    #[inline]
    pub fn as_builtin(self) -> Option<Builtin> {
        let Kind::Builtin(builtin) = self.kind() else { return None };
        Some(builtin)
    }

    /// Two numbers that differ between any two reductions whose calls have other plans or signatures.
    #[inline]
    pub fn identity(self) -> (u64, usize) {
        (self.code.get(), self.element_bytes)
    }

    /// The size of one element.
    #[inline]
    pub fn element_bytes(self) -> usize {
        self.element_bytes
    }

    /// The reduction that kernels must do when `chosen` is in force.
    #[inline]
    pub fn under(self, chosen: Rule) -> Result<Self> {
        let exact = self.rule(chosen) == Rule::Exact;
        match self.kind() {
            Kind::Builtin(builtin) => Ok(Self::of_builtin(Builtin { exact, ..builtin })),
            Kind::Custom(_, bytes, _) if exact => Err(Error::NotExact(format!(
                "extended floats such as long double and binary128, here of {bytes} bytes"
            ))),
            Kind::Custom(..) => Ok(self),
        }
    }

    /// What [`under`](Self::under) has added to it.
    pub fn exactness(self) -> Exactness {
        let is_exact = self.as_builtin().is_some_and(|builtin| builtin.exact);
        Exactness(if is_exact { self.code.get() } else { 0 })
    }

    /// As [`under`](Self::under), in one instruction.
    ///
    /// # Safety
    ///
    /// The `exactness` must be the default, or stem from a reduction with the same [identity](Self::identity).
    #[inline(always)]
    pub unsafe fn with(self, exactness: Exactness) -> Self {
        Self { code: self.code | exactness.0, ..self }
    }

    /// Whether it gives the same bits in any order of its operands.
    pub fn commutes(self) -> bool {
        use Type::*;
        self.as_builtin().is_some_and(|Builtin { element, op, .. }| {
            matches!(op, Op::Min | Op::Max)
                || matches!(element, I8 | I16 | I32 | I64 | U8 | U16 | U32 | U64)
        })
    }

    /// The rule that applies when `chosen` is in force: it governs floating-point sums only.
    #[inline]
    pub fn rule(self, chosen: Rule) -> Rule {
        use Type::*;
        match self.kind() {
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

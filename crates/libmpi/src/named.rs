//! Predefined datatypes and operations, by name.

use std::fmt;

use crate::abi::Spelling;
use crate::{Datatype, Mpi, Op};

/// What the elements of a predefined datatype mean. Their size is the library's to say.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Family {
    /// Signed integers.
    Signed,
    /// Unsigned integers.
    Unsigned,
    /// C's `char`, whose sign depends on the platform.
    Character,
    /// Floating-point numbers, in the format that C has for their size.
    Real,
    /// Quadruple-precision numbers, which are as long as `long double` but need not be like it.
    Quad,
    /// The upper halves of single-precision numbers.
    BFloat,
    /// Complex numbers, with [`Real`](Self::Real) parts.
    Complex,
    /// Complex numbers, with [`Quad`](Self::Quad) parts.
    QuadComplex,
    /// Truth values of C and C++: 0 and 1.
    Bool,
    /// Fortran's truth values, where the compiler chooses the bits of true.
    Logical,
    /// A C struct of a floating-point value and an `int` index.
    RealAndInt,
    /// A C struct of a signed value and an `int` index.
    SignedAndInt,
    /// A floating-point value and an index of the same type.
    TwoReals,
    /// A signed value and an index of the same type.
    TwoSigned,
    /// None of the above.
    Opaque,
}

impl Mpi {
    /// The handle of a predefined datatype. Fortran's sized types and the `MPIX_` ones may be
    /// missing, and only Open MPI lets that be seen here.
    pub fn datatype(&self, name: Named) -> Option<Datatype> {
        self.datatypes[name as usize]
    }

    /// The name of `datatype`, if it is predefined.
    pub fn datatype_name(&self, datatype: Datatype) -> Option<Named> {
        Named::ALL.into_iter().find(|&name| self.datatype(name) == Some(datatype))
    }

    /// The handle of a predefined operation.
    pub fn op(&self, name: NamedOp) -> Op {
        self.ops[name as usize]
    }

    /// The name of `op`, if it is predefined.
    #[inline]
    pub fn op_name(&self, op: Op) -> Option<NamedOp> {
        NamedOp::ALL.get(self.op_index(op)).copied()
    }

    /// The index of that name in [`NamedOp::ALL`], or else its length.
    #[inline(always)]
    pub fn op_index(&self, op: Op) -> usize {
        if op == self.ops[0] {
            return 0;
        }
        let index = self.op_table.guess(op);
        if self.ops.get(index) == Some(&op) { index } else { self.ops.len() }
    }
}

/// A perfect hash of the predefined ops' handles.
pub(crate) struct OpTable {
    multiplier: u32,
    indices: [u8; Self::PLACES],
}

impl OpTable {
    const PLACES: usize = 256;

    pub fn of(ops: &[Op]) -> Self {
        let attempt = |attempt: u32| {
            let multiplier = (2 * attempt + 1).wrapping_mul(0x9e37_79b9);
            let mut table = Self { multiplier, indices: [0; Self::PLACES] };
            for (index, &op) in ops.iter().enumerate().rev() {
                table.indices[table.place(op)] = index as u8;
            }
            ops.iter().all(|&op| ops[table.guess(op)] == op).then_some(table)
        };
        (0..).find_map(attempt).expect("most multipliers will do")
    }

    /// The index of `op`, if it has any.
    #[inline(always)]
    fn guess(&self, op: Op) -> usize {
        self.indices[self.place(op)].into()
    }

    #[inline(always)]
    fn place(&self, op: Op) -> usize {
        (op.0 as u32).wrapping_mul(self.multiplier) as usize >> (u32::BITS - Self::PLACES.ilog2())
    }
}

macro_rules! names {
    ($(#[$doc:meta])* $name:ident: $($variant:ident $text:literal $spelling:tt)*) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name {
            $(#[doc = concat!("`", $text, "`")] $variant,)*
        }

        impl $name {
            /// Every one, indexed by its discriminant.
            pub const ALL: [Self; [$($text),*].len()] = [$(Self::$variant),*];

            /// As C spells it.
            pub fn text(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)*
                }
            }

            pub(crate) fn spelling(self) -> Spelling {
                match self {
                    $(Self::$variant => $spelling,)*
                }
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(self.text())
            }
        }
    };
}

macro_rules! datatypes {
    ($($family:ident { $($variant:ident $text:literal $spelling:tt)* })*) => {
        names! {
            /// A predefined datatype.
            Named: $($($variant $text $spelling)*)*
        }

        impl Named {
            /// What its elements mean.
            pub fn family(self) -> Family {
                match self {
                    $($(Self::$variant)|* => Family::$family,)*
                }
            }
        }
    };
}

names! {
    /// A predefined operation.
    NamedOp:
    Sum "MPI_SUM" ("op_sum", 0x5800_0003, 0x21)
    Product "MPI_PROD" ("op_prod", 0x5800_0004, 0x24)
    Min "MPI_MIN" ("op_min", 0x5800_0002, 0x22)
    Max "MPI_MAX" ("op_max", 0x5800_0001, 0x23)
    LogicalAnd "MPI_LAND" ("op_land", 0x5800_0005, 0x30)
    LogicalOr "MPI_LOR" ("op_lor", 0x5800_0007, 0x31)
    LogicalXor "MPI_LXOR" ("op_lxor", 0x5800_0009, 0x32)
    BitAnd "MPI_BAND" ("op_band", 0x5800_0006, 0x28)
    BitOr "MPI_BOR" ("op_bor", 0x5800_0008, 0x29)
    BitXor "MPI_BXOR" ("op_bxor", 0x5800_000a, 0x2a)
    MinLoc "MPI_MINLOC" ("op_minloc", 0x5800_000b, 0x38)
    MaxLoc "MPI_MAXLOC" ("op_maxloc", 0x5800_000c, 0x39)
    Replace "MPI_REPLACE" ("op_replace", 0x5800_000d, 0x3c)
    NoOp "MPI_NO_OP" ("op_no_op", 0x5800_000e, 0x3d)
}

datatypes! {
    Real {
        Double "MPI_DOUBLE" ("double", 0x4c00_080b, 0x214)
        Float "MPI_FLOAT" ("float", 0x4c00_040a, 0x210)
        LongDouble "MPI_LONG_DOUBLE" ("long_double", 0x4c00_100c, 0x220)
        DoublePrecision "MPI_DOUBLE_PRECISION" ("dblprec", 0x4c00_081f, 0x21c)
        Real "MPI_REAL" ("real", 0x4c00_041c, 0x21a)
        Real2 "MPI_REAL2" ("real2", 0x4c00_0226, 0x2ca)
        Real4 "MPI_REAL4" ("real4", 0x4c00_0427, 0x2d2)
        Real8 "MPI_REAL8" ("real8", 0x4c00_0829, 0x2da)
        Float16 "MPIX_C_FLOAT16" ("short_float", 0x4c00_0246, 0x2f8)
    }
    Quad {
        Real16 "MPI_REAL16" ("real16", 0x4c00_102b, 0x2e2)
    }
    BFloat {
        BFloat16 "MPIX_BFLOAT16" ("bfloat16", 0x4c00_024c, 0x2f9)
        IntelBFloat16 "MPIX_C_BF16" ("bfloat16", 0x4c00_0247, 0x2f9)
    }
    Signed {
        Int "MPI_INT" ("int", 0x4c00_0405, 0x209)
        Long "MPI_LONG" ("long", 0x4c00_0807, 0x20a)
        LongLong "MPI_LONG_LONG" ("long_long_int", 0x4c00_0809, 0x20b)
        Short "MPI_SHORT" ("short", 0x4c00_0203, 0x208)
        SignedChar "MPI_SIGNED_CHAR" ("signed_char", 0x4c00_0118, 0x244)
        Int8 "MPI_INT8_T" ("int8_t", 0x4c00_0137, 0x240)
        Int16 "MPI_INT16_T" ("int16_t", 0x4c00_0238, 0x248)
        Int32 "MPI_INT32_T" ("int32_t", 0x4c00_0439, 0x250)
        Int64 "MPI_INT64_T" ("int64_t", 0x4c00_083a, 0x258)
        Aint "MPI_AINT" ("aint", 0x4c00_0843, 0x201)
        Offset "MPI_OFFSET" ("offset", 0x4c00_0844, 0x203)
        Count "MPI_COUNT" ("count", 0x4c00_0845, 0x202)
        Integer "MPI_INTEGER" ("integer", 0x4c00_041b, 0x219)
        Integer1 "MPI_INTEGER1" ("integer1", 0x4c00_012d, 0x2c1)
        Integer2 "MPI_INTEGER2" ("integer2", 0x4c00_022f, 0x2c9)
        Integer4 "MPI_INTEGER4" ("integer4", 0x4c00_0430, 0x2d1)
        Integer8 "MPI_INTEGER8" ("integer8", 0x4c00_0831, 0x2d9)
        Integer16 "MPI_INTEGER16" ("integer16", 0x4c00_1032, 0x2e1)
    }
    Unsigned {
        Unsigned "MPI_UNSIGNED" ("unsigned", 0x4c00_0406, 0x20d)
        UnsignedLong "MPI_UNSIGNED_LONG" ("unsigned_long", 0x4c00_0808, 0x20e)
        UnsignedLongLong "MPI_UNSIGNED_LONG_LONG" ("unsigned_long_long", 0x4c00_0819, 0x20f)
        UnsignedShort "MPI_UNSIGNED_SHORT" ("unsigned_short", 0x4c00_0204, 0x20c)
        UnsignedChar "MPI_UNSIGNED_CHAR" ("unsigned_char", 0x4c00_0102, 0x245)
        Uint8 "MPI_UINT8_T" ("uint8_t", 0x4c00_013b, 0x241)
        Uint16 "MPI_UINT16_T" ("uint16_t", 0x4c00_023c, 0x249)
        Uint32 "MPI_UINT32_T" ("uint32_t", 0x4c00_043d, 0x251)
        Uint64 "MPI_UINT64_T" ("uint64_t", 0x4c00_083e, 0x259)
        Byte "MPI_BYTE" ("byte", 0x4c00_010d, 0x247)
    }
    Character {
        Char "MPI_CHAR" ("char", 0x4c00_0101, 0x243)
        Character "MPI_CHARACTER" ("character", 0x4c00_011a, 0x21e)
    }
    Complex {
        CFloatComplex "MPI_C_FLOAT_COMPLEX" ("c_float_complex", 0x4c00_0840, 0x212)
        CDoubleComplex "MPI_C_DOUBLE_COMPLEX" ("c_double_complex", 0x4c00_1041, 0x216)
        CLongDoubleComplex "MPI_C_LONG_DOUBLE_COMPLEX" ("c_long_double_complex", 0x4c00_2042, 0x224)
        CxxFloatComplex "MPI_CXX_FLOAT_COMPLEX" ("cxx_cplex", 0x4c00_0834, 0x213)
        CxxDoubleComplex "MPI_CXX_DOUBLE_COMPLEX" ("cxx_dblcplex", 0x4c00_1035, 0x217)
        CxxLongDoubleComplex "MPI_CXX_LONG_DOUBLE_COMPLEX" ("cxx_ldblcplex", 0x4c00_2036, 0x225)
        Complex "MPI_COMPLEX" ("cplex", 0x4c00_081e, 0x21b)
        DoubleComplex "MPI_DOUBLE_COMPLEX" ("dblcplex", 0x4c00_1022, 0x21d)
        Complex4 "MPI_COMPLEX4" ("complex4", 0x4c00_042e, 0x2d3)
        Complex8 "MPI_COMPLEX8" ("complex8", 0x4c00_0828, 0x2db)
        Complex16 "MPI_COMPLEX16" ("complex16", 0x4c00_102a, 0x2e3)
        ShortComplex "MPIX_C_SHORT_FLOAT_COMPLEX" ("c_short_float_complex", 0x4c00_042e, 0x2d3)
        CxxShortComplex "MPIX_CXX_SHORT_FLOAT_COMPLEX" ("cxx_sfltcplex", 0x4c00_042e, 0x2d3)
    }
    QuadComplex {
        Complex32 "MPI_COMPLEX32" ("complex32", 0x4c00_202c, 0x2eb)
    }
    Bool {
        CBool "MPI_C_BOOL" ("c_bool", 0x4c00_013f, 0x238)
        CxxBool "MPI_CXX_BOOL" ("cxx_bool", 0x4c00_0133, 0x239)
    }
    Logical {
        Logical "MPI_LOGICAL" ("logical", 0x4c00_041d, 0x218)
        Logical1 "MPI_LOGICAL1" ("logical1", 0x4c00_0147, 0x2c0)
        Logical2 "MPI_LOGICAL2" ("logical2", 0x4c00_0248, 0x2c8)
        Logical4 "MPI_LOGICAL4" ("logical4", 0x4c00_0449, 0x2d0)
        Logical8 "MPI_LOGICAL8" ("logical8", 0x4c00_084a, 0x2d8)
        Logical16 "MPI_LOGICAL16" ("logical16", 0x4c00_104b, 0x2e0)
    }
    RealAndInt {
        FloatInt "MPI_FLOAT_INT" ("float_int", 0x8c00_0000, 0x228)
        DoubleInt "MPI_DOUBLE_INT" ("double_int", 0x8c00_0001, 0x229)
        LongDoubleInt "MPI_LONG_DOUBLE_INT" ("longdbl_int", 0x8c00_0004, 0x22d)
    }
    SignedAndInt {
        ShortInt "MPI_SHORT_INT" ("short_int", 0x8c00_0003, 0x22c)
        TwoInt "MPI_2INT" ("2int", 0x4c00_0816, 0x22b)
        LongInt "MPI_LONG_INT" ("long_int", 0x8c00_0002, 0x22a)
    }
    TwoReals {
        TwoReal "MPI_2REAL" ("2real", 0x4c00_0821, 0x230)
        TwoDoublePrecision "MPI_2DOUBLE_PRECISION" ("2dblprec", 0x4c00_1023, 0x231)
    }
    TwoSigned {
        TwoInteger "MPI_2INTEGER" ("2integer", 0x4c00_0820, 0x232)
    }
}

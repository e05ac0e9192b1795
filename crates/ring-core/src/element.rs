//! The element types that have built-in reductions.

use bytemuck::{Pod, Zeroable};
use half::{bf16, f16};
use num_complex::Complex;

/// A Rust type with built-in reductions. They take its bytes for elements of its `TYPE`.
pub trait Element: Pod + Send + Sync {
    /// Its name at run time.
    const TYPE: Type;
}

/// A value and where it was found: the operand of `MinLoc` and `MaxLoc`. It has no padding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C, packed)]
pub struct Located<V, I> {
    /// What is compared.
    pub value: V,
    /// Travels with the value, and breaks ties: the lower index wins.
    pub index: I,
}

macro_rules! elements {
    ($($variant:ident($rust:ty) = $name:literal $(| $alias:literal)*,)*) => {
        crate::named_enum! {
            /// An [`Element`] type, named at run time.
            pub enum Type: "an element type" {
                $(#[doc = concat!("`", stringify!($rust), "`")] $variant = $name $(| $alias)*,)*
            }
        }

        impl Type {
            /// The size of one element.
            #[inline]
            pub const fn bytes(self) -> usize {
                match self { $(Self::$variant => size_of::<$rust>(),)* }
            }

            /// What the address of an aligned element is a multiple of.
            pub const fn alignment(self) -> usize {
                match self { $(Self::$variant => align_of::<$rust>(),)* }
            }
        }

        $(impl Element for $rust {
            const TYPE: Type = Type::$variant;
        })*
    };
}

elements! {
    I8(i8) = "i8" | "int8",
    I16(i16) = "i16" | "int16",
    I32(i32) = "i32" | "int32" | "int",
    I64(i64) = "i64" | "int64",
    U8(u8) = "u8" | "uint8",
    U16(u16) = "u16" | "uint16",
    U32(u32) = "u32" | "uint32",
    U64(u64) = "u64" | "uint64",
    F32(f32) = "f32" | "float32" | "float",
    F64(f64) = "f64" | "float64" | "double",
    C32(Complex<f32>) = "c32" | "complex-float",
    C64(Complex<f64>) = "c64" | "complex-double",
    F32I32(Located<f32, i32>) = "f32-i32",
    F64I32(Located<f64, i32>) = "f64-i32",
    I16I32(Located<i16, i32>) = "i16-i32",
    I32I32(Located<i32, i32>) = "i32-i32",
    I64I32(Located<i64, i32>) = "i64-i32",
    F32F32(Located<f32, f32>) = "f32-f32",
    F64F64(Located<f64, f64>) = "f64-f64",
    F16(f16) = "f16" | "float16" | "half",
    BF16(bf16) = "bf16" | "bfloat16",
}

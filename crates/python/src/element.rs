//! The types of element that arrays may have, as NumPy, the buffer protocol and DLPack name them.

use pyo3::prelude::*;
use ringfold::Type;

use crate::waiting::refusal;

/// A type of element.
#[derive(Clone, Copy, PartialEq)]
pub struct Dtype {
    pub name: &'static str,
    pub kind: Kind,
    /// What ringfold takes it for.
    pub element: Type,
}

/// A kind of number, by its code in DLPack.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Signed = 0,
    Unsigned = 1,
    Real = 2,
    BrainReal = 4,
    Complex = 5,
    Truth = 6,
}

/// Lists the types, and defines `with_element!`, which names the Rust type of one in an expression.
macro_rules! dtypes {
    ($($name:literal = $kind:ident, $element:ident, $rust:ty;)*) => {
        const ALL: &[Dtype] = &[
            $(Dtype { name: $name, kind: Kind::$kind, element: Type::$element },)*
            Dtype { name: "bool", kind: Kind::Truth, element: Type::U8 },
        ];

        macro_rules! with_element {
            ($dtype:expr, |$alias:ident| $body:expr) => {
                match $dtype.element {
                    $(ringfold::Type::$element => {
                        type $alias = $rust;
                        $body
                    })*
                    _ => unreachable!("no array has that type"),
                }
            };
        }
        pub(crate) use with_element;
    };
}

dtypes! {
    "float64" = Real, F64, f64;
    "float32" = Real, F32, f32;
    "float16" = Real, F16, ringfold::f16;
    "bfloat16" = BrainReal, BF16, ringfold::bf16;
    "complex128" = Complex, C64, ringfold::Complex<f64>;
    "complex64" = Complex, C32, ringfold::Complex<f32>;
    "int64" = Signed, I64, i64;
    "int32" = Signed, I32, i32;
    "int16" = Signed, I16, i16;
    "int8" = Signed, I8, i8;
    "uint64" = Unsigned, U64, u64;
    "uint32" = Unsigned, U32, u32;
    "uint16" = Unsigned, U16, u16;
    "uint8" = Unsigned, U8, u8;
}

impl Dtype {
    pub const FLOAT64: Self = ALL[0];

    /// That with a DLPack code and a size.
    pub fn coded(code: u8, bytes: usize) -> Option<Self> {
        ALL.iter().copied().find(|it| it.kind as u8 == code && it.element.bytes() == bytes)
    }

    /// That of a buffer whose items have a `struct` format and a size.
    pub fn formatted(format: &[u8], bytes: usize) -> Option<Self> {
        let ([b'@' | b'=' | b'<', letters @ ..] | letters) = format;
        let kind = match letters {
            [b'd' | b'f' | b'e'] => Kind::Real,
            [b'Z', b'd' | b'f'] => Kind::Complex,
            [b'b' | b'h' | b'i' | b'l' | b'q' | b'n'] => Kind::Signed,
            [b'B' | b'H' | b'I' | b'L' | b'Q' | b'N' | b'c'] => Kind::Unsigned,
            [b'?'] => Kind::Truth,
            _ => return None,
        };
        Self::coded(kind as u8, bytes)
    }

    /// That with a name, which may be a dtype of NumPy's or PyTorch's, or Python's own type.
    pub fn named(name: &Bound<'_, PyAny>) -> PyResult<Self> {
        let name = name.getattr_opt("__name__")?.unwrap_or_else(|| name.clone()).to_string();
        let last = match name.rsplit('.').next().unwrap_or_default().trim() {
            "float" => "float64",
            "complex" => "complex128",
            last => last,
        };
        let found = ALL.iter().copied().find(|it| it.name.eq_ignore_ascii_case(last));
        found.ok_or_else(|| refusal(format!("{name:?} is not one of {}", Self::list())))
    }

    /// All their names.
    pub fn list() -> String {
        Vec::from_iter(ALL.iter().map(|it| it.name)).join(", ")
    }
}

//! How to reduce a datatype with an op: by one of ringfold's kernels, or through MPI.

use std::ffi::c_char;

use libmpi::{Family, Mpi, NamedOp};
use ringfold::raw::SoftFloat;
use ringfold::{Arithmetic, Op, Reduction, Type};

use crate::datatypes::{self, Method, Reducer};
use crate::failure::{Failure, Result};

/// In the order of [`NamedOp::ALL`].
const OPS: [(NamedOp, Op); 12] = [
    (NamedOp::Sum, Op::Sum),
    (NamedOp::Product, Op::Product),
    (NamedOp::Min, Op::Min),
    (NamedOp::Max, Op::Max),
    (NamedOp::LogicalAnd, Op::LogicalAnd),
    (NamedOp::LogicalOr, Op::LogicalOr),
    (NamedOp::LogicalXor, Op::LogicalXor),
    (NamedOp::BitAnd, Op::BitAnd),
    (NamedOp::BitOr, Op::BitOr),
    (NamedOp::BitXor, Op::BitXor),
    (NamedOp::MinLoc, Op::MinLoc),
    (NamedOp::MaxLoc, Op::MaxLoc),
];

/// That of an op on a type, or the reason why the op does not suit it.
pub fn find<'a>(mpi: &Mpi, whole: &'a datatypes::Type, op: libmpi::Op) -> Result<&'a Reducer<'a>> {
    let index = mpi.op_index(op);
    if index == NamedOp::ALL.len() && mpi.is_null_op(op) {
        return Err(Failure::NullOp);
    }
    // Asking MPI disturbs the error handlers for a moment, so the answer is kept.
    if let Some(reducer) = whole.reducers[index].get() {
        return Ok(reducer);
    }
    let reducer = match NamedOp::ALL.get(index) {
        None => Reducer {
            element: whole,
            per_item: (whole.bounds.size > 0).into(),
            method: Method::Local(Arithmetic::User, None),
        },
        Some(&name) => {
            let (element, per_item) =
                (whole.element(), whole.array.ok_or(Failure::DerivedType(name))?.len);
            let method =
                choose(mpi, name, element).ok_or_else(|| unsuitable(mpi, name, element))?;
            Reducer { element, per_item, method }
        }
    };
    // SAFETY: it refers to a predefined type or to the one that keeps it, and is lent only with that.
    let reducer = unsafe { std::mem::transmute::<Reducer<'a>, Reducer<'static>>(reducer) };
    Ok(whole.reducers[index].get_or_init(|| reducer))
}

fn namesake(name: NamedOp) -> Option<Op> {
    OPS.get(name as usize).map(|&(_, op)| op)
}

fn choose(mpi: &Mpi, name: NamedOp, element: &datatypes::Type) -> Option<Method> {
    use Family::*;
    let ((family, op), bytes) = (meaning(name, element.array?.family)?, element.bounds.size);
    let kernel =
        kernel_type(family, bytes).and_then(|element| Reduction::builtin(element, op).ok());
    if let Some(kernel) = kernel.or_else(|| soft_type(family)?.kernel(bytes, op)) {
        return Some(Method::Kernel(kernel));
    }
    let float_sum = op == Op::Sum && matches!(family, Real | Quad | Complex | QuadComplex);
    let arithmetic = if float_sum { Arithmetic::FloatSum } else { Arithmetic::Builtin };
    mpi.check_reduce_local(element.handle, mpi.op(name))
        .is_ok()
        .then_some(Method::Local(arithmetic, namesake(name)))
}

/// The op that `name` stands for on a family of types, and the family that it takes them for. Where
/// any MPI gives a pair a meaning that the standard does not, it has that meaning.
fn meaning(name: NamedOp, family: Family) -> Option<(Family, Op)> {
    use Family::*;
    let op = namesake(name)?;
    let typical = match (family, op) {
        // Whichever bits a Fortran compiler uses for true, these keep them.
        (Logical, Op::LogicalAnd) => return Some((family, Op::BitAnd)),
        (Logical, Op::LogicalOr) => return Some((family, Op::BitOr)),
        (Logical, Op::LogicalXor) => return Some((family, Op::BitXor)),
        (Logical, _) => return meaning(name, Signed),
        (Bool | Real | Quad | BFloat, _) if op.is_logical() => return Some((family, op)),
        (Bool, _) => return None,
        (Opaque, _) => return Some((family, op)),
        (Signed | Unsigned | Character, _) => Type::I32,
        (Real | Quad | BFloat, _) => Type::F64,
        (Complex | QuadComplex, _) => Type::C64,
        (RealAndInt | SignedAndInt | TwoReals | TwoSigned, _) => Type::I32I32,
    };
    op.suits(typical).then_some((family, op))
}

/// Fortran's default kinds and C's `long` differ in size from one build to the next.
fn kernel_type(family: Family, bytes: usize) -> Option<Type> {
    use Type::*;
    let types: &[Type] = match family {
        Family::Character if c_char::MIN == 0 => &[U8],
        Family::Signed | Family::Character => &[I8, I16, I32, I64],
        Family::Unsigned | Family::Bool | Family::Logical => &[U8, U16, U32, U64],
        Family::Real => &[F16, F32, F64],
        Family::BFloat => &[BF16],
        Family::Complex => &[C32, C64],
        Family::RealAndInt => &[F32I32, F64I32],
        Family::SignedAndInt => &[I16I32, I32I32, I64I32],
        Family::TwoReals => &[F32F32, F64F64],
        Family::TwoSigned => &[I32I32],
        Family::Quad | Family::QuadComplex | Family::Opaque => &[],
    };
    types.iter().copied().find(|element| element.bytes() == bytes)
}

fn soft_type(family: Family) -> Option<SoftFloat> {
    Some(match family {
        Family::Real => SoftFloat::Real,
        Family::BFloat => SoftFloat::BFloat,
        Family::Quad => SoftFloat::Quad,
        Family::QuadComplex => SoftFloat::QuadComplex,
        Family::RealAndInt => SoftFloat::Located,
        _ => return None,
    })
}

#[cold]
fn unsuitable(mpi: &Mpi, op: NamedOp, element: &datatypes::Type) -> Failure {
    let name = mpi.datatype_name(element.handle);
    let datatype = name.map_or("this datatype".into(), |name| name.to_string());
    let suitable = OPS.iter().filter(|&&(other, _)| choose(mpi, other, element).is_some());
    let choices: Vec<_> = suitable.map(|(other, _)| other.to_string()).collect();
    let choices = if choices.is_empty() { String::new() } else { choices.join(", ") + " or " };
    Failure::UnsuitableOp { op, datatype, choices }
}

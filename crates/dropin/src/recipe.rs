//! How to reduce a datatype with an op: by one of ringfold's kernels, or through MPI.

use std::collections::BTreeSet;
use std::ffi::c_char;
use std::sync::Mutex;

use libmpi::{Comm, Datatype, Family, Mpi, NamedOp};
use ringfold::{Arithmetic, Op, Reduction, Type};

use crate::datatypes::{self, Array, Shape};
use crate::element::{Element, Layout};
use crate::failure::{Failure, Result};
use crate::lock;
use crate::recent::Recent;
use crate::soft_float;

#[derive(Clone, Copy)]
pub struct Recipe {
    /// What the op works on. For a built-in op that is the predefined type inside the program's.
    pub element: Element,
    /// The elements in one item of the program's datatype: none if that has no data.
    pub per_item: usize,
    /// Whether a user op may take several elements for one record, as programs that pass structs as
    /// `MPI_DOUBLE` or `MPI_BYTE` do. No vendor cuts such a vector, so ringfold must not.
    pub may_hide_records: bool,
    pub method: Method,
}

#[derive(Clone, Copy)]
pub enum Method {
    Kernel(Reduction<'static>),
    /// `MPI_Reduce_local`. The op is not kept, so it is free to be freed and its handle reused.
    Local(Arithmetic),
}

type Key = (Datatype, libmpi::Op);

thread_local! {
    static RECENT: Recent<Key, Recipe> = const { Recent::new(&datatypes::EPOCH) };
}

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

impl Recipe {
    /// The kernel, if this thread has just used these handles and they need nothing more. A whole
    /// `Result<Recipe>` takes longer to pass around than a short call has.
    #[inline(always)]
    pub fn shortcut(datatype: Datatype, op: libmpi::Op) -> Option<Reduction<'static>> {
        let pick = |recipe: &Self| match (recipe.method, recipe.element.layout, recipe.per_item) {
            (Method::Kernel(kernel), Layout::Dense, 1) => Some(kernel),
            _ => None,
        };
        Recent::of_thread(&RECENT).peek((datatype, op), pick)
    }

    /// The recipe for a call on `comm`, or the reason why the op does not suit the type.
    pub fn find(mpi: &Mpi, datatype: Datatype, op: libmpi::Op, comm: Comm) -> Result<Self> {
        RECENT
            .with(|recent| recent.get_or((datatype, op), || Self::choose(mpi, datatype, op, comm)))
    }

    fn choose(mpi: &Mpi, datatype: Datatype, op: libmpi::Op, comm: Comm) -> Result<Self> {
        let Shape { whole, array, .. } = datatypes::shape(mpi, datatype, comm)?;
        if mpi.is_null_op(op) {
            return Err(Failure::NullOp);
        }
        let Some(name) = mpi.op_name(op) else {
            return Ok(Self {
                element: whole,
                per_item: (whole.bounds.size > 0).into(),
                may_hide_records: mpi.is_one_item(datatype)?,
                method: Method::Local(Arithmetic::User),
            });
        };
        let array = array.ok_or(Failure::DerivedType(name))?;
        let method = builtin(mpi, name, &array).ok_or_else(|| unsuitable(mpi, name, &array))?;
        Ok(Self { element: array.element, per_item: array.len, may_hide_records: false, method })
    }
}

/// Ringfold's op of the same name.
pub fn namesake(name: NamedOp) -> Option<Op> {
    OPS.into_iter().find(|&(known, _)| known == name).map(|(_, op)| op)
}

fn builtin(mpi: &Mpi, name: NamedOp, array: &Array) -> Option<Method> {
    use Family::*;
    let ((family, op), bytes) = (meaning(name, array.family)?, array.element.bounds.size);
    let kernel =
        kernel_type(family, bytes).and_then(|element| Reduction::builtin(element, op).ok());
    if let Some(kernel) = kernel.or_else(|| soft_float::kernel(family, bytes, op)) {
        return Some(Method::Kernel(kernel));
    }
    let float_sum = op == Op::Sum && matches!(family, Real | Quad | Complex | QuadComplex);
    let arithmetic = if float_sum { Arithmetic::FloatSum } else { Arithmetic::Builtin };
    vendor_supports(mpi, name, array).then_some(Method::Local(arithmetic))
}

/// The op that `name` stands for on a family of types, and the family that it takes them for. Where
/// any MPI gives a pair a meaning that the standard does not, it has that meaning.
fn meaning(name: NamedOp, family: Family) -> Option<(Family, Op)> {
    use Family::*;
    let op = namesake(name)?;
    let is_logical = matches!(op, Op::LogicalAnd | Op::LogicalOr | Op::LogicalXor);
    let typical = match (family, op) {
        // Whichever bits a Fortran compiler uses for true, these keep them.
        (Logical, Op::LogicalAnd) => return Some((family, Op::BitAnd)),
        (Logical, Op::LogicalOr) => return Some((family, Op::BitOr)),
        (Logical, Op::LogicalXor) => return Some((family, Op::BitXor)),
        (Logical, _) => return meaning(name, Signed),
        (Bool | Real | Quad | BFloat, _) if is_logical => return Some((family, op)),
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

/// Asking disturbs the error handlers for a moment, so a yes is kept. The type is predefined, and
/// its handle never reused.
fn vendor_supports(mpi: &Mpi, name: NamedOp, array: &Array) -> bool {
    static SUPPORTED: Mutex<BTreeSet<(Datatype, libmpi::Op)>> = Mutex::new(BTreeSet::new());
    let (datatype, op) = (array.element.datatype, mpi.op(name));
    if lock(&SUPPORTED).contains(&(datatype, op)) {
        return true;
    }
    let supported = mpi.check_reduce_local(datatype, op).is_ok();
    if supported {
        lock(&SUPPORTED).insert((datatype, op));
    }
    supported
}

fn unsuitable(mpi: &Mpi, op: NamedOp, array: &Array) -> Failure {
    let name = mpi.datatype_name(array.element.datatype);
    let datatype = name.map_or("this datatype".into(), |name| name.to_string());
    let suitable = OPS.iter().filter(|&&(other, _)| builtin(mpi, other, array).is_some());
    let choices: Vec<_> = suitable.map(|(other, _)| other.to_string()).collect();
    let choices = if choices.is_empty() { String::new() } else { choices.join(", ") + " or " };
    Failure::UnsuitableOp { op, datatype, choices }
}

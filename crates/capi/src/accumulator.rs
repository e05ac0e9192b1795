//! Exact sums that the program fills itself.

use std::ffi::{c_int, c_void};
use std::ptr::NonNull;

use ringfold::{Accumulator, LocalSum, Type};

use crate::arguments::fits;
use crate::codes::{TYPES, ringfold_type};
use crate::comm::{communicator, ringfold_comm};
use crate::exact::terms;
use crate::pointer::{Out, buffer, required};
use crate::request::ringfold_request;
use crate::status::{Failure, Result, status};

/// The size of an accumulator.
pub const RINGFOLD_ACCUMULATOR_WORDS: usize = 142;

/// An exact sum that is not yet rounded. It does not depend on the order of its terms, nor on how
/// they were shared among accumulators. It is plain data: copy it freely, and never free it. All
/// zeros is the sum of nothing.
#[repr(C)]
pub struct ringfold_accumulator {
    /// Private.
    pub words: [i64; RINGFOLD_ACCUMULATOR_WORDS],
}

const _: () = assert!(RINGFOLD_ACCUMULATOR_WORDS == Accumulator::WORDS);

/// Makes `sum` the sum of nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_accumulator_init(sum: *mut ringfold_accumulator) -> c_int {
    // SAFETY: the caller's promise.
    status(|| accumulator(sum, "sum").map(|sum| unsafe { sum.write(Accumulator::new()) }))
}

/// Adds one term. An array is many times faster.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_accumulator_add(
    sum: *mut ringfold_accumulator,
    term: f64,
) -> c_int {
    // SAFETY: the caller's promise.
    status(|| accumulator(sum, "sum").map(|mut sum| unsafe { sum.as_mut() }.add(term)))
}

/// Adds the exact product of two factors.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_accumulator_add_product(
    sum: *mut ringfold_accumulator,
    x: f64,
    y: f64,
) -> c_int {
    // SAFETY: the caller's promise.
    status(|| accumulator(sum, "sum").map(|mut sum| unsafe { sum.as_mut() }.add_product(x, y)))
}

/// Adds an aligned array of floating-point reals in host memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_accumulator_add_array(
    sum: *mut ringfold_accumulator,
    x: *const c_void,
    count: usize,
    r#type: ringfold_type,
) -> c_int {
    // SAFETY: the caller's promise.
    status(|| unsafe { add(sum, real(r#type).and_then(|_| terms(x, None, count, r#type))?) })
}

/// Adds the exact products x[i] * y[i] of two such arrays.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_accumulator_add_products(
    sum: *mut ringfold_accumulator,
    x: *const c_void,
    y: *const c_void,
    count: usize,
    r#type: ringfold_type,
) -> c_int {
    // SAFETY: the caller's promise.
    status(|| unsafe { add(sum, real(r#type).and_then(|_| terms(x, Some(y), count, r#type))?) })
}

/// Likewise the exact products conj(x[i]) * y[i] of complex arrays, whose real and imaginary parts have an accumulator each.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_accumulator_add_complex_products(
    real: *mut ringfold_accumulator,
    imaginary: *mut ringfold_accumulator,
    x: *const c_void,
    y: *const c_void,
    count: usize,
    r#type: ringfold_type,
) -> c_int {
    // SAFETY: the caller's promise.
    status(|| unsafe {
        let (mut real, mut imaginary) =
            (accumulator(real, "real")?, accumulator(imaginary, "imaginary")?);
        if real == imaginary {
            return Err(Failure::argument("`real` and `imaginary` must be two accumulators"));
        }
        terms(x, Some(y), count, r#type)?.add_to_each(real.as_mut(), imaginary.as_mut());
        Ok(())
    })
}

/// Adds all the terms of `other`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_accumulator_merge(
    sum: *mut ringfold_accumulator,
    other: *const ringfold_accumulator,
) -> c_int {
    // SAFETY: the caller's promise. `other` is copied first, since it may be `sum`.
    status(|| unsafe {
        let other = accumulator(other, "other")?.read();
        accumulator(sum, "sum")?.as_mut().merge(&other);
        Ok(())
    })
}

/// Merges each of `count` accumulators with its counterparts on all other ranks, in one all-reduce.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_accumulator_allreduce(
    comm: *mut ringfold_comm,
    sums: *mut ringfold_accumulator,
    count: usize,
) -> c_int {
    // SAFETY: the caller's promise.
    status(|| unsafe { Ok(communicator(comm)?.merge(List::new(sums, count)?.as_mut())?) })
}

/// Starts ringfold_accumulator_allreduce.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_accumulator_iallreduce(
    comm: *mut ringfold_comm,
    sums: *mut ringfold_accumulator,
    count: usize,
    request: *mut *mut ringfold_request,
) -> c_int {
    // SAFETY: the caller's promise.
    status(|| unsafe {
        let request = Out::handle(request, "request")?;
        let started = communicator(comm)?.start_merge(List::new(sums, count)?)?;
        request.give(ringfold_request::new(started, drop));
        Ok(())
    })
}

/// The sum so far, rounded once to a real floating-point type.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_accumulator_round(
    sum: *const ringfold_accumulator,
    result: *mut c_void,
    r#type: ringfold_type,
) -> c_int {
    // SAFETY: the caller's promise.
    status(|| unsafe {
        let sum = std::slice::from_ref(accumulator(sum, "sum")?.as_ref());
        Accumulator::round_into(sum, real(r#type)?, buffer(result, "result")?.cast().as_ptr());
        Ok(())
    })
}

fn accumulator(sum: *const ringfold_accumulator, name: &str) -> Result<NonNull<Accumulator>> {
    required(sum.cast_mut().cast(), name)
}

fn real(code: ringfold_type) -> Result<Type> {
    match TYPES.value(code)? {
        real @ (Type::F16 | Type::BF16 | Type::F32 | Type::F64) => Ok(real),
        other => Err(Failure::argument(format!(
            "an accumulator has no {other}; pass a real floating-point type, such as RINGFOLD_DOUBLE, \
             or give two to ringfold_accumulator_add_complex_products"
        ))),
    }
}

/// Adds real terms in host memory.
unsafe fn add(sum: *mut ringfold_accumulator, terms: LocalSum) -> Result {
    // SAFETY: the caller's promise.
    unsafe { terms.add_to_each(accumulator(sum, "sum")?.as_mut(), &mut Accumulator::new()) };
    Ok(())
}

/// The caller's list of accumulators, which a call may keep.
struct List(NonNull<[Accumulator]>);

// SAFETY: the header has the caller leave them to the call.
unsafe impl Send for List {}

impl List {
    /// They must be valid, and used by nothing else, for as long as it lives.
    unsafe fn new(sums: *mut ringfold_accumulator, count: usize) -> Result<Self> {
        fits(count, size_of::<Accumulator>())?;
        let first = if count == 0 { NonNull::dangling() } else { buffer(sums, "sums")?.cast() };
        Ok(Self(NonNull::slice_from_raw_parts(first, count)))
    }
}

impl AsMut<[Accumulator]> for List {
    fn as_mut(&mut self) -> &mut [Accumulator] {
        // SAFETY: promised to `new`.
        unsafe { self.0.as_mut() }
    }
}

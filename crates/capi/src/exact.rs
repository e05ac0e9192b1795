//! Exact sums, dot products and norms, and the accumulator.

use std::ffi::{c_int, c_void};
use std::ptr::NonNull;

use ringfold::{Accumulator, LocalSum, Type, bf16, f16};

use crate::arguments::fits;
use crate::codes::{TYPES, ringfold_type};
use crate::comm::{communicator, in_stream, ringfold_comm};
use crate::pointer::{array, required};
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

/// Gives every rank the true sum of all ranks' elements, rounded once, whatever the rule. Counts may
/// differ. The type is a real or complex floating-point one, and `x` is aligned for its real
/// part. `result` is one such element, in host memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_exact_sum(
    comm: *mut ringfold_comm,
    x: *const c_void,
    result: *mut c_void,
    count: usize,
    r#type: ringfold_type,
) -> c_int {
    // SAFETY: the caller's promise.
    status(|| unsafe { total(comm, terms(x, None, count, r#type)?, result) })
}

/// As ringfold_exact_sum, of the exact products conj(x[i]) * y[i].
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_exact_dot(
    comm: *mut ringfold_comm,
    x: *const c_void,
    y: *const c_void,
    result: *mut c_void,
    count: usize,
    r#type: ringfold_type,
) -> c_int {
    // SAFETY: the caller's promise.
    status(|| unsafe { total(comm, terms(x, Some(y), count, r#type)?, result) })
}

/// As ringfold_exact_sum, of |x[i]|^2: the squared norm. `result` is real, even if `x` is complex.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_exact_norm2(
    comm: *mut ringfold_comm,
    x: *const c_void,
    result: *mut c_void,
    count: usize,
    r#type: ringfold_type,
) -> c_int {
    // SAFETY: the caller's promise.
    status(|| unsafe { total(comm, terms(x, None, count, r#type)?.squares(), result) })
}

/// Enqueues ringfold_exact_sum, whose `result` is then on the device or in pinned memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_enqueue_exact_sum(
    comm: *mut ringfold_comm,
    x: *const c_void,
    result: *mut c_void,
    count: usize,
    r#type: ringfold_type,
    stream: *mut c_void,
) -> c_int {
    // SAFETY: the caller's promise.
    status(|| unsafe { enqueue_total(comm, terms(x, None, count, r#type)?, result, stream) })
}

/// Enqueues ringfold_exact_dot, whose `result` is then on the device or in pinned memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_enqueue_exact_dot(
    comm: *mut ringfold_comm,
    x: *const c_void,
    y: *const c_void,
    result: *mut c_void,
    count: usize,
    r#type: ringfold_type,
    stream: *mut c_void,
) -> c_int {
    // SAFETY: the caller's promise.
    status(|| unsafe { enqueue_total(comm, terms(x, Some(y), count, r#type)?, result, stream) })
}

/// Enqueues ringfold_exact_norm2, whose `result` is then on the device or in pinned memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_enqueue_exact_norm2(
    comm: *mut ringfold_comm,
    x: *const c_void,
    result: *mut c_void,
    count: usize,
    r#type: ringfold_type,
    stream: *mut c_void,
) -> c_int {
    // SAFETY: the caller's promise.
    status(|| unsafe {
        enqueue_total(comm, terms(x, None, count, r#type)?.squares(), result, stream)
    })
}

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
    status(|| unsafe {
        let sum = accumulator(sum, "sum")?.as_mut();
        let (element, x) = (real(r#type)?, terms(x, None, count, r#type)?.a);
        match element {
            Type::F16 => sum.add_slice::<f16>(array(x.cast(), count, "x")?),
            Type::BF16 => sum.add_slice::<bf16>(array(x.cast(), count, "x")?),
            Type::F32 => sum.add_slice::<f32>(array(x.cast(), count, "x")?),
            _ => sum.add_slice::<f64>(array(x.cast(), count, "x")?),
        }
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
    status(|| unsafe {
        fits(count, size_of::<Accumulator>())?;
        let first = if count == 0 { NonNull::dangling() } else { accumulator(sums, "sums")? };
        Ok(communicator(comm)?.merge(NonNull::slice_from_raw_parts(first, count).as_mut())?)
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
        let parts = [accumulator(sum, "sum")?.read(), Accumulator::new()];
        Accumulator::round_into(&parts, real(r#type)?, required(result, "result")?.cast().as_ptr());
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
            "an accumulator has no {other}; pass a real type, such as RINGFOLD_DOUBLE"
        ))),
    }
}

fn terms(
    x: *const c_void,
    y: Option<*const c_void>,
    count: usize,
    code: ringfold_type,
) -> Result<LocalSum> {
    let terms = LocalSum::new(TYPES.value(code)?, count, x.cast(), y.map(<*const _>::cast))?;
    fits(count, terms.element().bytes())?;
    let alignment = terms.squares().element().bytes();
    for (start, name) in [(x, "x"), (y.unwrap_or(x), "y")] {
        if count > 0 && required(start.cast_mut(), name)?.addr().get() % alignment != 0 {
            return Err(Failure::argument(format!(
                "`{name}` must be aligned to {alignment} bytes"
            )));
        }
    }
    Ok(terms)
}

/// # Safety
///
/// All pointers must be as the header says.
unsafe fn total(comm: *mut ringfold_comm, terms: LocalSum, result: *mut c_void) -> Result {
    let result = required(result, "result")?.cast().as_ptr();
    // SAFETY: the caller's promise.
    unsafe {
        Accumulator::round_into(&communicator(comm)?.total_raw(&terms)?, terms.element(), result)
    };
    Ok(())
}

/// As [`total`], in a stream.
unsafe fn enqueue_total(
    comm: *mut ringfold_comm,
    terms: LocalSum,
    result: *mut c_void,
    stream: *mut c_void,
) -> Result {
    let result = required(result, "result")?.cast().as_ptr();
    // SAFETY: the caller's promise.
    unsafe { in_stream(comm, stream, |comm| Ok(comm.enqueue_total_raw(&terms, result)?)) }
}

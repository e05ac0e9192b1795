//! Exact sums, dot products and norms.

use std::ffi::{c_int, c_void};
use std::ptr::{null, with_exposed_provenance_mut};

use ring_core::Total;
use ringfold::{Accumulator, LocalSum, Request, Type};

use crate::arguments::fits;
use crate::codes::{TOTALS, TYPES, ringfold_total, ringfold_type};
use crate::comm::{communicator, in_stream, ringfold_comm};
use crate::pointer::{Out, array, buffer, natural};
use crate::request::ringfold_request;
use crate::status::{Failure, Result, status};

/// A rank's terms of one among several totals.
#[repr(C)]
pub struct ringfold_terms {
    /// The same on every rank.
    pub total: ringfold_total,
    /// An array.
    pub x: *const c_void,
    /// Only a dot product has a second.
    pub y: *const c_void,
}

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

/// Several `totals` in one all-reduce: `results[k]` is that of `terms[k]`. All arrays have `count` elements of one type,
/// which is also that of the results. So the norm of a complex array has the imaginary part 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_exact_totals(
    comm: *mut ringfold_comm,
    totals: c_int,
    terms: *const ringfold_terms,
    results: *mut c_void,
    count: usize,
    r#type: ringfold_type,
) -> c_int {
    // SAFETY: the caller's promise.
    status(|| unsafe { Ok(start_totals(comm, totals, terms, results, count, r#type)?.wait()?) })
}

/// Starts ringfold_exact_sum. The terms have been added when it returns, so they may change meanwhile.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_iexact_sum(
    comm: *mut ringfold_comm,
    x: *const c_void,
    result: *mut c_void,
    count: usize,
    r#type: ringfold_type,
    request: *mut *mut ringfold_request,
) -> c_int {
    // SAFETY: the caller's promise.
    status(|| unsafe {
        let request = Out::handle(request, "request")?;
        start_total(comm, terms(x, None, count, r#type)?, result, &request)
    })
}

/// Starts ringfold_exact_dot.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_iexact_dot(
    comm: *mut ringfold_comm,
    x: *const c_void,
    y: *const c_void,
    result: *mut c_void,
    count: usize,
    r#type: ringfold_type,
    request: *mut *mut ringfold_request,
) -> c_int {
    // SAFETY: the caller's promise.
    status(|| unsafe {
        let request = Out::handle(request, "request")?;
        start_total(comm, terms(x, Some(y), count, r#type)?, result, &request)
    })
}

/// Starts ringfold_exact_norm2.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_iexact_norm2(
    comm: *mut ringfold_comm,
    x: *const c_void,
    result: *mut c_void,
    count: usize,
    r#type: ringfold_type,
    request: *mut *mut ringfold_request,
) -> c_int {
    // SAFETY: the caller's promise.
    status(|| unsafe {
        let request = Out::handle(request, "request")?;
        start_total(comm, terms(x, None, count, r#type)?.squares(), result, &request)
    })
}

/// Starts ringfold_exact_totals.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_iexact_totals(
    comm: *mut ringfold_comm,
    totals: c_int,
    terms: *const ringfold_terms,
    results: *mut c_void,
    count: usize,
    r#type: ringfold_type,
    request: *mut *mut ringfold_request,
) -> c_int {
    // SAFETY: the caller's promise.
    status(|| unsafe {
        let request = Out::handle(request, "request")?;
        ringfold_request::give(
            start_totals(comm, totals, terms, results, count, r#type)?,
            &request,
        );
        Ok(())
    })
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

/// Checked terms: the elements of `x`, or their products with those of `y`.
pub(crate) fn terms(
    x: *const c_void,
    y: Option<*const c_void>,
    count: usize,
    code: ringfold_type,
) -> Result<LocalSum> {
    let terms = LocalSum::new(TYPES.value(code)?, count, x.cast(), y.map(<*const _>::cast))?;
    fits(count, terms.element().bytes())?;
    let alignment = terms.squares().element().bytes();
    for (start, name) in [(x, "x"), (y.unwrap_or(x), "y")] {
        if count > 0 && buffer(start, name)?.addr().get() % alignment != 0 {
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
    let result = buffer(result, "result")?.cast().as_ptr();
    // SAFETY: the caller's promise.
    unsafe {
        let parts = communicator(comm)?.total_raw(&terms)?;
        Accumulator::round_into(
            &parts[..Accumulator::parts(terms.element())],
            terms.element(),
            result,
        );
    }
    Ok(())
}

/// As [`total`], without waiting.
unsafe fn start_total(
    comm: *mut ringfold_comm,
    terms: LocalSum,
    result: *mut c_void,
    request: &Out<*mut ringfold_request>,
) -> Result {
    let result = buffer(result, "result")?.as_ptr();
    // SAFETY: the caller's promise.
    let started =
        unsafe { communicator(comm)?.start_total_raw(&terms, deliver(terms.element(), result)) }?;
    ringfold_request::give(started, request);
    Ok(())
}

/// Likewise a list of totals.
unsafe fn start_totals(
    comm: *mut ringfold_comm,
    totals: c_int,
    list: *const ringfold_terms,
    results: *mut c_void,
    count: usize,
    code: ringfold_type,
) -> Result<Request<()>> {
    let (totals, element) = (natural(totals, "totals")?, terms(null(), None, 0, code)?.element());
    (totals > 0).then(|| buffer(results, "results")).transpose()?;
    let check = |&ringfold_terms { total, x, y }| match TOTALS.value(total)? {
        Total::Sum => terms(x, None, count, code),
        Total::Dot => terms(x, Some(y), count, code),
        Total::Norm2 => terms(x, None, count, code).map(LocalSum::squares),
    };
    let one = |(k, given)| {
        Ok((check(given).map_err(|failure| failure.within(format_args!("`terms[{k}]`")))?, None))
    };
    // SAFETY: the caller's promise.
    unsafe {
        let list = array(list, totals, "terms")?.iter().enumerate().map(one);
        let list = list.collect::<Result<Vec<_>>>()?;
        Ok(communicator(comm)?.start_totals_raw(element, &list, deliver(element, results))?)
    }
}

/// What rounds totals into the `results`, which must have room for them when it runs.
unsafe fn deliver(element: Type, results: *mut c_void) -> impl FnOnce(&[Accumulator]) + Send {
    let results = results.expose_provenance();
    // SAFETY: the caller's promise.
    move |sums| unsafe {
        Accumulator::round_into(sums, element, with_exposed_provenance_mut(results))
    }
}

/// As [`total`], in a stream.
unsafe fn enqueue_total(
    comm: *mut ringfold_comm,
    terms: LocalSum,
    result: *mut c_void,
    stream: *mut c_void,
) -> Result {
    let result = buffer(result, "result")?.cast().as_ptr();
    // SAFETY: the caller's promise.
    unsafe { in_stream(comm, stream, |comm| Ok(comm.enqueue_total_raw(&terms, result)?)) }
}

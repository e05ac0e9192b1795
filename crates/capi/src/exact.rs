//! Exact sums, dot products and norms.

use std::ffi::{c_int, c_void};

use ringfold::raw::Total;
use ringfold::{Accumulator, LocalSum, Request, Type};

use crate::arguments::fits;
use crate::codes::{TYPES, ringfold_type};
use crate::comm::{communicator, in_stream, ringfold_comm};
use crate::pointer::{Out, array, required};
use crate::request::ringfold_request;
use crate::status::{Failure, Result, status};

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

/// Several `totals` in one all-reduce. `results[k]` is the ringfold_exact_dot of `xs[k]` and `ys[k]`, which is a squared
/// norm if they are equal. If `ys[k]` or `ys` is null, it is the ringfold_exact_sum of `xs[k]`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_exact_totals(
    comm: *mut ringfold_comm,
    totals: usize,
    xs: *const *const c_void,
    ys: *const *const c_void,
    results: *mut c_void,
    count: usize,
    r#type: ringfold_type,
) -> c_int {
    // SAFETY: the caller's promise.
    status(|| unsafe { Ok(start_totals(comm, (totals, xs, ys), results, count, r#type)?.wait()?) })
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
    totals: usize,
    xs: *const *const c_void,
    ys: *const *const c_void,
    results: *mut c_void,
    count: usize,
    r#type: ringfold_type,
    request: *mut *mut ringfold_request,
) -> c_int {
    // SAFETY: the caller's promise.
    status(|| unsafe {
        let request = Out::handle(request, "request")?;
        ringfold_request::give(
            start_totals(comm, (totals, xs, ys), results, count, r#type)?,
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
    let (kind, result) = ((Some(terms.total()), terms.element()), required(result, "result")?);
    // SAFETY: the caller's promise.
    ringfold_request::give(unsafe { start(comm, kind, vec![terms], result.as_ptr()) }?, request);
    Ok(())
}

/// Likewise so many totals, of the arrays in two lists.
unsafe fn start_totals(
    comm: *mut ringfold_comm,
    (totals, xs, ys): (usize, *const *const c_void, *const *const c_void),
    results: *mut c_void,
    count: usize,
    code: ringfold_type,
) -> Result<Request<()>> {
    let element = terms(std::ptr::null(), None, 0, code)?.element();
    fits(totals, size_of::<[Accumulator; 2]>())?;
    // SAFETY: the caller's promise.
    unsafe {
        let (xs, ys) = (array(xs, totals, "xs")?, array(ys, totals, "ys").ok());
        if totals > 0 {
            required(results, "results")?;
        }
        let one = |k: usize| {
            let y = ys.map(|ys| ys[k]).filter(|y| !y.is_null());
            let terms = terms(xs[k], y, count, code)
                .map_err(|failure| failure.within(format_args!("total {k}")))?;
            Ok(if y == Some(xs[k]) { terms.squares() } else { terms })
        };
        start(comm, (None, element), (0..totals).map(one).collect::<Result<_>>()?, results)
    }
}

/// The `results` must have room for the totals until the call has ended.
unsafe fn start(
    comm: *mut ringfold_comm,
    kind @ (_, element): (Option<Total>, Type),
    terms: Vec<LocalSum>,
    results: *mut c_void,
) -> Result<Request<()>> {
    let (terms, results) =
        (terms.into_iter().map(|terms| (terms, None)), results.expose_provenance());
    // SAFETY: the caller's promise.
    unsafe {
        Ok(communicator(comm)?.start_totals_raw(kind, terms, move |sums| {
            Accumulator::round_into(sums, element, std::ptr::with_exposed_provenance_mut(results));
        })?)
    }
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

//! The blocking, non-blocking, persistent and stream-ordered form of each collective.

use std::ffi::{c_int, c_void};
use std::ptr::{null, null_mut};

use ringfold::Collective::*;

use crate::arguments::Arguments;
use crate::codes::{RINGFOLD_UINT8, ringfold_op, ringfold_type};
use crate::comm::{communicator, in_stream, ringfold_comm};
use crate::pointer::Out;
use crate::request::ringfold_request;
use crate::status::status;

macro_rules! collectives {
    ($($(#[$doc:meta])* $name:ident($($given:ident: $kind:ty),*) = $arguments:expr;)*) => {$(
        const _: () = {
            #[unsafe(export_name = concat!("ringfold_", stringify!($name)))]
            unsafe extern "C" fn blocking(comm: *mut ringfold_comm, $($given: $kind),*) -> c_int {
                // SAFETY: the caller's promise.
                unsafe { run(comm, move || $arguments) }
            }

            #[unsafe(export_name = concat!("ringfold_i", stringify!($name)))]
            unsafe extern "C" fn nonblocking(
                comm: *mut ringfold_comm, $($given: $kind,)* request: *mut *mut ringfold_request
            ) -> c_int {
                // SAFETY: the caller's promise.
                unsafe { start(comm, request, move || $arguments) }
            }

            #[unsafe(export_name = concat!("ringfold_", stringify!($name), "_init"))]
            unsafe extern "C" fn persistent(
                comm: *mut ringfold_comm, $($given: $kind,)* request: *mut *mut ringfold_request
            ) -> c_int {
                // SAFETY: the caller's promise.
                unsafe { prepare(comm, request, $arguments) }
            }

            #[unsafe(export_name = concat!("ringfold_enqueue_", stringify!($name)))]
            unsafe extern "C" fn enqueued(
                comm: *mut ringfold_comm, $($given: $kind,)* stream: *mut c_void
            ) -> c_int {
                // SAFETY: the caller's promise.
                unsafe { enqueue(comm, stream, $arguments) }
            }
        };
    )*};
}

include!("collectives.rs");

/// Runs a call to its end. Each export has its own `arguments`, so it gets a copy of this with its
/// constants folded in.
///
/// # Safety
///
/// All pointers must be as the header says.
#[inline(always)]
unsafe fn run(comm: *mut ringfold_comm, arguments: impl FnOnce() -> Arguments) -> c_int {
    // SAFETY: the caller's promise.
    status(|| unsafe {
        let (comm, arguments, mut lists) = (communicator(comm)?, arguments(), (None, None));
        let op = arguments.custom_op()?;
        let call = arguments.call(comm, op.as_ref(), &mut lists)?;
        Ok(comm.run_raw(&call)?)
    })
}

/// As [`run`], without waiting.
#[inline(always)]
unsafe fn start(
    comm: *mut ringfold_comm,
    request: *mut *mut ringfold_request,
    arguments: impl FnOnce() -> Arguments,
) -> c_int {
    // SAFETY: the caller's promise.
    status(|| unsafe {
        let request = Out::handle(request, "request")?;
        let (comm, arguments, mut lists) = (communicator(comm)?, arguments(), (None, None));
        let op = arguments.custom_op()?;
        let call = arguments.call(comm, op.as_ref(), &mut lists)?;
        let started = match op {
            Some(op) => op.start(comm, &call)?,
            None => comm.start_raw(&call)?,
        };
        ringfold_request::give(started, &request);
        Ok(())
    })
}

/// As [`start`], for a persistent request.
unsafe fn prepare(
    comm: *mut ringfold_comm,
    request: *mut *mut ringfold_request,
    arguments: Arguments,
) -> c_int {
    // SAFETY: the caller's promise.
    status(|| unsafe {
        let request = Out::handle(request, "request")?;
        let (comm, op, mut lists) = (communicator(comm)?, arguments.custom_op()?, (None, None));
        let call = arguments.call(comm, op.as_ref(), &mut lists)?;
        let prepared = op.map_or_else(|| comm.prepare_raw(&call), |op| op.prepare(comm, &call))?;
        request.give(ringfold_request::persistent(prepared, call.parts().1));
        Ok(())
    })
}

/// As [`run`], in a stream.
unsafe fn enqueue(comm: *mut ringfold_comm, stream: *mut c_void, arguments: Arguments) -> c_int {
    // SAFETY: the caller's promise.
    status(|| unsafe {
        in_stream(comm, stream, |comm| {
            let (op, mut lists) = (arguments.custom_op()?, (None, None));
            let call = arguments.call(comm, op.as_ref(), &mut lists)?;
            Ok(comm.enqueue_raw(&call)?)
        })
    })
}

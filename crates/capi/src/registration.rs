//! Buffers that the processes of a node use where they lie.

use std::ffi::{c_int, c_void};

use ringfold::{Input, Registration};

use crate::arguments::fits;
use crate::comm::{communicator, ringfold_comm};
use crate::pointer::{Out, required, take};
use crate::status::status;

/// A buffer that is registered.
pub struct ringfold_registration(Registration);

/// Has the processes of each node map each other's `buffer`, so that calls on any part of it copy
/// nothing, on any communicator that stems from the same first one. It changes nothing but for memory from cudaMalloc. Collective.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_register(
    comm: *mut ringfold_comm,
    buffer: *const c_void,
    bytes: usize,
    registration: *mut *mut ringfold_registration,
) -> c_int {
    // SAFETY: the caller's promise.
    status(|| unsafe {
        let registration = Out::handle(registration, "registration")?;
        fits(bytes, 1)?;
        if bytes > 0 {
            required(buffer.cast_mut(), "buffer")?;
        }
        let buffer = Input::from_raw_parts(buffer.cast::<u8>(), bytes);
        registration.give(ringfold_registration(communicator(comm)?.register(buffer)?));
        Ok(())
    })
}

/// Ends a registration, and sets it to null. On return, its buffer may be freed. Collective.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_deregister(
    comm: *mut ringfold_comm,
    registration: *mut *mut ringfold_registration,
) -> c_int {
    // SAFETY: the caller's promise.
    status(|| unsafe {
        let comm = communicator(comm)?;
        required(required(registration, "registration")?.read(), "*registration")?;
        let taken = take(registration, "registration")?.expect("it is not null");
        Ok(comm.deregister(taken.0)?)
    })
}

//! How Python's threads wait in ringfold, and how its failures are raised.
//!
//! No thread holds the GIL while it is in the engine. So the engine may take it under any of its own locks, as it does
//! to look for signals or to let go of an array.

use std::cell::RefCell;
use std::fmt::Display;
use std::str::FromStr;

use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use ringfold::ErrorKind;

pyo3::create_exception!(
    ringfold,
    Error,
    PyRuntimeError,
    "A call has failed, and with it its communicator. `kind` tells how."
);

thread_local! {
    /// What a signal handler has raised during this thread's wait.
    static INTERRUPTION: RefCell<Option<PyErr>> = const { RefCell::new(None) };
}

/// Has calls that wait long run Python's signal handlers, and fail if one raises an exception.
pub fn obey_signals() {
    ringfold::raw::call_off_if(|_| is_interrupted());
}

/// Whether a signal handler has raised an exception since this thread let go of the GIL.
pub fn is_interrupted() -> bool {
    if INTERRUPTION.with_borrow(Option::is_none) {
        INTERRUPTION.set(Python::try_attach(|py| py.check_signals().err()).flatten());
    }
    INTERRUPTION.with_borrow(Option::is_some)
}

/// Does some work without the GIL.
pub fn released<T: Send>(
    py: Python<'_>,
    work: impl FnOnce() -> ringfold::Result<T> + Send,
) -> PyResult<T> {
    let outcome = py.detach(work);
    INTERRUPTION.take().map_or_else(|| outcome.map_err(|error| raise(py, &error)), Err)
}

/// A value that Python spells as a string, such as an op.
pub fn parse<T: FromStr<Err: Display>>(text: &str) -> PyResult<T> {
    text.parse().map_err(refusal)
}

/// The exception for arguments that cannot be used.
pub fn refusal(problem: impl Display) -> PyErr {
    PyValueError::new_err(problem.to_string())
}

#[cold]
fn raise(py: Python<'_>, error: &ringfold::Error) -> PyErr {
    let kind = match error.kind() {
        ErrorKind::Argument | ErrorKind::Op | ErrorKind::Setting => return refusal(error),
        kind => format!("{kind:?}").to_lowercase(),
    };
    let exception = Error::new_err(error.to_string());
    exception.value(py).setattr("kind", kind).err().unwrap_or(exception)
}

//! A call in flight.

use pyo3::prelude::*;

use crate::waiting::released;

/// A call in flight. Its arrays must be left alone until it has ended.
#[pyclass(module = "ringfold")]
pub struct Request(Option<Box<dyn Flight>>);

/// What a call owns until it ends.
pub trait Cargo: Send + Sync + Sized + 'static {
    /// Hands over any results that are not in arrays.
    fn unload(self, _py: Python<'_>) -> PyResult<()> {
        Ok(())
    }
}

trait Flight: Send + Sync {
    fn test(&self) -> bool;
    fn wait(self: Box<Self>, py: Python<'_>) -> PyResult<()>;
}

#[pymethods]
impl Request {
    /// Makes progress without waiting, and tells whether the call has ended. If it has failed, that raises its error.
    fn test(&mut self, py: Python<'_>) -> PyResult<bool> {
        let has_ended = released(py, || Ok(self.0.as_ref().is_none_or(|call| call.test())))?;
        if has_ended { self.wait(py).map(|()| true) } else { Ok(false) }
    }

    /// Waits for the call to end.
    fn wait(&mut self, py: Python<'_>) -> PyResult<()> {
        self.0.take().map_or(Ok(()), |call| call.wait(py))
    }
}

impl<C: Cargo> From<ringfold::Request<C>> for Request {
    fn from(request: ringfold::Request<C>) -> Self {
        Self(Some(Box::new(request)))
    }
}

impl<C: Cargo> Flight for ringfold::Request<C> {
    fn test(&self) -> bool {
        self.test()
    }

    fn wait(self: Box<Self>, py: Python<'_>) -> PyResult<()> {
        released(py, || Self::wait(*self))?.unload(py)
    }
}

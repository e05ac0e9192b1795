//! A call in flight.

use libmpi::Mpi;
use pyo3::prelude::*;

use crate::member::{Member, require_mpi};
use crate::waiting::released;

/// A call in flight. Its arrays must be left alone until it has ended.
#[pyclass(module = "ringfold")]
pub struct Request {
    /// Absent once it has been waited for.
    call: Option<Box<dyn Flight>>,
    outcome: PyResult<Py<PyAny>>,
    mpi: Option<&'static Mpi>,
}

/// What a call ends with: all that it has owned, and perhaps a result.
pub trait Outcome: Send + Sync + 'static {
    fn result(&self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        Ok(py.None())
    }
}

trait Flight: Send + Sync {
    fn test(&self) -> bool;
    fn wait(self: Box<Self>) -> ringfold::Result<Box<dyn Outcome>>;
}

#[pymethods]
impl Request {
    /// Makes progress without waiting, and tells whether the call has ended. If it has failed, that raises its error.
    fn test(&mut self, py: Python<'_>) -> PyResult<bool> {
        if let Some(call) = &self.call {
            require_mpi(self.mpi)?;
            if !released(py, || Ok(call.test()))? {
                return Ok(false);
            }
        }
        self.wait(py).map(|_| true)
    }

    /// Waits for the call to end, and gives what its blocking form returns.
    fn wait(&mut self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        if let Some(call) = self.call.take() {
            self.outcome =
                require_mpi(self.mpi).and_then(|()| released(py, || call.wait())?.result(py));
        }
        self.outcome
            .as_ref()
            .map(|result| result.clone_ref(py))
            .map_err(|error| error.clone_ref(py))
    }
}

impl Request {
    /// That of a call which a `member` starts.
    pub fn start<B: Outcome>(
        py: Python<'_>,
        member: &Member,
        start: impl FnOnce(&mut ringfold::Communicator) -> ringfold::Result<ringfold::Request<B>> + Send,
    ) -> PyResult<Self> {
        Ok(Self {
            call: Some(Box::new(member.call(py, start)?)),
            outcome: Ok(py.None()),
            mpi: member.mpi,
        })
    }
}

impl<B: Outcome> Flight for ringfold::Request<B> {
    fn test(&self) -> bool {
        self.test()
    }

    fn wait(self: Box<Self>) -> ringfold::Result<Box<dyn Outcome>> {
        Ok(Box::new(Self::wait(*self)?))
    }
}

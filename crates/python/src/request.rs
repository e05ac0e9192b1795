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
    outcome: PyResult<()>,
    mpi: Option<&'static Mpi>,
}

trait Flight: Send + Sync {
    fn test(&self) -> bool;
    /// Gives what the call has owned.
    fn wait(self: Box<Self>) -> ringfold::Result<Box<dyn Send>>;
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
        self.wait(py).map(|()| true)
    }

    /// Waits for the call to end.
    fn wait(&mut self, py: Python<'_>) -> PyResult<()> {
        if let Some(call) = self.call.take() {
            self.outcome =
                require_mpi(self.mpi).and_then(|()| released(py, || call.wait()).map(drop));
        }
        self.outcome.as_ref().copied().map_err(|error| error.clone_ref(py))
    }
}

impl Request {
    /// That of a call which a `member` starts.
    pub fn start<B: Send + Sync + 'static>(
        py: Python<'_>,
        member: &Member,
        start: impl FnOnce(&mut ringfold::Communicator) -> ringfold::Result<ringfold::Request<B>> + Send,
    ) -> PyResult<Self> {
        Ok(Self { call: Some(Box::new(member.call(py, start)?)), outcome: Ok(()), mpi: member.mpi })
    }
}

impl<B: Send + Sync + 'static> Flight for ringfold::Request<B> {
    fn test(&self) -> bool {
        self.test()
    }

    fn wait(self: Box<Self>) -> ringfold::Result<Box<dyn Send>> {
        Ok(Box::new(Self::wait(*self)?))
    }
}

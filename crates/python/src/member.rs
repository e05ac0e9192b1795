//! A communicator that several Python objects and threads have in common.

use std::sync::{Arc, Mutex, TryLockError};

use libmpi::Mpi;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use ringfold::{Communicator, Grid, Monitor, Rank};

use crate::waiting::{refusal, released};

pub struct Member {
    pub rank: Rank,
    pub grid: Grid,
    /// What carries its messages, unless its ranks are threads.
    pub mpi: Option<&'static Mpi>,
    monitor: Monitor,
    /// Absent once it is closed.
    communicator: Mutex<Option<Communicator>>,
}

impl Member {
    pub fn new(communicator: Communicator, mpi: Option<&'static Mpi>) -> Arc<Self> {
        let (rank, grid) = (communicator.rank(), communicator.grid().clone());
        let (monitor, communicator) = (communicator.monitor(), Some(communicator).into());
        Arc::new(Self { rank, grid, mpi, monitor, communicator })
    }

    /// Makes a call, without the GIL.
    pub fn call<T: Send>(
        &self,
        py: Python<'_>,
        call: impl FnOnce(&mut Communicator) -> ringfold::Result<T> + Send,
    ) -> PyResult<T> {
        self.lock(|slot| match slot {
            Some(communicator) => {
                require_mpi(self.mpi).and_then(|()| released(py, || call(communicator)))
            }
            None => Err(refusal("the communicator has been closed")),
        })
    }

    /// Fails it, even during another thread's call.
    pub fn abort(&self, py: Python<'_>) {
        if !self.has_outlived_mpi() {
            py.detach(|| self.monitor.abort());
        }
    }

    /// Waits for its calls in flight, and frees it.
    pub fn close(&self, py: Python<'_>) -> PyResult<()> {
        match self.lock(|slot| Ok(slot.take()))? {
            // Freeing it would call MPI.
            communicator if self.has_outlived_mpi() => std::mem::forget(communicator),
            communicator => released(py, || {
                drop(communicator);
                Ok(())
            })?,
        }
        Ok(())
    }

    fn has_outlived_mpi(&self) -> bool {
        require_mpi(self.mpi).is_err()
    }

    fn lock<T>(&self, act: impl FnOnce(&mut Option<Communicator>) -> PyResult<T>) -> PyResult<T> {
        match self.communicator.try_lock() {
            Ok(mut slot) => act(&mut slot),
            Err(TryLockError::Poisoned(slot)) => act(&mut slot.into_inner()),
            Err(TryLockError::WouldBlock) => Err(PyRuntimeError::new_err(
                "the communicator is in another call; give each thread one of its own",
            )),
        }
    }
}

impl Drop for Member {
    fn drop(&mut self) {
        // SAFETY: only Python's objects hold it, and an attached thread frees those, even at exit.
        let py = unsafe { Python::assume_attached() };
        // SAFETY: it may be asked at any time.
        let is_exiting = unsafe { pyo3::ffi::Py_IsInitialized() } == 0;
        // Ranks that were threads have gone by then, and could never finish a call.
        if is_exiting && self.monitor.is_busy() {
            self.abort(py);
        }
        self.close(py).unwrap_or_else(|error| error.write_unraisable(py, None));
    }
}

/// Fails if that has been finalised, since calling it would end the process.
pub fn require_mpi(mpi: Option<&Mpi>) -> PyResult<()> {
    if mpi.is_some_and(Mpi::is_finalized) { Err(refusal("MPI has been finalised")) } else { Ok(()) }
}

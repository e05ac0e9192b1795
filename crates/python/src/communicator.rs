//! Making communicators, and what they do besides collectives on arrays.

use std::sync::Arc;
use std::time::{Duration, Instant};

use libmpi::{Comm, Mpi};
use pyo3::exceptions::{PySystemExit, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use ringfold::mpi::Job;
use ringfold::raw::wait_until;
use ringfold::{Rank, Rule};

use crate::array::Array;
use crate::collectives::Collectives;
use crate::member::Member;
use crate::partition::grid;
use crate::settings::settings;
use crate::waiting::{is_interrupted, parse, refusal, released};

/// One rank's membership in a group of ranks on a processor grid.
#[pyclass(module = "ringfold", frozen, extends = Collectives)]
pub struct Communicator(pub Arc<Member>);

/// An array that the processes of a node use where it lies.
#[pyclass(module = "ringfold")]
pub struct Registration(Option<(ringfold::Registration, Array)>);

#[pymethods]
impl Communicator {
    /// A communicator of the ranks of one of mpi4py's, on its Cartesian topology if it has one. Collective.
    #[staticmethod]
    #[pyo3(signature = (comm, **keywords))]
    fn from_mpi4py(
        comm: &Bound<'_, PyAny>,
        keywords: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<Py<Self>> {
        /// Nothing watches over the first steps of set-up, so this does.
        const SIGNALS_EVERY: Duration = Duration::from_millis(100);
        let (py, settings) = (comm.py(), settings(keywords)?);
        let module = py.import("mpi4py.MPI")?;
        if !comm.is_instance(&module.getattr("Intracomm")?)? || !comm.is_truthy()? {
            return Err(PyTypeError::new_err("give an intracommunicator, such as MPI.COMM_WORLD"));
        }
        let handle = module.call_method1("_handleof", (comm,))?.extract()?;
        let mpi = Mpi::loaded().map_err(refusal)?;
        if !mpi.is_running() {
            return Err(refusal("MPI is not running; call this between its Init and Finalize"));
        }
        let communicator = released(py, || {
            // SAFETY: the caller holds that communicator.
            let comm = unsafe { Comm::from_raw(mpi.abi().handle(handle)) };
            let request = Job::start_communicator(mpi, comm, &settings)?;
            while !request.has_ended() {
                let deadline = Instant::now() + SIGNALS_EVERY;
                wait_until(None, || (request.test() || Instant::now() > deadline).then_some(()));
                if is_interrupted() {
                    return Err(ringfold::EngineError::Aborted.into());
                }
            }
            request.wait()
        })?;
        Self::new(py, communicator, Some(mpi))
    }

    /// A communicator for each of `ranks` threads, in rank order. No MPI is needed.
    #[staticmethod]
    #[pyo3(signature = (ranks, **keywords))]
    fn threads(
        py: Python<'_>,
        ranks: usize,
        keywords: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<Vec<Py<Self>>> {
        let settings = settings(keywords)?;
        let all = released(py, || ringfold::Communicator::threads(ranks, &settings))?;
        all.into_iter().map(|communicator| Self::new(py, communicator, None)).collect()
    }

    /// This member's rank.
    #[getter]
    fn rank(&self) -> Rank {
        self.0.rank
    }

    /// The number of members.
    #[getter]
    fn size(&self) -> usize {
        self.0.grid.ranks()
    }

    /// The extents of the grid on which the members lie, row-major.
    #[getter]
    fn grid<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, self.0.grid.extents())
    }

    /// The rule for floating-point sums.
    #[getter]
    fn rule(&self, py: Python<'_>) -> PyResult<String> {
        self.0.call(py, |comm| Ok(comm.rule().to_string()))
    }

    /// The same collectives, in forms that return a `Request`.
    #[getter]
    fn start(&self) -> Collectives {
        Collectives { member: Arc::clone(&self.0), blocks: false }
    }

    /// Changes the rule for later calls. Every member must do the same.
    fn set_rule(&self, py: Python<'_>, rule: &str) -> PyResult<()> {
        let rule: Rule = parse(rule)?;
        self.0.call(py, |comm| {
            comm.set_rule(rule);
            Ok(())
        })
    }

    /// A communicator of the ranks that differ from this one only along `axes`. Collective.
    fn along(&self, py: Python<'_>, axes: Vec<usize>) -> PyResult<Py<Self>> {
        Self::new(py, self.0.call(py, |comm| comm.along(&axes))?, self.0.mpi)
    }

    /// A communicator of the same ranks on another grid. Collective.
    fn with_grid(&self, extents: &Bound<'_, PyAny>) -> PyResult<Py<Self>> {
        let (py, grid) = (extents.py(), grid(extents)?);
        Self::new(py, self.0.call(py, |comm| comm.with_grid(grid))?, self.0.mpi)
    }

    /// A communicator of the ranks that give the same `color`, sorted by `key` and then by their rank here. A rank
    /// that gives None gets None. Collective.
    #[pyo3(signature = (color, key = 0))]
    fn split(&self, py: Python<'_>, color: Option<u32>, key: i64) -> PyResult<Option<Py<Self>>> {
        let made = self.0.call(py, |comm| comm.split(color, key))?;
        made.map(|communicator| Self::new(py, communicator, self.0.mpi)).transpose()
    }

    /// Has the processes of each node map each other's GPU array, so that calls on it copy nothing. Collective.
    fn register(&self, array: &Bound<'_, PyAny>) -> PyResult<Registration> {
        let (py, array) = (array.py(), Array::new("array", array)?);
        let registration = self.0.call(py, |comm| comm.register(array.input::<u8>()))?;
        Ok(Registration(Some((registration, array))))
    }

    /// Ends a registration. On return, no rank maps the array. Collective.
    fn deregister(&self, py: Python<'_>, registration: &mut Registration) -> PyResult<()> {
        let ended = || refusal("that registration has already ended");
        let (registration, _array) = registration.0.take().ok_or_else(ended)?;
        self.0.call(py, |comm| comm.deregister(registration))
    }

    /// Advances calls in flight, and raises the error that has failed the communicator, if one has.
    fn poll(&self, py: Python<'_>) -> PyResult<()> {
        self.0.call(py, |comm| comm.poll())
    }

    /// Fails the communicator: its calls end with an error, and so do other members'. Any thread may call this.
    fn abort(&self, py: Python<'_>) {
        self.0.abort(py);
    }

    /// Waits for its calls in flight, and frees it.
    fn close(&self, py: Python<'_>) -> PyResult<()> {
        self.0.close(py)
    }

    fn __enter__(own: Py<Self>) -> Py<Self> {
        own
    }

    /// After an error it aborts first, so that no other rank waits for this one.
    #[pyo3(signature = (_kind, error, _traceback, /))]
    fn __exit__(
        &self,
        _kind: &Bound<'_, PyAny>,
        error: &Bound<'_, PyAny>,
        _traceback: &Bound<'_, PyAny>,
    ) -> PyResult<()> {
        let has_failed = match error.is_instance_of::<PySystemExit>() {
            true => error.getattr("code")?.is_truthy()?,
            false => !error.is_none(),
        };
        if has_failed {
            self.abort(error.py());
        }
        self.close(error.py())
    }

    fn __repr__(&self) -> String {
        format!("<ringfold.Communicator: rank {} of the grid {}>", self.0.rank, self.0.grid)
    }
}

impl Communicator {
    fn new(
        py: Python<'_>,
        communicator: ringfold::Communicator,
        mpi: Option<&'static Mpi>,
    ) -> PyResult<Py<Self>> {
        let member = Member::new(communicator, mpi);
        let collectives = Collectives { member: Arc::clone(&member), blocks: true };
        Py::new(py, PyClassInitializer::from(collectives).add_subclass(Self(member)))
    }
}

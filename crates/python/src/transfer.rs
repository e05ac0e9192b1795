//! Calls that move parts of a partitioned array.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use pyo3::prelude::*;
use ringfold::Rank;
use ringfold::raw::lock;

use crate::array::{Array, Buffers};
use crate::communicator::Communicator;
use crate::member::Member;
use crate::partition::{Halo, Partition};
use crate::request::{Outcome, Request};
use crate::waiting::refusal;

/// One rank's part in moving a partitioned array, worked out once and run any number of times.
///
/// An array may have more dimensions than the partition. The last are then those of a site, such as spin and colour.
#[pyclass(module = "ringfold", frozen)]
pub struct Transfer {
    member: Arc<Member>,
    /// What the shapes of its input and its output start with, if the rank uses them.
    extents: [Option<Vec<usize>>; 2],
    compile: Box<Compile>,
    /// By the bytes of a site.
    compiled: Mutex<BTreeMap<usize, Bytes>>,
}

type Bytes = ringfold::Transfer<u8>;
type Compile = dyn Fn(&ringfold::Communicator, usize) -> ringfold::Result<Bytes> + Send + Sync;
type Given<'a, 'py> = Option<&'a Bound<'py, PyAny>>;

#[pymethods]
impl Transfer {
    /// Fills each rank's padded part. The input is its plain part, or None if that is in the middle already.
    #[staticmethod]
    fn halo(comm: &Communicator, halo: &Halo) -> PyResult<Self> {
        let (halo, rank) = (halo.0.clone(), comm.0.rank);
        let extents = [Some(part(comm, halo.partition())?), Some(halo.padded_extents(rank))];
        Ok(Self::new(comm, extents, move |comm, bytes| Bytes::halo_of_arrays(comm, &halo, bytes)))
    }

    /// Gives each rank its part of the whole array, which is the root's input.
    #[staticmethod]
    #[pyo3(signature = (comm, partition, root = 0))]
    fn scatter(comm: &Communicator, partition: &Partition, root: Rank) -> PyResult<Self> {
        let (extents, partition) = (whole_and_part(comm, partition, root)?, partition.0.clone());
        Ok(Self::new(comm, extents, move |comm, bytes| {
            Bytes::scatter_of_arrays(comm, &partition, root, bytes)
        }))
    }

    /// Puts each rank's part where it belongs in the whole array, which is the root's output.
    #[staticmethod]
    #[pyo3(signature = (comm, partition, root = 0))]
    fn gather(comm: &Communicator, partition: &Partition, root: Rank) -> PyResult<Self> {
        let ([whole, part], partition) =
            (whole_and_part(comm, partition, root)?, partition.0.clone());
        Ok(Self::new(comm, [part, whole], move |comm, bytes| {
            Bytes::gather_of_arrays(comm, &partition, root, bytes)
        }))
    }

    /// Runs it to its end. Collective.
    fn run(&self, py: Python<'_>, input: Given, output: Given) -> PyResult<()> {
        let (buffers, bytes) = self.check(input, output)?;
        self.member.call(py, |comm| {
            let (input, output) = self.parts(&buffers);
            self.compiled(comm, bytes)?.run(comm, input, output)
        })
    }

    /// Starts it. The input may be read meanwhile, as for the points of a stencil that need no halo.
    fn start(&self, py: Python<'_>, input: Given, output: Given) -> PyResult<Request> {
        let (buffers, bytes) = self.check(input, output)?;
        Request::start(py, &self.member, |comm| {
            Ok(self.compiled(comm, bytes)?.start(comm, buffers, |buffers| self.parts(buffers))?)
        })
    }
}

impl Transfer {
    fn new(
        comm: &Communicator,
        extents: [Option<Vec<usize>>; 2],
        compile: impl Fn(&ringfold::Communicator, usize) -> ringfold::Result<Bytes>
        + Send
        + Sync
        + 'static,
    ) -> Self {
        let (member, compile) = (Arc::clone(&comm.0), Box::new(compile));
        Self { member, extents, compile, compiled: Mutex::default() }
    }

    /// The arrays, if they have the shapes that it needs, and the bytes of a site.
    fn check(&self, input: Given, output: Given) -> PyResult<(Buffers, usize)> {
        let [from, to] = &self.extents;
        if to.is_some() && output.is_none() {
            return Err(refusal("`output` is None, but this rank receives; give an array"));
        }
        let buffers = Buffers::new(from.as_ref().and(input), to.as_ref().and(output))?;
        let mut site = None;
        for (array, extents) in [(&buffers.input, from), (&buffers.output, to)] {
            let (Some(array @ Array { shape, .. }), Some(extents)) = (array, extents) else {
                continue;
            };
            let rest = *site.get_or_insert(shape.get(extents.len()..).unwrap_or_default());
            if shape.strip_prefix(&extents[..]) != Some(rest) {
                let needed = [extents, rest].concat();
                return Err(array.refusal(format!("has the shape {shape:?}, but needs {needed:?}")));
            }
        }
        let bytes = site.into_iter().flatten().product::<usize>() * buffers.dtype().element.bytes();
        Ok((buffers, bytes))
    }

    /// An input that the rank has no use for is empty, and not in place.
    fn parts<'a>(
        &self,
        buffers: &'a Buffers,
    ) -> (ringfold::Input<'a, u8>, ringfold::Output<'a, u8>) {
        let (input, output) = buffers.parts();
        (if self.extents[0].is_some() { input } else { (&[]).into() }, output)
    }

    fn compiled(&self, comm: &ringfold::Communicator, bytes: usize) -> ringfold::Result<Bytes> {
        let known = &mut *lock(&self.compiled);
        let transfer =
            known.get(&bytes).cloned().map_or_else(|| (self.compile)(comm, bytes), Ok)?;
        Ok(known.entry(bytes).or_insert(transfer).clone())
    }
}

impl Outcome for Buffers {}

/// The extents of this rank's.
fn part(comm: &Communicator, partition: &ringfold::Partition) -> PyResult<Vec<usize>> {
    partition.grid().fit(comm.0.grid.ranks()).map_err(refusal)?;
    Ok(partition.part(comm.0.rank).extents())
}

fn whole_and_part(
    comm: &Communicator,
    Partition(inner): &Partition,
    root: Rank,
) -> PyResult<[Option<Vec<usize>>; 2]> {
    Ok([(comm.0.rank == root).then(|| inner.extents()), Some(part(comm, inner)?)])
}

//! Arrays that are spread over a processor grid, and their halos.

use pyo3::prelude::*;
use pyo3::types::{PyString, PyTuple};
use ringfold::{Grid, Rank};

use crate::waiting::{parse, refusal};

/// How the indices of one dimension are dealt out.
#[pyclass(module = "ringfold", frozen, from_py_object)]
#[derive(Clone, Copy)]
pub struct Spread(ringfold::Spread);

/// A row-major array whose dimensions are spread over the axes of a grid.
#[pyclass(module = "ringfold", frozen)]
pub struct Partition(pub ringfold::Partition);

/// What one rank holds: a row-major array of its own, whose indices keep their order.
#[pyclass(module = "ringfold", frozen)]
pub struct Part(ringfold::Part);

/// The sites round each part that a stencil reaches.
#[pyclass(module = "ringfold", frozen)]
pub struct Halo(pub ringfold::Halo);

type Tuple<'py> = PyResult<Bound<'py, PyTuple>>;

#[pymethods]
impl Spread {
    /// Every part has them all.
    #[staticmethod]
    fn whole() -> Self {
        Self(ringfold::Spread::Whole)
    }

    /// One range for each rank along an axis. If they cannot be equal, the first are one longer.
    #[staticmethod]
    fn blocked(axis: usize) -> Self {
        Self(ringfold::Spread::Blocked(axis))
    }

    /// A block at a time, round the ranks along an axis.
    #[staticmethod]
    #[pyo3(signature = (axis, block = 1))]
    fn cyclic(axis: usize, block: usize) -> Self {
        Self(ringfold::Spread::BlockCyclic { axis, block })
    }
}

#[pymethods]
impl Partition {
    #[new]
    fn new(grid: &Bound<'_, PyAny>, dimensions: Vec<(usize, Spread)>) -> PyResult<Self> {
        let dimensions = Vec::from_iter(dimensions.into_iter().map(|(extent, it)| (extent, it.0)));
        ringfold::Partition::new(self::grid(grid)?, &dimensions).map(Self).map_err(refusal)
    }

    /// A lattice as lattice codes cut it: each dimension in blocks, over the axis with its number.
    #[staticmethod]
    fn blocked(grid: &Bound<'_, PyAny>, extents: Vec<usize>) -> PyResult<Self> {
        ringfold::Partition::blocked(self::grid(grid)?, &extents).map(Self).map_err(refusal)
    }

    /// Those of the whole array.
    #[getter]
    fn extents<'py>(&self, py: Python<'py>) -> Tuple<'py> {
        PyTuple::new(py, self.0.extents())
    }

    /// What a rank holds.
    fn part(&self, rank: Rank) -> PyResult<Part> {
        Ok(Part(self.0.part(member(&self.0, rank)?)))
    }

    /// The rank that owns an element, if the array has one at `index`.
    fn owner(&self, index: Vec<usize>) -> Option<Rank> {
        self.0.owner(&index)
    }

    /// The rank that owns an element, and its offset in that rank's part.
    fn locate(&self, index: Vec<usize>) -> Option<(Rank, usize)> {
        self.0.locate(&index)
    }
}

#[pymethods]
impl Part {
    /// How many indices it has along each dimension.
    #[getter]
    fn extents<'py>(&self, py: Python<'py>) -> Tuple<'py> {
        PyTuple::new(py, self.0.extents())
    }

    /// Its global indices along each dimension, as `numpy.ix_` takes them.
    #[getter]
    fn indices(&self) -> Vec<Vec<usize>> {
        self.0.indices().iter().map(|indices| indices.iter().collect()).collect()
    }
}

#[pymethods]
impl Halo {
    #[new]
    #[pyo3(signature = (partition, widths, periodic, corners = false))]
    fn new(
        partition: &Partition,
        widths: Vec<usize>,
        periodic: Vec<Bound<'_, PyAny>>,
        corners: bool,
    ) -> PyResult<Self> {
        let periodic = periodic.iter().map(|it| it.is_truthy()).collect::<PyResult<Vec<_>>>()?;
        let halo = ringfold::Halo::new(partition.0.clone(), &widths, &periodic);
        let halo = if corners { halo.and_then(ringfold::Halo::with_corners) } else { halo };
        halo.map(Self).map_err(refusal)
    }

    /// Those of a rank's part with its halo.
    fn padded_extents<'py>(&self, py: Python<'py>, rank: Rank) -> Tuple<'py> {
        PyTuple::new(py, self.0.padded_extents(member(self.0.partition(), rank)?))
    }
}

/// One that is given by its extents, or as text such as `2.3`.
pub fn grid(extents: &Bound<'_, PyAny>) -> PyResult<Grid> {
    match extents.cast::<PyString>() {
        Ok(text) => parse(text.to_str()?),
        Err(_) => Grid::new(extents.extract()?).map_err(refusal),
    }
}

fn member(partition: &ringfold::Partition, rank: Rank) -> PyResult<Rank> {
    let grid = partition.grid();
    let absent = || refusal(format!("the grid {grid} has no rank {rank}"));
    (rank < grid.ranks()).then_some(rank).ok_or_else(absent)
}

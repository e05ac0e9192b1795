//! Each collective, written once for its blocking and its non-blocking form.

use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::{IntoPyObjectExt, PyClass};
use ringfold::{Communicator, Op, Operation, Rank, Shares, Type};

use crate::accumulator::{Accumulator, Merger};
use crate::array::Buffers;
use crate::element::{Kind, with_element};
use crate::member::Member;
use crate::request::{Outcome, Request};
use crate::terms::{Number, Terms};
use crate::waiting::{parse, refusal};

/// The collectives of a communicator. Those of its `start` return a `Request`.
#[pyclass(module = "ringfold", frozen, subclass)]
pub struct Collectives {
    pub member: Arc<Member>,
    pub blocks: bool,
}

/// A call that owns all that it needs.
trait Call: Outcome {
    fn operation(&mut self) -> Operation<'_>;
}

type Given<'a, 'py> = Option<&'a Bound<'py, PyAny>>;
type Counts = Option<Vec<usize>>;
/// A call's result, or its request.
type Made = PyResult<Py<PyAny>>;

/// One on arrays.
struct Described(Buffers, Form);

enum Form {
    AllReduce(Op),
    Reduce(Op, Rank),
    ReduceScatter(Counts, Op),
    Scan(Op),
    ExclusiveScan(Op),
    Broadcast(Rank),
    AllGather(Counts),
    Gather(Counts, Rank),
    Scatter(Counts, Rank),
    AllToAll(Counts, Counts),
}

struct Barrier;

#[pymethods]
impl Collectives {
    /// Reduces every rank's `input`, element by element, into every rank's `output`.
    #[pyo3(signature = (input, output, op = "sum"))]
    fn all_reduce(&self, py: Python<'_>, input: Given, output: Given, op: &str) -> Made {
        self.reduce_by(py, [input, output], op, Form::AllReduce)
    }

    /// As `all_reduce` with None for its input.
    #[pyo3(signature = (data, op = "sum"))]
    fn all_reduce_in_place(&self, data: &Bound<'_, PyAny>, op: &str) -> Made {
        self.all_reduce(data.py(), None, Some(data), op)
    }

    /// As `all_reduce`, bit for bit, into the root's `output` only.
    #[pyo3(signature = (input, output, op = "sum", root = 0))]
    fn reduce(&self, py: Python<'_>, input: Given, output: Given, op: &str, root: Rank) -> Made {
        self.reduce_by(py, [input, output], op, |op| Form::Reduce(op, root))
    }

    /// Gives each rank its chunk of the all-reduce of `input`, bit for bit.
    #[pyo3(signature = (input, output, counts = None, op = "sum"))]
    fn reduce_scatter(
        &self,
        py: Python<'_>,
        input: Given,
        output: Given,
        counts: Counts,
        op: &str,
    ) -> Made {
        self.reduce_by(py, [input, output], op, |op| Form::ReduceScatter(counts, op))
    }

    /// Gives each rank the reduction over the ranks up to and including itself.
    #[pyo3(signature = (input, output, op = "sum"))]
    fn scan(&self, py: Python<'_>, input: Given, output: Given, op: &str) -> Made {
        self.reduce_by(py, [input, output], op, Form::Scan)
    }

    /// Gives each rank the reduction over the ranks before it. Rank 0's output stays as it is.
    #[pyo3(signature = (input, output, op = "sum"))]
    fn exclusive_scan(&self, py: Python<'_>, input: Given, output: Given, op: &str) -> Made {
        self.reduce_by(py, [input, output], op, Form::ExclusiveScan)
    }

    /// Copies the root's `input` into every rank's `output`.
    #[pyo3(signature = (input, output, root = 0))]
    fn broadcast(&self, py: Python<'_>, input: Given, output: Given, root: Rank) -> Made {
        self.make(py, Described(Buffers::new(input, output)?, Form::Broadcast(root)))
    }

    /// Puts each rank's `input` into its chunk of every rank's `output`.
    #[pyo3(signature = (input, output, counts = None))]
    fn all_gather(&self, py: Python<'_>, input: Given, output: Given, counts: Counts) -> Made {
        self.make(py, Described(Buffers::new(input, output)?, Form::AllGather(counts)))
    }

    /// Puts each rank's `input` into its chunk of the root's `output`.
    #[pyo3(signature = (input, output, counts = None, root = 0))]
    fn gather(
        &self,
        py: Python<'_>,
        input: Given,
        output: Given,
        counts: Counts,
        root: Rank,
    ) -> Made {
        self.make(py, Described(Buffers::new(input, output)?, Form::Gather(counts, root)))
    }

    /// Puts each rank's chunk of the root's `input` into its `output`.
    #[pyo3(signature = (input, output, counts = None, root = 0))]
    fn scatter(
        &self,
        py: Python<'_>,
        input: Given,
        output: Given,
        counts: Counts,
        root: Rank,
    ) -> Made {
        self.make(py, Described(Buffers::new(input, output)?, Form::Scatter(counts, root)))
    }

    /// Puts chunk r of each rank's `input` into that rank's chunk of rank r's `output`. The input is cut by `counts`,
    /// and the output by `received`.
    #[pyo3(signature = (input, output, counts = None, received = None))]
    fn all_to_all(
        &self,
        py: Python<'_>,
        input: Given,
        output: Given,
        counts: Counts,
        received: Counts,
    ) -> Made {
        self.make(py, Described(Buffers::new(input, output)?, Form::AllToAll(counts, received)))
    }

    /// Ends once every rank has begun it.
    fn barrier(&self, py: Python<'_>) -> Made {
        self.make(py, Barrier)
    }

    /// Merges each of `sums` with its counterparts on all other ranks, in one all-reduce.
    fn merge(&self, py: Python<'_>, sums: &Bound<'_, PyAny>) -> Made {
        let merger = Merger::new(py, listed::<Accumulator>(sums)?)?;
        self.start(py, |comm| comm.start_merge(merger))
    }

    /// The exact sum of every rank's elements, rounded once to their type.
    fn sum(&self, elements: &Bound<'_, PyAny>) -> Made {
        self.total(elements.py(), &Terms::sum(elements)?)
    }

    /// The exact sum of conj(a) × b over every rank's elements, with exact products, rounded once.
    fn dot(&self, a: &Bound<'_, PyAny>, b: &Bound<'_, PyAny>) -> Made {
        self.total(a.py(), &Terms::dot(a, b)?)
    }

    /// The squared norm, as lattice codes mean it: the exact sum of |x|², rounded once.
    fn norm2(&self, elements: &Bound<'_, PyAny>) -> Made {
        self.total(elements.py(), &Terms::norm2(elements)?)
    }

    /// A list with the exact total of each of some `Terms` of one type, from one all-reduce.
    fn totals(&self, py: Python<'_>, terms: &Bound<'_, PyAny>) -> Made {
        let terms = listed::<Terms>(terms)?;
        let terms = Vec::from_iter(terms.iter().map(Py::get));
        let element = terms.first().map_or(Type::F64, |first| first.element);
        if let Some(other) = terms.iter().find(|terms| terms.element != element) {
            let other = other.element;
            return Err(refusal(format!(
                "the terms have both {element} and {other}; make a call for each"
            )));
        }
        let kinds = Vec::from_iter(terms.iter().map(|terms| terms.local().element()));
        let round = move |sums: &[ringfold::Accumulator]| {
            let each = sums.chunks(ringfold::Accumulator::parts(element)).zip(kinds);
            Vec::from_iter(each.map(|(parts, element)| Number::total(parts, element)))
        };
        // SAFETY: the terms hold their arrays, which have checked them.
        self.start(py, |comm| unsafe {
            let all = Vec::from_iter(terms.iter().map(|terms| (*terms.local(), None)));
            comm.start_totals_raw(element, &all, round)
        })
    }
}

impl Collectives {
    fn reduce_by(
        &self,
        py: Python<'_>,
        [input, output]: [Given; 2],
        op: &str,
        form: impl FnOnce(Op) -> Form,
    ) -> Made {
        let (buffers, op) = (Buffers::new(input, output)?, parse(op)?);
        if buffers.dtype().kind == Kind::Truth && op == Op::Sum {
            return Err(refusal("bool has no sum; count in an integer type, or use logical-or"));
        }
        self.make(py, Described(buffers, form(op)))
    }

    fn total(&self, py: Python<'_>, terms: &Terms) -> Made {
        let element = terms.local().element();
        let round = move |parts: &[_]| Number::total(parts, element);
        // SAFETY: the terms hold their arrays, which have checked them.
        self.start(py, |comm| unsafe { comm.start_total_raw(terms.local(), round) })
    }

    fn make<C: Call>(&self, py: Python<'_>, mut call: C) -> Made {
        match self.blocks {
            true => self.member.call(py, |comm| comm.run(call.operation())).map(|()| py.None()),
            false => self.start(py, |comm| Ok(comm.start(call, C::operation)?)),
        }
    }

    /// Starts a call, and waits for it if these block.
    fn start<B: Outcome>(
        &self,
        py: Python<'_>,
        start: impl FnOnce(&mut Communicator) -> ringfold::Result<ringfold::Request<B>> + Send,
    ) -> Made {
        match self.blocks {
            true => self.member.call(py, |comm| start(comm)?.wait())?.result(py),
            false => Request::start(py, &self.member, start)?.into_py_any(py),
        }
    }
}

impl Outcome for Described {}

impl Outcome for Barrier {}

impl Call for Described {
    fn operation(&mut self) -> Operation<'_> {
        let Self(buffers, form) = &*self;
        with_element!(buffers.dtype(), |T| {
            let (from, to) = buffers.parts::<T>();
            match *form {
                Form::AllReduce(op) => Operation::all_reduce(from, to, op),
                Form::Reduce(op, root) => Operation::reduce(from, to, op, root),
                Form::ReduceScatter(ref cut, op) => {
                    Operation::reduce_scatter(from, to, by(cut), op)
                }
                Form::Scan(op) => Operation::scan(from, to, op),
                Form::ExclusiveScan(op) => Operation::exclusive_scan(from, to, op),
                Form::Broadcast(root) => Operation::broadcast(from, to, root),
                Form::AllGather(ref cut) => Operation::all_gather(from, to, by(cut)),
                Form::Gather(ref cut, root) => Operation::gather(from, to, by(cut), root),
                Form::Scatter(ref cut, root) => Operation::scatter(from, to, by(cut), root),
                Form::AllToAll(ref a, ref b) => Operation::all_to_all(from, to, by(a), by(b)),
            }
        })
    }
}

impl Call for Barrier {
    fn operation(&mut self) -> Operation<'_> {
        Operation::barrier()
    }
}

/// The objects of any iterable.
fn listed<T: PyClass>(objects: &Bound<'_, PyAny>) -> PyResult<Vec<Py<T>>> {
    objects.try_iter()?.map(|object| Ok(object?.cast_into()?.unbind())).collect()
}

fn by(counts: &Counts) -> Shares<'_> {
    counts.as_deref().map_or(Shares::Even, Shares::Counts)
}

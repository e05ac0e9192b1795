//! Exact sums that the program fills itself.

use std::sync::Mutex;

use pyo3::prelude::*;
use pyo3::types::{PyComplex, PyFloat};
use ringfold::raw::lock;
use ringfold::{Communicator, InPlace, LocalSum, Op, Operation, Settings, Type, bf16, f16};

use crate::array::Array;
use crate::collectives::Call;
use crate::element::Dtype;
use crate::waiting::{refusal, released};

/// A real and an imaginary part.
type Parts = [ringfold::Accumulator; 2];

/// An exact sum of real or complex terms, in any order.
#[pyclass(module = "ringfold")]
pub struct Accumulator(
    /// Absent while a [`Merger`] has them.
    Option<Parts>,
);

/// An all-reduce of accumulators, which has their parts until it is dropped.
pub struct Merger {
    sums: Vec<Py<Accumulator>>,
    parts: Vec<Parts>,
}

/// Terms in arrays that their holder keeps alive.
pub struct Terms(pub LocalSum);

// SAFETY: its pointers are only read.
unsafe impl Send for Terms {}

#[pymethods]
impl Accumulator {
    /// The sum of nothing, which rounds to +0.
    #[new]
    fn new() -> Self {
        Self(Some(Parts::default()))
    }

    /// Adds one real term. An array is many times faster.
    fn add(&mut self, term: f64) -> PyResult<()> {
        self.parts().map(|[real, _]| real.add(term))
    }

    /// Adds the exact product of two real factors.
    fn add_product(&mut self, a: f64, b: f64) -> PyResult<()> {
        self.parts().map(|[real, _]| real.add_product(a, b))
    }

    /// Adds every element of an array.
    fn add_slice(&mut self, terms: &Bound<'_, PyAny>) -> PyResult<()> {
        let array = Array::new("terms", terms)?;
        self.add_terms(terms.py(), Terms(array.terms(None)?))
    }

    /// Adds the exact product conj(a) × b of each pair of elements.
    fn add_products(&mut self, a: &Bound<'_, PyAny>, b: &Bound<'_, PyAny>) -> PyResult<()> {
        let arrays = (Array::new("a", a)?, Array::new("b", b)?);
        self.add_terms(a.py(), Terms(arrays.0.terms(Some(&arrays.1))?))
    }

    /// Adds all of another's terms.
    fn merge(own: &Bound<'_, Self>, other: &Bound<'_, Self>) -> PyResult<()> {
        let parts = *other.try_borrow_mut()?.parts()?;
        absorb(own.try_borrow_mut()?.parts()?, &parts);
        Ok(())
    }

    /// The sum, rounded once to a floating-point type. A real one gets the real part.
    #[pyo3(signature = (dtype = None))]
    fn round<'py>(
        &mut self,
        py: Python<'py>,
        dtype: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        rounded(py, self.parts()?, dtype.map_or(Ok(Dtype::FLOAT64), Dtype::named)?.element)
    }
}

impl Accumulator {
    /// A total among one rank adds terms wherever they lie.
    fn add_terms(&mut self, py: Python<'_>, terms: Terms) -> PyResult<()> {
        static IDLE: Mutex<Vec<Communicator>> = Mutex::new(Vec::new());
        let own = self.parts()?;
        let parts = released(py, || {
            let idle = lock(&IDLE).pop();
            let new = || {
                Ok::<_, ringfold::Error>(Communicator::threads(1, &Settings::default())?.remove(0))
            };
            let mut alone = idle.map_or_else(new, Ok)?;
            terms.total(&mut alone).inspect(|_| lock(&IDLE).push(alone))
        })?;
        absorb(own, &parts);
        Ok(())
    }

    fn parts(&mut self) -> PyResult<&mut Parts> {
        self.0.as_mut().ok_or_else(|| refusal("the accumulator is in a merge; wait for that first"))
    }
}

impl Terms {
    pub fn total(self, communicator: &mut Communicator) -> ringfold::Result<Parts> {
        // SAFETY: an array has checked them.
        unsafe { communicator.total_raw(&self.0) }
    }
}

impl Merger {
    pub fn new(py: Python<'_>, sums: Vec<Py<Accumulator>>) -> PyResult<Self> {
        let mut merger = Self { parts: Vec::with_capacity(sums.len()), sums };
        for sum in &merger.sums {
            let sum = &mut *sum.try_borrow_mut(py)?;
            merger.parts.push(*sum.parts()?);
            sum.0 = None;
        }
        Ok(merger)
    }
}

impl Call for Merger {
    fn operation(&mut self) -> Operation<'_> {
        self.parts.as_flattened_mut().iter_mut().for_each(|part| _ = part.words());
        Operation::all_reduce(InPlace, bytemuck::cast_slice_mut::<_, i64>(&mut self.parts), Op::Sum)
    }
}

impl Drop for Merger {
    fn drop(&mut self) {
        // An accumulator without parts is borrowed only for as long as it takes to refuse, under the GIL.
        Python::try_attach(|py| {
            let all = self.sums.iter().zip(&self.parts);
            all.for_each(|(sum, parts)| sum.borrow_mut(py).0 = Some(*parts));
        });
    }
}

/// A Python number with the value that some parts have in a type.
pub fn rounded<'py>(
    py: Python<'py>,
    [real, imaginary]: &Parts,
    element: Type,
) -> PyResult<Bound<'py, PyAny>> {
    let round = |part: &ringfold::Accumulator| match element {
        Type::F64 | Type::C64 => Ok(part.round::<f64>()),
        Type::F32 | Type::C32 => Ok(part.round::<f32>().into()),
        Type::F16 => Ok(part.round::<f16>().into()),
        Type::BF16 => Ok(part.round::<bf16>().into()),
        _ => Err(refusal("a sum is rounded to a floating-point type, such as float64")),
    };
    Ok(match element {
        Type::C32 | Type::C64 => {
            PyComplex::from_doubles(py, round(real)?, round(imaginary)?).into_any()
        }
        _ => PyFloat::new(py, round(real)?).into_any(),
    })
}

fn absorb(own: &mut Parts, other: &Parts) {
    own.iter_mut().zip(other).for_each(|(own, other)| own.merge(other));
}

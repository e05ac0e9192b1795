//! Exact sums that the program fills itself.

use pyo3::prelude::*;
use ringfold::raw::add_exactly;

use crate::element::Dtype;
use crate::request::Outcome;
use crate::terms::{Number, Terms};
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
    fn add_slice(&mut self, elements: &Bound<'_, PyAny>) -> PyResult<()> {
        self.add_terms(elements.py(), &Terms::sum(elements)?)
    }

    /// Adds the exact product conj(a) × b of each pair of elements.
    fn add_products(&mut self, a: &Bound<'_, PyAny>, b: &Bound<'_, PyAny>) -> PyResult<()> {
        self.add_terms(a.py(), &Terms::dot(a, b)?)
    }

    /// Adds all of another's terms.
    fn merge(own: &Bound<'_, Self>, other: &Bound<'_, Self>) -> PyResult<()> {
        let parts = *other.try_borrow_mut()?.parts()?;
        own.try_borrow_mut()?
            .parts()?
            .iter_mut()
            .zip(&parts)
            .for_each(|(own, other)| own.merge(other));
        Ok(())
    }

    /// The sum, rounded once to a floating-point type. A real one gets the real part.
    #[pyo3(signature = (dtype = None))]
    fn round(&mut self, dtype: Option<&Bound<'_, PyAny>>) -> PyResult<Number> {
        let element = dtype.map_or(Ok(Dtype::FLOAT64), Dtype::named)?.element;
        let refused = || refusal("a sum is rounded to a floating-point type, such as float64");
        Number::rounded(self.parts()?, element).ok_or_else(refused)
    }
}

impl Accumulator {
    fn add_terms(&mut self, py: Python<'_>, terms: &Terms) -> PyResult<()> {
        let own = self.parts()?;
        // SAFETY: the terms hold their arrays, which have checked them.
        released(py, || unsafe { add_exactly(terms.local(), own) })
    }

    fn parts(&mut self) -> PyResult<&mut Parts> {
        self.0.as_mut().ok_or_else(|| {
            refusal("the accumulator is in a merge already; list it once, and wait for that merge")
        })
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

impl AsMut<[ringfold::Accumulator]> for Merger {
    fn as_mut(&mut self) -> &mut [ringfold::Accumulator] {
        self.parts.as_flattened_mut()
    }
}

impl Outcome for Merger {}

impl Drop for Merger {
    fn drop(&mut self) {
        // An accumulator without parts is borrowed only for as long as it takes to refuse, under the GIL.
        Python::try_attach(|py| {
            let all = self.sums.iter().zip(&self.parts);
            all.for_each(|(sum, parts)| sum.borrow_mut(py).0 = Some(*parts));
        });
    }
}

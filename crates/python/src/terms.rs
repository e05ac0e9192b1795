//! The terms of exact totals, and their results.

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyComplex;
use ringfold::{Accumulator, LocalSum, Type, bf16, f16};

use crate::array::Array;
use crate::request::Outcome;

/// A rank's terms of one among several totals.
#[pyclass(module = "ringfold", frozen)]
pub struct Terms {
    local: LocalSum,
    /// That of the arrays, which a norm's own may not be.
    pub element: Type,
    _arrays: (Array, Option<Array>),
}

/// A total that has been rounded.
#[derive(Clone, Copy)]
pub enum Number {
    Real(f64),
    Complex(f64, f64),
}

// SAFETY: its pointers are only read, and it holds their arrays.
unsafe impl Send for Terms {}
// SAFETY: as above.
unsafe impl Sync for Terms {}

#[pymethods]
impl Terms {
    /// Those of a communicator's `sum`.
    #[staticmethod]
    pub fn sum(elements: &Bound<'_, PyAny>) -> PyResult<Self> {
        Self::new(Array::new("elements", elements)?, None)
    }

    /// Those of its `dot`.
    #[staticmethod]
    pub fn dot(a: &Bound<'_, PyAny>, b: &Bound<'_, PyAny>) -> PyResult<Self> {
        Self::new(Array::new("a", a)?, Some(Array::new("b", b)?))
    }

    /// Those of its `norm2`.
    #[staticmethod]
    pub fn norm2(elements: &Bound<'_, PyAny>) -> PyResult<Self> {
        Self::sum(elements).map(|sum| Self { local: sum.local.squares(), ..sum })
    }
}

impl Terms {
    /// It is valid for as long as this is.
    pub fn local(&self) -> &LocalSum {
        &self.local
    }

    fn new(a: Array, b: Option<Array>) -> PyResult<Self> {
        let local = a.terms(b.as_ref())?;
        Ok(Self { local, element: local.element(), _arrays: (a, b) })
    }
}

impl Number {
    /// The value that some [parts](Accumulator::parts) have in a type, if that is a floating-point one.
    pub fn rounded(parts: &[Accumulator], element: Type) -> Option<Self> {
        let round = |part: &Accumulator| match element {
            Type::F64 | Type::C64 => Some(part.round::<f64>()),
            Type::F32 | Type::C32 => Some(part.round::<f32>().into()),
            Type::F16 => Some(part.round::<f16>().into()),
            Type::BF16 => Some(part.round::<bf16>().into()),
            _ => None,
        };
        Some(match Accumulator::parts(element) {
            1 => Self::Real(round(&parts[0])?),
            _ => Self::Complex(round(&parts[0])?, round(&parts[1])?),
        })
    }

    /// That of the total of some terms, which are floats.
    pub fn total(parts: &[Accumulator], element: Type) -> Self {
        Self::rounded(parts, element).expect("terms are floats")
    }
}

impl<'py> IntoPyObject<'py> for Number {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = std::convert::Infallible;

    fn into_pyobject(self, py: Python<'py>) -> Result<Self::Output, Self::Error> {
        Ok(match self {
            Self::Real(value) => value.into_pyobject(py)?.into_any(),
            Self::Complex(real, imaginary) => {
                PyComplex::from_doubles(py, real, imaginary).into_any()
            }
        })
    }
}

impl Outcome for Number {
    fn result(&self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        self.into_py_any(py)
    }
}

impl Outcome for Vec<Number> {
    fn result(&self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        self.clone().into_py_any(py)
    }
}

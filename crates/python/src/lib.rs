//! The Python module `ringfold._native`. It only checks arguments, converts them and calls.
//!
//! `ringfold/_native.pyi` has its types, and `tests` its tests.

mod accumulator;
mod array;
mod collectives;
mod communicator;
mod element;
mod member;
mod partition;
mod request;
mod settings;
mod terms;
mod transfer;
mod waiting;

#[pyo3::pymodule]
mod _native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        accumulator::Accumulator,
        collectives::Collectives,
        communicator::{Communicator, Registration},
        partition::{Halo, Part, Partition, Spread},
        request::Request,
        terms::Terms,
        transfer::Transfer,
        waiting::Error,
    };

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        crate::waiting::obey_signals();
        module.add("__version__", env!("CARGO_PKG_VERSION"))
    }
}

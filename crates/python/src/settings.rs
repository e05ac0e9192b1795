//! Settings that are given as keywords.

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use ringfold::{Procs, Settings};

use crate::partition::grid;
use crate::waiting::{parse, refusal};

/// Those of the environment, changed by the `keywords` that are not None.
pub fn settings(keywords: Option<&Bound<'_, PyDict>>) -> PyResult<Settings> {
    let mut settings = Settings::from_env().map_err(refusal)?;
    for (name, value) in keywords.into_iter().flatten().filter(|(_, value)| !value.is_none()) {
        let text = value.to_string();
        match &*name.to_string() {
            "rule" => settings.rule = parse(&text)?,
            "procs" => settings.procs = parse(&text).or_else(|_| grid(&value).map(Procs::Grid))?,
            "transport" => settings.transport = parse(&text)?,
            "network" => settings.network = Some(parse(&text)?),
            "timeout" => settings.timeout = Some(Settings::parse_timeout(&text).map_err(refusal)?),
            "record" => settings.record = Some(value.extract()?),
            "checksum" => settings.checksum = value.extract()?,
            "cuda_aware" => settings.cuda_aware = value.extract()?,
            "register_all" => settings.register_all = value.extract()?,
            name => {
                return Err(PyTypeError::new_err(format!(
                    "{name} is not a setting; use rule, procs, transport, network, timeout, \
                     record, checksum, cuda_aware or register_all"
                )));
            }
        }
    }
    Ok(settings)
}

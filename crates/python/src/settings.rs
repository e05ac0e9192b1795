//! Settings that are given as keywords.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};
use ringfold::Settings;

use crate::partition::grid;
use crate::waiting::refusal;

/// Those of the environment, changed by the `keywords` that are not None.
pub fn settings(keywords: Option<&Bound<'_, PyDict>>) -> PyResult<Settings> {
    let mut settings = Settings::from_env().map_err(refusal)?;
    for (name, value) in keywords.into_iter().flatten().filter(|(_, value)| !value.is_none()) {
        let name = name.to_string();
        let text = match &*name {
            "procs" if !value.is_instance_of::<PyString>() => grid(&value)?.to_string(),
            "record" => value.extract::<PathBuf>()?.to_string_lossy().into(),
            _ => value.to_string(),
        };
        settings.set(&name, &text).map_err(refusal)?;
    }
    Ok(settings)
}

//! `libringfold`: the C interface, which the Fortran module wraps.
//!
//! An export only checks, converts and calls. Its comment becomes part of `ringfold.h`, so it speaks
//! C. All exports have the same safety contract, which heads that file: see `cbindgen.toml`.

#![allow(non_camel_case_types, reason = "these are the names that C sees")]

mod accumulator;
mod arguments;
mod callbacks;
mod codes;
mod comm;
mod create;
mod derive;
mod exact;
mod forms;
mod op;
mod partition;
mod pointer;
mod registration;
mod request;
mod settings;
mod status;
mod transfer;

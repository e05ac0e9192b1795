//! `libringfold`: the C interface, which the Fortran module wraps.
//!
//! An export only checks, converts and calls. Its comment becomes part of `ringfold.h`, so it speaks
//! C. All exports have the same safety contract, which heads that file: see `cbindgen.toml`.

#![allow(non_camel_case_types, reason = "these are the names that C sees")]

mod arguments;
mod blocking;
mod callbacks;
mod codes;
mod comm;
mod create;
mod enqueued;
mod exact;
mod halo;
mod nonblocking;
mod persistent;
mod pointer;
mod registration;
mod request;
mod status;

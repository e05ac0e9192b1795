//! The committed header and Fortran module are what the source generates. `UPDATE=1` rewrites them.

mod fortran;

use std::{env, fs};

#[test]
fn generated_files_are_current() {
    let config = cbindgen::Config::from_file("cbindgen.toml").unwrap();
    let builder = cbindgen::Builder::new().with_config(config).with_src("src/lib.rs");
    let mut header = Vec::new();
    builder.generate().unwrap().write(&mut header);
    let header = String::from_utf8(header).unwrap();
    expect("include/ringfold.h", &header);
    expect("fortran/ringfold.f90", &fortran::module(&header));
}

#[test]
fn every_export_is_tested() {
    let read = |path| fs::read_to_string(path).unwrap();
    let tests = [
        "tests/collectives.c",
        "tests/exact.c",
        "tests/handles.c",
        "tests/halo.c",
        "tests/mpi.c",
        "../../tests/gpu/api.cu",
    ]
    .map(read)
    .concat();
    for function in fortran::functions(&read("include/ringfold.h")) {
        let name = function.name.trim_end_matches("_handle");
        // The tests on a GPU name each call once, for all its forms.
        let calls = [format!("{name}("), name.replace("ringfold_enqueue_", "CALL(") + ","];
        assert!(calls.iter().any(|call| tests.contains(call)), "no test calls {name}");
    }
}

fn expect(path: &str, text: &str) {
    if env::var_os("UPDATE").is_some() {
        fs::write(path, text).unwrap();
    }
    let cure = "run: UPDATE=1 cargo test -p ringfold-capi";
    assert!(fs::read_to_string(path).unwrap() == text, "{path} is stale; {cure}");
}

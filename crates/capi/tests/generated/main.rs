//! The committed header and Fortran module are what the source generates. `UPDATE=1` rewrites them.

mod fortran;

use std::{env, fs};

/// The exports that `forms.rs` makes, as source that cbindgen can read.
macro_rules! collectives {
    ($($(#[doc = $doc:literal])* $name:ident($($given:ident: $kind:ty),*) = $arguments:expr;)*) => {
        [$(forms(&[$($doc),*], stringify!($name), stringify!($($given: $kind,)*))),*].concat()
    };
}

fn forms(doc: &[&str], name: &str, parameters: &str) -> String {
    let (request, stream) = ("request: *mut *mut ringfold_request", "stream: *mut c_void");
    let export = |doc: String, name: String, last: &str| {
        let signature = format!("ringfold_{name}(comm: *mut ringfold_comm, {parameters} {last})");
        format!("///{doc}\n#[no_mangle]\npub extern \"C\" fn {signature} -> c_int {{}}\n")
    };
    [
        export(doc.join("\n///"), name.into(), ""),
        export(format!(" Starts ringfold_{name}."), format!("i{name}"), request),
        export(format!(" Prepares ringfold_{name}."), format!("{name}_init"), request),
        export(format!(" Enqueues ringfold_{name}."), format!("enqueue_{name}"), stream),
    ]
    .concat()
}

#[test]
fn generated_files_are_current() {
    let collectives = concat!(env!("CARGO_TARGET_TMPDIR"), "/collectives.rs");
    fs::write(collectives, include!("../../src/collectives.rs")).unwrap();
    let config = cbindgen::Config::from_file("cbindgen.toml").unwrap();
    let builder =
        cbindgen::Builder::new().with_config(config).with_src(collectives).with_src("src/lib.rs");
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
        "tests/arrays.c",
        "tests/custom.c",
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

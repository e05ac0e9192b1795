//! Gives the shared library the name under which it is installed.

fn main() {
    let major = env!("CARGO_PKG_VERSION_MAJOR");
    println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libringfold.so.{major}");
    println!("cargo::rerun-if-changed=build.rs");
}

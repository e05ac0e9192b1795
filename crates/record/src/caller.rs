//! Finding the program's own frame on the stack, and naming it alike in every run.

use std::collections::BTreeMap;
use std::ffi::{CStr, OsStr, c_char};
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::ptr::null_mut;
use std::sync::Mutex;

use cpp_demangle::DemangleOptions;
use memmap2::Mmap;
use object::read::elf::{ElfFile64, Sym};
use object::{Endianness, elf};

use crate::{Site, lock};

/// How the file names of ringfold's libraries and of MPI's, with their bindings, start.
const INNER_MODULES: [&str; 5] = ["libringfold", "libmpi", "libpmpi", "libfmpich", "mca_"];
/// How ringfold's Rust functions start, where it is linked into the program.
const INNER_PATHS: [&str; 3] = ["record::", "ringfold::", "ringfold_c::"];

/// The start of glibc's `struct link_map`.
#[repr(C)]
struct LinkMap {
    /// What loading has added to every address in the file.
    bias: usize,
    /// Empty for the executable.
    path: *const c_char,
}

/// The first answer that `judge` gives for the address of a call on the stack, innermost first.
pub fn find<T>(mut judge: impl FnMut(usize) -> Option<T>) -> Option<T> {
    let mut frames = [null_mut(); 64];
    // Unwinding costs by the frame, and the program's is nearly always among the first few.
    for depth in [8, frames.len()] {
        // SAFETY: the array has room for that many.
        let found = unsafe { libc::backtrace(frames.as_mut_ptr(), depth as _) } as usize;
        for frame in &frames[..found] {
            // A return address may already belong to the next line, or function.
            if let Some(answer) = judge(frame.addr().wrapping_sub(1)) {
                return Some(answer);
            }
        }
    }
    None
}

/// The site at `address`, unless that is in ringfold or MPI. Slow.
pub fn describe(address: usize) -> Option<Site> {
    const RTLD_DL_LINKMAP: i32 = 2;
    // SAFETY: `dladdr1` takes any address. What it gives lives as long as the module, which has a
    // frame on this stack.
    let (bias, path, exported) = unsafe {
        let (mut info, mut map) = (std::mem::zeroed(), null_mut());
        if libc::dladdr1(address as _, &mut info, &mut map, RTLD_DL_LINKMAP) == 0 {
            return Some(Site::unknown());
        }
        let LinkMap { bias, path } = *map.cast();
        let exported = info.dli_sname.as_ref().map(|_| CStr::from_ptr(info.dli_sname));
        (bias, OsStr::from_bytes(CStr::from_ptr(path).to_bytes()), exported)
    };
    let path =
        if path.is_empty() { std::env::current_exe().unwrap_or_default() } else { path.into() };
    let module = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    if INNER_MODULES.iter().any(|start| module.starts_with(start)) {
        return None;
    }
    let offset = address.wrapping_sub(bias) as u64;
    let symbol = exported.map(|name| name.to_string_lossy().into());
    let symbol = symbol.or_else(|| local_symbol(&path, offset)).map(demangle).unwrap_or_default();
    (!is_inner(&symbol)).then_some(Site { module, offset, symbol })
}

impl Site {
    /// Stands for code that no file holds, or a stack that cannot be unwound.
    pub(crate) fn unknown() -> Self {
        Self { module: "unknown".into(), ..Self::default() }
    }
}

fn is_inner(symbol: &str) -> bool {
    match symbol.contains("::") {
        true => INNER_PATHS.iter().any(|start| symbol.trim_start_matches('<').starts_with(start)),
        false => symbol.trim_start_matches('_').starts_with("ringfold_"),
    }
}

/// The function at `offset` according to the file's symbol table, which is not loaded with it.
fn local_symbol(path: &Path, offset: u64) -> Option<String> {
    static IMAGES: Mutex<BTreeMap<PathBuf, Option<Mmap>>> = Mutex::new(BTreeMap::new());
    // SAFETY: the process runs this file's code, so it already relies on the file not changing.
    let map = || unsafe { Mmap::map(&File::open(path).ok()?) }.ok();
    let mut images = lock(&IMAGES);
    let image = images.entry(path.into()).or_insert_with(map).as_deref()?;
    let file = ElfFile64::<Endianness>::parse(image).ok()?;
    let (table, endian) = (file.elf_symbol_table(), file.endian());
    let function = table.iter().find(|symbol| {
        symbol.st_type() == elf::STT_FUNC
            && offset.wrapping_sub(symbol.st_value(endian)) < symbol.st_size(endian)
    })?;
    Some(String::from_utf8_lossy(table.symbol_name(endian, function).ok()?).into())
}

/// A Rust or C++ name as its author knows it, without parameters.
fn demangle(symbol: String) -> String {
    if let Ok(rust) = rustc_demangle::try_demangle(&symbol) {
        return format!("{rust:#}");
    }
    let options = DemangleOptions::new().no_params().no_return_type();
    let cpp = || cpp_demangle::Symbol::new(&symbol).ok()?.demangle(&options).ok();
    // Any short C name would pass for the name of a type.
    symbol.starts_with("_Z").then(cpp).flatten().unwrap_or(symbol)
}

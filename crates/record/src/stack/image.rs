//! The file of an executable or a library that this process has loaded.

use std::ffi::{CStr, OsStr, c_int, c_void};
use std::fs::File;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use cpp_demangle::DemangleOptions;
use framehop::{ExplicitModuleSectionInfo, Module};
use memmap2::Mmap;
use object::read::elf::{ElfFile64, Sym};
use object::{Endianness, Object, ObjectSection, elf};

use crate::{Origin, Site, lock};

/// How the file names of ringfold's libraries and of MPI's, with their bindings, start.
const INNER_MODULES: [&str; 5] = ["libringfold", "libmpi", "libpmpi", "libfmpich", "mca_"];
/// How ringfold's Rust functions start, where it is linked into the program.
const INNER_PATHS: [&str; 3] = ["record::", "ringfold::", "ringfold_c::"];

pub type Elf<'a> = ElfFile64<'a, Endianness>;

pub struct Image {
    /// What loading has added to every address in the file.
    bias: u64,
    /// The file name by which it was loaded.
    name: String,
    origin: Origin,
    is_inner: bool,
    /// In the order of their addresses.
    functions: Vec<Function>,
    pub unwinding: Module<&'static [u8]>,
}

struct Function {
    code: Range<u64>,
    /// It ends at the first zero. Few of the names are ever needed.
    name: &'static [u8],
}

impl Image {
    /// That which holds an address. The first use of each is slow, and it is then kept for good.
    pub fn at(address: u64) -> Option<&'static Self> {
        static KNOWN: Mutex<Vec<&Image>> = Mutex::new(Vec::new());
        // This takes the dynamic linker's lock, so it must not hold ours.
        let (bias, name, code) = loaded_at(address)?;
        let mut known = lock(&KNOWN);
        known.iter().copied().find(|it| it.bias == bias && it.name == name).or_else(|| {
            known.push(Box::leak(Self::open(bias, name, code).into()));
            known.last().copied()
        })
    }

    /// The site at an address in it, unless that is in ringfold or MPI.
    pub fn site(&self, address: u64) -> Option<Site> {
        let offset = address - self.bias;
        let before = self.functions.partition_point(|it| it.code.start <= offset);
        let function = self.functions[..before].last().filter(|it| it.code.contains(&offset));
        let name = function.and_then(|it| CStr::from_bytes_until_nul(it.name).ok());
        let symbol = demangle(&name.unwrap_or_default().to_string_lossy());
        let (module, origin) = (self.name.clone(), self.origin.clone());
        let is_inner = self.is_inner || is_inner(&symbol);
        (!is_inner).then_some(Site { module, offset, symbol, origin })
    }

    fn open(bias: u64, name: String, code: Range<u64>) -> Self {
        // The path by which it was loaded may be relative to an earlier working directory.
        let (_, path) = mapping_at(code.start).unwrap_or_default();
        let file = load(&path);
        let section = |name| {
            let section = file.as_ref()?.section_by_name(name)?;
            Some((section.address()..section.address() + section.size(), section.data().ok()?))
        };
        let (eh_frame_svma, eh_frame) = section(".eh_frame").unzip();
        let (eh_frame_hdr_svma, eh_frame_hdr) = section(".eh_frame_hdr").unzip();
        let sections = ExplicitModuleSectionInfo {
            text_svma: section(".text").unzip().0,
            got_svma: section(".got").unzip().0,
            eh_frame_svma,
            eh_frame,
            eh_frame_hdr_svma,
            eh_frame_hdr,
            ..Default::default()
        };
        let is_inner = INNER_MODULES.iter().any(|start| name.starts_with(start));
        Self {
            bias,
            name,
            origin: Origin { path, build: file.as_ref().map(build_id).unwrap_or_default() },
            is_inner,
            functions: file.as_ref().filter(|_| !is_inner).map(functions).unwrap_or_default(),
            unwinding: Module::new(String::new(), code, bias, sections),
        }
    }
}

/// A file of code, which stays mapped.
pub fn load(path: &str) -> Option<Elf<'static>> {
    let file = Path::new(path).is_file().then(|| File::open(path))?.ok()?;
    // SAFETY: a linker replaces such a file, and does not change it, since processes may be running it.
    let bytes = unsafe { Mmap::map(&file) }.ok()?;
    Elf::parse(&Box::leak(Box::new(bytes))[..]).ok()
}

/// In hexadecimal, or nothing.
pub fn build_id(file: &Elf<'_>) -> String {
    let bytes = file.build_id().ok().flatten().unwrap_or_default();
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The mapping at an address, and the path of its file.
#[cold]
pub fn mapping_at(address: u64) -> Option<(Range<u64>, String)> {
    String::from_utf8_lossy(&std::fs::read("/proc/self/maps").ok()?).lines().find_map(|line| {
        let (start, end) = line.split(' ').next()?.split_once('-')?;
        let [start, end] = [start, end].map(|it| u64::from_str_radix(it, 16).ok());
        let path = || line.find('/').map_or("", |at| &line[at..]).into();
        Some(start?..end?).filter(|it| it.contains(&address)).map(|mapping| (mapping, path()))
    })
}

/// The bias, the file name and the segment of what is loaded at an address.
fn loaded_at(address: u64) -> Option<(u64, String, Range<u64>)> {
    type Search = (u64, Option<(u64, PathBuf, Range<u64>)>);
    unsafe extern "C" fn visit(
        info: *mut libc::dl_phdr_info,
        _: usize,
        data: *mut c_void,
    ) -> c_int {
        // SAFETY: the dynamic linker describes a module, and passes the search on.
        unsafe {
            let ((address, found), info) = (&mut *data.cast::<Search>(), &*info);
            let headers = std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into());
            let mut segments = headers.iter().filter(|it| it.p_type == libc::PT_LOAD).map(|it| {
                let start = info.dlpi_addr.wrapping_add(it.p_vaddr);
                start..start + it.p_memsz
            });
            let path = || OsStr::from_bytes(CStr::from_ptr(info.dlpi_name).to_bytes()).into();
            *found =
                segments.find(|it| it.contains(address)).map(|it| (info.dlpi_addr, path(), it));
            found.is_some().into()
        }
    }
    let mut search: Search = (address, None);
    // SAFETY: the callback takes that search.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut search).cast()) };
    let (bias, path, code) = search.1?;
    // The executable has no name there.
    let path = if path.as_os_str().is_empty() { std::env::current_exe().ok()? } else { path };
    Some((bias, path.file_name()?.to_string_lossy().into(), code))
}

/// Of several names for one function, an exported one comes last.
fn functions(file: &Elf<'static>) -> Vec<Function> {
    let (endian, mut found) = (file.endian(), Vec::new());
    for table in [file.elf_symbol_table(), file.elf_dynamic_symbol_table()] {
        let names = file.section_by_index(table.string_section()).and_then(|it| it.data());
        found.extend(table.iter().filter(|it| it.st_type() == elf::STT_FUNC).filter_map(|it| {
            let code = it.st_value(endian)..it.st_value(endian) + it.st_size(endian);
            let name = names.ok()?.get(it.st_name(endian) as usize..)?;
            (!code.is_empty()).then_some(Function { code, name })
        }));
    }
    found.sort_by_key(|it| it.code.start);
    found
}

fn is_inner(symbol: &str) -> bool {
    match symbol.contains("::") {
        true => INNER_PATHS.iter().any(|start| symbol.trim_start_matches('<').starts_with(start)),
        false => symbol.trim_start_matches('_').starts_with("ringfold_"),
    }
}

/// A Rust or C++ name as its author knows it, without parameters.
fn demangle(symbol: &str) -> String {
    if let Ok(rust) = rustc_demangle::try_demangle(symbol) {
        return format!("{rust:#}");
    }
    let options = DemangleOptions::new().no_params().no_return_type();
    let cpp = || cpp_demangle::Symbol::new(symbol).ok()?.demangle(&options).ok();
    // Any short C name would pass for the name of a type.
    symbol.starts_with("_Z").then(cpp).flatten().unwrap_or_else(|| symbol.into())
}

//! Tells whether an executable has MPI linked into it, where no preload can get at its calls.
//!
//! Symbols would not do: stripping removes them, and profilers and serial stubs define the same
//! ones. But each family of MPIs has a string of its own in the code that `MPI_Init` runs.

use std::fmt::{self, Display};
use std::fs::File;
use std::path::{Path, PathBuf};

use memchr::memmem;
use memmap2::Mmap;
use object::read::elf::{ElfFile64, ProgramHeader};
use object::{Endianness, Object, ObjectSection, ObjectSymbol, elf};

/// Each family, and its string. MPICH's names a setting that programs have no reason to touch.
const MARKS: [(&str, &str); 2] = [
    ("MPICH or a derivative", "MPIR_CVAR_SCATTER_INTER_SHORT_MSG_SIZE"),
    ("Open MPI", "ompi_mpi_init: ompi_"),
];

/// No MPI fits in a smaller file, and most of the tools that scripts run do.
const SMALLEST_BYTES: u64 = 256 << 10;

/// An executable that holds its own MPI. It displays as the cause and the cure.
#[derive(Debug)]
pub struct StaticMpi {
    /// Whether the dynamic loader starts it, and so runs the constructors of what is preloaded.
    pub is_dynamic: bool,
    program: PathBuf,
    family: &'static str,
}

impl StaticMpi {
    /// Looks at a file. One that is no executable, or cannot be read, holds no MPI.
    pub fn find(program: &Path) -> Option<Self> {
        program.metadata().ok().filter(|file| file.len() >= SMALLEST_BYTES)?;
        // SAFETY: the process runs this file or is about to, so it relies on it not changing.
        let image = unsafe { Mmap::map(&File::open(program).ok()?) }.ok()?;
        let file = ElfFile64::<Endianness>::parse(&*image).ok()?;
        if imports_init(&file) {
            return None;
        }
        let constants = file.section_by_name(".rodata").and_then(|section| section.data().ok());
        let holds = |mark: &str| memmem::find(constants.unwrap_or(&image), mark.as_bytes());
        let mut found = MARKS.iter().filter(|(_, mark)| holds(mark).is_some());
        // A file with both marks holds this very table.
        let (Some(&(family, _)), None) = (found.next(), found.next()) else { return None };
        let mut segments = file.elf_program_headers().iter();
        let is_dynamic = segments.any(|segment| segment.p_type(file.endian()) == elf::PT_INTERP);
        let program = program.canonicalize().unwrap_or_else(|_| program.into());
        Some(Self { is_dynamic, program, family })
    }
}

impl Display for StaticMpi {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} has MPI ({}) linked statically, so ringfold can serve none of its calls; \
             link it with the shared MPI library",
            self.program.display(),
            self.family
        )
    }
}

/// Whether it gets some binding's `MPI_Init` from the loader. This spares most MPI programs, however
/// large, from having their constants read.
fn imports_init(file: &ElfFile64<'_>) -> bool {
    let is_init = |name: &str| {
        let start = name.trim_start_matches(['P', 'p']).get(.."mpi_init".len());
        start.is_some_and(|start| start.eq_ignore_ascii_case("mpi_init"))
    };
    let mut imports = file.dynamic_symbols().filter(|symbol| symbol.is_undefined());
    imports.any(|symbol| symbol.name().is_ok_and(is_init))
}

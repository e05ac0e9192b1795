//! Finds and loads the MPI library that the user's own programs would get.

use std::env;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use itertools::Itertools;
use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_LAZY};
use libmpi::{Launch, Mpi, Serves};
use wildmatch::WildMatch;

use super::daemon::Daemon;

pub const CURE: &str = "put the launcher's own on LD_LIBRARY_PATH, or name it with --libmpi PATH";

const OPEN_MPI: &[&str] = &["libmpi.so.40"];
/// MPICH's and Intel's, Debian's MPICH, and MVAPICH's from version 3.
const MPICH: &[&str] = &["libmpi.so.12", "libmpich.so.12", "libmpi.so.0"];
/// Cray builds one for each compiler, whose version may be in the name.
const CRAY: &[&str] = &[
    "libmpi_cray*.so.12",
    "libmpi_gnu*.so.12",
    "libmpi_intel*.so.12",
    "libmpi_nvidia*.so.12",
    "libmpi_amd*.so.12",
    "libmpi_aocc*.so.12",
];

/// Cray's GPU transport libraries, each with how `CRAY_ACCEL_TARGET` starts where it is the right one.
const GPU_TRANSPORTS: [(&str, &str); 2] =
    [("nvidia", "libmpi_gtl_cuda.so*"), ("amd", "libmpi_gtl_hsa.so*")];

/// Loads the library at `named`, or else the best for the launcher, and says which that was.
pub fn load(launch: &Launch, named: Option<&Path>) -> Result<(&'static Mpi, PathBuf)> {
    let names = match launch.serves {
        Serves::OpenMpi => OPEN_MPI.to_vec(),
        Serves::Mpich => [CRAY, MPICH].concat(),
        Serves::Any => [CRAY, &["libmpi.so"], OPEN_MPI, MPICH].concat(),
    };
    let directories = directories(launch);
    // If the user's library is broken, another in its place would only hide that.
    let chosen = named.map(PathBuf::from).or_else(|| files(&directories, &names).next());
    if env::var("MPICH_GPU_SUPPORT_ENABLED").is_ok_and(|value| value == "1") {
        load_gpu_transport(chosen.as_deref(), &directories)?;
    }
    let candidates = chosen.map_or_else(|| for_loader(&names).collect(), |path| vec![path]);
    first_to_load(candidates, |path| Ok((Mpi::open(path.as_os_str())?, path.into())))
        .map_err(|reasons| anyhow!("{reasons}; {CURE}"))
}

/// Where to look, best first, before leaving it to the loader.
fn directories(launch: &Launch) -> Vec<PathBuf> {
    // The system's directories are on many a path, and say nothing of which MPI is meant.
    let system = ["/", "/usr"].map(Path::new).map(installed).concat();
    let paths = ["LD_LIBRARY_PATH", "CRAY_LD_LIBRARY_PATH"].into_iter().filter_map(env::var_os);
    let listed = paths.flat_map(|path| env::split_paths(&path).collect_vec());
    let daemon = Daemon::of(launch).map(|daemon| daemon.program);
    let compiler = which::which("mpicc").ok().and_then(|path| path.canonicalize().ok());
    let prefixes = daemon.iter().chain(&compiler).filter_map(|path| path.ancestors().nth(2));
    listed.filter(|path| !system.contains(path)).chain(prefixes.flat_map(installed)).collect()
}

/// Where an installation may keep its libraries.
fn installed(prefix: &Path) -> Vec<PathBuf> {
    let multiarch = format!("lib/{}-linux-gnu", env::consts::ARCH);
    ["lib", "lib/release", "lib64", &multiarch].map(|directory| prefix.join(directory)).into()
}

/// Cray's MPI aborts in `MPI_Init` if GPU support is asked for and the program lacks this library.
/// Other MPIs have none, and the same variable is often set for them, so finding none is no error.
fn load_gpu_transport(libmpi: Option<&Path>, directories: &[PathBuf]) -> Result<()> {
    let target = env::var("CRAY_ACCEL_TARGET").unwrap_or_default();
    let names = match GPU_TRANSPORTS.iter().find(|(vendor, _)| target.starts_with(vendor)) {
        Some(&(_, name)) => vec![name],
        None => GPU_TRANSPORTS.map(|(_, name)| name).into(),
    };
    // It must be of the same release: VERSION/gtl/lib goes with VERSION/ofi/gnu/12.3/lib.
    let libmpi = libmpi.and_then(|path| path.canonicalize().ok());
    let release = libmpi.iter().flat_map(|path| path.ancestors()).map(|up| up.join("gtl/lib"));
    let beside = libmpi.as_deref().and_then(Path::parent).map(PathBuf::from);
    let directories = release.chain(beside).chain(directories.iter().cloned()).collect_vec();
    let found = files(&directories, &names).collect_vec();
    let is_installed = !found.is_empty();
    let open = |path: &Path| {
        // SAFETY: Cray's programs link this library, and it is never unloaded.
        Ok(unsafe { Library::open(Some(path), RTLD_LAZY | RTLD_GLOBAL) }?.into_raw())
    };
    match is_installed {
        true => first_to_load(found, open).map(drop).context(
            "MPICH_GPU_SUPPORT_ENABLED=1 needs Cray's GPU transport library, which does not load; \
             load the GPU's modules, or unset the variable",
        ),
        false => first_to_load(for_loader(&names), open).map(drop).or(Ok(())),
    }
}

/// The libraries that match any of `names`, by directory and then by name.
fn files(directories: &[PathBuf], names: &[&str]) -> impl Iterator<Item = PathBuf> {
    directories.iter().flat_map(move |directory| {
        let entries = directory.read_dir().into_iter().flatten().flatten();
        let ranked = entries.filter_map(|entry| {
            let file = entry.file_name().into_string().ok()?;
            let place = names.iter().position(|name| WildMatch::new(name).matches(&file))?;
            Some((place, entry.path()))
        });
        ranked.sorted().map(|(_, path)| path).filter(|path| is_elf(path))
    })
}

/// A `libmpi.so` may be only a script for the linker.
fn is_elf(path: &Path) -> bool {
    let mut magic = [0; 4];
    File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok()
        && &magic == b"\x7fELF"
}

/// The names as the loader takes them, to look in its cache.
fn for_loader(names: &[&str]) -> impl Iterator<Item = PathBuf> {
    names.iter().map(|name| name.replace('*', "").into())
}

/// What `open` gives for the first candidate that it accepts, or its reasons against them all.
fn first_to_load<T>(
    candidates: impl IntoIterator<Item = PathBuf>,
    open: impl Fn(&Path) -> Result<T>,
) -> Result<T> {
    let mut reasons = Vec::new();
    for path in candidates {
        match open(&path) {
            Ok(library) => return Ok(library),
            Err(error) => reasons.push(format!("{error:#}")),
        }
    }
    Err(anyhow!(reasons.join("; ")))
}

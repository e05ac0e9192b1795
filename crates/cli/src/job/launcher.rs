//! What started this process, where that launcher keeps its MPI library, and where it prints.

use std::iter::successors;
use std::path::PathBuf;
use std::{env, fs};

use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

/// The `mpirun` or `srun` of which this process is a rank.
pub struct Launcher {
    family: &'static Family,
    /// How many ranks it started.
    pub ranks: usize,
}

/// How to recognise one kind of launcher.
struct Family {
    /// The variables that count and number the ranks of the job, and those of this node.
    ranks: &'static str,
    rank: &'static str,
    node_ranks: &'static str,
    node_rank: &'static str,
    /// The programs that start ranks. They are installed beside the library.
    daemons: &'static [&'static str],
    libraries: &'static [&'static str],
}

/// Slurm is last, because an `mpirun` inside an allocation passes Slurm's variables on.
static FAMILIES: [Family; 3] = [OPEN_MPI, HYDRA, SLURM];

const OPEN_MPI: Family = Family {
    ranks: "OMPI_COMM_WORLD_SIZE",
    rank: "OMPI_COMM_WORLD_RANK",
    node_ranks: "OMPI_COMM_WORLD_LOCAL_SIZE",
    node_rank: "OMPI_COMM_WORLD_LOCAL_RANK",
    daemons: &["orterun", "orted", "prterun", "prted", "prte"],
    libraries: &["libmpi.so.40"],
};

/// The launcher of MPICH, Intel MPI and MVAPICH.
const HYDRA: Family = Family {
    ranks: "PMI_SIZE",
    rank: "PMI_RANK",
    node_ranks: "MPI_LOCALNRANKS",
    node_rank: "MPI_LOCALRANKID",
    daemons: &["hydra_pmi_proxy"],
    libraries: &["libmpi.so.12", "libmpich.so.12"],
};

/// Slurm starts any MPI, so the library is whichever the loaded modules put on the search path.
const SLURM: Family = Family {
    ranks: "SLURM_STEP_NUM_TASKS",
    rank: "SLURM_PROCID",
    node_ranks: "SLURM_STEP_TASKS_PER_NODE",
    node_rank: "SLURM_LOCALID",
    daemons: &[],
    libraries: &[
        "libmpi_cray.so.12",
        "libmpi.so",
        "libmpi.so.40",
        "libmpi.so.12",
        "libmpich.so.12",
    ],
};

impl Launcher {
    /// Reads the environment. Returns `None` in a process that was started on its own.
    pub fn detect() -> Option<Self> {
        let family = FAMILIES.iter().find(|family| number(family.node_rank).is_some())?;
        let ranks = number(family.ranks)?;
        // An interactive shell under Slurm is a step of one task, and no MPI job.
        (ranks > 1 || !family.daemons.is_empty()).then_some(Self { family, ranks })
    }

    /// Whether this process is the first rank of its node, or no rank at all.
    pub fn speaks_for_node() -> bool {
        Self::detect().is_none_or(|launcher| launcher.node_rank() == 0)
    }

    /// Whether this process is the first rank of its job, or no rank at all.
    pub fn speaks_for_job() -> bool {
        let rank = |launcher: Self| number(launcher.family.rank).unwrap_or(launcher.node_rank());
        Self::detect().map_or(0, rank) == 0
    }

    /// This process's number among the ranks of its node.
    pub fn node_rank(&self) -> usize {
        number(self.family.node_rank).unwrap_or(0)
    }

    /// How many ranks share this node's memory.
    pub fn node_ranks(&self) -> usize {
        number(self.family.node_ranks).unwrap_or(1)
    }

    /// Libraries to try, best first: those installed with the launcher, then the loader's choices.
    pub fn libraries(&self) -> Vec<PathBuf> {
        let names = self.family.libraries;
        let multiarch = format!("lib/{}-linux-gnu", env::consts::ARCH);
        let directories = ["lib", "lib/release", "lib64", &multiarch];
        let daemon = self.daemon();
        let prefix = daemon.as_ref().and_then(|(_, program)| program.ancestors().nth(2));
        let installed = itertools::iproduct!(prefix, directories, names)
            .map(|(prefix, directory, name)| prefix.join(directory).join(name))
            .filter(|path| path.is_file());
        installed.chain(names.iter().map(PathBuf::from)).collect()
    }

    /// Whether what this rank prints goes, unchanged, to a terminal and nowhere else.
    ///
    /// Open MPI gives a rank a pseudo-terminal wherever its own output leads, so only `mpirun` itself
    /// can tell, and only on its own node. Its options that tag or store the ranks' output all
    /// have `output` or `xml` in their names.
    pub fn relays_to_terminal(&self) -> bool {
        let mpirun = self.daemon().filter(|(_, program)| program.ends_with("orterun"));
        let Some((pid, _)) = mpirun else { return false };
        let Ok(stdout) = fs::read_link(format!("/proc/{pid}/fd/1")) else { return false };
        let Ok(command) = fs::read_to_string(format!("/proc/{pid}/cmdline")) else { return false };
        let stdout = stdout.to_string_lossy();
        let mut options = command.split('\0').filter(|word| word.starts_with('-'));
        (stdout.starts_with("/dev/pts/") || stdout.starts_with("/dev/tty"))
            && !options.any(|option| option.contains("output") || option.contains("xml"))
    }

    /// The nearest ancestor of this process that is the launcher's daemon, and its executable.
    fn daemon(&self) -> Option<(Pid, PathBuf)> {
        let mut system = System::new();
        let mut describe = |pid: Pid| {
            let wanted = ProcessRefreshKind::nothing().with_exe(UpdateKind::Always);
            system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, wanted);
            let process = system.process(pid)?;
            Some((pid, process.exe().map(PathBuf::from), process.parent()))
        };
        let own = describe(Pid::from_u32(std::process::id()));
        successors(own, |&(_, _, parent)| describe(parent?))
            .filter_map(|(pid, program, _)| Some((pid, program?)))
            .find(|(_, program)| self.family.daemons.iter().any(|name| program.ends_with(name)))
    }
}

/// The number that a variable starts with. Slurm writes 8 tasks on each of 36 nodes as `8(x36)`.
fn number(variable: &str) -> Option<usize> {
    env::var(variable).ok()?.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

//! The launcher's own process on this node: where it is installed, and where it prints.

use std::fs;
use std::iter::successors;
use std::path::PathBuf;

use libmpi::{Launch, Serves};
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

/// A program that starts ranks, and is installed beside its MPI's library.
pub struct Daemon {
    pub program: PathBuf,
    pid: Pid,
}

impl Daemon {
    /// The nearest such ancestor of this process.
    pub fn of(launch: &Launch) -> Option<Self> {
        let names: &[&str] = match launch.serves {
            Serves::OpenMpi | Serves::Any => &["orterun", "orted", "prterun", "prted", "prte"],
            Serves::Mpich => &["hydra_pmi_proxy", "mpispawn", "mpiexec.gforker", "mpiexec"],
        };
        let mut system = System::new();
        let mut describe = |pid: Pid| {
            let wanted = ProcessRefreshKind::nothing().with_exe(UpdateKind::Always);
            system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, wanted);
            let process = system.process(pid)?;
            Some((pid, process.exe().map(PathBuf::from), process.parent()))
        };
        let own = describe(Pid::from_u32(std::process::id()));
        successors(own, |&(_, _, parent)| describe(parent?))
            .filter_map(|(pid, program, _)| Some(Self { program: program?, pid }))
            .find(|daemon| names.iter().any(|name| daemon.program.ends_with(name)))
    }

    /// Whether what this rank prints goes, unchanged, to a terminal and nowhere else.
    ///
    /// Open MPI gives a rank a pseudo-terminal wherever its own output leads, so only `mpirun` itself
    /// can tell, and only on its own node. Its options that tag or store the ranks' output all
    /// have `output` or `xml` in their names.
    pub fn relays_to_terminal(&self) -> bool {
        let Self { program, pid } = self;
        let Ok(stdout) = fs::read_link(format!("/proc/{pid}/fd/1")) else { return false };
        let Ok(command) = fs::read_to_string(format!("/proc/{pid}/cmdline")) else { return false };
        let stdout = stdout.to_string_lossy();
        let mut options = command.split('\0').filter(|word| word.starts_with('-'));
        program.ends_with("orterun")
            && (stdout.starts_with("/dev/pts/") || stdout.starts_with("/dev/tty"))
            && !options.any(|option| option.contains("output") || option.contains("xml"))
    }
}

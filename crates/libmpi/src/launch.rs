//! A process's place in its job, as its launcher's variables tell it before MPI starts.

use std::env;
use std::sync::LazyLock;
use std::time::Duration;

/// What a launcher has told one of its ranks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Launch {
    /// Which MPIs the launcher can start.
    pub serves: Serves,
    /// The process's number in the job.
    pub rank: usize,
    /// How many ranks the job has. A PMIx launcher may tell only the library.
    pub ranks: Option<usize>,
    /// The process's number on its node, or else in the job.
    pub node_rank: usize,
    /// How many ranks its node has.
    pub node_ranks: Option<usize>,
}

/// The MPIs that a launcher can start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Serves {
    /// Open MPI.
    OpenMpi,
    /// MPICH and its derivatives: Intel's, Cray's and MVAPICH.
    Mpich,
    /// Whichever the user has loaded.
    Any,
}

impl Launch {
    /// Reads the environment. Returns `None` in a process that was started on its own.
    pub fn detect() -> Option<Self> {
        // Once only: an Open MPI that takes itself for a job of one rank rewrites the variables.
        static LAUNCH: LazyLock<Option<Launch>> =
            LazyLock::new(|| Launch::from_variables(|name| env::var(name).ok()));
        *LAUNCH
    }

    /// Whether this process is the first rank of its node, or no rank at all.
    pub fn speaks_for_node() -> bool {
        Self::detect().is_none_or(|launch| launch.node_rank == 0)
    }

    /// Whether this process is the first rank of its job, or no rank at all.
    pub fn speaks_for_job() -> bool {
        Self::detect().is_none_or(|launch| launch.rank == 0)
    }

    /// For a process about to fail as all the ranks of its node do: only one of them explains.
    pub fn explain_once(explain: impl FnOnce()) {
        if Self::speaks_for_node() {
            explain();
        } else {
            // A launcher kills every rank when the first fails, which would cut the explanation off.
            std::thread::sleep(Duration::from_secs(1));
        }
    }

    fn from_variables(variable: impl Fn(&str) -> Option<String>) -> Option<Self> {
        // Slurm writes 8 tasks on each of 36 nodes as `8(x36)`.
        let number = |names: &[&str]| {
            let text = names.iter().find_map(|name| variable(name))?;
            text.split(|c: char| !c.is_ascii_digit()).next()?.parse::<usize>().ok()
        };
        // An interactive shell under Slurm is a step of one task, and no MPI job, though Slurm's
        // plug-ins give it PMI's or PMIx's variables.
        let in_shell = number(&[SLURM_TASKS]) == Some(1);
        let is_slurms = variable("PMIX_NAMESPACE").is_some_and(|name| name.starts_with("slurm."));
        let is_shell = |family: &Family| {
            in_shell && !family.is_mpirun && number(family.ranks).map_or(is_slurms, |n| n == 1)
        };
        let family =
            FAMILIES.iter().find(|family| variable(family.mark).is_some() && !is_shell(family))?;
        let (rank, node_rank) = (number(family.rank), number(family.node_rank));
        Some(Self {
            serves: family.serves,
            rank: rank.or(node_rank).unwrap_or(0),
            ranks: number(family.ranks),
            node_rank: node_rank.or(rank).unwrap_or(0),
            node_ranks: number(family.node_ranks),
        })
    }
}

/// The variables of one kind of launcher. Of each list, the first that is set counts.
struct Family {
    /// Set by no launcher that comes later in [`FAMILIES`].
    mark: &'static str,
    serves: Serves,
    /// Whether it starts nothing but MPI jobs.
    is_mpirun: bool,
    rank: &'static [&'static str],
    ranks: &'static [&'static str],
    node_rank: &'static [&'static str],
    node_ranks: &'static [&'static str],
}

/// A launcher passes on the variables of the allocation that it runs in, so MPI's own come first.
/// The bare protocols are last, since the others speak them too.
static FAMILIES: [Family; 10] =
    [OPEN_MPI, HYDRA, MVAPICH2, MVAPICH, FLUX, SLURM, PALS, PMI, PMI_BY_PORT, PMIX];

const SLURM_TASKS: &str = "SLURM_STEP_NUM_TASKS";

const OPEN_MPI: Family = Family {
    mark: "OMPI_COMM_WORLD_SIZE",
    serves: Serves::OpenMpi,
    is_mpirun: true,
    rank: &["OMPI_COMM_WORLD_RANK"],
    ranks: &["OMPI_COMM_WORLD_SIZE"],
    node_rank: &["OMPI_COMM_WORLD_LOCAL_RANK"],
    node_ranks: &["OMPI_COMM_WORLD_LOCAL_SIZE"],
};

/// The `mpiexec` of MPICH, Intel MPI and MVAPICH.
const HYDRA: Family = Family {
    mark: "MPI_LOCALNRANKS",
    is_mpirun: true,
    node_rank: &["MPI_LOCALRANKID"],
    node_ranks: &["MPI_LOCALNRANKS"],
    ..PMI
};

/// `mpirun_rsh`.
const MVAPICH2: Family = Family {
    mark: "MV2_COMM_WORLD_SIZE",
    serves: Serves::Mpich,
    is_mpirun: true,
    rank: &["MV2_COMM_WORLD_RANK", "MVP_COMM_WORLD_RANK"],
    ranks: &["MV2_COMM_WORLD_SIZE", "MVP_COMM_WORLD_SIZE"],
    node_rank: &["MV2_COMM_WORLD_LOCAL_RANK", "MVP_COMM_WORLD_LOCAL_RANK"],
    node_ranks: &["MV2_COMM_WORLD_LOCAL_SIZE", "MVP_COMM_WORLD_LOCAL_SIZE"],
};

const MVAPICH: Family = Family { mark: "MVP_COMM_WORLD_SIZE", ..MVAPICH2 };

const FLUX: Family = Family {
    mark: "FLUX_TASK_RANK",
    rank: &["FLUX_TASK_RANK"],
    ranks: &["FLUX_JOB_SIZE"],
    node_rank: &["FLUX_TASK_LOCAL_ID"],
    ..PMIX
};

const SLURM: Family = Family {
    mark: SLURM_TASKS,
    rank: &["SLURM_PROCID"],
    ranks: &[SLURM_TASKS],
    node_rank: &["SLURM_LOCALID"],
    node_ranks: &["SLURM_STEP_TASKS_PER_NODE"],
    ..PMIX
};

/// Cray's `mpiexec` and `aprun`.
const PALS: Family = Family {
    mark: "PALS_RANKID",
    rank: &["PALS_RANKID"],
    ranks: &["PMI_SIZE"],
    node_rank: &["PALS_LOCAL_RANKID", "PMI_LOCAL_RANK"],
    node_ranks: &["PALS_LOCAL_SIZE", "PMI_LOCAL_SIZE"],
    ..PMIX
};

const PMI: Family = Family {
    mark: "PMI_RANK",
    serves: Serves::Mpich,
    is_mpirun: false,
    rank: &["PMI_RANK", "PMI_ID"],
    ranks: &["PMI_SIZE"],
    node_rank: &["PMI_LOCAL_RANK"],
    node_ranks: &["PMI_LOCAL_SIZE"],
};

const PMI_BY_PORT: Family = Family { mark: "PMI_PORT", ..PMI };

const PMIX: Family = Family {
    mark: "PMIX_RANK",
    serves: Serves::Any,
    is_mpirun: false,
    rank: &["PMIX_RANK"],
    ranks: &[],
    node_rank: &[],
    node_ranks: &[],
};

#[cfg(test)]
mod tests {
    use super::*;

    const SHELL: &str = "SLURM_STEP_NUM_TASKS=1 SLURM_PROCID=0 SLURM_LOCALID=0";

    /// The rank, the ranks and the rank on the node.
    fn place(variables: &str) -> Option<(usize, Option<usize>, usize)> {
        let variable = |name: &str| {
            let mut pairs = variables.split(' ').filter_map(|pair| pair.split_once('='));
            pairs.find(|pair| pair.0 == name).map(|pair| pair.1.to_owned())
        };
        Launch::from_variables(variable).map(|launch| (launch.rank, launch.ranks, launch.node_rank))
    }

    #[test]
    fn every_launcher_is_read_even_from_a_slurm_shell() {
        for (variables, expected) in [
            ("OMPI_COMM_WORLD_SIZE=1 OMPI_COMM_WORLD_RANK=0 PMIX_RANK=0", (0, Some(1), 0)),
            ("MPI_LOCALNRANKS=4 MPI_LOCALRANKID=1 PMI_RANK=5 PMI_SIZE=8", (5, Some(8), 1)),
            ("MPI_LOCALNRANKS=4 MPI_LOCALRANKID=1 PMI_ID=5 PMI_PORT=a:1", (5, None, 1)),
            ("MV2_COMM_WORLD_SIZE=8 MV2_COMM_WORLD_RANK=5", (5, Some(8), 5)),
            ("MVP_COMM_WORLD_SIZE=8 MVP_COMM_WORLD_RANK=5", (5, Some(8), 5)),
            ("FLUX_TASK_RANK=5 FLUX_JOB_SIZE=8 FLUX_TASK_LOCAL_ID=1", (5, Some(8), 1)),
            ("PALS_RANKID=5 PMI_RANK=5 PMI_SIZE=8 PMI_LOCAL_RANK=1", (5, Some(8), 1)),
            ("PALS_RANKID=5 PALS_LOCAL_RANKID=1 PMIX_RANK=5", (5, None, 1)),
            ("PMI_RANK=5 PMI_SIZE=8", (5, Some(8), 5)),
            ("PMI_ID=5 PMI_PORT=a:1", (5, None, 5)),
            ("PMIX_RANK=5 PMIX_NAMESPACE=prterun@1", (5, None, 5)),
        ] {
            assert_eq!(place(variables), Some(expected), "{variables}");
            assert_eq!(place(&format!("{variables} {SHELL}")), Some(expected), "{variables}");
        }
    }

    #[test]
    fn slurm_starts_jobs_and_shells() {
        let step = "SLURM_STEP_NUM_TASKS=8 SLURM_PROCID=5 SLURM_LOCALID=1";
        for plug_in in [
            "",
            "PMI_RANK=0 PMI_SIZE=1",
            "PALS_RANKID=0 PMI_RANK=0 PMI_SIZE=1",
            "PMIX_RANK=0 PMIX_NAMESPACE=slurm.pmix.7.0",
        ] {
            assert_eq!(place(&format!("{step} {plug_in}")), Some((5, Some(8), 1)), "{plug_in}");
            assert_eq!(place(&format!("{SHELL} {plug_in}")), None, "{plug_in}");
        }
        assert_eq!(place("SLURM_NTASKS=8 SLURM_PROCID=0 SLURM_LOCALID=0"), None);
    }
}

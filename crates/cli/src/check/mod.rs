//! `ringfold check`: compares the engine's results with the serial reference, bit for bit.

mod case;
mod placement;
mod verdict;

use std::iter::successors;

use anyhow::Result;
use clap::Args;
use itertools::{Itertools, iproduct};
use ringfold::{Communicator, Op, Rule, Transport, Type};

use self::case::{Case, Collective, Group};
use self::placement::Placement;
use self::verdict::Tally;
use crate::gpu::Gpu;
use crate::job::{Job, Link, Team, Work};
use crate::options::{self, Kernel, Pick, Ranks};

/// The input, the output, the expected output, and copies of them on the way to their places.
const BUFFERS: usize = 6;
/// A grid of many axes has too many subsets to try them all.
const MAX_SUBSETS: usize = 16;

#[derive(Args)]
#[command(
    after_help = "Every rule and transport is checked, unless --sum or --transport picks one."
)]
pub struct Check {
    /// Largest floating-point sum; other reductions stop at a 32nd of it, or 5/8 on a GPU
    #[arg(short = 'e', long, value_name = "SIZE", value_parser = options::bytes, default_value = "2M")]
    maxbytes: usize,
    /// Element types, separated by commas, or `all`
    #[arg(short = 'd', long, value_name = "TYPES", default_value = "all")]
    datatype: Pick<Type>,
    /// Operations, separated by commas, or `all`
    #[arg(short = 'o', long, value_name = "OPS", default_value = "all")]
    op: Pick<Op>,
    /// Chooses the inputs and the uneven counts
    #[arg(long, default_value_t = 0, allow_negative_numbers = true)]
    seed: u64,
    #[command(flatten)]
    ranks: Ranks,
}

struct Suite<'a> {
    options: &'a Check,
    kernels: Vec<Kernel>,
    rules: Vec<Rule>,
}

impl Check {
    pub fn execute(self) -> Result<bool> {
        // Six ranks are the fewest with both an odd ring and a second axis.
        let job = Job::plan(&self.ranks, 6)?;
        job.ensure_room(self.maxbytes, BUFFERS)?;
        let kernels = Kernel::pairings(&self.datatype, &self.op)?;
        let overrides = &self.ranks.overrides;
        let rules = overrides.sum.map_or(Rule::ALL.to_vec(), |rule| vec![rule]);
        let transports =
            overrides.transport.map_or(vec![Transport::Auto, Transport::Mpi], |only| vec![only]);
        job.run(&transports, &Suite { options: &self, kernels, rules })
    }
}

impl Work for Suite<'_> {
    fn on_rank(&self, team: &dyn Team, link: Link) -> Result<bool> {
        let Link { communicator, transport, gpu } = link;
        let (ranks, grid) = (communicator.size(), communicator.grid());
        let vendor = team.world().map(|world| format!(", under {}", world.mpi.version()));
        let vendor = vendor.unwrap_or_default();
        let card = gpu.as_ref().map(Gpu::name).transpose()?.map(|name| format!(", on {name}"));
        let card = card.unwrap_or_default();
        team.say(&format!("ranks {ranks}, procs {grid}, transport {transport}{vendor}{card}"))?;

        let mut all_right = true;
        for &rule in &self.rules {
            communicator.set_rule(rule);
            let kernels = self.kernels_under(rule);
            for collective in Collective::ALL {
                let mut tally = Tally::new(team, gpu.as_ref());
                let cases = self.cases(collective, &kernels, ranks, self.options.maxbytes);
                tally.run(&mut Group::whole(communicator), &cases)?;
                all_right &= tally.report(rule, &collective.to_string())?;
            }
            let mut tally = Tally::new(team, gpu.as_ref());
            self.along_axes(&mut tally, communicator)?;
            all_right &= tally.report(rule, "over subsets of axes")?;
        }
        Ok(all_right)
    }
}

impl Suite<'_> {
    /// A call on a GPU is slow, so there a later rule repeats only the kernels that it governs.
    fn kernels_under(&self, rule: Rule) -> Vec<Kernel> {
        let all = !self.options.ranks.device || rule == self.rules[0];
        self.kernels
            .iter()
            .filter(|kernel| all || kernel.reference.follows_rule())
            .copied()
            .collect()
    }

    /// Sub-grids bring new trees but no new arithmetic, so a few kernels are enough.
    fn along_axes(&self, tally: &mut Tally, whole: &mut Communicator) -> Result<()> {
        let sum = self.kernels.iter().rfind(|kernel| kernel.reference.follows_rule());
        let kernels: Vec<_> = self.kernels[..1].iter().chain(sum).copied().collect();
        let subsets: Vec<_> = (0..whole.grid().extents().len()).powerset().take(1 << 12).collect();
        let bytes = self.options.maxbytes / if self.options.ranks.device { 1 } else { 8 };
        for axes in subsets.iter().step_by(subsets.len().div_ceil(MAX_SUBSETS)) {
            let mut part = whole.along(axes)?;
            let mut group = Group::along(whole, axes, &mut part);
            for collective in Collective::ALL {
                let cases = self.cases(collective, &kernels, group.size(), bytes);
                tally.run(&mut group, &cases)?;
            }
        }
        Ok(())
    }

    fn cases(
        &self,
        collective: Collective,
        kernels: &[Kernel],
        ranks: usize,
        bytes: usize,
    ) -> Vec<Case> {
        // A collective that only moves data needs each type once.
        let kernels =
            kernels.iter().dedup_by(|a, b| !collective.reduces() && a.element == b.element);
        let of_kernel = |(turn, &kernel): (usize, &Kernel)| {
            let (sum, longest) = (kernel.reference.follows_rule(), bytes / kernel.element.bytes());
            let (counts, placements) = match (self.options.ranks.device, sum) {
                (false, true) => (counts(ranks, longest), &[Placement::Host][..]),
                (false, false) => (counts(ranks, longest / 32), &[Placement::Host][..]),
                (true, true) => {
                    (vec![0, 1, (longest / 5) | 1, longest | 1], &Placement::ON_GPU[..])
                }
                // These take turns, so that a kernel meets each placement in some collective.
                (true, false) => {
                    let turn = (turn + collective as usize) % Placement::ON_GPU.len();
                    (vec![ranks + 1, (longest / 8 * 5) | 1], &Placement::ON_GPU[turn..=turn])
                }
            };
            iproduct!([kernel], counts, placements)
        };
        let case = |((kernel, count, &placement), number)| {
            let seed = self.options.seed.rotate_left(32) ^ number;
            Case { collective, kernel, count, placement, seed }
        };
        kernels.enumerate().flat_map(of_kernel).zip(0..).map(case).collect()
    }
}

/// Counts around the number of ranks, then a ladder of odd ones up to about `longest`.
fn counts(ranks: usize, longest: usize) -> Vec<usize> {
    let ladder = successors(Some(longest), |count| Some(count / 5)).take_while(|&count| count > 8);
    let short = [0, 1, 2, ranks - 1, ranks, ranks + 1];
    ladder.map(|count| (count - 1) | 1).chain(short).sorted().dedup().collect()
}

//! `ringfold check`: compares the engine's results with the serial reference, bit for bit.

mod case;
mod placement;
mod verdict;

use std::iter::successors;

use anyhow::Result;
use clap::Args;
use fastrand::Rng;
use itertools::Itertools;
use ringfold::{Collective, Communicator, Op, Rule, Transport, Type};

use self::case::{Case, Group};
use self::placement::Placement;
use self::verdict::Tally;
use crate::console::{Console, Format};
use crate::gpu::Gpu;
use crate::job::{Front, Job, Link, Team, Work};
use crate::kernel::Kernel;
use crate::options::{self, Pick, Ranks};

/// The input, the output, the expected output, and copies of them on the way to their places.
const BUFFERS: usize = 6;
/// A grid of many axes has too many subsets to try them all.
const MAX_SUBSETS: usize = 16;
/// On a GPU, collectives other than the all-reduce try one in so many of the kernels.
const GPU_STRIDE: usize = 23;

#[derive(Args)]
#[command(
    after_help = "Every rule and transport is checked, unless --sum or --transport picks one."
)]
pub struct Check {
    /// Largest vector; most types and operations stop well below it
    #[arg(short = 'e', long, value_name = "SIZE", value_parser = options::bytes, default_value = "2M")]
    maxbytes: usize,
    /// Element types, separated by commas, or `all`
    #[arg(short = 'd', long, value_name = "TYPES", default_value = "all")]
    datatype: Pick<Type>,
    /// Operations, separated by commas, or `all`
    #[arg(short = 'o', long, value_name = "OPS", default_value = "all")]
    op: Pick<Op>,
    /// Chooses the inputs, the chunks, the roots, and which calls are in place or blocking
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
        let job = Job::plan(&self.ranks, 6, Front::RustApi)?;
        job.ensure_room(self.maxbytes, BUFFERS)?;
        let overrides = &self.ranks.overrides;
        let rules = overrides.sum.map_or(Rule::ALL.to_vec(), |rule| vec![rule]);
        let kernels = Kernel::pairings(&self.datatype, &self.op)?;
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
        let console =
            Console::new(team, self.rules.len() * (Collective::ALL.len() + 1), Format::Table)?;
        console
            .say(&format!("ranks {ranks}, procs {grid}, transport {transport}{vendor}{card}"))?;

        let mut all_right = true;
        let (rng, bytes) = (&mut Rng::with_seed(self.options.seed), self.options.maxbytes);
        for &rule in &self.rules {
            communicator.set_rule(rule);
            for collective in Collective::ALL {
                let mut tally = Tally::new(team, gpu.as_ref());
                let kernels = self.kernels(collective, rule);
                let cases = self.cases(collective, &kernels, ranks, bytes, rng);
                let group = &mut Group::whole(communicator);
                console.step(format!("{rule} {collective}"), || tally.run(group, &cases))?;
                all_right &= tally.report(&console, rule, &collective.to_string())?;
            }
            let mut tally = Tally::new(team, gpu.as_ref());
            let title = "over subsets of axes";
            console.step(format!("{rule} {title}"), || {
                self.along_axes(&mut tally, communicator, rng)
            })?;
            all_right &= tally.report(&console, rule, title)?;
        }
        Ok(all_right)
    }
}

impl Suite<'_> {
    /// The kernels worth trying. A later rule repeats only floating-point sums. A call on a GPU is
    /// slow, so there only the all-reduce tries them all.
    fn kernels(&self, collective: Collective, rule: Rule) -> Vec<Kernel> {
        let sparse = self.options.ranks.device && collective != Collective::AllReduce;
        let (sums, others): (Vec<_>, Vec<_>) = Kernel::distinct(&self.kernels, collective)
            .into_iter()
            .partition(|kernel| collective.reduces() && kernel.reference.follows_rule());
        let others = others.into_iter().step_by(if sparse { GPU_STRIDE } else { 1 });
        let sums = sums.into_iter().step_by(if sparse { 3 } else { 1 });
        others.filter(|_| rule == self.rules[0]).chain(sums).collect()
    }

    /// Sub-grids bring new trees but no new arithmetic, so one kernel and a few cases are enough.
    fn along_axes(&self, tally: &mut Tally, whole: &mut Communicator, rng: &mut Rng) -> Result<()> {
        let Check { maxbytes, ranks: Ranks { device, .. }, .. } = *self.options;
        let (bytes, kept) = if device { (maxbytes, 1) } else { (maxbytes / 8, 4) };
        let subsets: Vec<_> = (0..whole.grid().extents().len()).powerset().take(1 << 12).collect();
        for axes in subsets.iter().step_by(subsets.len().div_ceil(MAX_SUBSETS)) {
            let mut part = whole.along(axes)?;
            let mut group = Group::along(whole, axes, &mut part);
            for collective in Collective::ALL {
                let last = self.kernels(collective, whole.rule()).pop();
                let mut cases = self.cases(collective, last.as_slice(), group.size(), bytes, rng);
                rng.shuffle(&mut cases);
                cases.truncate(kept);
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
        rng: &mut Rng,
    ) -> Vec<Case> {
        let device = self.options.ranks.device;
        let mut placements =
            if device { &Placement::ON_GPU[..] } else { &[Placement::Host] }.iter().cycle();
        let mut cases = Vec::new();
        for (index, &kernel) in kernels.iter().enumerate() {
            let longest = bytes / kernel.element.bytes();
            let (last, sum) = (index + 1 == kernels.len(), kernel.reference.follows_rule());
            let all_reduce = collective == Collective::AllReduce;
            // Schedules depend on lengths, and arithmetic on kernels; few cases need to vary both.
            let counts = match device {
                _ if collective == Collective::Barrier => vec![0; 4],
                false if last || (sum && all_reduce) => counts(ranks, longest),
                false if sum || all_reduce || !collective.reduces() => counts(ranks, longest / 32),
                false => vec![ranks + 1, (longest / 256) | 1],
                true if last && !collective.reduces() => {
                    [0, 1, 999, longest / 5, longest].repeat(2)
                }
                true if sum => vec![0, 1, (longest / 5) | 1, longest | 1],
                true => vec![(longest / 8 * 5) | 1],
            };
            let draw =
                |(count, &placement)| Case::draw(collective, kernel, count, placement, ranks, rng);
            cases.extend(counts.into_iter().zip(&mut placements).map(draw));
        }
        cases
    }
}

/// Counts around the number of ranks, then a ladder of odd ones up to about `longest`.
fn counts(ranks: usize, longest: usize) -> Vec<usize> {
    let ladder = successors(Some(longest), |count| Some(count / 5)).take_while(|&count| count > 8);
    let short = [0, 1, 2, ranks - 1, ranks, ranks + 1];
    ladder.map(|count| (count - 1) | 1).chain(short).sorted().dedup().collect()
}

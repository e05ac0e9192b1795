//! Options that several subcommands share.

use std::fmt::Display;
use std::hash::Hash;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use clap::Args;
use itertools::Itertools;
use ringfold::{Network, Procs, Rule, Settings, Transport};

/// Flags that override the `RINGFOLD_*` variables.
#[derive(Args, Default)]
pub struct Overrides {
    /// Processor grid such as 3.6.4.4, or `flat` for one ring [variable: RINGFOLD_PROCS]
    #[arg(long, visible_alias = "mpi", value_name = "GRID")]
    pub procs: Option<Procs>,
    /// Summation rule: ordered, relay or exact [variable: RINGFOLD_SUM]
    #[arg(long, value_name = "RULE")]
    pub sum: Option<Rule>,
    /// `auto` shares memory within a node, `mpi` never does [variable: RINGFOLD_TRANSPORT]
    #[arg(long)]
    pub transport: Option<Transport>,
    /// Latency and bandwidth to fit schedules to, such as 2us,12.5GB/s [variable: RINGFOLD_NETWORK]
    #[arg(long, value_name = "FIGURES")]
    pub network: Option<Network>,
    /// Hand device pointers to a CUDA-aware MPI [variable: RINGFOLD_CUDA_AWARE]
    #[arg(long)]
    pub cuda_aware: bool,
    /// Keep every GPU buffer mapped, in a program that never frees any [variable: RINGFOLD_REGISTER_ALL]
    #[arg(long)]
    pub register_all: bool,
    /// Verify every message between processes, which then share no memory [variable: RINGFOLD_CHECKSUM]
    #[arg(long)]
    pub checksum: bool,
    /// Make a longer wait for a peer an error [variable: RINGFOLD_TIMEOUT]
    #[arg(long, value_name = "SECONDS", value_parser = Settings::parse_timeout, allow_negative_numbers = true)]
    pub timeout: Option<Duration>,
}

/// Where the ranks come from.
#[derive(Args, Default)]
pub struct Ranks {
    /// Ranks to run as threads [default: as many as the grid or the launcher has]
    #[arg(long = "ranks", id = "ranks", value_name = "N", allow_negative_numbers = true)]
    pub count: Option<usize>,
    /// MPI library to load [default: the one on LD_LIBRARY_PATH, or else the launcher's own]
    #[arg(long, value_name = "PATH")]
    pub libmpi: Option<PathBuf>,
    /// Put the buffers on a GPU
    #[arg(long)]
    pub device: bool,
    #[command(flatten)]
    pub overrides: Overrides,
}

/// `all`, or a list separated by commas, in which a repeat counts once.
#[derive(Clone)]
pub enum Pick<T> {
    All,
    Only(Vec<T>),
}

impl Overrides {
    /// The environment's settings, with these flags on top.
    pub fn settings(&self) -> Result<Settings> {
        let mut settings = Settings::from_env()?;
        settings.procs = self.procs.clone().unwrap_or(settings.procs);
        settings.rule = self.sum.unwrap_or(settings.rule);
        settings.transport = self.transport.unwrap_or(settings.transport);
        settings.network = self.network.or(settings.network);
        settings.cuda_aware |= self.cuda_aware;
        settings.register_all |= self.register_all;
        settings.checksum |= self.checksum;
        settings.timeout = self.timeout.or(settings.timeout);
        Ok(settings)
    }

    /// The variables that tell the drop-in of these flags.
    pub fn variables(&self) -> impl Iterator<Item = (&'static str, String)> {
        let Self { procs, sum, transport, network, cuda_aware, register_all, checksum, timeout } =
            self;
        let variables = [
            ("RINGFOLD_PROCS", procs.as_ref().map(Procs::to_string)),
            ("RINGFOLD_SUM", sum.map(|rule| rule.to_string())),
            ("RINGFOLD_TRANSPORT", transport.map(|transport| transport.to_string())),
            ("RINGFOLD_NETWORK", network.map(|network| network.to_string())),
            ("RINGFOLD_CUDA_AWARE", cuda_aware.then(|| "1".to_owned())),
            ("RINGFOLD_REGISTER_ALL", register_all.then(|| "1".to_owned())),
            ("RINGFOLD_CHECKSUM", checksum.then(|| "1".to_owned())),
            ("RINGFOLD_TIMEOUT", timeout.map(|limit| limit.as_secs_f64().to_string())),
        ];
        variables.into_iter().filter_map(|(name, value)| Some((name, value?)))
    }
}

impl<T> Pick<T> {
    pub fn among<'a>(&'a self, all: &'a [T]) -> &'a [T] {
        match self {
            Self::All => all,
            Self::Only(some) => some,
        }
    }
}

impl<T: FromStr + Copy + Eq + Hash> FromStr for Pick<T> {
    type Err = T::Err;

    fn from_str(text: &str) -> Result<Self, T::Err> {
        if text.eq_ignore_ascii_case("all") {
            return Ok(Self::All);
        }
        text.split(',').map(str::parse).process_results(|all| Self::Only(all.unique().collect()))
    }
}

/// Parses a number of bytes. As in nccl-tests, K, M and G are powers of 1024.
pub fn bytes(text: &str) -> Result<usize> {
    let bytes = parse_size::Config::new().with_binary().parse_size(text);
    let bytes =
        bytes.map_err(|why| anyhow!("{why}; write a size like 8, 4K, 13M, 1.5G or 64KiB"))?;
    Ok(bytes.try_into()?)
}

/// A parser of numbers in a range.
pub fn within<T>(range: RangeInclusive<T>) -> impl Fn(&str) -> Result<T> + Clone
where
    T: FromStr + PartialOrd + Display + Clone,
{
    move |text| {
        let cure = format!("give a number from {} to {}", range.start(), range.end());
        match text.trim().parse() {
            Ok(number) if range.contains(&number) => Ok(number),
            Ok(_) => bail!(cure),
            Err(_) => bail!("{cure}, in plain digits with no commas and no unit"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_binary() {
        let sizes = ["8", "4K", "13m", "1.5G", "64KiB", "2 MB"].map(|text| bytes(text).unwrap());
        assert_eq!(sizes, [8, 4 << 10, 13 << 20, 3 << 29, 64 << 10, 2 << 20]);
        for text in ["", "-8", "4Q", "lots", "99999999999T"] {
            assert!(bytes(text).is_err(), "{text}");
        }
    }
}

//! What users can choose, and the environment variables that choose it.

use std::ffi::OsString;
use std::fmt::Display;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use cartesian::Procs;
use ring_core::names::same_word;
use ring_core::{Network, Rule, named_enum};

use crate::error::{Error, Result};

/// A job's settings. All its ranks must have the same rule, grid, transport, network and checksum.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Settings {
    /// `RINGFOLD_SUM`: the summation rule.
    pub rule: Rule,
    /// `RINGFOLD_PROCS`: the processor grid.
    pub procs: Procs,
    /// `RINGFOLD_TRANSPORT`: how the processes of a node reach each other.
    pub transport: Transport,
    /// `RINGFOLD_NETWORK`: the latency and bandwidth between nodes, to which schedules are fitted.
    pub network: Option<Network>,
    /// `RINGFOLD_REPORT`: whether the drop-in lists the job's collectives at its end.
    pub report: bool,
    /// `RINGFOLD_CUDA_AWARE`: whether to hand device pointers to MPI, which must support them.
    pub cuda_aware: bool,
    /// `RINGFOLD_REGISTER_ALL`: whether every buffer on a GPU counts as registered, for good.
    pub register_all: bool,
    /// `RINGFOLD_STRICT`: whether the drop-in refuses a call that it would only warn of.
    pub strict: bool,
    /// `RINGFOLD_TIMEOUT`: a longer wait for a peer, without any progress, is an error.
    pub timeout: Option<Duration>,
    /// `RINGFOLD_RECORD`: the directory in which each rank writes a digest of every call.
    pub record: Option<PathBuf>,
    /// `RINGFOLD_WATCH`: whether the drop-in only records or reports, and leaves every call to the vendor.
    pub watch: bool,
    /// `RINGFOLD_CHECKSUM`: whether every message between processes, or on the caller's own transport, is verified.
    /// They then share no memory. It does nothing among threads.
    pub checksum: bool,
}

named_enum! {
    /// How the processes of a node reach each other.
    #[derive(Default)]
    pub enum Transport: "a transport" {
        /// Shared memory.
        #[default]
        Auto = "auto",
        /// MPI point-to-point, as between nodes.
        Mpi = "mpi",
    }
}

named_enum! {
    /// A setting that is on or off.
    pub enum Switch: "on or off" {
        Off = "0" | "off" | "no" | "false",
        On = "1" | "on" | "yes" | "true",
    }
}

type Setter = fn(&mut Settings, &str) -> Result<(), String>;

const VARIABLES: [(&str, Setter); 12] = [
    ("RINGFOLD_SUM", |settings, text| parse(text).map(|rule| settings.rule = rule)),
    ("RINGFOLD_PROCS", |settings, text| parse(text).map(|procs| settings.procs = procs)),
    ("RINGFOLD_TRANSPORT", |settings, text| parse(text).map(|via| settings.transport = via)),
    ("RINGFOLD_NETWORK", |settings, text| parse(text).map(|it| settings.network = Some(it))),
    ("RINGFOLD_REPORT", |settings, text| switch(text).map(|on| settings.report = on)),
    ("RINGFOLD_CUDA_AWARE", |settings, text| switch(text).map(|on| settings.cuda_aware = on)),
    ("RINGFOLD_REGISTER_ALL", |settings, text| switch(text).map(|on| settings.register_all = on)),
    ("RINGFOLD_STRICT", |settings, text| switch(text).map(|on| settings.strict = on)),
    ("RINGFOLD_TIMEOUT", |settings, text| {
        Settings::parse_timeout(text).map(|limit| settings.timeout = Some(limit))
    }),
    ("RINGFOLD_RECORD", |settings, text| path(text).map(|path| settings.record = Some(path))),
    ("RINGFOLD_WATCH", |settings, text| switch(text).map(|on| settings.watch = on)),
    ("RINGFOLD_CHECKSUM", |settings, text| switch(text).map(|on| settings.checksum = on)),
];

/// Other words that people try for a setting.
const SYNONYMS: [(&str, &[&str]); 10] = [
    ("RINGFOLD_SUM", &["RULE", "SUMMATION", "SUM_RULE", "SUM_MODE", "EXACT", "EXACT_SUM"]),
    ("RINGFOLD_PROCS", &["GRID", "PROC_GRID", "PROCESSES", "PROCESSORS"]),
    ("RINGFOLD_NETWORK", &["LATENCY", "BANDWIDTH", "TUNE", "TUNING"]),
    ("RINGFOLD_REPORT", &["REPORTING"]),
    ("RINGFOLD_CUDA_AWARE", &["GPU_AWARE", "CUDA_AWARE_MPI"]),
    ("RINGFOLD_REGISTER_ALL", &["REGISTER", "KEEP_MAPPED"]),
    ("RINGFOLD_STRICT", &["STRICT_MODE"]),
    ("RINGFOLD_TIMEOUT", &["TIME_LIMIT", "TIMEOUT_SECONDS"]),
    ("RINGFOLD_RECORD", &["RECORDING", "RECORD_DIR"]),
    ("RINGFOLD_CHECKSUM", &["CRC", "VERIFY"]),
];

/// Words in their own right that are one letter away from a setting.
const NEIGHBOURS: [&str; 5] = ["PATCH", "BATCH", "MATCH", "NUM", "PROGS"];

impl Settings {
    /// The settings in the environment. An empty variable counts as unset. A likely misspelling
    /// of a setting is an error, since it would otherwise change bits unnoticed. Other variables,
    /// such as a module file's `RINGFOLD_ROOT`, are ignored.
    pub fn from_env() -> Result<Self> {
        Self::from_variables(std::env::vars_os())
    }

    /// Changes one of them as its variable would. The `name` is that of the variable, with or without `RINGFOLD_`, or
    /// that of the field, in any letter case.
    pub fn set(&mut self, name: &str, value: &str) -> Result<()> {
        let short = |variable: &'static str| variable.trim_start_matches("RINGFOLD_");
        let word = if same_word(name, "rule") { "sum" } else { name };
        let is_named = |known| same_word(known, word) || same_word(short(known), word);
        let outcome = match VARIABLES.iter().find(|(known, _)| is_named(known)) {
            Some((_, set)) => set(self, value),
            None => {
                let names = VARIABLES.map(|(known, _)| short(known).to_lowercase()).join(", ");
                Err(format!("there is no such setting; use one of {names}"))
            }
        };
        outcome.map_err(|problem| Error::Setting { name: name.into(), problem })
    }

    /// Reads a [`timeout`](Self::timeout) as its variable gives it, or says what is wrong.
    pub fn parse_timeout(text: &str) -> Result<Duration, String> {
        let number = text.trim().trim_end_matches(['s', 'S']).trim_end().parse().ok();
        let limit = number.and_then(|number| Duration::try_from_secs_f64(number).ok());
        let refusal =
            || format!("{text:?} is not a time; give seconds above 0, such as 600 or 0.5");
        limit.filter(|limit| !limit.is_zero()).ok_or_else(refusal)
    }

    /// Why a program that ringfold cannot serve, for some `cause`, must not run, if it must not.
    pub fn refuse_bypass(&self, cause: &dyn Display) -> Option<String> {
        let cure = "or run it without --strict and --sum exact (RINGFOLD_STRICT, RINGFOLD_SUM)";
        (self.strict || self.rule == Rule::Exact).then(|| format!("{cause}, {cure}"))
    }

    fn from_variables(variables: impl Iterator<Item = (OsString, OsString)>) -> Result<Self> {
        let mut settings = Self::default();
        for (name, value) in variables {
            let (name, value) = (name.to_string_lossy(), value.to_string_lossy());
            if value.trim().is_empty() {
                continue;
            }
            let outcome = match VARIABLES.iter().find(|(known, _)| *known == name) {
                Some((_, set)) => set(&mut settings, &value),
                None => setting_meant(&name).map_or(Ok(()), |meant| {
                    Err(format!("there is no such setting; use {meant}, or unset it"))
                }),
            };
            outcome.map_err(|problem| Error::Setting { name: name.into(), problem })?;
        }
        Ok(settings)
    }

    /// Refuses a grid that does not fit a job of `ranks`.
    pub(crate) fn fit(&self, ranks: usize) -> Result<()> {
        let Procs::Grid(grid) = &self.procs else { return Ok(()) };
        let name = "RINGFOLD_PROCS".into();
        grid.fit(ranks).map_err(|error| Error::Setting { name, problem: error.to_string() })
    }

    /// The setting that keeps the processes of a node from sharing memory, if one does.
    pub(crate) fn bar_to_sharing(&self) -> Option<String> {
        match self.transport {
            _ if self.checksum => Some("RINGFOLD_CHECKSUM is on".into()),
            Transport::Auto => None,
            transport => Some(format!("RINGFOLD_TRANSPORT is {transport}")),
        }
    }

    /// What a record says of the engine that made it.
    pub(crate) fn engine(&self) -> String {
        format!("sum {}, transport {}, procs {}", self.rule, self.transport, self.procs)
    }

    /// What all ranks must have in common.
    pub(crate) fn shared(&self) -> String {
        let network = self.network.map(|network| format!("network {network}, "));
        let checksum = if self.checksum { "checksum on, " } else { "" };
        format!("{checksum}{}{}", network.unwrap_or_default(), self.engine())
    }
}

/// The setting of which `name` is a likely misspelling. Letter case and underscores count for
/// nothing. Beyond them it may have one slip, or two in the longest names.
fn setting_meant(name: &str) -> Option<&'static str> {
    let letters = |name: &str| name.replace('_', "").to_ascii_uppercase();
    let typed = letters(name);
    let is_among = |words: &[&str]| {
        typed.strip_prefix("RINGFOLD").is_some_and(|rest| words.iter().any(|w| same_word(w, rest)))
    };
    let is_near = |known: &&str| {
        let slips = if known.len() < "RINGFOLD_TIMEOUT".len() { 1 } else { 2 };
        let known = letters(known);
        // Every variable of the environment comes here, and the lengths rule most out.
        typed.len().abs_diff(known.len()) <= slips
            && strsim::osa_distance(&typed, &known) <= slips
            && !is_among(&NEIGHBOURS)
    };
    let synonym = SYNONYMS.iter().find(|(_, words)| is_among(words)).map(|&(known, _)| known);
    synonym.or_else(|| VARIABLES.iter().map(|&(known, _)| known).find(is_near))
}

fn parse<T: FromStr<Err: Display>>(text: &str) -> Result<T, String> {
    text.parse().map_err(|error: T::Err| error.to_string())
}

fn path(text: &str) -> Result<PathBuf, String> {
    match text.contains(char::REPLACEMENT_CHARACTER) {
        true => Err(format!("{text:?} is not UTF-8; choose another name")),
        false => Ok(text.trim().into()),
    }
}

fn switch(text: &str) -> Result<bool, String> {
    parse(text).map(|switch: Switch| switch == Switch::On)
}

#[cfg(test)]
mod tests {
    use cartesian::Grid;

    use super::*;

    fn read(variables: &[(&str, &str)]) -> Result<Settings> {
        Settings::from_variables(variables.iter().map(|&(name, value)| (name.into(), value.into())))
    }

    #[test]
    fn values_are_read_as_people_type_them() {
        let settings = read(&[
            ("PATH", "/bin"),
            ("RINGFOLD_SUM", " Relay\r"),
            ("RINGFOLD_PROCS", "1x1X2,2"),
            ("RINGFOLD_TRANSPORT", ""),
            ("RINGFOLD_REPORT", "Yes"),
        ]);
        let procs = Procs::Grid(Grid::new(vec![1, 1, 2, 2]).unwrap());
        let expected = Settings { rule: Rule::Relay, procs, report: true, ..Settings::default() };
        assert_eq!(settings.unwrap(), expected);
    }

    #[test]
    fn a_program_sets_one_by_any_of_its_names() {
        for name in ["sum", "Rule", "RINGFOLD_SUM", " ringfold_sum "] {
            let mut settings = Settings::default();
            settings.set(name, "exact").unwrap();
            assert_eq!(settings, Settings { rule: Rule::Exact, ..Settings::default() });
        }
        let refusal = Settings::default().set("grid", "2.2").unwrap_err().to_string();
        assert!(refusal.starts_with("grid: there is no such setting; use one of sum, procs,"));
    }

    #[test]
    fn mistakes_name_the_value_and_the_cure() {
        let message = |name, value| read(&[(name, value)]).unwrap_err().to_string();
        assert_eq!(
            message("RINGFOLD_TRANSPORT", "tcp"),
            "RINGFOLD_TRANSPORT: \"tcp\" is not a transport; use one of auto, mpi"
        );
    }

    #[test]
    fn a_misspelling_names_the_setting_meant() {
        for (meant, names) in [
            (
                "SUM",
                "ringfold_sum RINGFOLD_SMU RINGFOLDSUM RINGFLOD_SUM RING_FOLD_SUM RINGFOLD_RULE",
            ),
            ("PROCS", "RINGFOLD_PROC RINGFOLD_NPROCS RINGFOLD_GRID Ringfold_Grid"),
            ("TRANSPORT", "RINGFOLD_TRANPSORTS"),
            ("NETWORK", "RINGFOLD_NETWROK RINGFOLD_LATENCY"),
            ("REPORT", "RINGFOLD_REPROT"),
            ("CUDA_AWARE", "RINGFOLD_CUDAAWARE RINGFOLD_GPU_AWARE"),
            ("STRICT", "RINGFOLD_STRCT RINGFOLD__STRICT"),
            ("TIMEOUT", "RINGFOLD_TIME_OUT RINGFOLD_TIMOUT"),
            ("RECORD", "RINGFOLD_RECORDS RINGFOLD_RECORD_DIR"),
            ("WATCH", "RINGFOLD_WACTH"),
            ("CHECKSUM", "RINGFOLD_CHECKSUMS RINGFOLD_CHECK_SUM RINGFOLD_VERIFY"),
        ] {
            for name in names.split(' ') {
                assert_eq!(
                    read(&[(name, "1")]).unwrap_err().to_string(),
                    format!("{name}: there is no such setting; use RINGFOLD_{meant}, or unset it")
                );
            }
        }
    }

    #[test]
    fn what_modules_and_build_systems_set_is_ignored() {
        let words = "ROOT DIR HOME VERSION VER LIB LIBS LIBDIR INC INCLUDE BIN SRC PATH PREFIX BASE \
                     ROOT_DIR INSTALL_ROOT REPO DOC DOCS MAN SHARE SCRIPT SCRIPTS EXPORT MPI CUDA \
                     ARCH PATCH CFLAGS LDFLAGS FOUND SHA256SUM SUM_modshare";
        let ours =
            words.split(' ').flat_map(|w| [format!("RINGFOLD_{w}"), format!("ringfold_{w}")]);
        let others = ["RINGFOLD", "EBROOTRINGFOLD", "EBVERSIONRINGFOLD", "TACC_RINGFOLD_DIR"];
        for name in ours.chain(others.map(String::from)) {
            assert_eq!(read(&[(&name, "/opt/ringfold")]).unwrap(), Settings::default(), "{name}");
        }
    }
}

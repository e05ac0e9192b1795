//! `bench --plot`: the results as an SVG file.

mod axis;
mod figure;

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{self, PathBuf};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use tempfile::NamedTempFile;

use super::Event;
use super::report::Report;

/// Each call takes a pair of charts. This is room for every collective with two types.
const MAX_CALLS: usize = 24;

/// The file to draw in. It is replaced whole, or not at all.
#[derive(Clone)]
pub struct Plot(PathBuf);

impl Plot {
    pub fn new(path: PathBuf) -> Result<Self> {
        let is_svg = path.to_string_lossy().to_ascii_lowercase().ends_with(".svg");
        ensure!(is_svg, "a plot is SVG; give a name that ends in .svg");
        Ok(Self(path))
    }

    /// Refuses a sweep that would leave the plot empty, or too long to read.
    pub fn ensure_drawable(events: impl Iterator<Item = Event>) -> Result<()> {
        let call = |event: Event| (event.collective, event.kernel.element, event.kernel.op);
        let calls = events.filter(|event| event.bytes() > 0).map(call).dedup().count();
        ensure!(calls > 0, "--plot has no place for a barrier or for 0 bytes; add a larger size");
        ensure!(
            calls <= MAX_CALLS,
            "--plot has room for {MAX_CALLS} calls, not {calls}; pick fewer collectives, types or ops"
        );
        Ok(())
    }

    /// Tries what [`Self::save`] needs, and leaves no trace.
    pub fn ensure_writable(&self) -> Result<()> {
        // Opening a pipe would wait for ever, and saving would put a file in a device's place.
        let is_special = self.0.symlink_metadata().is_ok() && !self.0.is_file();
        ensure!(!is_special, "{}: it is not a regular file; give another name", self.failure());
        let opened = match File::options().write(true).open(&self.0) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                File::create_new(&self.0).and_then(|_| fs::remove_file(&self.0))
            }
            existing => existing.map(drop),
        };
        opened.and_then(|()| self.draft()).map(drop).with_context(|| self.failure())
    }

    pub fn save(&self, report: &Report) -> Result<()> {
        let svg = figure::draw(report)?;
        let replace = |(mut draft, target): (NamedTempFile, PathBuf)| {
            draft.write_all(svg.as_bytes())?;
            draft.persist(target).map(drop).map_err(io::Error::from)
        };
        self.draft().and_then(replace).with_context(|| self.failure())
    }

    /// A temporary file, and the file beside it that the path leads to through any links.
    fn draft(&self) -> io::Result<(NamedTempFile, PathBuf)> {
        let target = fs::canonicalize(&self.0).or_else(|_| path::absolute(&self.0))?;
        let directory = target.parent().ok_or(ErrorKind::IsADirectory)?;
        let mode =
            fs::metadata(&target).map_or(Permissions::from_mode(0o666), |old| old.permissions());
        Ok((tempfile::Builder::new().permissions(mode).tempfile_in(directory)?, target))
    }

    fn failure(&self) -> String {
        format!("cannot write the plot to {:?}", self.0)
    }
}

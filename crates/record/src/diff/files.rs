//! Which files of two records belong together.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use crate::format::{self, EXTENSION};
use crate::{Error, Header, Problem, Reader, Result};

/// One rank's file in each record.
pub struct Twins {
    pub rank: u32,
    /// The size of each job.
    pub ranks: [u32; 2],
    pub paths: [PathBuf; 2],
}

impl Twins {
    pub fn open(&self) -> Result<[Reader; 2]> {
        let open = |side: usize| {
            let reader = Reader::open(&self.paths[side])?;
            let Header { rank, ranks, .. } = reader.header;
            match (rank, ranks) == (self.rank, self.ranks[side]) {
                true => Ok(reader),
                false => Err(Error::new(&self.paths[side], Problem::Misplaced { rank, ranks })),
            }
        };
        Ok([open(0)?, open(1)?])
    }

    /// Whether the jobs differ in size.
    pub fn are_unequal(&self) -> bool {
        self.ranks[0] != self.ranks[1]
    }
}

/// The files of every rank, in rank order. Of jobs that differ in size, only rank 0's are compared.
pub fn list(directories: [&Path; 2]) -> Result<Vec<Twins>> {
    let mut last_ranks = BTreeMap::new();
    directories.iter().try_for_each(|directory| survey(directory, &mut last_ranks))?;
    let mut files = Vec::new();
    for (series, last) in last_ranks {
        let paths = |rank| directories.map(|directory| format::path(directory, &series, rank));
        let [a, b] = paths(0).map(|path| Reader::open(&path).map(|file| file.header.ranks));
        let ranks @ [a, b] = [a?, b?];
        if let Some(stray) = paths(last).iter().find(|path| last >= a.max(b) && path.exists()) {
            let Header { rank, ranks, .. } = Reader::open(stray)?.header;
            return Err(Error::new(stray, Problem::Misplaced { rank, ranks }));
        }
        for rank in 0..if a == b { a } else { 1 } {
            // A missing or foreign file is better reported before hours of reading.
            let twins = Twins { rank, ranks, paths: paths(rank) };
            twins.open()?;
            files.push(twins);
        }
    }
    files.sort_by_key(|twins| twins.rank);
    Ok(files)
}

/// Notes the last rank of each series in a directory. Other files, such as logs, may lie there too.
fn survey(directory: &Path, last_ranks: &mut BTreeMap<String, u32>) -> Result<()> {
    if directory.is_file() {
        return Err(Error::new(directory, Problem::NoRecord));
    }
    let (unreadable, mut found) = (|error| Error::new(directory, error), false);
    for file in fs::read_dir(directory).map_err(unreadable)? {
        let path = file.map_err(unreadable)?.path();
        // A copy that has been on a Mac has a hidden companion for each file.
        let is_hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes()[0] == b'.');
        if is_hidden || path.extension() != Some(EXTENSION.as_ref()) {
            continue;
        }
        let name = || {
            let (series, rank) = path.file_stem()?.to_str()?.rsplit_once('-')?;
            Some((series, rank.parse().ok()?))
        };
        let (series, rank) = name().ok_or_else(|| Error::new(&path, Problem::Foreign))?;
        let last = last_ranks.entry(series.into()).or_default();
        (*last, found) = (u32::max(*last, rank), true);
    }
    if found { Ok(()) } else { Err(Error::new(directory, Problem::NoRecord)) }
}

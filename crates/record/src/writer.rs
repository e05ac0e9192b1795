//! One rank's file.
//!
//! Each call is one `write`, so the kernel has it even if the process is killed next. A mapping would
//! be cheaper, but answers a full disk with `SIGBUS`.

use std::collections::HashMap;
use std::fmt::{self, Write as _};
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write as _};
use std::path::{Path, PathBuf};
use std::process;
use std::sync::Mutex;

use rustix::process::{Resource, getrlimit};

use crate::format::{self, MAGIC, VERSION, kind};
use crate::{Entry, Error, Header, Problem, Reader, Result, Site, caller, lock};

pub struct Writer {
    path: PathBuf,
    /// The process that made the file. A forked child shares its offset, and would damage it.
    owner: u32,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Gone once a write has failed.
    file: Option<File>,
    written: u64,
    /// Frames that will go out with the next call.
    pending: Vec<u8>,
    /// Whether the last frame is the closing mark.
    closed: bool,
    operations: HashMap<String, u32>,
    /// Room to spell an operation out.
    spelling: String,
    /// The site at each address seen on the stack, unless it is in ringfold or MPI.
    addresses: HashMap<usize, Option<u32>>,
    sites: u32,
}

impl Writer {
    /// Makes a new file. A lack of room is no error, but ends the recording.
    pub fn create(directory: &Path, series: &str, header: &Header) -> Result<Self> {
        // The extra ranks of a larger job would find their own names free.
        let first = format::path(directory, series, 0);
        if header.rank > 0 && Reader::open(&first).is_ok_and(|old| old.header.ranks != header.ranks)
        {
            return Err(Error::new(&first, Problem::Exists));
        }
        let path = format::path(directory, series, header.rank);
        let mut state = State::default();
        match fs::create_dir_all(directory).and_then(|()| File::create_new(&path)) {
            Ok(file) => state.file = Some(file),
            Err(error) => match error.kind() {
                ErrorKind::StorageFull | ErrorKind::QuotaExceeded => warn(&path, &error),
                ErrorKind::AlreadyExists if directory.is_dir() => {
                    return Err(Error::new(&path, Problem::Exists));
                }
                ErrorKind::AlreadyExists => {
                    return Err(Error::new(directory, io::Error::from(ErrorKind::NotADirectory)));
                }
                _ => return Err(Error::new(directory, error)),
            },
        }
        state.pending = [&MAGIC[..], &VERSION.to_le_bytes()].concat();
        state.push(kind::HEADER, &header.encode());
        state.flush(&path);
        Ok(Self { path, owner: process::id(), state: state.into() })
    }

    /// The index of an operation, unless the recording has ended.
    pub fn operation(&self, operation: fmt::Arguments<'_>) -> Option<u32> {
        let state = &mut *lock(&self.state);
        state.file.as_ref()?;
        state.spelling.clear();
        state.spelling.write_fmt(operation).ok()?;
        state.operations.get(&state.spelling).copied().or_else(|| {
            let (name, index) = (state.spelling.clone(), state.operations.len() as u32);
            state.push(kind::OPERATION, name.as_bytes());
            Some(*state.operations.entry(name).or_insert(index))
        })
    }

    /// The index of the site from which the program has called.
    pub fn site(&self) -> u32 {
        let known = |address, describe: fn(usize) -> Option<Site>| {
            let known = lock(&self.state).addresses.get(&address).copied();
            known.unwrap_or_else(|| {
                // This takes the dynamic linker's lock, so it must not hold ours.
                let site = describe(address);
                let state = &mut *lock(&self.state);
                let index = site.map(|site| state.define(&site));
                *state.addresses.entry(address).or_insert(index)
            })
        };
        caller::find(|address| known(address, caller::describe))
            .or_else(|| known(0, |_| Some(Site::unknown())))
            .unwrap_or_default()
    }

    pub fn append(&self, entry: &Entry) {
        let mut state = lock(&self.state);
        if self.is_inherited() && state.file.take().is_some() {
            warn(&self.path, &io::Error::other("a forked process cannot add to this record"));
        }
        state.push(kind::CALL, bytemuck::bytes_of(entry));
        state.flush(&self.path);
    }

    /// Marks the file as whole. More calls may still follow.
    pub fn close(&self) {
        if self.is_inherited() {
            return;
        }
        let mut state = lock(&self.state);
        if !state.closed {
            state.push(kind::END, &[]);
            state.flush(&self.path);
        }
    }

    fn is_inherited(&self) -> bool {
        self.owner != process::id()
    }
}

impl State {
    fn define(&mut self, site: &Site) -> u32 {
        self.push(kind::SITE, &site.encode());
        self.sites += 1;
        self.sites - 1
    }

    fn push(&mut self, kind: u8, payload: &[u8]) {
        format::push_frame(&mut self.pending, self.written, kind, payload);
        self.closed = kind == kind::END;
    }

    fn flush(&mut self, path: &Path) {
        self.written += self.pending.len() as u64;
        // Writing past the limit raises `SIGXFSZ`, and a program may lower it at any time.
        let outcome = match (&mut self.file, getrlimit(Resource::Fsize).current) {
            (None, _) => Ok(()),
            (_, Some(limit)) if self.written > limit => Err(ErrorKind::FileTooLarge.into()),
            (Some(file), _) => file.write_all(&self.pending),
        };
        self.pending.clear();
        if let Err(error) = outcome {
            self.file = None;
            warn(path, &error);
        }
    }
}

fn warn(path: &Path, error: &io::Error) {
    let line = format!("ringfold: {}: {error}; this process goes on unrecorded\n", path.display());
    io::stderr().write_all(line.as_bytes()).ok();
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_disk_ends_the_recording() {
        let file = File::options().write(true).open("/dev/full").ok();
        let state = State { file, ..State::default() }.into();
        let writer = Writer { path: "full".into(), owner: process::id(), state };
        assert_eq!(writer.operation(format_args!("barrier")), Some(0));
        writer.append(&Entry::default());
        assert_eq!(writer.operation(format_args!("barrier")), None);
        writer.close();
    }

    #[test]
    fn a_forked_child_leaves_the_file_alone() {
        let (scratch, header) = (tempfile::tempdir().unwrap(), Header::default());
        let writer = Writer::create(scratch.path(), "test", &header).unwrap();
        let before = fs::read(&writer.path).unwrap();
        // SAFETY: the child only allocates, writes, and takes locks that no other thread holds.
        unsafe {
            let child = libc::fork();
            if child == 0 {
                writer.close();
                writer.append(&Entry::default());
                libc::_exit(0);
            }
            assert_eq!(libc::waitpid(child, std::ptr::null_mut(), 0), child);
        }
        assert_eq!(fs::read(&writer.path).unwrap(), before);
    }

    #[test]
    fn a_file_is_no_directory() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let error = Writer::create(file.path(), "test", &Header::default()).err().unwrap();
        assert!(error.to_string().ends_with("not a directory"), "{error}");
    }
}

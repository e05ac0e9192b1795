//! One rank's file: its calls, each after the names that it is the first to use.

use std::fmt::Display;
use std::fs::{self, File};
use std::hash::{BuildHasher, Hash};
use std::io::{self, ErrorKind, Write as _};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, Once};

use foldhash::HashMap;
use foldhash::quality::FixedState;

use crate::format::{self, MAGIC, VERSION, kind};
use crate::sink::Sink;
use crate::stack::Callers;
use crate::{Data, Entry, Error, Header, Problem, Reader, Result, Site, lock};

pub struct Writer {
    /// That of the process which made the file. A forked child would damage it.
    generation: u32,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    path: PathBuf,
    /// Gone once a write has failed.
    sink: Option<Sink>,
    /// Room to make a frame.
    frame: Vec<u8>,
    /// Whether the last frame is the closing mark.
    closed: bool,
    /// The indices of operations and of stacks by their hashes, and of sites by their addresses.
    operations: HashMap<u64, u32>,
    stacks: HashMap<u64, u32>,
    sites: HashMap<u64, u32>,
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
        let mut state = State { path: path.clone(), ..State::default() };
        match fs::create_dir_all(directory).and_then(|()| File::create_new(&path)) {
            Ok(file) => state.sink = Some(Sink::new(file)),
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
        state.with_sink(|sink, _| sink.add(&[&MAGIC[..], &VERSION.to_le_bytes()].concat()));
        state.add(kind::HEADER, |frame| frame.extend(header.encode()));
        Ok(Self { generation: generation(), state: state.into() })
    }

    /// Those of an operation and of the stack from which the program has called, unless the recording has ended.
    pub fn indices(&self, operation: impl Display + Hash) -> Option<[u32; 2]> {
        // This may take the dynamic linker's lock, so it must not hold ours.
        let callers = Callers::current();
        let state = &mut *self.state();
        state.sink.as_ref()?;
        Some([state.operation(operation), state.stack(&callers)])
    }

    pub fn append(&self, entry: Entry, data: &[Data; 2]) {
        let digests = data.each_ref().map(|data| data.digest.unwrap_or(0));
        self.state().add(kind::CALL, |frame| {
            frame.extend_from_slice(bytemuck::bytes_of(&Entry { digests, ..entry }));
            data.iter().for_each(|data| data.encode(frame));
        });
    }

    /// Marks the file as whole. More calls may still follow.
    pub fn close(&self) {
        if self.generation == generation()
            && let state @ State { closed: false, .. } = &mut *lock(&self.state)
        {
            state.add(kind::END, |_| {});
            state.with_sink(|sink, _| sink.trim());
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        let mut state = lock(&self.state);
        if self.generation != generation() && state.sink.take().is_some() {
            warn(&state.path, &io::Error::other("a forked process cannot add to this record"));
        }
        state
    }
}

impl State {
    fn operation(&mut self, operation: impl Display + Hash) -> u32 {
        let hash = FixedState::default().hash_one(&operation);
        self.operations.get(&hash).copied().unwrap_or_else(|| {
            self.add(kind::OPERATION, |frame| frame.extend(operation.to_string().bytes()));
            number(&mut self.operations, hash)
        })
    }

    fn stack(&mut self, &Callers { ref frames, hash }: &Callers) -> u32 {
        self.stacks.get(&hash).copied().unwrap_or_else(|| {
            let sites =
                frames.iter().filter_map(|it| Some(self.site(it.address, it.site.as_ref()?)));
            let mut sites = Vec::from_iter(sites);
            sites.extend(sites.is_empty().then(|| self.site(0, &Site::unknown())));
            self.add(kind::STACK, |frame| frame.extend_from_slice(bytemuck::cast_slice(&sites)));
            number(&mut self.stacks, hash)
        })
    }

    fn site(&mut self, address: u64, site: &Site) -> u32 {
        self.sites.get(&address).copied().unwrap_or_else(|| {
            self.add(kind::SITE, |frame| frame.extend(site.encode()));
            number(&mut self.sites, address)
        })
    }

    fn add(&mut self, kind: u8, fill: impl FnOnce(&mut Vec<u8>)) {
        self.closed = kind == kind::END;
        self.with_sink(|sink, frame| {
            format::make_frame(frame, sink.len(), kind, fill);
            sink.add(frame)
        });
    }

    /// Does some writing, whose failure ends the recording.
    fn with_sink(&mut self, write: impl FnOnce(&mut Sink, &mut Vec<u8>) -> io::Result<()>) {
        if let Some(sink) = &mut self.sink
            && let Err(error) = write(sink, &mut self.frame)
        {
            // The program may need what is left of the disk.
            sink.trim().ok();
            self.sink = None;
            warn(&self.path, &error);
        }
    }
}

/// Gives a new key the next index.
fn number(indices: &mut HashMap<u64, u32>, key: u64) -> u32 {
    let index = indices.len() as u32;
    *indices.entry(key).or_insert(index)
}

/// A number that grows in a forked child. Asking for the process's own would take a system call.
fn generation() -> u32 {
    static FORKS: AtomicU32 = AtomicU32::new(0);
    static ONCE: Once = Once::new();
    extern "C" fn count() {
        FORKS.fetch_add(1, Relaxed);
    }
    // SAFETY: the C library forgets the handler if this library is unloaded.
    ONCE.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(count)) });
    FORKS.load(Relaxed)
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
        let sink = File::options().write(true).open("/dev/full").ok().map(Sink::new);
        let state = State { sink, ..State::default() }.into();
        let writer = Writer { generation: generation(), state };
        assert_eq!(writer.indices("barrier"), Some([0, 0]));
        writer.append(Entry::default(), &Default::default());
        assert_eq!(writer.indices("barrier"), None);
        writer.close();
    }

    #[test]
    fn a_forked_child_leaves_the_file_alone() {
        let (scratch, header) = (tempfile::tempdir().unwrap(), Header::default());
        let writer = Writer::create(scratch.path(), "test", &header).unwrap();
        let path = scratch.path().join("test-0.record");
        let before = fs::read(&path).unwrap();
        // SAFETY: the child only allocates, writes, and takes locks that no other thread holds.
        unsafe {
            let child = libc::fork();
            if child == 0 {
                writer.close();
                writer.append(Entry::default(), &Default::default());
                libc::_exit(0);
            }
            assert_eq!(libc::waitpid(child, std::ptr::null_mut(), 0), child);
        }
        assert_eq!(fs::read(&path).unwrap(), before);
    }

    #[test]
    fn a_file_is_no_directory() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let error = Writer::create(file.path(), "test", &Header::default()).err().unwrap();
        assert!(error.to_string().ends_with("not a directory"), "{error}");
    }
}

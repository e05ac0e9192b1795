//! One rank's entries for one communicator.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Display;
use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::UNIX_EPOCH;

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::writer::Writer;
use crate::{Data, Digest, Entry, Header, Result, lock};

/// Writes a communicator's calls to its rank's file.
///
/// Handles differ from run to run. So a communicator is known by its parent, its members, and the
/// number of earlier ones with both the same, which all members can tell without a message.
pub struct Journal {
    writer: Arc<Writer>,
    communicator: u64,
    members: u32,
    begun: AtomicU64,
    calls: Mutex<Calls>,
    /// How many communicators have been made from this one, by the digest of their members.
    children: Mutex<HashMap<u64, u64>>,
}

/// A communicator's entries are written in the order in which they began.
#[derive(Default)]
struct Calls {
    /// How many have been written or forgone, and how many written.
    settled: u64,
    written: u64,
    /// Those that have ended before an earlier one, by their turn.
    waiting: BTreeMap<u64, Option<(Entry, [Data; 2])>>,
}

/// A file that this process has made. It stays open, since a later set-up could not make it again.
struct Open {
    directory: PathBuf,
    front: &'static str,
    header: Header,
    root: Arc<Journal>,
}

static OPEN: Mutex<Vec<Open>> = Mutex::new(Vec::new());

impl Journal {
    /// The ancestor of all of a rank's communicators. The first use makes the rank's file, whose name
    /// starts with `front`, or with `front2` and so on if the process has been in jobs of other sizes.
    pub fn root(directory: &Path, front: &'static str, header: Header) -> Result<Arc<Self>> {
        let mut open = lock(&OPEN);
        let mut sizes = Vec::new();
        for file in open.iter().filter(|file| file.directory == directory && file.front == front) {
            let Header { rank, ranks, .. } = file.header;
            if (rank, ranks) == (header.rank, header.ranks) {
                return Ok(Arc::clone(&file.root));
            }
            sizes.extend((!sizes.contains(&ranks)).then_some(ranks));
        }
        let series = match sizes.iter().take_while(|&&ranks| ranks != header.ranks).count() {
            0 => front.into(),
            earlier => format!("{front}{}", earlier + 1),
        };
        let writer = Arc::new(Writer::create(directory, &series, &header)?);
        let root = Arc::new(Self::new(writer, xxh3_64(series.as_bytes()), header.ranks));
        open.push(Open { directory: directory.into(), front, header, root: Arc::clone(&root) });
        close_at_exit();
        Ok(root)
    }

    /// The journal of a communicator that is made from this one.
    pub fn child(&self, members: impl ExactSizeIterator<Item = u32>) -> Self {
        let (size, mut digest) = (members.len() as u32, Digest::default());
        members.for_each(|member| digest.add(&member.to_le_bytes()));
        let mut children = lock(&self.children);
        let made = children.entry(digest.value()).or_default();
        *made += 1;
        let name = [digest.value(), *made];
        let identity = xxh3_64_with_seed(bytemuck::bytes_of(&name), self.communicator);
        Self::new(Arc::clone(&self.writer), identity, size)
    }

    /// Starts the entry of a call that the program is making now, unless the recording has ended.
    /// `operation` spells out the arguments that are not numbers, and is known by its hash. It must then be ended or forgone.
    pub fn begin(
        &self,
        operation: impl Display + Hash,
        count: usize,
        root: Option<usize>,
    ) -> Option<Entry> {
        let [operation, stack] = self.writer.indices(operation)?;
        Some(Entry {
            communicator: self.communicator,
            members: self.members,
            count: count as u64,
            root: root.map_or(Entry::NO_ROOT, |root| root as u32),
            operation,
            stack,
            sequence: self.begun.fetch_add(1, Relaxed),
            ..Entry::default()
        })
    }

    /// Writes an entry, with its call's input and output.
    pub fn end(&self, entry: Entry, data: [Data; 2]) {
        let time = UNIX_EPOCH.elapsed().map_or(0, |time| time.as_nanos() as u64);
        self.settle(entry.sequence, Some((Entry { time, ..entry }, data)));
    }

    /// Leaves out the entry of a call that has failed.
    pub fn forgo(&self, entry: Entry) {
        self.settle(entry.sequence, None);
    }

    /// Marks the rank's file as whole, as an orderly exit does. More calls may still follow.
    pub fn close(&self) {
        self.writer.close();
    }

    fn new(writer: Arc<Writer>, communicator: u64, members: u32) -> Self {
        let (begun, calls, children) = Default::default();
        Self { writer, communicator, members, begun, calls, children }
    }

    fn settle(&self, turn: u64, call: Option<(Entry, [Data; 2])>) {
        let Calls { settled, written, waiting, .. } = &mut *lock(&self.calls);
        if turn != *settled {
            waiting.insert(turn, call);
            return;
        }
        let mut next = Some(call);
        while let Some(call) = next {
            if let Some((entry, data)) = &call {
                self.writer.append(Entry { sequence: *written, ..*entry }, data);
                *written += 1;
            }
            *settled += 1;
            next = waiting.remove(settled);
        }
    }
}

fn close_at_exit() {
    /// The last process to make a file. A forked child that has made none inherits the handler, and
    /// perhaps a lock that is held for ever.
    static OWNER: AtomicU32 = AtomicU32::new(0);
    extern "C" fn close_all() {
        if OWNER.load(Relaxed) == std::process::id() {
            lock(&OPEN).iter().for_each(|file| file.root.close());
        }
    }
    if OWNER.swap(std::process::id(), Relaxed) == 0 {
        // SAFETY: the function is part of this library, whose handlers run before it unloads.
        unsafe { libc::atexit(close_all) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Reader;

    #[test]
    fn entries_are_numbered_as_they_began_whichever_ends_first() {
        let scratch = tempfile::tempdir().unwrap();
        let header = Header { ranks: 1, ..Header::default() };
        let journal = Journal::root(scratch.path(), "test", header).unwrap();
        let [a, b, c, d] = [0, 1, 2, 3].map(|count| journal.begin("sum", count, None).unwrap());
        journal.end(d, Default::default());
        journal.forgo(b);
        journal.end(a, Default::default());
        journal.end(c, Default::default());
        let mut reader = Reader::open(&scratch.path().join("test-0.record")).unwrap();
        let entries = std::iter::from_fn(|| reader.read().unwrap()).map(|call| call.entry);
        assert!(entries.map(|entry| (entry.sequence, entry.count)).eq([(0, 0), (1, 2), (2, 3)]));
    }
}

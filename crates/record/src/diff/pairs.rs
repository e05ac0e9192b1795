//! Matching a rank's calls in one record with those in the other, in bounded memory.
//!
//! Threads and requests interleave communicators differently in every run, so calls are matched by
//! communicator and sequence. The second file is read ahead into a window. A communicator that would
//! overflow it is put off to another pass.

use std::collections::{BTreeMap, HashMap};

use super::Ignore;
use super::files::Twins;
use crate::{Call, Reader, Result};

/// The most calls that wait for their partner: about 50 MiB.
pub const WINDOW: usize = 1 << 18;

/// A communicator, and a sequence number in it.
pub type Key = (u64, u64);

/// A call in each record. At least one is present.
pub struct Pair(pub [Option<Call>; 2]);

/// Orders the calls of a rank: as the first job made them, then those of only the second.
#[derive(PartialEq, PartialOrd)]
pub struct Place {
    only_second: bool,
    position: u64,
    /// By the first job's clock, on which the calls that it lacks come last.
    pub time: u64,
}

/// For each communicator, the sequence number from which it has been put off.
#[derive(Default)]
struct Backlog(HashMap<u64, u64>);

/// Visits every call once, and gives the readers, which have reached their ends.
pub fn for_each(twins: &Twins, window: usize, mut visit: impl FnMut(Pair)) -> Result<[Reader; 2]> {
    let mut due = None::<Backlog>;
    loop {
        let [mut first, mut second] = twins.open()?;
        let (mut ahead, mut later) = (BTreeMap::new(), Backlog::default());
        let next = |reader: &mut Reader, later: &Backlog| loop {
            match reader.read()? {
                Some(call)
                    if later.has(&call) || due.as_ref().is_some_and(|due| !due.has(&call)) => {}
                call => return Result::<_>::Ok(call),
            }
        };
        while let Some(call) = next(&mut first, &later)? {
            let mut partner = ahead.remove(&key(&call));
            while partner.is_none()
                && let Some(other) = next(&mut second, &later)?
            {
                match key(&other) {
                    wanted if wanted == key(&call) => partner = Some(other),
                    early if ahead.len() < window => _ = ahead.insert(early, other),
                    (communicator, sequence) => _ = later.0.insert(communicator, sequence),
                }
            }
            visit(Pair([Some(call), partner]));
        }
        ahead.into_values().for_each(|call| visit(Pair([None, Some(call)])));
        while let Some(call) = next(&mut second, &later)? {
            visit(Pair([None, Some(call)]));
        }
        if later.0.is_empty() {
            return Ok([first, second]);
        }
        due = Some(later);
    }
}

impl Pair {
    pub fn either(&self) -> &Call {
        self.0.iter().flatten().next().expect("a pair has a call")
    }

    /// The call whose site answers for a difference. An ignored site does not excuse another call
    /// that the second job made in its place.
    pub fn telling(&self, ignore: &Ignore) -> &Call {
        match &self.0 {
            [Some(a), Some(b)] if !self.is_same_call() && ignore.covers(&a.site) => b,
            _ => self.either(),
        }
    }

    pub fn key(&self) -> Key {
        key(self.either())
    }

    pub fn place(&self) -> Place {
        let time = self.0[0].as_ref().map_or(u64::MAX, |call| call.entry.time);
        Place { only_second: self.0[0].is_none(), position: self.either().position, time }
    }

    /// Sites do not count, so that two builds of a program can be compared.
    pub fn is_same_call(&self) -> bool {
        let [Some(a), Some(b)] = &self.0 else { return false };
        a.operation == b.operation && (a.entry.count, a.entry.root) == (b.entry.count, b.entry.root)
    }

    /// 0 if the two agree, and the higher the more their difference explains.
    pub fn gravity(&self) -> u8 {
        match &self.0 {
            [Some(_), Some(_)] if !self.is_same_call() => 4,
            [Some(a), Some(b)] if a.entry.input != b.entry.input => 3,
            [Some(a), Some(b)] => (a.entry.output != b.entry.output).into(),
            _ => 2,
        }
    }
}

impl Backlog {
    fn has(&self, call: &Call) -> bool {
        self.0.get(&call.entry.communicator).is_some_and(|&first| call.entry.sequence >= first)
    }
}

fn key(call: &Call) -> Key {
    (call.entry.communicator, call.entry.sequence)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Header, Journal};

    #[test]
    fn any_interleaving_is_matched_through_any_window() {
        let scratch = tempfile::tempdir().unwrap();
        let paths = ["0000000111111122201", "3322211111111000000003"].map(|order| {
            let (directory, header) = (scratch.path().join(order), Header::default());
            let root = Journal::root(&directory, "test", Header { ranks: 1, ..header }).unwrap();
            let journals = [(); 4].map(|()| root.child(0..1));
            for journal in order.bytes().map(|digit| &journals[usize::from(digit - b'0')]) {
                journal.end(journal.begin(format_args!("barrier"), 0, None).unwrap(), 0, 0);
            }
            directory.join("test-0.record")
        });
        let twins = Twins { rank: 0, ranks: 1, paths };
        for window in [1, 2, 5, WINDOW] {
            let mut sides = [0; 3];
            for_each(&twins, window, |pair| sides[pair.0.iter().flatten().count()] += 1).unwrap();
            assert_eq!(sides, [0, 3, 19], "window {window}");
        }
    }
}

//! Matching a rank's calls in one record with those in the other, in bounded memory.
//!
//! Threads and requests interleave communicators differently in every run, so calls are matched by
//! [key](Key). The second file is read ahead into a window, but only for a call that it is known to have.
//! A strand that would overflow the window is put off to another pass.

use foldhash::HashMap;

use super::files::Twins;
use super::strands::{Key, Strands};
use crate::{Call, Reader, Result};

/// The most calls that wait for their partner: about 100 MiB.
pub const WINDOW: usize = 1 << 18;

/// A call in each record. At least one is present.
#[derive(Clone)]
pub struct Pair {
    pub key: Key,
    pub calls: [Option<Call>; 2],
}

/// Orders the calls of a rank: as the first job made them, then those of only the second.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    only_second: bool,
    position: u64,
    /// By the first job's clock, on which the calls that it lacks come last.
    pub time: u64,
}

/// For some strands, a number along each.
#[derive(Default)]
struct Marks(HashMap<u64, u64>);

/// Visits every call once, and gives the readers, which have reached their ends.
pub fn for_each(twins: &Twins, window: usize, mut visit: impl FnMut(Pair)) -> Result<[Reader; 2]> {
    // The last call of each strand in each file. That takes a pass, which is saved if they stay in step.
    let (mut due, mut ends) = (None::<Marks>, None::<[Marks; 2]>);
    loop {
        let [mut first, mut second] = Strands::open(twins)?;
        let (mut ahead, mut later) = (HashMap::<Key, Call>::default(), Marks::default());
        let next = |file: &mut Strands, later: &Marks| loop {
            match file.read()? {
                Some((key, _))
                    if later.precedes(key) || due.as_ref().is_some_and(|it| !it.precedes(key)) => {}
                call => return Result::<_>::Ok(call),
            }
        };
        while let Some((key, call)) = next(&mut first, &later)? {
            let mut partner = ahead.remove(&key);
            while partner.is_none()
                && ends.as_ref().is_none_or(|[_, ends]| ends.follows(key))
                && let Some((early, other)) = next(&mut second, &later)?
            {
                if early != key && ends.is_none() {
                    ends = Some(Marks::ends(twins)?);
                }
                match &ends {
                    _ if early == key => partner = Some(other),
                    Some([ends, _]) if !ends.follows(early) => {
                        visit(Pair { key: early, calls: [None, Some(other)] })
                    }
                    _ if ahead.len() < window => _ = ahead.insert(early, other),
                    _ => _ = later.0.insert(early.0, early.1),
                }
            }
            visit(Pair { key, calls: [Some(call), partner] });
        }
        ahead.into_iter().for_each(|(key, call)| visit(Pair { key, calls: [None, Some(call)] }));
        while let Some((key, call)) = next(&mut second, &later)? {
            visit(Pair { key, calls: [None, Some(call)] });
        }
        if later.0.is_empty() {
            return Ok([first.reader, second.reader]);
        }
        due = Some(later);
    }
}

impl Pair {
    pub fn either(&self) -> &Call {
        self.calls.iter().flatten().next().expect("a pair has a call")
    }

    pub fn place(&self) -> Place {
        let time = self.calls[0].as_ref().map_or(u64::MAX, |call| call.entry.time);
        Place { only_second: self.calls[0].is_none(), position: self.either().position, time }
    }

    /// Both, if they have the same arguments. Stacks do not count, so that two builds of a program can be compared.
    pub fn alike(&self) -> Option<[&Call; 2]> {
        let [Some(a), Some(b)] = &self.calls else { return None };
        let numbers = |call: &Call| (call.entry.count, call.entry.root);
        (numbers(a) == numbers(b) && a.operation == b.operation).then_some([a, b])
    }

    /// Whether the inputs of calls that are alike differ, and whether their outputs do, where the records can tell.
    pub fn data(&self) -> Option<[Option<bool>; 2]> {
        self.alike().map(|[a, b]| [0, 1].map(|side| a.data[side].differs_from(&b.data[side])))
    }

    /// 0 if the two agree, and the higher the more their difference explains.
    pub fn gravity(&self) -> u8 {
        match self.data() {
            None if self.calls.iter().all(Option::is_some) => 4,
            Some([Some(true), _]) => 3,
            None => 2,
            Some([_, output]) => (output == Some(true)).into(),
        }
    }
}

impl Marks {
    fn ends(twins: &Twins) -> Result<[Self; 2]> {
        let mut ends = [(); 2].map(|()| Self::default());
        for (mut file, ends) in Strands::open(twins)?.into_iter().zip(&mut ends) {
            while let Some(((strand, number), _)) = file.read()? {
                ends.0.insert(strand, number);
            }
        }
        Ok(ends)
    }

    /// Whether a call's strand has a mark at or before it.
    fn precedes(&self, (strand, number): Key) -> bool {
        self.0.get(&strand).is_some_and(|&mark| mark <= number)
    }

    /// Whether it has one at or after it.
    fn follows(&self, (strand, number): Key) -> bool {
        self.0.get(&strand).is_some_and(|&mark| mark >= number)
    }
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
                journal.end(journal.begin("barrier", 0, None).unwrap(), Default::default());
            }
            directory.join("test-0.record")
        });
        let twins = Twins { rank: 0, ranks: [1; 2], paths };
        for window in [1, 2, 5, WINDOW] {
            let mut sides = [0; 3];
            for_each(&twins, window, |pair| sides[pair.calls.iter().flatten().count()] += 1)
                .unwrap();
            assert_eq!(sides, [0, 3, 19], "window {window}");
        }
    }
}

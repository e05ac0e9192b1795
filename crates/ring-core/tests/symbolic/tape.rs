//! Symbolic bytes, kept as runs so that a megabyte costs no more than an element.

use std::ops::Range;

use crate::symbol::Symbol;

/// Consecutive bytes that all stem from their ranks' inputs in the same way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Run {
    pub symbol: Symbol,
    /// Where the first of them lay in those inputs.
    pub origin: usize,
    pub len: usize,
}

/// Runs, in the order of their addresses. Those that could be one are, so equal contents compare
/// equal. Bytes between them are uninitialised.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tape(Vec<(usize, Run)>);

impl Run {
    fn skip(self, bytes: usize) -> Self {
        Self { origin: self.origin + bytes, len: self.len - bytes, ..self }
    }

    pub fn take(self, bytes: usize) -> Self {
        Self { len: self.len.min(bytes), ..self }
    }
}

impl Tape {
    /// What is left of the run that holds a byte.
    pub fn run_at(&self, address: usize) -> Run {
        match self.0.get(self.first_beyond(address)) {
            Some(&(start, run)) if start <= address => run.skip(address - start),
            _ => panic!("the byte at {address:#x} is read, but is uninitialised or out of bounds"),
        }
    }

    /// Each with its address.
    pub fn runs(&self) -> impl Iterator<Item = (usize, Run)> {
        self.0.iter().copied()
    }

    /// A copy of some bytes, moved to the address 0.
    pub fn read(&self, bytes: Range<usize>) -> Self {
        let (mut runs, mut done) = (Vec::with_capacity(1), 0);
        while done < bytes.len() {
            let run = self.run_at(bytes.start + done).take(bytes.len() - done);
            runs.push((done, run));
            done += run.len;
        }
        Self(runs)
    }

    pub fn write(&mut self, address: usize, bytes: &Self) {
        bytes.0.iter().for_each(|&(offset, run)| self.put(address + offset, run));
    }

    pub fn put(&mut self, address: usize, run: Run) {
        if run.len > 0 {
            let index = self.erase(address..address + run.len);
            self.0.insert(index, (address, run));
            self.join(index + 1);
            self.join(index);
        }
    }

    /// Makes some bytes uninitialised, and returns the index of the first run after them.
    pub fn erase(&mut self, bytes: Range<usize>) -> usize {
        let mut first = self.first_beyond(bytes.start);
        if let Some(&(start, run)) = self.0.get(first).filter(|(start, _)| *start < bytes.start) {
            self.0[first].1 = run.take(bytes.start - start);
            first += 1;
            self.0.insert(first, (bytes.start, run.skip(bytes.start - start)));
        }
        let end = self.first_beyond(bytes.end);
        if let Some((start, run)) = self.0.get_mut(end).filter(|(start, _)| *start < bytes.end) {
            (*start, *run) = (bytes.end, run.skip(bytes.end - *start));
        }
        self.0.drain(first..end);
        first
    }

    /// The index of the first run that ends after `address`.
    fn first_beyond(&self, address: usize) -> usize {
        self.0.partition_point(|(start, run)| start + run.len <= address)
    }

    /// Makes a run part of the one before it, if it continues that.
    fn join(&mut self, index: usize) {
        if let Some([(start, left), (next, right)]) = self.0.get_mut(index.max(1) - 1..=index)
            && *start + left.len == *next
            && (left.symbol, left.origin + left.len) == (right.symbol, right.origin)
        {
            left.len += right.len;
            self.0.remove(index);
        }
    }
}

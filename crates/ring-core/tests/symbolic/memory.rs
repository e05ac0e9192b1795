//! One rank's address space, in which the executor copies and folds symbols.
//!
//! The executor never reads through a pointer, so pointers here are only numbers.

use std::cell::RefCell;
use std::ops::Range;

use ring_core::{Certify, Forms, Memory, Operand, Patch, Result, Rule};

use crate::case::Case;
use crate::symbol::{Symbol, Tree};
use crate::tape::{Run, Tape};

/// Buffers lie this far apart, so that an access out of bounds meets no other.
const SPACING: usize = 1 << 40;
pub const INPUT: usize = SPACING;
pub const OUTPUT: usize = 2 * SPACING;
pub const ASIDE: usize = 3 * SPACING;
pub const SCRATCH: usize = 4 * SPACING;
const SLOTS: usize = 5 * SPACING;

#[derive(Default)]
pub struct Space {
    /// The input, the output and the working spaces.
    pub buffers: Tape,
    /// The parts of the output that the call may write, in order.
    pub writable: Vec<Range<usize>>,
    aside_bytes: usize,
    scratch_bytes: usize,
    /// The transport's buffers. Each has its own addresses, from 0.
    slots: Vec<Tape>,
}

/// A reduction in a space.
pub struct Algebra<'a> {
    pub space: &'a RefCell<Space>,
    pub case: &'a Case,
}

impl Space {
    /// Forgets what the scratch space held.
    pub fn renew_scratch(&mut self, bytes: usize) {
        self.buffers.erase(SCRATCH..SLOTS);
        self.scratch_bytes = bytes;
    }

    /// Forgets what the space aside held.
    pub fn renew_aside(&mut self, bytes: usize) {
        self.buffers.erase(ASIDE..SCRATCH);
        self.aside_bytes = bytes;
    }

    /// The address of a new buffer of the transport's.
    pub fn add_slot(&mut self, bytes: Tape) -> usize {
        self.slots.push(bytes);
        SLOTS + (self.slots.len() - 1) * SPACING
    }

    pub fn take_last_slot(&mut self) -> Tape {
        self.slots.pop().expect("a slot is reserved before it is sent")
    }

    pub fn free_slots(&mut self) {
        self.slots.clear();
    }

    pub fn read(&self, address: usize, len: usize) -> Tape {
        let (tape, start) = self.locate(address);
        tape.read(start..start + len)
    }

    pub fn write(&mut self, address: usize, len: usize, bytes: &Tape) {
        if let Some(offset) = address.checked_sub(SLOTS) {
            return self.slots[offset / SPACING].write(offset % SPACING, bytes);
        }
        assert!(
            len == 0 || self.may_write(address..address + len),
            "{len} bytes at {address:#x} are written, but are in the input or out of bounds"
        );
        self.buffers.write(address, bytes);
    }

    fn may_write(&self, bytes: Range<usize>) -> bool {
        let working = match bytes.start {
            SCRATCH.. => SCRATCH..SCRATCH + self.scratch_bytes,
            _ => ASIDE..ASIDE + self.aside_bytes,
        };
        let index = self.writable.partition_point(|part| part.end <= bytes.start);
        let part = self.writable.get(index).unwrap_or(&working);
        part.start <= bytes.start && bytes.end <= part.end
    }

    fn locate(&self, address: usize) -> (&Tape, usize) {
        match address.checked_sub(SLOTS) {
            Some(offset) => (&self.slots[offset / SPACING], offset % SPACING),
            None => (&self.buffers, address),
        }
    }
}

impl Algebra<'_> {
    /// The operands' symbols from `offset` on, and the bytes of the inputs that they stand for: up to `len`, as far
    /// as none changes. An element takes `size` bytes there.
    fn terms(
        &self,
        operands: &[Operand],
        offset: usize,
        mut len: usize,
        size: usize,
    ) -> (Vec<Symbol>, Range<usize>) {
        let (space, mut symbols, mut origin) = (self.space.borrow(), Vec::new(), None);
        for operand in operands {
            let (tape, start) = space.locate(operand.data.addr());
            let run = tape.run_at(start + offset);
            assert_eq!(*origin.get_or_insert(run.origin), run.origin, "unlike elements are added");
            len = len.min(run.len);
            symbols.push(run.symbol);
        }
        let origin = origin.expect("a fold has operands");
        assert_eq!([origin % size, len % size], [0; 2], "a split element");
        (symbols, origin..origin + len)
    }

    /// The fold of the bytes from `offset` on, up to `len` of them, as far as they share a tree.
    fn fold_run(&self, operands: &[Operand], offset: usize, len: usize) -> Run {
        let Case { rule, commutes, element_bytes, .. } = *self.case;
        let (terms, bytes) = self.terms(operands, offset, len, element_bytes);
        let mut stack = Vec::<Tree>::new();
        for (operand, term) in operands.iter().zip(terms) {
            assert!(!term.is_partial, "a partial sum is folded");
            stack.push(term.tree);
            for _ in (0..operand.merges).filter(|_| rule != Rule::Exact) {
                let [right, left] = [(); 2].map(|()| stack.pop().expect("a merge has two trees"));
                stack.push(if commutes {
                    Tree::true_sum(&[left, right])
                } else {
                    left.add(right, rule)
                });
            }
        }
        let tree = match (rule, &stack[..]) {
            (Rule::Exact, terms) => Tree::rounded_sum(terms),
            (_, [tree]) => *tree,
            (_, trees) => panic!("a fold leaves {} trees", trees.len()),
        };
        Run { symbol: Symbol::sum(tree), origin: bytes.start, len: bytes.len() }
    }

    fn store(&self, to: &[*mut u8], len: usize, bytes: &Tape) {
        to.iter().for_each(|target| self.space.borrow_mut().write(target.addr(), len, bytes));
    }
}

impl Memory for Algebra<'_> {
    unsafe fn copy(&mut self, from: *const u8, to: &[*mut u8], len: usize) -> Result<()> {
        assert!(to.iter().all(|to| to.addr().abs_diff(from.addr()) >= len), "a copy overlaps");
        let bytes = self.space.borrow().read(from.addr(), len);
        self.store(to, len, &bytes);
        Ok(())
    }

    unsafe fn copy_patch(
        &mut self,
        patch: &Patch,
        from: *const u8,
        to: *mut u8,
        part: Range<usize>,
    ) -> Result<()> {
        // One side is a message, and so contiguous.
        let (pieces, mut end) = (if patch.to.is_contiguous() { &patch.from } else { &patch.to }, 0);
        for piece in pieces.ranges() {
            let start = part.start.max(end);
            end += piece.len();
            if let Some(len @ 1..) = part.end.min(end).checked_sub(start) {
                let (from, to) = (
                    from.wrapping_add(patch.from.run_at(start).0),
                    to.wrapping_add(patch.to.run_at(start).0),
                );
                // SAFETY: it reads and writes through no pointer.
                unsafe { self.copy(from, &[to], len) }?;
            }
        }
        Ok(())
    }

    unsafe fn fold(&mut self, operands: &[Operand], to: &[*mut u8], len: usize) -> Result<()> {
        for target in to {
            let mut distances =
                operands.iter().map(|term| term.data.addr().abs_diff(target.addr()));
            assert!(distances.all(|distance| distance == 0 || distance >= len), "a fold overlaps");
        }
        let (mut sums, mut done) = (Tape::default(), 0);
        while done < len {
            let run = self.fold_run(operands, done, len - done);
            sums.put(done, run);
            done += run.len;
        }
        self.store(to, len, &sums);
        Ok(())
    }
}

impl Certify for Algebra<'_> {
    unsafe fn certify(
        &mut self,
        forms: Forms,
        operands: &[Operand],
        to: *mut u8,
        len: usize,
    ) -> Result<()> {
        let element = self.case.element_bytes;
        let (taken, given) = (forms.operand_bytes(element), forms.result_bytes(element));
        let target = to.addr()..to.addr() + len / taken * given;
        for start in operands.iter().map(|term| term.data.addr()) {
            let is_apart = start + len <= target.start || target.end <= start;
            assert!(is_apart || start == target.start && taken == given, "a partial sum overlaps");
        }
        let (mut sums, mut done) = (Tape::default(), 0);
        while done < len / taken {
            let (terms, bytes) = self.terms(operands, done * taken, len - done * taken, taken);
            assert!(
                terms.iter().all(|term| term.is_partial == forms.takes_partials),
                "a wrong form"
            );
            let tree = Tree::true_sum(&Vec::from_iter(terms.iter().map(|term| term.tree)));
            let (first, end) = (bytes.start / taken, bytes.end / taken);
            let mut put = |symbol, part: Range<usize>| {
                let run = Run { symbol, origin: part.start * given, len: part.len() * given };
                sums.put((done + part.start - first) * given, run);
            };
            if forms.gives_partials {
                put(Symbol { is_partial: true, ..Symbol::sum(tree) }, first..end);
            } else {
                put(Symbol::sum(tree.rounded()), first..end);
                for part in &self.case.undecided {
                    put(Symbol::UNDECIDED, part.start.max(first)..part.end.min(end));
                }
            }
            done += end - first;
        }
        self.store(&[to], target.len(), &sums);
        Ok(())
    }

    unsafe fn find_undecided(
        &mut self,
        sums: *const u8,
        len: usize,
        most: usize,
        found: &mut Vec<usize>,
    ) -> Result<bool> {
        let (tape, size) = (self.space.borrow().read(sums.addr(), len), self.case.element_bytes);
        let runs = tape.runs().filter(|(_, run)| run.symbol == Symbol::UNDECIDED);
        let indices = runs.flat_map(|(start, run)| start / size..(start + run.len) / size);
        *found = indices.take(most + 1).collect();
        Ok(found.len() <= most)
    }
}

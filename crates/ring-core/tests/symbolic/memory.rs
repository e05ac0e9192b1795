//! One rank's address space, in which the executor copies and folds symbols.
//!
//! The executor never reads through a pointer, so pointers here are only numbers.

use std::cell::RefCell;
use std::ops::Range;

use ring_core::{Memory, Operand, Patch, Result, Rule};

use crate::symbol::{Symbol, Tree};
use crate::tape::{Run, Tape};

/// Buffers lie this far apart, so that an access out of bounds meets no other.
const SPACING: usize = 1 << 40;
pub const INPUT: usize = SPACING;
pub const OUTPUT: usize = 2 * SPACING;
pub const SCRATCH: usize = 3 * SPACING;
const SLOTS: usize = 4 * SPACING;

#[derive(Default)]
pub struct Space {
    /// The input, the output and the scratch space.
    pub buffers: Tape,
    /// The parts of the output that the call may write, in order.
    pub writable: Vec<Range<usize>>,
    pub scratch_bytes: usize,
    /// The transport's buffers. Each has its own addresses, from 0.
    slots: Vec<Tape>,
}

/// A reduction in a space.
pub struct Algebra<'a> {
    pub space: &'a RefCell<Space>,
    pub rule: Rule,
    pub element_bytes: usize,
}

impl Space {
    /// Forgets what the scratch space held.
    pub fn renew_scratch(&mut self, bytes: usize) {
        self.buffers.erase(SCRATCH..SLOTS);
        self.scratch_bytes = bytes;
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
        let scratch = SCRATCH..SCRATCH + self.scratch_bytes;
        let index = self.writable.partition_point(|part| part.end <= bytes.start);
        let part = self.writable.get(index).unwrap_or(&scratch);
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
    /// The fold of the bytes from `offset` on, up to `len` of them, as far as they share a tree.
    fn fold_run(&self, operands: &[Operand], offset: usize, mut len: usize) -> Run {
        let space = self.space.borrow();
        let (mut stack, mut origin) = (Vec::<Tree>::new(), None);
        for operand in operands {
            let (tape, start) = space.locate(operand.data.addr());
            let run = tape.run_at(start + offset);
            assert_eq!(*origin.get_or_insert(run.origin), run.origin, "unlike elements are added");
            len = len.min(run.len);
            stack.push(run.symbol.tree);
            for _ in (0..operand.merges).filter(|_| self.rule != Rule::Exact) {
                let [right, left] = [(); 2].map(|()| stack.pop().expect("a merge has two trees"));
                stack.push(left.add(right, self.rule));
            }
        }
        let tree = match (self.rule, &stack[..]) {
            (Rule::Exact, terms) => Tree::rounded_sum(terms),
            (_, [tree]) => *tree,
            (_, trees) => panic!("a fold leaves {} trees", trees.len()),
        };
        let origin = origin.expect("a fold has operands");
        assert_eq!(
            [origin, len].map(|bytes| bytes % self.element_bytes),
            [0; 2],
            "a split element"
        );
        Run { symbol: Symbol::sum(tree), origin, len }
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
                    from.wrapping_add(patch.from.offset(start)),
                    to.wrapping_add(patch.to.offset(start)),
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

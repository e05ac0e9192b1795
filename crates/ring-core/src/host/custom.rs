//! Folds with the caller's own op.

use std::mem::MaybeUninit;
use std::ops::Range;
use std::{ptr, slice};

use super::float_mode::{LongDouble, Standard, Vector};
use super::kernel::MAX_DEPTH;
use super::{AlignedBytes, copy_bytes};
use crate::{Arithmetic, Combine, Error, Operand, Result};

/// The bytes of each operand that the op sees at once: enough to hide its call, and still cached.
const BATCH_BYTES: usize = 16 << 10;

/// Room for the partial results of a custom op, and for copies of its operands.
#[derive(Debug, Default)]
pub struct Working(Vec<AlignedBytes>);

impl Working {
    /// The first two hold copies of operands.
    const SUMS: u32 = 2;

    /// The bytes held.
    pub fn capacity(&self) -> usize {
        self.0.iter().map(AlignedBytes::capacity).sum()
    }

    #[inline(never)]
    fn slot(&mut self, index: u32, len: usize) -> *mut u8 {
        if self.0.len() <= index as usize {
            self.0.resize_with(index as usize + 1, AlignedBytes::default);
        }
        self.0[index as usize].first(len).as_mut_ptr()
    }
}

/// An op, the size of its elements, and what kind it is.
pub(super) type Custom<'a> = (&'a dyn Combine, usize, Arithmetic);

/// # Safety
///
/// As for [`Memory::fold`](crate::Memory::fold).
#[inline(always)]
pub(super) unsafe fn fold(
    custom: Custom<'_>,
    operands: &[Operand],
    to: &[*mut u8],
    len: usize,
    working: &mut Working,
) -> Result<()> {
    // SAFETY: the caller's promise.
    unsafe {
        match custom {
            (op, _, Arithmetic::User) if len <= BATCH_BYTES => {
                fold_whole(op, operands, to, len, working)
            }
            _ => fold_batches(custom, operands, to, len, working),
        }
    }
}

#[inline(never)]
unsafe fn fold_whole(
    op: &dyn Combine,
    operands: &[Operand],
    to: &[*mut u8],
    len: usize,
    working: &mut Working,
) -> Result<()> {
    // SAFETY: the caller's promise.
    unsafe { fold_batch(op, operands, to, 0..len, working) }
}

#[inline(never)]
unsafe fn fold_batches(
    (op, element_bytes, arithmetic): Custom<'_>,
    operands: &[Operand],
    to: &[*mut u8],
    len: usize,
    working: &mut Working,
) -> Result<()> {
    let _mode = (arithmetic != Arithmetic::User)
        .then(|| (Standard::<Vector>::enter(), Standard::<LongDouble>::enter()));
    let batch = (BATCH_BYTES / element_bytes).max(1) * element_bytes;
    // SAFETY: the caller's promise, and batches are whole elements.
    (0..len).step_by(batch).try_for_each(|start| unsafe {
        fold_batch(op, operands, to, start..len.min(start + batch), working)
    })
}

/// Evaluates the tree. The op overwrites its right operand, so each subtree's last term is copied: the
/// very last straight into a target, where that overwrites no other term.
#[inline(always)]
unsafe fn fold_batch(
    op: &dyn Combine,
    operands: &[Operand],
    to: &[*mut u8],
    Range { start, end }: Range<usize>,
    working: &mut Working,
) -> Result<()> {
    let ([earlier @ .., last], [target, others @ ..], len) = (operands, to, end - start) else {
        return Ok(());
    };
    let (mut subtrees, mut is_free) = (Subtrees::new(), true);
    // SAFETY: the caller vouches for operands and targets, which are equal or disjoint. The tree is whole,
    // so the stack holds what is merged, and none of that lies where the sum is formed.
    unsafe {
        for &Operand { data, merges } in earlier {
            is_free &= data != *target;
            match merges {
                0 => subtrees.push(data.add(start), 0),
                _ => subtrees.complete(op, (data.add(start), merges), len, working)?,
            }
        }
        let sum = if is_free {
            target.add(start)
        } else {
            working.slot(subtrees.taken.trailing_ones(), len)
        };
        copy_unless_equal(last.data.add(start), sum, len);
        while let Some((left, _)) = subtrees.pop() {
            combine(op, left, sum, len, working)?;
        }
        op.canonicalize(slice::from_raw_parts_mut(sum, len));
        copy_unless_equal(sum, target.add(start), len);
        for target in others {
            copy_unless_equal(sum, target.add(start), len);
        }
    }
    Ok(())
}

/// The finished subtrees that wait for their right halves.
struct Subtrees {
    /// Each with the bit of the slot that holds it, if one does.
    stack: [MaybeUninit<(*const u8, u64)>; MAX_DEPTH + 1],
    depth: usize,
    /// The bits of all slots in use.
    taken: u64,
}

impl Subtrees {
    #[inline(always)]
    fn new() -> Self {
        Self {
            stack: [const { MaybeUninit::uninit() }; MAX_DEPTH + 1],
            depth: 0,
            taken: (1 << Working::SUMS) - 1,
        }
    }

    #[inline(always)]
    fn push(&mut self, data: *const u8, slot: u64) {
        self.stack[self.depth].write((data, slot));
        self.depth += 1;
    }

    #[inline(always)]
    fn pop(&mut self) -> Option<(*const u8, u64)> {
        self.depth = self.depth.checked_sub(1)?;
        // SAFETY: all under the old depth have been written.
        Some(unsafe { self.stack.get_unchecked(self.depth).assume_init() })
    }

    /// Merges a term with so many of them, in a slot of its own.
    #[inline(never)]
    unsafe fn complete(
        &mut self,
        op: &dyn Combine,
        (term, merges): (*const u8, u8),
        len: usize,
        working: &mut Working,
    ) -> Result<()> {
        let index = self.taken.trailing_ones();
        let sum = working.slot(index, len);
        self.taken |= 1 << index;
        // SAFETY: the caller's promise.
        unsafe {
            copy_unless_equal(term, sum, len);
            for _ in 0..merges {
                let (left, slot) = self.pop().expect("the tree is whole");
                combine(op, left, sum, len, working)?;
                self.taken &= !slot;
            }
        }
        self.push(sum, 1 << index);
        Ok(())
    }
}

/// Sets `right = left op right`, where they lie if the op can take them there.
#[inline(always)]
unsafe fn combine(
    op: &dyn Combine,
    left: *const u8,
    right: *mut u8,
    len: usize,
    working: &mut Working,
) -> Result<()> {
    #[inline(never)]
    fn on_copies(
        op: &dyn Combine,
        left: &[u8],
        right: &mut [u8],
        working: &mut Working,
    ) -> Result<()> {
        // SAFETY: each has a slot of its own.
        let [a, b] = [0, 1].map(|index| unsafe {
            slice::from_raw_parts_mut(working.slot(index, left.len()), left.len())
        });
        a.copy_from_slice(left);
        b.copy_from_slice(right);
        op.combine(a, b).map(|()| right.copy_from_slice(b)).map_err(Error::CustomOp)
    }
    // SAFETY: the caller vouches for both.
    let (left, right) =
        unsafe { (slice::from_raw_parts(left, len), slice::from_raw_parts_mut(right, len)) };
    op.combine_in_place(left, right).unwrap_or_else(|| on_copies(op, left, right, working))
}

#[inline]
unsafe fn copy_unless_equal(from: *const u8, to: *mut u8, len: usize) {
    if from != to {
        // SAFETY: the caller's promise.
        unsafe { copy_bytes(ptr::slice_from_raw_parts(from, len), to) };
    }
}

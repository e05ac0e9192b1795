//! Folds with the caller's own op.

use std::ptr;

use super::AlignedBytes;
use super::float_mode::{LongDouble, Standard, Vector};
use crate::{Arithmetic, Combine, Error, Operand, Result};

/// The bytes of each operand that the op sees at once: enough to hide its call, and still cached.
const BATCH_BYTES: usize = 16 << 10;

/// Evaluates the tree on a stack of copies, since the op overwrites an operand and may count on
/// alignment.
///
/// # Safety
///
/// As for [`Memory::fold`](crate::Memory::fold).
pub(super) unsafe fn fold(
    (op, element_bytes, arithmetic): (&dyn Combine, usize, Arithmetic),
    operands: &[Operand],
    to: &[*mut u8],
    len: usize,
    working: &mut AlignedBytes,
) -> Result<()> {
    let _mode = (arithmetic != Arithmetic::User)
        .then(|| (Standard::<Vector>::enter(), Standard::<LongDouble>::enter()));
    let batch = len.min((BATCH_BYTES / element_bytes).max(1) * element_bytes);
    let pitch = batch.next_multiple_of(64);
    let stack = working.first(depth(operands) * pitch);

    for start in (0..len).step_by(batch) {
        let len = batch.min(len - start);
        let mut top = 0;
        for operand in operands {
            // SAFETY: the caller vouches for the operand, and the stack is as deep as the tree.
            unsafe {
                ptr::copy_nonoverlapping(operand.data.add(start), stack[top..].as_mut_ptr(), len)
            };
            for _ in 0..operand.merges {
                let (left, right) = stack[top - pitch..].split_at_mut(pitch);
                op.combine(&mut left[..len], &mut right[..len]).map_err(Error::CustomOp)?;
                left[..len].copy_from_slice(&right[..len]);
                top -= pitch;
            }
            top += pitch;
        }
        op.canonicalize(&mut stack[..len]);
        for target in to {
            // SAFETY: the caller vouches for the target.
            unsafe { ptr::copy_nonoverlapping(stack.as_ptr(), target.add(start), len) };
        }
    }
    Ok(())
}

/// The most values that are on the stack at once.
fn depth(operands: &[Operand]) -> usize {
    let (mut held, mut most) = (0, 0);
    for operand in operands {
        most = most.max(held + 1);
        held = held + 1 - usize::from(operand.merges);
    }
    most
}

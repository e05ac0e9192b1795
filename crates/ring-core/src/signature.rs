//! The summary of a call that travels with its messages, so that ranks notice when they disagree.

use std::fmt;

use bytemuck::{Pod, Zeroable};

use crate::reduction::Kind;
use crate::{Collective, Error, Op, Rank, Reduction, Result, Rule, Schedule, Type};

/// The arguments that every rank must pass alike, and the call's place in its communicator's order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Signature {
    /// The length of the whole vector.
    bytes: u64,
    /// Calls made on the communicator before this one.
    sequence: u32,
    /// A digest of the ranks' counts, where each has its own.
    counts: u32,
    /// The size of a custom op's element.
    element_bytes: u32,
    collective: u8,
    element: u8,
    op: u8,
    rule: u8,
}

/// In `element` and `op`: the op is the caller's.
const CUSTOM: u8 = u8::MAX - 1;
/// In `element` and `op`: the collective only moves bytes.
const NONE: u8 = u8::MAX;

impl Signature {
    /// The signature of a communicator's call number `sequence`.
    #[inline]
    pub fn new(sequence: u32, schedule: &Schedule<'_>, reduction: Option<Reduction<'_>>) -> Self {
        let size = schedule.element_bytes;
        let (element, op, element_bytes) = match reduction {
            Some(Reduction(Kind::Builtin(element, op))) => (element as u8, op as u8, 0),
            Some(Reduction(Kind::Custom(_))) => (CUSTOM, CUSTOM, size as u32),
            None => (NONE, NONE, 0),
        };
        let counts = schedule.chunks.iter().fold(0_u64, |digest, chunk| {
            (digest.rotate_left(23) ^ (chunk.len() * size) as u64).wrapping_mul(MIXER)
        });
        Self {
            bytes: (schedule.count * size) as u64,
            sequence,
            counts: (counts >> 32) as u32,
            element_bytes,
            collective: schedule.collective as u8,
            element,
            op,
            rule: schedule.rule as u8,
        }
    }

    /// Accepts a message from `peer` only if it belongs to the same call.
    #[inline]
    pub fn check(&self, peer: Rank, theirs: &Self) -> Result<()> {
        if bytemuck::bytes_of(self) != bytemuck::bytes_of(theirs) {
            return Err(Error::Mismatch { peer, ours: *self, theirs: *theirs });
        }
        Ok(())
    }
}

/// 2^64 divided by the golden ratio: multiplying by it spreads every bit upwards.
const MIXER: u64 = 0x9e37_79b9_7f4a_7c15;

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { bytes, sequence, counts, element_bytes, .. } = *self;
        let collective = Collective::ALL.get(usize::from(self.collective));
        let (Some(collective), Some(rule)) = (collective, Rule::ALL.get(usize::from(self.rule)))
        else {
            return f.write_str("unreadable");
        };
        write!(f, "#{sequence} {collective}(")?;
        match (Type::ALL.get(usize::from(self.element)), Op::ALL.get(usize::from(self.op))) {
            (Some(element), Some(op)) => {
                write!(f, "{} x {element}, {op}, {rule}", bytes / element.bytes() as u64)?;
            }
            _ => match bytes.checked_div(element_bytes.into()) {
                Some(count) => write!(f, "{count} x {element_bytes} bytes, custom op, {rule}")?,
                None => write!(f, "{bytes} bytes")?,
            },
        }
        if counts != 0 {
            write!(f, ", counts with digest {counts:08x}")?;
        }
        f.write_str(")")
    }
}

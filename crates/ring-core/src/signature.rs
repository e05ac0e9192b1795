//! The summary of a call that travels with its messages, so that ranks notice when they disagree.

use std::fmt;
use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use crate::reduction::Kind;
use crate::{
    Accumulator, Builtin, Collective, Edge, Error, Op, Rank, Reduction, Result, Rule, Schedule,
    Total, Transit, Type,
};

/// The arguments that every rank must pass alike, and the call's place in its communicator's order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Signature {
    /// The length of the whole vector or, where only the root knows that, of the other rank's chunk.
    /// Along edges, the [lengths](Schedule::list_lengths) between the two ranks. For a transit, a digest of the partition.
    bytes: u64,
    /// Calls made on the communicator before this one.
    sequence: u32,
    /// The root, or else a digest of the ranks' counts where each has its own, or of the kinds of some totals.
    detail: u32,
    /// The size of a custom op's element, or of an array's.
    element_bytes: u32,
    collective: u8,
    element: u8,
    op: u8,
    rule: u8,
}

/// What a collective stands for, if ringfold makes it on the program's behalf.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// The last step of a total with a result of this type.
    Total(Total, Type),
    /// The same for a list of totals, whose kinds have this digest.
    Totals(u32, Type),
    /// Merging the program's own accumulators.
    Merge,
    /// Saying that a rank will make no more calls.
    Farewell,
    /// Standing in for a call whose arguments were refused.
    Refusal,
    /// Standing in for a stream-ordered call, which runs on a communicator of its own.
    Enqueued,
}

impl Purpose {
    /// That of a list of totals of these `kinds`.
    pub fn totals(kinds: impl Iterator<Item = Total>, element: Type) -> Self {
        Self::Totals(digest(kinds.map(|kind| 1 + kind as usize)), element)
    }

    /// The type of the results, if they are totals.
    pub fn rounding(self) -> Option<Type> {
        let (Self::Total(_, element) | Self::Totals(_, element)) = self else { return None };
        Some(element)
    }
}

/// In `element` and `op`: the op is the caller's.
const CUSTOM: u8 = u8::MAX - 1;
/// In `element` and `op`: the collective only moves bytes.
const NONE: u8 = u8::MAX;
/// In `collective`: four [`Purpose`]s, the first [`Total`], a list of those, and the first [`Transit`].
const MERGE: u8 = 60;
const ENQUEUED: u8 = 61;
const REFUSAL: u8 = 62;
const FAREWELL: u8 = 63;
const TOTALS: u8 = 64;
const LISTED_TOTALS: u8 = 127;
const TRANSITS: u8 = 128;

impl Signature {
    /// The signature of a communicator's call number `sequence`.
    #[inline]
    pub fn new(sequence: u32, schedule: &Schedule<'_>, reduction: Option<Reduction<'_>>) -> Self {
        let size = schedule.element_bytes;
        let (element, op, element_bytes) = match reduction.as_ref().map(Reduction::kind) {
            Some(Kind::Builtin(Builtin { element, op, .. })) => (element as u8, op as u8, 0),
            Some(Kind::Custom(custom, ..)) => {
                (CUSTOM, custom.op().map_or(CUSTOM, |op| op as u8), size as u32)
            }
            None => (NONE, NONE, 0),
        };
        let detail = match schedule.collective.has_root() {
            true => schedule.root as u32,
            false => digest(schedule.chunks.iter().map(|chunk| chunk.len() * size)),
        };
        Self {
            bytes: schedule.common_bytes().unwrap_or(schedule.count * size) as u64,
            sequence,
            detail,
            element_bytes,
            collective: schedule.collective as u8,
            element,
            op,
            rule: schedule.rule as u8,
        }
    }

    /// The same call, made for a `purpose`.
    pub fn with_purpose(self, purpose: Purpose) -> Self {
        let Self { sequence, .. } = self;
        match purpose {
            Purpose::Total(total, element) => {
                Self { collective: TOTALS + total as u8, element: element as u8, ..self }
            }
            Purpose::Totals(detail, element) => {
                Self { collective: LISTED_TOTALS, detail, element: element as u8, ..self }
            }
            Purpose::Merge => Self { collective: MERGE, ..self },
            Purpose::Enqueued => Self { collective: ENQUEUED, sequence, ..Self::default() },
            Purpose::Refusal => Self { collective: REFUSAL, sequence, ..Self::default() },
            Purpose::Farewell => Self { collective: FAREWELL, sequence, ..Self::default() },
        }
    }

    /// Whether it comes later on its communicator than `other`.
    pub fn follows(&self, other: &Self) -> bool {
        self.sequence.wrapping_sub(other.sequence) as i32 > 0
    }

    /// Whether its purpose is a farewell.
    pub fn is_farewell(&self) -> bool {
        self.collective == FAREWELL
    }

    /// That of a communicator's first call, if it moves an array whose partition has this `digest`.
    pub fn of_transit(transit: Transit, element_bytes: u32, root: Rank, digest: u64) -> Self {
        let collective = TRANSITS + transit as u8;
        Self { bytes: digest, detail: root as u32, element_bytes, collective, ..Self::default() }
    }

    /// The same call, as a rank whose chunk has `bytes` sees it, if only the root knows them all.
    #[inline]
    pub fn with_bytes(self, bytes: usize) -> Self {
        let [_, second, third] = self.words();
        bytemuck::cast([bytes as u64, second, third])
    }

    /// Its bits, which copy and compare in a few instructions.
    #[inline(always)]
    pub fn words(&self) -> [u64; 3] {
        *bytemuck::cast_ref(self)
    }

    /// Makes it that of the same call, made again as number `sequence`.
    #[inline]
    pub fn renumber(&mut self, sequence: u32) {
        let [first, second, third] = self.words();
        let [_, detail]: [u32; 2] = bytemuck::cast(second);
        *self = bytemuck::cast([first, bytemuck::cast([sequence, detail]), third]);
    }

    /// Makes it that of the same call, made again so many `calls` later.
    #[inline]
    pub fn advance(&mut self, calls: u32) {
        self.sequence = self.sequence.wrapping_add(calls);
    }

    /// Calls made on the communicator before this one.
    pub fn sequence(&self) -> u32 {
        self.sequence
    }

    /// Whether two ranks, neither of which need be the root, cannot be making the same call.
    pub fn contradicts(&self, other: &Self) -> bool {
        let uneven = self.collective().is_some_and(|call| call.is_uneven() || call.has_edges());
        *other != if uneven { Self { bytes: other.bytes, ..*self } } else { *self }
    }

    /// That of a collective which has one.
    pub fn root(&self) -> Option<Rank> {
        self.collective().filter(|collective| collective.has_root()).map(|_| self.detail as Rank)
    }

    /// Absent if it stands for anything else.
    pub fn collective(&self) -> Option<Collective> {
        Collective::ALL.get(usize::from(self.collective)).copied()
    }

    /// Accepts a message from `peer` only if it belongs to the same call.
    #[inline]
    pub fn check(&self, peer: Rank, theirs: &Self) -> Result<()> {
        let ([a, b, c], [x, y, z]) = (self.words(), theirs.words());
        if a != x || b != y || c != z {
            return Err(Error::Mismatch { peer, ours: *self, theirs: *theirs });
        }
        Ok(())
    }
}

impl Schedule<'_> {
    /// Replaces `lengths` with what each peer's messages have in place of the signature's, if that differs.
    /// Along edges, it is the bytes that go up in rank and, 32 bits higher, those that go down.
    pub fn list_lengths(&self, lengths: &mut Vec<usize>) {
        let rank = self.topology.rank();
        lengths.clear();
        if self.collective.is_uneven() && self.root == rank {
            lengths.extend(self.chunks.iter().map(Range::len));
        }
        for (edges, sends) in self.edges.into_iter().zip([true, false]) {
            for &Edge { peer, ref chunk } in edges {
                lengths.resize(lengths.len().max(peer + 1), 0);
                let turn = if sends == (peer > rank) { 0 } else { 32 };
                lengths[peer] = lengths[peer].wrapping_add(chunk.len().rotate_left(turn));
            }
        }
    }
}

#[inline]
fn digest(numbers: impl Iterator<Item = usize>) -> u32 {
    /// 2^64 divided by the golden ratio: multiplying by it spreads every bit upwards.
    const MIXER: u64 = 0x9e37_79b9_7f4a_7c15;
    let mix = |digest: u64, number| (digest.rotate_left(23) ^ number as u64).wrapping_mul(MIXER);
    (numbers.fold(0, mix) >> 32) as u32
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { bytes, sequence, detail, element_bytes, .. } = *self;
        let among = |first: u8| usize::from(self.collective.wrapping_sub(first));
        let element = Type::ALL.get(usize::from(self.element));
        write!(f, "#{sequence} ")?;
        if let Some(collective) = self.collective() {
            return self.write_arguments(collective, f);
        }
        if let Some(element) = element.filter(|_| self.collective == LISTED_TOTALS) {
            let each = Accumulator::parts(*element) * size_of::<Accumulator>();
            let totals = bytes / each as u64;
            return write!(f, "exact totals({totals} x {element}, kinds with digest {detail:08x})");
        }
        match (Total::ALL.get(among(TOTALS)).zip(element), Transit::ALL.get(among(TRANSITS))) {
            (Some((total, element)), _) => write!(f, "exact {total}({element})"),
            (_, Some(transit)) => {
                write!(
                    f,
                    "{transit}(elements of {element_bytes} bytes, layout with digest {bytes:016x}"
                )?;
                if *transit == Transit::Halo {
                    f.write_str(")")
                } else {
                    write!(f, ", root {detail})")
                }
            }
            _ if self.collective == MERGE => {
                write!(f, "merge({} x accumulator)", bytes / size_of::<Accumulator>() as u64)
            }
            _ if self.collective == ENQUEUED => f.write_str("(a stream-ordered one)"),
            _ if self.collective == REFUSAL => f.write_str("(one whose arguments were refused)"),
            _ if self.is_farewell() => {
                f.write_str("(none: it has freed the communicator, or finished)")
            }
            _ => f.write_str("(unreadable)"),
        }
    }
}

impl Signature {
    fn write_arguments(&self, collective: Collective, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { bytes, detail, element_bytes, .. } = *self;
        let Some(rule) = Rule::ALL.get(usize::from(self.rule)) else {
            return f.write_str("(unreadable)");
        };
        write!(f, "{collective}(")?;
        match (Type::ALL.get(usize::from(self.element)), Op::ALL.get(usize::from(self.op))) {
            (Some(element), Some(op)) => {
                write!(f, "{} x {element}, {op}, {rule}", bytes / element.bytes() as u64)?;
            }
            _ if collective.has_edges() && bytes == 0 => {}
            _ if collective.has_edges() => {
                let (up, down) = (bytes as u32, bytes >> 32);
                write!(f, "{up} bytes to the higher rank, {down} to the lower")?;
            }
            (_, op) => match bytes.checked_div(element_bytes.into()) {
                Some(count) => {
                    let op = op.map_or("custom op".into(), Op::to_string);
                    write!(f, "{count} x {element_bytes} bytes, {op}, {rule}")?;
                }
                None => write!(f, "{bytes} bytes")?,
            },
        }
        if collective.has_root() {
            write!(f, ", root {detail}")?;
        } else if detail != 0 {
            write!(f, ", counts with digest {detail:08x}")?;
        }
        f.write_str(")")
    }
}

//! A file's calls, sorted into the strands along which two records are matched.
//!
//! Between jobs of one size, a strand is a communicator. Jobs of different sizes share no communicator, and need not make
//! the same calls. There a strand is all the whole-job reductions with one stack, operation and count.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::quality::FixedState;

use super::files::Twins;
use crate::stack::DEPTH;
use crate::{Call, Data, Entry, Reader, Result};

/// A strand, and the number of earlier calls in it.
pub type Key = (u64, u64);

pub struct Strands {
    pub reader: Reader,
    /// Between different sizes: the frames that both records have, and the calls so far in each strand.
    totals: Option<(usize, HashMap<u64, u64>)>,
}

impl Strands {
    pub fn open(twins: &Twins) -> Result<[Self; 2]> {
        let readers = twins.open()?;
        let frames = if readers.iter().any(|reader| reader.version == 1) { 1 } else { DEPTH };
        let totals = twins.are_unequal().then(|| (frames, HashMap::default()));
        Ok(readers.map(|reader| Self { reader, totals: totals.clone() }))
    }

    pub fn read(&mut self) -> Result<Option<(Key, Call)>> {
        while let Some(mut call) = self.reader.read()? {
            let Entry { communicator, sequence, members, count, root, .. } = call.entry;
            let Some((frames, counts)) = &mut self.totals else {
                return Ok(Some(((communicator, sequence), call)));
            };
            let has_result = matches!(root, 0 | Entry::NO_ROOT);
            if call.operation.is_total && members == self.reader.header.ranks && has_result {
                let offsets = Vec::from_iter(call.stack.0.iter().take(*frames).map(|it| it.offset));
                let strand =
                    FixedState::default().hash_one((offsets, call.operation.as_str(), count, root));
                let number = counts.entry(strand).and_modify(|number| *number += 1).or_default();
                keep_result(&mut call.data);
                return Ok(Some(((strand, *number), call)));
            }
        }
        Ok(None)
    }
}

/// Leaves only the result to be compared. An exact total's digest is that of words which depend on the split.
fn keep_result([input, output]: &mut [Data; 2]) {
    (input.digest, input.fingerprint) = (None, None);
    output.digest = output.values.as_ref().map(|it| crate::Digest::of(&it.bytes)).or(output.digest);
}

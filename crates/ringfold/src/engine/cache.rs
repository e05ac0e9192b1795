//! The calls that have been compiled lately.

use std::sync::Arc;

use ring_core::{Plan, Rule};

use super::compile::{Compiled, Rings};
use crate::call::Args;
use crate::error::Result;

/// Each call has one place, which a miss takes over with its memory.
const PLACES: usize = 512;
/// The steps and terms of all plans together: about 2 MiB.
const MOST_WEIGHT: usize = 16 << 10;
const MIXER: u64 = 0x9e37_79b9_7f4a_7c15;

pub(crate) struct Cache {
    entries: [Entry; PLACES],
    weight: usize,
    /// A plan before it is lowered.
    pub draft: Plan,
}

#[derive(Default)]
#[repr(align(64))]
struct Entry {
    key: Key,
    compiled: Option<Arc<Compiled>>,
    /// That of the largest plan that it has held.
    weight: usize,
}

/// All of a call but its chunks, packed so that it compares in a few instructions.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Key {
    count: usize,
    root: usize,
    /// Its rings, its rule, its collective and its buffers. Never 0 for a call.
    kind: u64,
    reduction: (u64, usize),
}

impl Cache {
    /// The compiled form of a call under a rule, unless it is refused.
    #[inline(always)]
    pub fn get(&mut self, args: &Args<'_>, rule: Rule, rings: &Rings) -> Result<Arc<Compiled>> {
        let key = Key::of(args, rule, rings);
        let mix = |digest: u64, word: usize| digest.wrapping_add(word as u64).wrapping_mul(MIXER);
        let others =
            (key.kind << 20 ^ key.reduction.0 ^ (key.root << 12 ^ key.reduction.1 << 8) as u64)
                .rotate_left(24);
        let others = args.chunks.iter().fold(others, |digest, chunk| mix(digest, chunk.end));
        // Counts in arithmetic progression, as a loop makes them, spread evenly over the places.
        let place = mix(others, key.count);
        let place = (place >> (u64::BITS - PLACES.ilog2())) as usize;
        let Entry { key: known, compiled, .. } = &self.entries[place];
        match compiled {
            Some(compiled) if *known == key && compiled.chunks == args.chunks => {
                Ok(Arc::clone(compiled))
            }
            _ => self.miss(place, *args, rule, rings),
        }
    }

    #[cold]
    fn miss(
        &mut self,
        place: usize,
        args: Args<'_>,
        rule: Rule,
        rings: &Rings,
    ) -> Result<Arc<Compiled>> {
        if self.weight > MOST_WEIGHT {
            *self = Self::default();
        }
        let Entry { key, compiled, weight } = &mut self.entries[place];
        compiled.take_if(|compiled| Arc::strong_count(compiled) > 1);
        *key = Key::default();
        let shared = compiled.get_or_insert_with(|| Arc::new(Compiled::blank(rings)));
        let compiled = Arc::get_mut(shared).expect("no task holds it");
        compiled.recompile(&args, rule, rings, &mut self.draft)?;
        let growth = (compiled.plan.size() + compiled.chunks.len()).saturating_sub(*weight);
        (*key, *weight) = (Key::of(&args, rule, rings), *weight + growth);
        self.weight += growth;
        Ok(Arc::clone(shared))
    }
}

impl Default for Cache {
    fn default() -> Self {
        Self {
            entries: std::array::from_fn(|_| Entry::default()),
            weight: 0,
            draft: Plan::default(),
        }
    }
}

impl Key {
    #[inline(always)]
    fn of(args: &Args<'_>, rule: Rule, rings: &Rings) -> Self {
        let Args { collective, reduction, count, root, layouts: [input, output], overlap, .. } =
            *args;
        let buffers =
            (overlap as u64) << 2 | u64::from(input.is_some()) << 1 | u64::from(output.is_some());
        let kind = rings.mark + (rule as u64) * 16 + ((collective as u64) << 6 | buffers);
        Self {
            count,
            root,
            kind,
            reduction: reduction.map_or((0, 0), |reduction| reduction.identity()),
        }
    }
}

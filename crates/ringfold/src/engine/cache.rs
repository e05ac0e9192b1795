//! The calls that have been compiled lately.

use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::sync::Arc;

use ring_core::{Plan, Rule};

use super::compile::{Compiled, Rings};
use crate::call::{Args, Front, Keepsake, Key};
use crate::error::Result;

/// Each call has one place, which it takes over when it is made.
const PLACES: usize = 512;
/// The call that was there moves to another in a set of so many, so that two can alternate without a miss.
const WAYS: usize = 4;
/// The steps and terms of all plans together: about 2 MiB.
const MOST_WEIGHT: usize = 16 << 10;
const MIXER: u64 = 0x9e37_79b9_7f4a_7c15;

pub(crate) struct Cache {
    entries: [Entry; PLACES],
    weight: usize,
    /// The way whose call was last given up, with its memory, for a new one.
    victim: usize,
    /// A plan before it is lowered.
    pub draft: Plan,
}

#[derive(Default)]
#[repr(align(64))]
struct Entry {
    /// Its rings, its rule and its key's tag. It is 0 unless the entry has a call.
    kind: u64,
    words: [u64; Key::WORDS],
    compiled: Option<Arc<Compiled>>,
    /// That of the largest plan that it has held.
    weight: usize,
}

/// A compiled call that a cache has lent, or that is held for good.
pub(crate) struct Loan {
    compiled: ManuallyDrop<Arc<Compiled>>,
    is_held: bool,
}

impl Cache {
    /// The compiled form of a call under a rule, unless it is refused.
    ///
    /// # Safety
    ///
    /// The loan must be [held](Loan::hold) or dropped before the cache is used again.
    #[inline(always)]
    pub unsafe fn lend<'a, F: Front<'a>>(
        &mut self,
        call: &F,
        rule: Rule,
        rings: &Rings,
    ) -> Result<Loan, F::Error> {
        let key = call.key();
        let kind = kind(&key, rule, rings);
        let Key { words: [a, b, c, d, e], lists: [counts, _], .. } = key;
        // A whole list takes too long, and the first word has the rank's own count.
        let last = counts.last_chunk::<8>().map_or(0, |&bytes| u64::from_ne_bytes(bytes));
        let others = b.rotate_left(16) ^ c.rotate_left(24) ^ d ^ e << 8 ^ last.rotate_left(20);
        // Counts in arithmetic progression, as a loop makes them, spread evenly over the places.
        let digest = (kind ^ others).wrapping_add(a);
        let place = (digest.wrapping_mul(MIXER) >> (u64::BITS - PLACES.ilog2())) as usize;
        let compiled = match self.entries[place].call(kind, &key) {
            Some(compiled) => compiled,
            None => self.miss(place, *call, rule, rings)?,
        };
        // SAFETY: the copy is not dropped unless it has been counted.
        let compiled = ManuallyDrop::new(unsafe { std::ptr::read(compiled) });
        Ok(Loan { compiled, is_held: false })
    }

    #[cold]
    #[inline(never)]
    fn miss<'a, F: Front<'a>>(
        &mut self,
        place: usize,
        call: F,
        rule: Rule,
        rings: &Rings,
    ) -> Result<&Arc<Compiled>, F::Error> {
        let (key, is_lent) = (call.key(), call.lent().is_some());
        let (kind, mut set) = (kind(&key, rule, rings), (0..WAYS).map(|way| place ^ way));
        match set.clone().find(|&other| self.entries[other].call(kind, &key).is_some()) {
            Some(other) => self.entries.swap(place, other),
            None => {
                self.victim = self.victim % (WAYS - 1) + 1;
                let vacancy = set.find(|&other| self.entries[other].kind == 0);
                self.entries.swap(place, vacancy.unwrap_or(place ^ self.victim));
                call.lower(|args, keepsake| {
                    self.compile(place, (&key, args), (!is_lent).then_some(keepsake), rule, rings)
                })?;
            }
        }
        Ok(self.entries[place].compiled.as_ref().expect("it has been compiled"))
    }

    #[inline(never)]
    fn compile(
        &mut self,
        place: usize,
        (key, args): (&Key<'_>, &Args<'_>),
        keepsake: Option<Keepsake>,
        rule: Rule,
        rings: &Rings,
    ) -> Result<()> {
        if self.weight > MOST_WEIGHT {
            *self = Self::default();
        }
        let entry = &mut self.entries[place];
        entry.compiled.take_if(|compiled| Arc::strong_count(compiled) > 1);
        entry.kind = 0;
        let compiled = entry.compiled.get_or_insert_default();
        let compiled = Arc::get_mut(compiled).expect("no task holds it");
        compiled.recompile(args, rule, rings, &mut self.draft)?;
        if let Some(keepsake) = keepsake {
            // SAFETY: the promise of the front whose key this is.
            unsafe { compiled.keep(args, keepsake) };
        }
        for (list, kept) in key.lists.iter().zip(&mut compiled.lists) {
            list[..].clone_into(kept);
        }
        (entry.kind, entry.words) = (kind(key, rule, rings), key.words);
        let listed = compiled.chunks.len() + compiled.edges.iter().map(Vec::len).sum::<usize>();
        let growth = (compiled.plan.size() + listed).saturating_sub(entry.weight);
        entry.weight += growth;
        self.weight += growth;
        Ok(())
    }
}

impl Entry {
    /// Its call, if that is the one with this kind and key.
    #[inline(always)]
    fn call(&self, kind: u64, key: &Key<'_>) -> Option<&Arc<Compiled>> {
        let Key { words: [a, b, c, d, e], lists: [counts, places], .. } = *key;
        // SAFETY: an entry of any kind has a call.
        let compiled = || unsafe { self.compiled.as_ref().unwrap_unchecked() };
        let is_hit = self.kind == kind
            && matches!(self.words, [v, w, x, y, z] if v == a && w == b && x == c && y == d && z == e)
            && (counts.is_empty() || is_same(counts, &compiled().lists[0]))
            && (places.is_empty() || is_same(places, &compiled().lists[1]));
        is_hit.then(compiled)
    }
}

impl Loan {
    /// Makes it independent of its cache.
    pub fn hold(&mut self) {
        if !self.is_held {
            *self = self.clone();
        }
    }
}

impl From<Arc<Compiled>> for Loan {
    fn from(compiled: Arc<Compiled>) -> Self {
        Self { compiled: ManuallyDrop::new(compiled), is_held: true }
    }
}

/// The copy is held.
impl Clone for Loan {
    fn clone(&self) -> Self {
        Arc::clone(&self.compiled).into()
    }
}

impl Deref for Loan {
    type Target = Compiled;

    #[inline(always)]
    fn deref(&self) -> &Compiled {
        &self.compiled
    }
}

impl Drop for Loan {
    #[inline(always)]
    fn drop(&mut self) {
        if self.is_held {
            // SAFETY: it has been counted, and is not used again.
            unsafe { ManuallyDrop::drop(&mut self.compiled) };
        }
    }
}

impl Default for Cache {
    fn default() -> Self {
        Self {
            entries: std::array::from_fn(|_| Entry::default()),
            weight: 0,
            victim: 0,
            draft: Plan::default(),
        }
    }
}

#[inline(always)]
fn kind(key: &Key<'_>, rule: Rule, rings: &Rings) -> u64 {
    rings.mark | ((rule as u64) << Key::TAG_BITS | u64::from(key.tag)) << Rings::MARK_TURN
}

/// Compares lists of `int`s or wider. Most are too short to repay a call.
#[inline(always)]
fn is_same(list: &[u8], known: &[u8]) -> bool {
    list.len() == known.len()
        && match list.len() {
            8..=16 => {
                list.first_chunk::<8>() == known.first_chunk()
                    && list.last_chunk::<8>() == known.last_chunk()
            }
            _ => list == known,
        }
}

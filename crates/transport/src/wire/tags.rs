//! The tags under which long messages from one peer are expected.

use ring_core::Error;
use ring_core::fault::{Fault, Result};

use super::{Tag, Wire};

pub(crate) struct Tags {
    /// A bit for each from [`Tag::LONG`] on, which is set while it is taken.
    taken: Vec<u64>,
    largest: u16,
}

impl Tags {
    pub fn of(wire: &dyn Wire) -> Self {
        Self { taken: vec![0; 4], largest: wire.largest_tag().try_into().unwrap_or(u16::MAX) }
    }

    /// The lowest that is free, for one message.
    #[inline(always)]
    pub fn take(&mut self) -> Result<u16> {
        let word =
            self.taken.iter().position(|&bits| bits != u64::MAX).unwrap_or_else(|| self.grow());
        let bit = self.taken[word].trailing_ones() as usize;
        let tag = usize::from(Tag::LONG) + 64 * word + bit;
        if tag > self.largest.into() {
            return Err(exhausted());
        }
        self.taken[word] |= 1 << bit;
        Ok(tag as u16)
    }

    #[inline(always)]
    pub fn free(&mut self, tag: u16) {
        let index = usize::from(tag - Tag::LONG);
        self.taken[index / 64] &= !(1 << (index % 64));
    }

    /// Gives the index of a new word.
    #[cold]
    fn grow(&mut self) -> usize {
        self.taken.push(0);
        self.taken.len() - 1
    }
}

#[cold]
#[inline(never)]
fn exhausted() -> Fault {
    Error::Transport("every tag is in use; have fewer calls in flight".into()).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_tag_up_to_the_largest_is_given_out_once() {
        let mut tags = Tags { taken: vec![], largest: 200 };
        assert!(std::iter::from_fn(|| tags.take().ok()).eq(Tag::LONG..=200));
        [130, 66, 67].into_iter().for_each(|tag| tags.free(tag));
        assert!(std::iter::from_fn(|| tags.take().ok()).eq([66, 67, 130]));
    }
}

//! A call as its caller gave it, which has to be turned into [`Args`] only the first time.

use ring_core::{Collective, Combine};

use super::args::Args;
use crate::error::{Error, Result};

/// The arguments of a call, in the terms of some interface.
///
/// # Safety
///
/// Calls with equal keys on communicators of one shape must have equal [`Args`]. Unless those are
/// [lent](Self::lent), their op must last for as long as any call with that key may be made.
pub unsafe trait Front<'a>: Copy {
    /// Why a call is refused.
    type Error: From<Error>;

    /// What tells it from other calls.
    fn key(&self) -> Key<'_>;

    /// Has its arguments compiled, unless the interface's own rules forbid them.
    fn lower(
        self,
        compile: impl FnOnce(&Args<'_>, Keepsake) -> Result<()>,
    ) -> Result<(), Self::Error>;

    /// Its arguments, if they are at hand and refer to what lasts only as long as the call.
    #[inline(always)]
    fn lent(&self) -> Option<&Args<'a>> {
        None
    }
}

/// All that a call's [`Args`] follow from, in a form that compares in a few instructions.
#[derive(Clone, Copy)]
pub struct Key<'a> {
    pub(crate) tag: u32,
    pub(crate) words: [u64; Key::WORDS],
    pub(crate) lists: [&'a [u8]; 2],
}

/// What is kept with a compiled call, for each time that it is made.
#[derive(Default)]
pub struct Keepsake {
    /// How far the data of the input and the output lie from the addresses that the call comes with.
    pub offsets: [isize; 2],
    /// A custom op, which takes the place of the one in its arguments.
    pub op: Option<Box<dyn Combine + Send>>,
}

impl<'a> Key<'a> {
    pub(crate) const WORDS: usize = 5;
    pub(crate) const TAG_BITS: u32 = 16;

    /// That of a call with these words and lists, in one of 1,024 `forms` that a collective may take.
    /// The word that varies most comes first.
    #[inline(always)]
    pub fn new(
        collective: Collective,
        form: u32,
        words: [u64; Key::WORDS],
        lists: [&'a [u8]; 2],
    ) -> Self {
        debug_assert!(form < 1 << 10);
        Self { tag: (collective as u32) << 11 | form, words, lists }
    }
}

// SAFETY: the key has all but the layouts and the custom op themselves, which are lent.
unsafe impl<'a> Front<'a> for Args<'a> {
    type Error = Error;

    #[inline(always)]
    fn key(&self) -> Key<'_> {
        /// Beyond the forms of any other front.
        const OWN: u32 = 1 << 10;
        let Self { collective, reduction, count, root, chunks, edges, layouts, overlap } = *self;
        let flags = [layouts[0].is_some(), layouts[1].is_some(), chunks.is_empty()];
        let form = flags.into_iter().fold(overlap as u32, |bits, flag| bits << 1 | u32::from(flag));
        let (code, element_bytes) = reduction.map_or((0, 0), |reduction| reduction.identity());
        let [sent, received] = edges.map(|edges| edges.len() as u64);
        let words = [count as u64, code, element_bytes as u64, root as u64, sent << 32 | received];
        // SAFETY: ranges and edges are numbers, without padding.
        let lists = unsafe {
            if collective.has_edges() { edges.map(|it| bytes(it)) } else { [bytes(chunks), &[]] }
        };
        let key = Key::new(collective, form, words, lists);
        Key { tag: key.tag | OWN, ..key }
    }

    #[inline]
    fn lower(self, compile: impl FnOnce(&Args<'_>, Keepsake) -> Result<()>) -> Result<()> {
        compile(&self, Keepsake::default())
    }

    #[inline(always)]
    fn lent(&self) -> Option<&Args<'a>> {
        Some(self)
    }
}

/// Those of a list whose items have no padding.
#[inline(always)]
unsafe fn bytes<T>(list: &[T]) -> &[u8] {
    // SAFETY: the caller's promise.
    unsafe { std::slice::from_raw_parts(list.as_ptr().cast(), size_of_val(list)) }
}

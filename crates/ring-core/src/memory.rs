//! What the executor needs from the memory that holds the vectors.

use crate::Result;

/// A memory space, and the reduction that a call applies in it.
///
/// Pointers need no alignment. Operations take effect in the order in which they are called.
pub trait Memory {
    /// Copies `len` bytes.
    ///
    /// # Safety
    ///
    /// Every pointer must be valid for `len` bytes, and no two may overlap.
    unsafe fn copy(&mut self, from: *const u8, to: Targets, len: usize) -> Result<()>;

    /// Reduces `len` bytes of each operand, element by element.
    ///
    /// # Safety
    ///
    /// Every pointer must be valid for `len` bytes, a whole number of elements. A target may equal
    /// an operand, but not overlap it otherwise. The operands must form one whole tree.
    unsafe fn fold(&mut self, operands: &[Operand], to: Targets, len: usize) -> Result<()>;
}

/// One input of a fold.
///
/// A list of operands is a tree in postfix form: push each on a stack, then combine the top two
/// `merges` times. So `(a + b) + (c + d)` has the merges 0, 1, 0, 2.
#[derive(Clone, Copy, Debug)]
pub struct Operand {
    /// Its elements.
    pub data: *const u8,
    /// The subtrees that it completes.
    pub merges: u8,
}

/// The one or two places that get a result: typically the caller's buffer and an outgoing slot.
#[derive(Clone, Copy, Debug)]
pub struct Targets {
    /// Always written.
    pub first: *mut u8,
    /// Gets the same bytes.
    pub second: Option<*mut u8>,
}

impl Targets {
    /// Those of two places that exist, if either does.
    #[inline]
    pub fn among(a: Option<*mut u8>, b: Option<*mut u8>) -> Option<Self> {
        Some(Self { first: a.or(b)?, second: a.and(b) })
    }

    /// The same places, `bytes` further on.
    #[inline]
    pub fn offset(self, bytes: usize) -> Self {
        let second = self.second.map(|second| second.wrapping_add(bytes));
        Self { first: self.first.wrapping_add(bytes), second }
    }

    /// Each place.
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = *mut u8> {
        std::iter::once(self.first).chain(self.second)
    }
}

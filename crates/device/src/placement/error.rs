//! Why an array cannot be placed.

use super::MAX_PAGES;

/// An array that cannot be scored or allocated.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PlacementError {
    /// An element or a page without bytes.
    #[error("{0} cannot have 0 bytes; give it at least 1")]
    ZeroBytes(&'static str),

    /// More than [`MAX_PAGES`] pages, or more bytes than an address can count.
    #[error(
        "an array of {bytes} bytes is too large to place in pages of {page_bytes}; \
         it must fit in {MAX_PAGES} pages and in the address space"
    )]
    TooLarge {
        /// The size of the array.
        bytes: u128,
        /// That of a page.
        page_bytes: usize,
    },
}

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

    /// A list or a slice of the wrong length.
    #[error("there are {given} {what}, but the partition needs {needed}")]
    Length {
        /// What it holds.
        what: &'static str,
        /// Its length.
        given: usize,
        /// The length that it needs.
        needed: usize,
    },

    /// A machine without CUDA.
    #[error("this machine has no NVIDIA driver; placing an array takes one for CUDA 12.0 or later")]
    NoDriver,

    /// An ordinal that the driver does not know.
    #[error(
        "there is no GPU {gpu} among the {count} that this process sees; \
         count from 0, and check CUDA_VISIBLE_DEVICES"
    )]
    NoSuchGpu {
        /// The ordinal.
        gpu: usize,
        /// How many GPUs there are.
        count: usize,
    },

    /// Two GPUs that cannot share a range.
    #[error(
        "GPU {from} cannot reach the memory of GPU {to}; \
         choose GPUs that are peers, as `nvidia-smi topo -p2p r` shows"
    )]
    NoPeerAccess {
        /// The one that would read and write.
        from: usize,
        /// The one that would hold the pages.
        to: usize,
    },

    /// A GPU without room for its pages.
    #[error(
        "GPU {gpu} has no room for its {bytes} bytes of the array; \
         free some memory, or spread the places over more GPUs"
    )]
    OutOfMemory {
        /// Its ordinal.
        gpu: usize,
        /// The size of all its pages.
        bytes: usize,
    },

    /// Anything else that the driver refused.
    #[error(transparent)]
    Driver(#[from] ring_core::Error),
}

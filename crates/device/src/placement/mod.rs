//! Lays a partitioned array over the memory of several places, a page at a time.
//!
//! A *place* is a rank of the partition's grid. The whole row-major array is one virtual range. Each
//! page of it goes to the place that owns most of its bytes, or the lowest of several such. Adjacent
//! pages of one place form one *allocation*. A [`Score`] tells how well that suits a partition,
//! and a [`PlacedArray`] lays it out so on GPUs.

mod array;
mod error;
mod gpus;
mod pages;
mod score;

pub use array::{Allocation, PlacedArray};
pub use error::PlacementError;
pub use gpus::{gpu_count, page_bytes};
pub use score::Score;

/// The granularity of virtual memory on most of NVIDIA's GPUs.
pub const PAGE_BYTES: usize = 2 << 20;

/// The most pages that an array can have: 8 TiB of [`PAGE_BYTES`].
pub const MAX_PAGES: usize = 1 << 22;

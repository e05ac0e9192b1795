//! How much of everything there is. The model checker substitutes far less.

use ring_core::IN_FLIGHT;

/// The cells of a pair's two queues.
pub const CELLS: u32 = u64::BITS;

/// The size of a pool. Blocks go first where addresses are lowest, and only those are ever backed:
/// one call takes a few MiB at most, and the rest is for many calls at once. Processes map only
/// its start.
pub const POOL_BYTES: usize = 62 << 20;
/// Blocks start at multiples of this.
pub const GRANULE_BYTES: usize = 2 << 10;

/// A pair may keep only blocks below this, so that idle pairs cannot pin much.
pub const KEEPABLE_BYTES: usize = 3 << 20;
/// The blocks that a rank keeps for each peer, of its own pool and of the peer's.
pub const KEPT_BLOCKS: usize = IN_FLIGHT;

/// Learning which blocks are back costs a cache miss, so short messages go this deep before asking.
pub const SHORT_DEPTH: usize = 16;

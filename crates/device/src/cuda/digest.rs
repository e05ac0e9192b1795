//! Launches the kernel of `kernels/digest.cu`.

use std::sync::Mutex;

use cudarc::driver::sys::{CU_MEMHOSTALLOC_PORTABLE, CUstream};
use ring_core::{Result, lock};

use super::context::Current;
use super::kernel::{Grid, Kernels, Source};
use super::library::cuda;
use crate::Context;

const BLOCK_THREADS: i32 = 512;
const MOST_BLOCKS: usize = 1024;

/// As in `digest.cu`.
#[repr(C)]
struct Parameters {
    bytes: *const u8,
    len: usize,
    /// In pinned memory, one for each block.
    sums: *mut u64,
}

/// Does what [`Driver::fingerprint`](crate::Driver::fingerprint) does.
///
/// # Safety
///
/// As there, and the stream must be of the current context.
pub(super) unsafe fn fingerprint(
    (current, context): (&Current, Context),
    stream: CUstream,
    (bytes, len): (*const u8, usize),
) -> Result<Option<u64>> {
    /// Room for sums that no thread is using. It goes when its context does.
    static SPARE: Mutex<Vec<(Context, usize)>> = Mutex::new(Vec::new());
    let kernel = Kernels::new(context).get(current, (Source::Digest, c"fingerprint"));
    let Some(kernel) = kernel else { return Ok(None) };
    let spare = lock(&SPARE).extract_if(.., |(own, _)| *own == context).next();
    // SAFETY: the caller's promise, and the room is this thread's until the kernel has ended.
    unsafe {
        let allocate = || cuda!(cuMemHostAlloc(_, 8 * MOST_BLOCKS, CU_MEMHOSTALLOC_PORTABLE));
        let Ok(room) = spare.map_or_else(allocate, |(_, room)| Ok(room as _)) else {
            return Ok(None);
        };
        let (grid, sums) = (kernel.full_grid(BLOCK_THREADS)?, room.cast::<u64>());
        let blocks = grid.blocks.min(MOST_BLOCKS as _);
        kernel.launch(Grid { blocks, ..grid }, stream, &Parameters { bytes, len, sums })?;
        cuda!(cuStreamSynchronize(stream))?;
        let sum =
            (0..blocks as usize).map(|block| sums.add(block).read()).fold(0, u64::wrapping_add);
        lock(&SPARE).push((context, room as usize));
        Ok(Some(sum))
    }
}

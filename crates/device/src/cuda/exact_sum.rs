//! Runs the kernels of `kernels/exact_sum.cu`.

use cudarc::driver::sys::CUstream;
use ring_core::{Accumulator, LocalSum, Result, Type};

use super::kernel::{Grid, Kernel, Name, Source, for_format};
use super::library::cuda;
use crate::ordered::MOST_REALS;

/// The real and the imaginary part.
pub(super) type Sums = [Accumulator; 2];

const BLOCK_THREADS: i32 = 256;
/// A thread takes about so many of a long vector. With more, the few threads whose pairs fill up hold the rest up.
const THREAD_REALS: i32 = 200;

/// One local sum.
pub(super) struct ExactSum {
    pub kernel: Name,
    real_bytes: usize,
    whole: Parameters,
}

/// As in `exact_sum.cu`.
#[repr(C)]
struct Parameters {
    a: *const u8,
    b: *const u8,
    sums: *mut u8,
    reals: usize,
    is_complex: bool,
}

impl ExactSum {
    /// `room` is device memory for one [`Sums`].
    pub fn new(terms: &LocalSum, room: *mut u8) -> Self {
        let (element, is_complex) = (terms.element(), terms.is_complex());
        let name = match (element, terms.b) {
            (_, None) => for_format(element, [c"sum_f16", c"sum_bf16", c"sum_f32", c"sum_f64"]),
            (Type::C32, _) => c"dot_c32",
            (Type::C64, _) => c"dot_c64",
            (Type::F32, Some(b)) if b == terms.a => c"norm_f32",
            (Type::F64, Some(b)) if b == terms.a => c"norm_f64",
            _ => for_format(element, [c"dot_f16", c"dot_bf16", c"dot_f32", c"dot_f64"]),
        };
        let (reals, real_bytes) = (terms.squares().count, terms.squares().element().bytes());
        let (a, b) = (terms.a, terms.b.unwrap_or(terms.a));
        let whole = Parameters { a, b, sums: room, reals, is_complex };
        Self { kernel: (Source::ExactSum, name), real_bytes, whole }
    }

    /// Queues the sum, in [so many](crate::ordered::sums_for) `parts`.
    ///
    /// # Safety
    ///
    /// The kernel must be the one that it names. That, the stream, the terms and the room must be of
    /// the current context. The parts must be writable until it has run.
    pub unsafe fn queue(&self, parts: *mut Sums, kernel: Kernel, stream: CUstream) -> Result<()> {
        // SAFETY: the caller's promise.
        let full = unsafe { kernel.full_grid(BLOCK_THREADS) }?;
        let (room, len) = (self.whole.sums as _, size_of::<Sums>());
        for (index, first) in (0..self.whole.reals).step_by(MOST_REALS).enumerate() {
            let skipped = first * self.real_bytes;
            let (a, b) = (self.whole.a.wrapping_add(skipped), self.whole.b.wrapping_add(skipped));
            let reals = (self.whole.reals - first).min(MOST_REALS);
            let needed = reals.div_ceil(full.threads as usize) as i32;
            let waves = (needed / full.blocks / THREAD_REALS).max(1);
            let blocks = needed.min(waves * full.blocks);
            // SAFETY: the slice lies within the terms, and the caller vouches for the rest.
            unsafe {
                cuda!(cuMemsetD8Async(room, 0, len, stream))?;
                let slice = Parameters { a, b, reals, ..self.whole };
                kernel.launch(Grid { blocks, ..full }, stream, &slice)?;
                cuda!(cuMemcpyDtoHAsync_v2(parts.add(index).cast(), room, len, stream))?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_kernels_lay_out_parameters_and_accumulators_alike() {
        let ptx = Source::ExactSum.ptx();
        assert!(ptx.contains(&format!("sum_f64_param_0[{}]", size_of::<Parameters>())));
        assert!(ptx.contains(&format!("block_sums[{}]", size_of::<Sums>())));
        let shape = format!("DIGITS = {}, ORIGIN = {};", Accumulator::DIGITS, Accumulator::ORIGIN);
        assert!(include_str!("../../kernels/accumulator.cuh").contains(&shape));
    }
}

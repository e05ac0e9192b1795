//! Describes partial sums, and searches for undecided ones, to the kernels of `kernels/certify.cu`.

use cudarc::driver::sys::CUstream;
use ring_core::{Forms, Operand, Result, Type};

use super::fold::{MAX_OPERANDS, UNIT_BYTES, padded};
use super::kernel::{Grid, Kernel, Launch, Source, for_format};
use super::library::cuda;

const BLOCK_THREADS: usize = 256;

pub(super) type Certification = Launch<Parameters>;
pub(super) type Search = Launch<SearchParameters>;

/// As in `certify.cu`.
#[repr(C)]
pub(super) struct Parameters {
    reals: usize,
    to: *mut u8,
    operand_count: u32,
    takes_partials: bool,
    gives_partials: bool,
    /// Whether every vector starts at a multiple of what one of its reals takes.
    is_aligned: bool,
    operands: [*const u8; MAX_OPERANDS],
}

/// As `Search` in `certify.cu`.
#[repr(C)]
pub(super) struct SearchParameters {
    sums: *const u8,
    len: usize,
    count: *mut u8,
    found: *mut usize,
    capacity: usize,
    log_element_bytes: u32,
}

impl Certification {
    /// `None` if it is too large for one launch.
    pub fn new(
        element: Type,
        forms: Forms,
        operands: &[Operand],
        to: *mut u8,
        len: usize,
    ) -> Option<Self> {
        let names = [c"certify_f16", c"certify_bf16", c"certify_f32", c"certify_f64"];
        // A float is aligned to the size of its reals.
        let [taken, given] =
            [Forms::operand_bytes, Forms::result_bytes].map(|of| of(forms, element.alignment()));
        let parameters = Parameters {
            reals: len / taken,
            to,
            operand_count: operands.len() as u32,
            takes_partials: forms.takes_partials,
            gives_partials: forms.gives_partials,
            is_aligned: to.addr().is_multiple_of(given)
                && operands.iter().all(|operand| operand.data.addr().is_multiple_of(taken)),
            operands: padded(operands, |operand| operand.data)?,
        };
        Some(Self {
            kernel: (Source::Certify, for_format(element, names)),
            grid: grid(parameters.reals)?,
            parameters,
        })
    }
}

impl Search {
    /// `room` is device memory for a counter. `None` if it is too large for one launch.
    pub fn new(
        element: Type,
        sums: *const u8,
        len: usize,
        found: *mut [usize],
        room: *mut u8,
    ) -> Option<Self> {
        let names = [
            c"find_undecided_f16",
            c"find_undecided_bf16",
            c"find_undecided_f32",
            c"find_undecided_f64",
        ];
        let parameters = SearchParameters {
            sums,
            len,
            count: room,
            found: found.cast(),
            capacity: found.len(),
            log_element_bytes: element.bytes().ilog2(),
        };
        Some(Self {
            kernel: (Source::Certify, for_format(element, names)),
            grid: grid(len.div_ceil(UNIT_BYTES))?,
            parameters,
        })
    }

    /// Waits for it, and returns how many elements are undecided.
    ///
    /// # Safety
    ///
    /// As for [`Device::find_undecided`](crate::Device::find_undecided). The kernel must be the one that it names,
    /// and of the current context like the stream and the room.
    pub unsafe fn run(&self, kernel: Kernel, stream: CUstream) -> Result<usize> {
        let (mut count, room, len) = (0_usize, self.parameters.count as _, size_of::<usize>());
        // SAFETY: the caller's promises, and the copy ends while `count` lives.
        unsafe {
            cuda!(cuMemsetD8Async(room, 0, len, stream))?;
            kernel.launch(self.grid, stream, &self.parameters)?;
            cuda!(cuMemcpyDtoHAsync_v2((&raw mut count).cast(), room, len, stream))?;
            cuda!(cuStreamSynchronize(stream))?;
        }
        Ok(count)
    }
}

fn grid(threads: usize) -> Option<Grid> {
    let blocks = threads.div_ceil(BLOCK_THREADS).max(1).try_into().ok()?;
    Some(Grid { blocks, threads: BLOCK_THREADS as _, shared_bytes: 0 })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_kernels_take_parameters_of_these_sizes() {
        let ptx = Source::Certify.ptx();
        assert!(ptx.contains(&format!("certify_f64_param_0[{}]", size_of::<Parameters>())));
        assert!(
            ptx.contains(&format!("find_undecided_f64_param_0[{}]", size_of::<SearchParameters>()))
        );
    }
}

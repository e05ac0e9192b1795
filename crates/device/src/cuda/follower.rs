//! Work in the program's own streams.

use std::ffi::{c_int, c_void};
use std::ptr::{self, null_mut};
use std::sync::Arc;

use cudarc::driver::sys::CUstreamCaptureStatus::{self, *};
use cudarc::driver::sys::{CU_MEMHOSTREGISTER_DEVICEMAP, CUgraph, CUresult, CUstream};
use ring_core::{Accumulator, Error, LocalSum, Patch, Result};

use super::context::{self, Current};
use super::device::Gpu;
use super::exact_sum::ExactSum;
use super::kernel::{Grid, Kernel, Name, Source};
use super::library::{Function, cuda};
use super::{Cuda, patch};
use crate::ordered::{Crossing, Follower, Lane, Signals, Streams};
use crate::{Context, Device, Lease, Mark, Queue, Stream};

const GATE: Name = (Source::Gate, c"gate");

struct InStream {
    /// Its main queue is the program's stream.
    gpu: Gpu,
    stream: Stream,
    /// Where the GPU finds the two words of the [`Signals`].
    signals: [u64; 2],
    end: Mark,
    /// Whether it has loaded every kernel that a stream-ordered call may take.
    is_loaded: bool,
}

/// As in `gate.cu`.
#[repr(C)]
struct Gate {
    crossings: [Crossing; 2],
    signals: [u64; 2],
    number: u32,
}

/// A `CUstreamBatchMemOpParams` that writes 32 bits or waits for them. Its fields' names vary with CUDA's version.
#[repr(C)]
struct MemoryOperation {
    kind: u32,
    address: u64,
    value: u64,
    flags: u32,
    rest: [u64; 2],
}

impl Streams for Cuda {
    fn current(&self) -> Option<Context> {
        context::current()
    }

    fn lane(&self, context: Context, stream: Stream) -> Result<Lane> {
        let current = Current::enter(context)?;
        let capture = capture(&current, stream)?.map(|(id, _)| id);
        let mut id = stream.handle as u64;
        if capture.is_none() {
            // SAFETY: it stores an integer. The stream is of the current context, and is not being captured.
            unsafe { cuda!(cuStreamGetId(stream.handle as _, &mut id)) }?;
        }
        Ok(Lane { context, stream: id, capture })
    }

    fn follower(&self, context: Context, signals: &'static Signals) -> Result<Box<dyn Follower>> {
        let (gpu, _current) = (Gpu::open(context)?, Current::enter(context)?);
        let page = ptr::from_ref(signals).cast_mut().cast();
        // SAFETY: the page is there for good, and the second call stores an address.
        let on_device: u64 = unsafe {
            cuda!(cuMemHostRegister_v2(page, size_of::<Signals>(), CU_MEMHOSTREGISTER_DEVICEMAP))?;
            cuda!(cuMemHostGetDevicePointer_v2(_, page, 0))?
        };
        let words = [&signals.reached, &signals.opened].map(|line| line.0.as_ptr().addr());
        let signals = words.map(|word| on_device + (word - page.addr()) as u64);
        let end = Mark { queue: Queue::Main, number: 0 };
        Ok(Box::new(InStream { gpu, stream: Stream::DEFAULT, signals, end, is_loaded: false }))
    }
}

impl Follower for InStream {
    fn follow(&mut self, stream: Stream) {
        self.stream = stream;
        self.gpu.follow(stream.handle as _);
    }

    fn pinned(&mut self, len: usize) -> Result<*mut u8> {
        Lease::pin(&mut self.gpu, len).map(|lease| lease.data())
    }

    unsafe fn copy(&mut self, Crossing { from, to, len }: Crossing) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.gpu.copy(Queue::Main, from, to, len) }
    }

    unsafe fn patch(&mut self, patches: &[Patch], from: *const u8, to: *mut u8) -> Result<()> {
        self.launch(patch::KERNEL, |_, _| Ok(()))?;
        for patch in patches.iter().filter(|patch| patch.bytes() > 0) {
            // SAFETY: the caller's promise.
            unsafe { self.gpu.copy_patch(patch, from, to, 0..patch.bytes()) }?;
        }
        self.gpu.fence()
    }

    unsafe fn sum(&mut self, terms: &LocalSum, to: *mut [Accumulator; 2]) -> Result<()> {
        let full = || Error::Device("no room for an exact sum; free some device memory".into());
        let sum = ExactSum::new(terms, self.gpu.room()?.ok_or_else(full)?);
        // SAFETY: the caller's promise, and all else is of the current context.
        self.launch(sum.kernel, |kernel, stream| unsafe { sum.queue(to, kernel, stream) })
    }

    fn gate(&mut self, number: u32) -> Result<()> {
        const WAIT: u32 = 1;
        const WRITE: u32 = 2;
        const UNTIL_EQUAL: u32 = 1;
        let [reached, opened] = self.signals;
        let steps =
            [(WRITE, reached, number, 0), (WAIT, opened, 1, UNTIL_EQUAL), (WRITE, opened, 0, 0)];
        let mut steps = steps.map(|(kind, address, value, flags)| MemoryOperation {
            kind,
            address,
            value: value.into(),
            flags,
            rest: [0; 2],
        });
        let current = self.gpu.enter()?;
        let stream = self.gpu.extend(&current, Queue::Main)?;
        // SAFETY: the steps have the driver's layout, and name pinned words.
        Ok(unsafe { cuda!(cuStreamBatchMemOp_v2(stream, 3, steps.as_mut_ptr().cast(), 0)) }?)
    }

    unsafe fn gate_in_kernel(&mut self, number: u32, crossings: [Crossing; 2]) -> Result<()> {
        // Loading a kernel may wait for those that are running, such as a gate that is waiting for the loader's rank.
        if !std::mem::replace(&mut self.is_loaded, true) {
            let current = self.gpu.enter()?;
            [Source::Patch, Source::ExactSum, Source::Digest]
                .into_iter()
                .for_each(|source| self.gpu.kernels.load(&current, source));
        }
        let gate = Gate { crossings, signals: self.signals, number };
        let units = crossings[0].len.max(crossings[1].len).div_ceil(16);
        let grid = Grid { blocks: 1, threads: units.clamp(32, 1024) as c_int, shared_bytes: 0 };
        // SAFETY: the caller's promise, and all else is of the current context.
        self.launch(GATE, |kernel, stream| unsafe { kernel.launch(grid, stream, &gate) })
    }

    fn leave_with_graph(&mut self, token: Arc<()>) -> Result<()> {
        const NO_DESTRUCTOR_SYNC: u32 = 1;
        const MOVE: u32 = 1;
        unsafe extern "C" fn release(token: *mut c_void) {
            // SAFETY: it is the one from below, which the driver gives back once.
            drop(unsafe { Arc::<()>::from_raw(token.cast()) });
        }
        let Some((_, graph)) = capture(&self.gpu.enter()?, self.stream)? else { return Ok(()) };
        let (_current, token) = (self.gpu.enter()?, Arc::into_raw(token).cast_mut().cast());
        // SAFETY: the first stores a handle, whose one reference the graph takes over.
        unsafe {
            let object = cuda!(cuUserObjectCreate(_, token, Some(release), 1, NO_DESTRUCTOR_SYNC))?;
            Ok(cuda!(cuGraphRetainUserObject(graph, object, 1, MOVE))?)
        }
    }

    fn mark(&mut self) -> Result<()> {
        // That frees the events of earlier marks.
        self.is_idle()?;
        self.gpu.mark(Queue::Main).map(|end| self.end = end)
    }

    fn is_idle(&mut self) -> Result<bool> {
        self.gpu.enter()?;
        self.gpu.reached(self.end)
    }
}

impl InStream {
    fn launch(
        &mut self,
        name: Name,
        launch: impl FnOnce(Kernel, CUstream) -> Result<()>,
    ) -> Result<()> {
        let problem = "its driver cannot load the kernels; CUDA 12.0 is the oldest that can";
        self.gpu.with_kernel(name, launch)?.ok_or_else(|| Error::Device(problem.into()))
    }
}

/// The id of the capture that a stream is in, and its graph.
fn capture(_: &Current, stream: Stream) -> Result<Option<(u64, CUgraph)>> {
    /// Every driver has it, though CUDA 13's headers do not.
    static GET_INFO: Function = Function::named("cuStreamGetCaptureInfo_v2");
    type GetInfo = unsafe extern "C" fn(
        CUstream,
        &mut CUstreamCaptureStatus,
        &mut u64,
        &mut CUgraph,
        *mut c_void,
        *mut usize,
    ) -> CUresult;
    let (mut status, mut id, mut graph) = (CU_STREAM_CAPTURE_STATUS_NONE, 0, null_mut());
    // SAFETY: that is its prototype, and the stream is of the current context.
    GET_INFO.check(unsafe {
        let get_info = std::mem::transmute::<usize, GetInfo>(GET_INFO.address()?);
        get_info(stream.handle as _, &mut status, &mut id, &mut graph, null_mut(), null_mut())
    })?;
    match status {
        CU_STREAM_CAPTURE_STATUS_NONE => Ok(None),
        CU_STREAM_CAPTURE_STATUS_ACTIVE => Ok(Some((id, graph))),
        _ => Err(Error::Device("the capture of its stream has failed; end that first".into())),
    }
}

#[cfg(test)]
mod tests {
    use cudarc::driver::sys::CUstreamBatchMemOpParams;

    use super::*;

    #[test]
    fn gates_are_laid_out_as_the_kernel_and_the_driver_expect() {
        assert!(Source::Gate.ptx().contains(&format!("gate_param_0[{}]", size_of::<Gate>())));
        assert_eq!(size_of::<MemoryOperation>(), size_of::<CUstreamBatchMemOpParams>());
    }
}

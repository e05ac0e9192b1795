//! The same iterations on a GPU. Each is one CUDA graph, with its halo exchange and its exact sums, and the host only
//! looks in now and then.

use std::ptr;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use bytemuck::{Pod, Zeroable};
use cudarc::driver::sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL;
use cudarc::driver::{CudaContext, CudaSlice, CudaStream, DevicePtr, result, sys};
use ringfold::{Communicator, Complex, Input, Output, Stream};

use crate::Field;
use crate::operator::Laplacian;
use crate::solver::{MOST_ITERATIONS, has_converged};

const KERNELS: &str = concat!(include_str!("../kernels/cg.ptx"), "\0");
/// The iterations between two looks. Those after the last change nothing.
const BATCH: usize = 16;

/// These are as in `cg.cu`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Scalars {
    dot: Complex<f64>,
    norm2: f64,
    next_norm2: f64,
    source_norm2: f64,
    iterations: usize,
    is_done: usize,
}

#[repr(C)]
struct Solver {
    scalars: *mut Scalars,
    history: *mut f64,
    solution: *mut Complex<f64>,
    residual: *mut Complex<f64>,
    direction: *mut Complex<f64>,
    image: *mut Complex<f64>,
    padded: *mut Complex<f64>,
    links: *mut [Complex<f64>; 4],
    sites: *mut usize,
    count: usize,
    strides: [usize; 4],
    diagonal: f64,
    tolerance: f64,
}

/// A stream, and the memory that lasts as long as it does.
struct Gpu {
    stream: Arc<CudaStream>,
    buffers: Vec<CudaSlice<u8>>,
}

/// As [`conjugate_gradient`](crate::solver::conjugate_gradient), with its bits.
pub fn conjugate_gradient(
    comm: &mut Communicator,
    operator: &mut Laplacian,
    source: &Field,
    tolerance: f64,
) -> Result<(Field, Vec<f64>)> {
    let (mut gpu, norm2) = (Gpu::open(comm.rank())?, comm.norm2(source)?);
    let mut solution = vec![Complex::ZERO; source.len()];
    let scalars = Scalars { next_norm2: norm2, source_norm2: norm2, ..Scalars::zeroed() };
    let solver = Solver {
        scalars: gpu.upload(&[scalars])?,
        history: gpu.upload(&[0.0; MOST_ITERATIONS + 2 * BATCH])?,
        solution: gpu.upload(&solution)?,
        residual: gpu.upload(source)?,
        direction: gpu.upload(source)?,
        image: gpu.upload(source)?,
        padded: gpu.upload(&operator.padded)?,
        links: gpu.upload(&operator.links)?,
        sites: gpu.upload(&operator.sites)?,
        count: source.len(),
        strides: operator.strides,
        diagonal: operator.diagonal,
        tolerance,
    };
    // SAFETY: all that the solver names is the GPU's, and each kernel stays within it. The stream is idle whenever
    // the host reads, and so at the end.
    unsafe {
        let (stream, module) = (&gpu.stream, result::module::load_data(KERNELS.as_ptr().cast())?);
        let launch = |name: &std::ffi::CStr| {
            let (kernel, blocks) =
                (result::module::get_function(module, name.into())?, solver.count / 128 + 1);
            let mut arguments = [ptr::from_ref(&solver).cast_mut().cast()];
            result::launch_kernel(
                kernel,
                (blocks as u32, 1, 1),
                (128, 1, 1),
                0,
                stream.cu_stream(),
                &mut arguments,
            )
        };
        let field = |start: *mut Complex<f64>| Input::from_raw_parts(start, solver.count);
        let Solver { scalars, residual, direction, image, padded, .. } = solver;
        launch(c"tally")?;

        let usual = comm.set_stream(Stream::from_raw(stream.cu_stream() as usize));
        stream.begin_capture(CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)?;
        operator.exchange.enqueue(
            comm,
            field(direction),
            Output::from_raw_parts(padded, operator.padded.len()),
        )?;
        launch(c"apply")?;
        comm.enqueue_dot(
            field(direction),
            field(image),
            Output::from_raw_parts(&raw mut (*scalars).dot, 1),
        )?;
        launch(c"step")?;
        comm.enqueue_norm2(
            field(residual),
            Output::from_raw_parts(&raw mut (*scalars).next_norm2, 1),
        )?;
        launch(c"turn")?;
        launch(c"tally")?;
        let iteration = stream.end_capture(sys::CUgraphInstantiate_flags(0))?;
        let iteration = iteration.context("nothing was captured")?;
        comm.set_stream(usual);
        iteration.upload()?;
        stream.synchronize()?;
        // A thread that loads kernels may have to wait for those of another, which must not be waiting for it.
        comm.barrier()?;

        loop {
            let mut seen = [Scalars::zeroed()];
            gpu.download(scalars, &mut seen)?;
            comm.poll()?;
            let mut history = vec![0.0; seen[0].iterations];
            gpu.download(solver.history, &mut history)?;
            if has_converged(&history, tolerance)? {
                gpu.download(solver.solution, &mut solution)?;
                return Ok((solution, history));
            }
            (0..BATCH).try_for_each(|_| iteration.launch())?;
        }
    }
}

impl Gpu {
    /// Ranks take the GPUs in turn.
    fn open(rank: usize) -> Result<Self> {
        // SAFETY: loading the driver runs only its own initialisers.
        ensure!(unsafe { sys::is_culib_present() }, "--device finds no CUDA driver; leave it out");
        let gpus = CudaContext::device_count().context("--device finds no GPU")?;
        let context = CudaContext::new(rank % gpus.max(1) as usize)?;
        // SAFETY: each buffer is used on one stream.
        unsafe { context.disable_event_tracking() };
        Ok(Self { stream: context.new_stream()?, buffers: Vec::new() })
    }

    fn upload<T: Pod>(&mut self, values: &[T]) -> Result<*mut T> {
        if values.is_empty() {
            return Ok(ptr::null_mut());
        }
        let buffer = self.stream.clone_htod(bytemuck::cast_slice::<_, u8>(values))?;
        let address = buffer.device_ptr(&self.stream).0;
        self.buffers.push(buffer);
        Ok(address as _)
    }

    /// # Safety
    ///
    /// There must be that many values on the device.
    unsafe fn download<T: Pod>(&self, from: *const T, values: &mut [T]) -> Result<()> {
        // A copy to pageable memory would wait inside the driver, and could hold up the other threads.
        self.stream.synchronize()?;
        if !values.is_empty() {
            // SAFETY: the caller's promise.
            unsafe { result::memcpy_dtoh_async(values, from as _, self.stream.cu_stream()) }?;
        }
        Ok(self.stream.synchronize()?)
    }
}

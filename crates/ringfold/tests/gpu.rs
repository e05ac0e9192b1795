//! The public API on cudarc's slices and streams.

#[path = "api/arrays.rs"]
mod arrays;
#[path = "api/network.rs"]
#[expect(dead_code, reason = "the tests on the host use the rest")]
mod network;
#[path = "api/support.rs"]
#[expect(dead_code, reason = "the tests on the host use the rest")]
mod support;
#[path = "api/trial.rs"]
mod trial;
#[path = "api/workloads.rs"]
mod workloads;

use std::sync::Arc;

use cudarc::driver::{
    CudaContext, CudaSlice, CudaStream, DevicePtr, DevicePtrMut, DeviceRepr, UnifiedSlice,
};
use ringfold::{Element, Input, Output, Rule, Settings};

use crate::support::{cases, on_grid};
use crate::trial::Memory;

thread_local! {
    /// Each rank has a stream of its own.
    static STREAM: Arc<CudaStream> = CudaContext::new(0).unwrap().new_stream().unwrap();
}

/// A kind of slice.
trait Slice<T>: DevicePtr<T> + DevicePtrMut<T> + Send + 'static {
    /// # Safety
    /// The elements must be written before they are read.
    unsafe fn allocate(stream: &Arc<CudaStream>, len: usize) -> Self;
}

struct OnGpu<S> {
    /// `None` if empty, since CUDA refuses to allocate nothing.
    slice: Option<S>,
    stream: Arc<CudaStream>,
}

impl<T: Element + DeviceRepr> Slice<T> for CudaSlice<T> {
    unsafe fn allocate(stream: &Arc<CudaStream>, len: usize) -> Self {
        // SAFETY: the caller's promise.
        unsafe { stream.alloc(len) }.unwrap()
    }
}

impl<T: Element + DeviceRepr> Slice<T> for UnifiedSlice<T> {
    unsafe fn allocate(stream: &Arc<CudaStream>, len: usize) -> Self {
        // SAFETY: the caller's promise.
        unsafe { stream.context().alloc_unified(len, true) }.unwrap()
    }
}

impl<T: Element + DeviceRepr, S: Slice<T>> Memory<T> for OnGpu<S> {
    /// The copy may still be under way: it is for the collective to wait for the stream.
    fn holding(values: Vec<T>) -> Self {
        let stream = STREAM.with(Arc::clone);
        let slice = (!values.is_empty()).then(|| {
            // SAFETY: the copy writes every element.
            let mut slice = unsafe { S::allocate(&stream, values.len()) };
            stream.memcpy_htod(&values, &mut slice).unwrap();
            slice
        });
        Self { slice, stream }
    }

    fn input(&self) -> Input<'_, T> {
        self.slice.as_ref().map_or((&[]).into(), |slice| Input::cuda(slice, &self.stream))
    }

    fn output(&mut self) -> Output<'_, T> {
        self.slice.as_mut().map_or((&mut []).into(), |slice| Output::cuda(slice, &self.stream))
    }

    fn into_vec(self) -> Vec<T> {
        let values = self.slice.as_ref().map(|slice| self.stream.clone_dtoh(slice).unwrap());
        self.stream.synchronize().unwrap();
        values.unwrap_or_default()
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_million_floats_on_a_non_blocking_communicator() {
    on_grid(&[2, 2], Rule::Ordered, |mut comm| {
        workloads::a_million_floats::<OnGpu<CudaSlice<_>>>(&mut comm);
        workloads::a_million_floats::<OnGpu<UnifiedSlice<_>>>(&mut comm);
    });
}

#[test]
#[ignore = "needs a GPU"]
fn exact_sums_nest() {
    on_grid(&[3, 4], Rule::Exact, |mut comm| {
        workloads::cancelling_sums::<OnGpu<CudaSlice<_>>>(&mut comm)
    });
    let settings = Settings { rule: Rule::Exact, ..Settings::default() };
    let ranks =
        network::Network::new(0).on_nodes(&[0, 0, 1, 1, 2, 2, 0, 0, 1, 1]).ranks(10, &settings);
    std::thread::scope(|scope| {
        for mut comm in ranks {
            scope.spawn(move || workloads::cancelling_sums::<OnGpu<CudaSlice<_>>>(&mut comm));
        }
    });
}

/// cudarc allocates no complex numbers, so each is two doubles here.
#[test]
#[ignore = "needs a GPU"]
fn an_uneven_all_gather_is_zero_fill_plus_sum() {
    workloads::uneven_all_gathers::<f64, OnGpu<CudaSlice<_>>>();
    workloads::uneven_all_gathers::<f64, OnGpu<UnifiedSlice<_>>>();
}

#[test]
#[ignore = "needs a GPU"]
fn partitioned_arrays() {
    type Plain<T> = OnGpu<CudaSlice<T>>;
    let check = |array: arrays::Array| {
        on_grid(array.grid().extents(), Rule::Ordered, |mut comm| {
            array.check::<_, Plain<_>, Plain<_>>(&mut comm, f64::from);
            array.check::<_, Vec<_>, Plain<_>>(&mut comm, |number| number);
            array.check::<_, Plain<_>, Vec<_>>(&mut comm, |number| number as u16);
            array.check::<_, Plain<_>, OnGpu<UnifiedSlice<_>>>(&mut comm, |number| number as u8);
        });
    };
    check(arrays::large());
    proptest::proptest!(cases(60), |(array in arrays::arrays())| check(array));
}

//! AXPY and an exact dot product over two matrices whose pages live on their owners' GPUs.
//!
//! Each place is a thread. Without a GPU, it stops after scoring some partitions.

use std::ops::Range;
use std::{ptr, thread};

use anyhow::{Result, ensure};
use cudarc::driver::{CudaContext, result};
use ringfold::placement::{self, PAGE_BYTES, PlacedArray, PlacementError, Score};
use ringfold::{Accumulator, Communicator, Grid, Input, Partition, Settings, Spread};

const PLACES: usize = 6;
const ROWS: usize = 4001;
const COLUMNS: usize = 3000;
const A: f64 = 1.0 / 3.0;
const KERNEL: &str = concat!(include_str!("kernels/axpy.ptx"), "\0");

fn main() -> Result<()> {
    scored("Blocks of columns", Spread::Whole, Spread::Blocked(0))?;
    scored("Rows, 100 at a time", Spread::BlockCyclic { axis: 0, block: 100 }, Spread::Whole)?;
    let by_rows = scored("Blocks of rows", Spread::Blocked(0), Spread::Whole)?;
    match placement::gpu_count() {
        Ok(0) => println!("Stopping, since this process sees no GPU."),
        Ok(count) => check(&by_rows, &Vec::from_iter((0..PLACES).map(|it| it * count / PLACES)))?,
        Err(error @ PlacementError::NoDriver) => println!("Stopping, since {error}."),
        Err(error) => return Err(error.into()),
    }
    Ok(())
}

/// Prints how well pages suit a partition.
fn scored(name: &str, rows: Spread, columns: Spread) -> Result<Partition> {
    let partition = Partition::new(Grid::new(vec![PLACES])?, &[(ROWS, rows), (COLUMNS, columns)])?;
    println!("{name}:\n{}\n", Score::of(&partition, size_of::<f64>(), PAGE_BYTES)?);
    Ok(partition)
}

/// Computes on the GPUs and on the host, and compares every bit.
fn check(by_rows: &Partition, gpus: &[usize]) -> Result<()> {
    let wave = |rate: f64| Vec::from_iter((0..ROWS * COLUMNS).map(|i| (rate * i as f64).sin()));
    let (host_x, mut host_y) = (wave(0.7), wave(1.3));
    let (mut x, mut y) = (PlacedArray::zeroed(by_rows, gpus)?, PlacedArray::zeroed(by_rows, gpus)?);
    x.copy_from_slice(&host_x)?;
    y.copy_from_slice(&host_y)?;
    println!("Blocks of rows, on GPUs {gpus:?}, in pages of {} bytes:", x.page_bytes());

    let places = Communicator::threads(PLACES, &Settings::default())?;
    let dots = thread::scope(|scope| {
        let running = Vec::from_iter(places.into_iter().map(|mut comm| {
            let (gpu, rows) = (gpus[comm.rank()], by_rows.part(comm.rank()).indices()[0]);
            let own = rows.first * COLUMNS..(rows.first + rows.count) * COLUMNS;
            let (x, y) = (&x, &y);
            // SAFETY: the parts of a partition lie within its array, and do not overlap.
            scope.spawn(move || unsafe { axpy_and_dot(&mut comm, gpu, x, y, own) })
        }));
        running
            .into_iter()
            .map(|it| it.join().expect("a place panicked"))
            .collect::<Result<Vec<_>>>()
    })?;

    host_y.iter_mut().zip(&host_x).for_each(|(y, x)| *y = A.mul_add(*x, *y));
    let mut dot = Accumulator::new();
    dot.add_products(&host_x, &host_y);
    let bits = |values: &[f64]| Vec::from_iter(values.iter().map(|value| value.to_bits()));
    ensure!(bits(&y.to_vec()?) == bits(&host_y), "y differs from the host's");
    ensure!(bits(&dots) == bits(&[dot.round(); PLACES]), "x . y differs from the host's");
    println!("y = a x + y and x . y = {:e} have the host's bits.", dots[0]);
    Ok(())
}

/// One place's work: updates its `own` elements of `y`, and joins the dot product of the whole arrays.
///
/// # Safety
///
/// Both arrays must have those elements, and nothing else may be using them.
unsafe fn axpy_and_dot(
    comm: &mut Communicator,
    gpu: usize,
    x: &PlacedArray<f64>,
    y: &PlacedArray<f64>,
    own: Range<usize>,
) -> Result<f64> {
    let context = CudaContext::new(gpu)?;
    let [x, y] = [x, y].map(|array| array.device_ptr().wrapping_add(own.start));
    let (a, count) = (A, own.len());
    let (blocks, threads) = ((count.div_ceil(256).try_into()?, 1, 1), (256, 1, 1));
    let mut arguments =
        [&raw const a as _, &raw const x as _, &raw const y as _, &raw const count as _];
    // SAFETY: the text ends in a zero, those are the kernel's arguments, and it ends before it goes.
    unsafe {
        let module = result::module::load_data(KERNEL.as_ptr().cast())?;
        let kernel = result::module::get_function(module, c"axpy".into())?;
        result::launch_kernel(kernel, blocks, threads, 0, ptr::null_mut(), &mut arguments)?;
        context.synchronize()?;
        result::module::unload(module)?;
    }
    // SAFETY: the caller's promise.
    let [x, y] = [x, y].map(|start| unsafe { Input::from_raw_parts(start, count) });
    Ok(comm.dot(x, y)?)
}

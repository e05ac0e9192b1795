//! Times exact sums and folds of 1 GiB of doubles beside plain ones, on usual data and on the worst.

use std::error::Error;
use std::f64::consts::TAU;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Instant;
use std::{array, ptr};

use cudarc::driver::{CudaContext, result, sys};
use device::{Device, Location, Queue, Space};
use ring_core::{Builtin, Forms, LocalSum, Op, Operand, Type};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const LEN: usize = 1 << 30;
const PLAIN_SUM: &str = concat!(include_str!("../kernels/plain_sum.ptx"), "\0");

fn main() -> Result<()> {
    let driver = device::cuda::driver().ok_or("this machine has no NVIDIA driver")?;
    let gpu = CudaContext::new(0)?;
    // SAFETY: nothing reads the terms before they are written.
    let (terms, output) = unsafe { (result::malloc_sync(LEN)?, result::malloc_sync(LEN / 2)?) };
    let Location::Device(context) = driver.locate(terms as _) else {
        Err("device memory was not recognised")?
    };
    let device = &mut *driver.open(context)?;
    println!("{}", gpu.name()?);

    for (name, value) in [("normal", normal as fn(_) -> _), ("any exponent", any_exponent)] {
        let values: Vec<f64> = (0..LEN / 8).map(value).collect();
        // SAFETY: both are that long.
        unsafe { result::memcpy_htod_sync(terms, &values) }?;
        gpu.synchronize()?;
        let plain = plain_sum(terms, output)?;
        println!("\n{name}: a plain sum takes {:.0} us", plain * 1e6);
        local_sums(device, terms as _, plain)?;
        folds(device, terms as _, output as _)?;
        partial_sums(device, terms as _, output as _)?;
        search(device, terms as _, plain)?;
    }
    Ok(())
}

/// The time of the best of several grids, until the total is on the host.
fn plain_sum(mut terms: u64, mut total: u64) -> Result<f64> {
    let (mut pairs, stream) = ((LEN / 16) as u32, ptr::null_mut());
    let mut arguments = [(&raw mut terms).cast(), (&raw mut pairs).cast(), (&raw mut total).cast()];
    // SAFETY: the text ends in a zero.
    let kernel = unsafe {
        let module = result::module::load_data(PLAIN_SUM.as_ptr().cast())?;
        result::module::get_function(module, c"plain_sum".into())?
    };
    (9..15).try_fold(f64::INFINITY, |best, log_blocks| {
        let (blocks, threads) = ((1 << log_blocks, 1, 1), (256, 1, 1));
        // SAFETY: those are the kernel's arguments, and `total` holds a double.
        let time = seconds(|| unsafe {
            sys::cuMemsetD8Async(total, 0, 8, stream).result()?;
            result::launch_kernel(kernel, blocks, threads, 0, stream, &mut arguments)?;
            Ok(result::memcpy_dtoh_sync(&mut [0.0], total)?)
        })?;
        Ok(best.min(time))
    })
}

/// Each reads the same bytes as the plain sum.
fn local_sums(device: &mut dyn Device, terms: *const u8, plain: f64) -> Result<()> {
    let upper_half = Some(terms.wrapping_add(LEN / 2));
    for (name, element, len, b) in [
        ("sum", Type::F64, LEN, None),
        ("norm", Type::F64, LEN, Some(terms)),
        ("dot", Type::F64, LEN / 2, upper_half),
        ("complex dot", Type::C64, LEN / 2, upper_half),
    ] {
        let terms = LocalSum::new(element, len / element.bytes(), terms, b)?;
        // SAFETY: the terms lie in the allocation.
        let time =
            seconds(|| ran(unsafe { device.add_exactly(&terms, &mut Default::default()) }?))?;
        println!("  exact {name}: {:.2} times that", time / plain);
    }
    Ok(())
}

fn folds(device: &mut dyn Device, terms: *const u8, output: *mut u8) -> Result<()> {
    let operand = |data, index: usize| Operand { data, merges: (index > 0).into() };
    let operands: [_; 8] = array::from_fn(|i| operand(terms.wrapping_add(i * LEN / 8), i));
    // SAFETY: the vectors lie in the allocations, and the tree is whole.
    let fold = |device: &mut dyn Device, count, exact| unsafe {
        let sum = Some(Builtin { element: Type::F64, op: Op::Sum, exact });
        queued(device, |device| device.fold(sum, &operands[..count], &[output], LEN / 8))
    };
    for count in [3, 4, 8] {
        let ratio = fold(device, count, true)? / fold(device, count, false)?;
        println!("  exact fold of {count}: {ratio:.2} times a plain fold");
    }
    Ok(())
}

/// Each form of partial sums, over a plain fold of as many elements.
fn partial_sums(device: &mut dyn Device, terms: *const u8, output: *mut u8) -> Result<()> {
    const TERMS: usize = 4;
    let (len, sum) = (LEN / 8, Builtin { element: Type::F64, op: Op::Sum, exact: false });
    let partials = device.allocate(Space::Device, TERMS * 2 * len)?.ok_or("out of memory")?;
    let vectors = |start: *const u8, len| -> [_; TERMS] {
        array::from_fn(|i| Operand { data: start.wrapping_add(i * len), merges: (i > 0).into() })
    };
    // SAFETY: the vectors lie in the allocations, and the tree is whole.
    let plain = queued(device, |device| unsafe {
        device.fold(Some(sum), &vectors(terms, len), &[output], len)
    })?;
    let mut time = |takes_partials, gives_partials, from, to| {
        let forms = Forms { takes_partials, gives_partials };
        let len = len / 8 * forms.operand_bytes(8);
        // SAFETY: as above.
        queued(device, |device| unsafe {
            device.certify(sum.element, forms, &vectors(from, len), to, len)
        })
    };
    let mut from_terms = 0.0;
    for i in 0..TERMS {
        from_terms =
            time(false, true, terms.wrapping_add(i * len), partials.wrapping_add(i * 2 * len))?;
    }
    for (name, time) in [
        ("terms to a partial sum", from_terms),
        ("partial sums to another", time(true, true, partials, output)?),
        ("partial sums to the result", time(true, false, partials, output)?),
    ] {
        println!("  {TERMS} {name}: {:.2} times a plain fold", time / plain);
    }
    // SAFETY: the queue is empty.
    unsafe { device.free(partials) };
    Ok(())
}

fn search(device: &mut dyn Device, sums: *const u8, plain: f64) -> Result<()> {
    let no_list = ptr::slice_from_raw_parts_mut(ptr::null_mut(), 0);
    // SAFETY: the sums are the whole allocation.
    let time =
        seconds(
            || ran(unsafe { device.find_undecided(Type::F64, sums, LEN, no_list) }?.is_some()),
        )?;
    println!("  search for undecided sums: {:.2} times a plain sum", time / plain);
    Ok(())
}

/// The median time of what `launch` queues.
fn queued(
    device: &mut dyn Device,
    launch: impl Fn(&mut dyn Device) -> ring_core::Result<bool>,
) -> Result<f64> {
    seconds(|| {
        ran(launch(device)?)?;
        let mark = device.mark(Queue::Main)?;
        while !device.reached(mark)? {}
        Ok(())
    })
}

fn ran(accepted: bool) -> Result<()> {
    Ok(accepted.then_some(()).ok_or("the kernels cannot be loaded")?)
}

/// The median time of some work.
fn seconds(mut work: impl FnMut() -> Result<()>) -> Result<f64> {
    let time = |_| {
        let start = Instant::now();
        work().map(|()| start.elapsed())
    };
    let mut times = (0..21).map(time).collect::<Result<Vec<_>>>()?;
    Ok(times.select_nth_unstable(10).1.as_secs_f64())
}

fn normal(index: usize) -> f64 {
    let uniform = |index| (random(index) as f64 + 0.5) / u64::MAX as f64;
    (-2.0 * uniform(2 * index).ln()).sqrt() * (TAU * uniform(2 * index + 1)).cos()
}

fn any_exponent(index: usize) -> f64 {
    Some(f64::from_bits(random(index))).filter(|value| value.is_finite()).unwrap_or(1.0)
}

fn random(index: usize) -> u64 {
    let mut hasher = DefaultHasher::new();
    index.hash(&mut hasher);
    hasher.finish()
}

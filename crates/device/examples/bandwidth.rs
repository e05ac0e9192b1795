//! Prints the fold kernel's bandwidth as a share of that of the GPU's own copies, and the cost of
//! the calls that a short collective makes. Bandwidth counts the bytes read and the bytes written.

use std::error::Error;
use std::hint::black_box;
use std::time::Instant;

use cudarc::driver::{CudaContext, sys};
use device::{Context, Device, Driver, Location, Queue, Space, Stream};
use ring_core::{Builtin, Op, Operand, Type};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// The length of each vector, which every element size divides.
const LEN: usize = 192 << 20;

/// Operands and targets.
const SHAPES: [(usize, usize); 6] = [(2, 1), (2, 2), (4, 1), (4, 4), (8, 1), (8, 8)];

/// Reductions, and how far each vector starts from where the one before would put it.
const CASES: [(Option<Builtin>, usize); 19] = [
    (plain(Type::F64, Op::Sum), 0),
    (plain(Type::F32, Op::Sum), 0),
    (plain(Type::F16, Op::Sum), 0),
    (plain(Type::BF16, Op::Sum), 0),
    (plain(Type::I32, Op::Sum), 0),
    (plain(Type::I64, Op::Sum), 0),
    (plain(Type::U8, Op::Sum), 0),
    (plain(Type::F64, Op::Max), 0),
    (plain(Type::F32, Op::Max), 0),
    (plain(Type::BF16, Op::Max), 0),
    (plain(Type::C64, Op::Product), 0),
    (plain(Type::F64I32, Op::MinLoc), 0),
    (exact(Type::F64), 0),
    (exact(Type::F32), 0),
    (None, 0),
    (plain(Type::F64, Op::Sum), 8),
    (plain(Type::F32, Op::Sum), 4),
    (plain(Type::F16, Op::Sum), 2),
    (plain(Type::F32, Op::Sum), 1),
];

const fn plain(element: Type, op: Op) -> Option<Builtin> {
    Some(Builtin { element, op, exact: false })
}

const fn exact(element: Type) -> Option<Builtin> {
    Some(Builtin { element, op: Op::Sum, exact: true })
}

fn main() -> Result<()> {
    let driver = device::cuda::driver().ok_or("this machine has no NVIDIA driver")?;
    let locate_host = || nanoseconds(|| _ = black_box(driver.locate(&0)));
    println!("locate, before CUDA is loaded: {:.0} ns", locate_host());

    let gpu = CudaContext::new(0)?;
    // SAFETY: the memory is only ever used as bytes.
    let memory = unsafe { cudarc::driver::result::malloc_sync(8) }? as *mut u8;
    let Location::Device(context) = driver.locate(memory) else {
        Err("device memory was not recognised")?
    };
    println!("{}", gpu.name()?);
    println!("locate, host memory: {:.0} ns", locate_host());
    println!(
        "locate, device memory: {:.0} ns",
        nanoseconds(|| _ = black_box(driver.locate(memory)))
    );
    short_copies(driver, context, memory);
    folds(&mut *driver.open(context)?)
}

fn short_copies(driver: &dyn Driver, context: Context, memory: *mut u8) {
    let mut host = [0_u8; 8];
    let host = host.as_mut_ptr();
    for (direction, from, to) in [("to", memory, host), ("from", host, memory)] {
        // SAFETY: both hold 8 bytes.
        let (ours, plain) = unsafe {
            (
                nanoseconds(|| driver.copy(context, Stream::DEFAULT, from, to, 8).unwrap()),
                nanoseconds(|| sys::cuMemcpy(to as _, from as _, 8).result().unwrap()),
            )
        };
        println!(
            "8 bytes {direction} the host: {ours:.0} ns; cuMemcpy returns after {plain:.0} ns"
        );
    }
}

fn folds(device: &mut dyn Device) -> Result<()> {
    let mut allocate = |_| Ok(device.allocate(Space::Device, LEN + 256)?.ok_or("out of memory")?);
    let vectors: Vec<_> = (0..16).map(&mut allocate).collect::<Result<_>>()?;
    let start = Instant::now();
    // SAFETY: the vectors are longer.
    unsafe { device.fold(None, &[Operand { data: vectors[0], merges: 0 }], &[vectors[1]], 1) }?;
    println!("loading the kernels: {:.0?}", start.elapsed());

    // SAFETY: the vectors are that long.
    let copy =
        rate(device, 2, |device| unsafe { device.copy(Queue::Main, vectors[0], vectors[1], LEN) })?;
    println!("\ncopy: {:.0} GB/s\n\n{:<28}", copy / 1e9, "Folds, in % of that");
    print!("{:<28}", "operands > targets");
    SHAPES.iter().for_each(|(operands, targets)| print!("  {operands} > {targets}"));

    for (reduction, stagger) in CASES {
        let name = reduction.map_or("copy, from 1".into(), |Builtin { element, op, exact }| {
            format!("{element} {op}{}", if exact { ", exact" } else { "" })
        });
        let misaligned =
            if stagger > 0 { format!(", staggered by {stagger}") } else { String::new() };
        print!("\n{:<28}", name + &misaligned);
        for (operands, targets) in SHAPES {
            let operands = if reduction.is_some() { operands } else { 1 };
            let at = |index: usize| vectors[index].wrapping_add(index * stagger);
            let pairwise = |index| Operand { data: at(index), merges: index.trailing_ones() as u8 };
            let tree: Vec<_> = (0..operands).map(pairwise).collect();
            let to: Vec<_> = (operands..operands + targets).map(at).collect();
            let fold = |device: &mut dyn Device| {
                // SAFETY: the vectors are that long, and the tree is whole.
                unsafe { device.fold(reduction, &tree, &to, LEN) }.map(|ran| assert!(ran))
            };
            print!("{:7.0}", 100.0 * rate(device, operands + targets, fold)? / copy);
        }
    }
    println!();
    Ok(())
}

/// The bytes a second of work that moves so many `vectors`.
fn rate(
    device: &mut dyn Device,
    vectors: usize,
    work: impl Fn(&mut dyn Device) -> ring_core::Result<()>,
) -> Result<f64> {
    let mut run = |repeats: usize| {
        let start = Instant::now();
        (0..repeats).try_for_each(|_| work(device))?;
        let mark = device.mark(Queue::Main)?;
        while !device.reached(mark)? {}
        Ok((repeats * vectors * LEN) as f64 / start.elapsed().as_secs_f64())
    };
    run(2).and_then(|_| run(120 / vectors))
}

/// The time of one call, in the quickest of several batches.
fn nanoseconds(mut work: impl FnMut()) -> f64 {
    const BATCH: u32 = 1000;
    let batch = |_| {
        let start = Instant::now();
        (0..BATCH).for_each(|_| work());
        start.elapsed().as_nanos() as f64 / f64::from(BATCH)
    };
    (0..30).map(batch).fold(f64::INFINITY, f64::min)
}

//! One sum for each time slice of a lattice, with threads as ranks.

use std::thread;

use ringfold::{Communicator, Op, Procs, Result, Settings};

fn main() -> Result<()> {
    let settings = Settings { procs: Procs::Grid("1.2.2.3".parse()?), ..Settings::default() };
    let ranks = Communicator::threads(12, &settings)?;
    let running: Vec<_> =
        ranks.into_iter().map(|comm| thread::spawn(|| sum_slices(comm))).collect();
    running.into_iter().try_for_each(|rank| rank.join().expect("a rank panicked"))
}

fn sum_slices(mut world: Communicator) -> Result<()> {
    let time = world.grid().coordinates(world.rank())[3];
    let mut slice = world.along(&[0, 1, 2])?;

    let mut correlator = [0.25 * time as f64];
    slice.all_reduce_in_place(&mut correlator, Op::Sum)?;
    assert_eq!(correlator, [time as f64]);
    if slice.rank() == 0 {
        println!("C({time}) = {}", correlator[0]);
    }
    Ok(())
}

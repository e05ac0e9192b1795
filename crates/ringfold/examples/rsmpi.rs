//! A reproducible sum in an rsmpi program. Run it under `mpirun`.

use ringfold::{Communicator, Op, Result, Settings};

fn main() -> Result<()> {
    let universe = mpi::initialize().expect("MPI starts once");
    let mut comm = Communicator::from_rsmpi(&universe.world(), &Settings::from_env()?)?;

    let mut field = vec![comm.rank() as f64; 100_000];
    comm.all_reduce_in_place(&mut field, Op::Sum)?;
    let expected = (0..comm.size()).sum::<usize>() as f64;
    assert!(field.iter().all(|&sum| sum == expected));
    if comm.rank() == 0 {
        println!("{} ranks on the grid {} summed to {expected}", comm.size(), comm.grid());
    }
    Ok(())
}

//! Times a halo exchange beside MPI's own with subarray types, and compares their results. Run it under
//! `mpirun`.

use std::ffi::c_int;
use std::mem::MaybeUninit;
use std::time::Instant;

use mpi::ffi;
use mpi::traits::AsRaw;
use ringfold::{Communicator, Grid, Halo, InPlace, Partition, Result, Settings, Transfer};

const TURNS: usize = 101;

fn main() -> Result<()> {
    let universe = mpi::initialize().expect("MPI starts once");
    let comm = &mut Communicator::from_rsmpi(&universe.world(), &Settings::from_env()?)?;
    if comm.rank() == 0 {
        println!(
            "{:>9} {:>5} {:>12} {:>12} {:>9} {:>6}",
            "grid", "part", "bytes a site", "ringfold, us", "MPI, us", "ratio"
        );
    }
    for axis in [0, 3] {
        let grid = Grid::new((0..4).map(|it| if it == axis { comm.size() } else { 1 }).collect())?;
        for side in [4, 16] {
            race::<2>(comm, universe.world().as_raw(), &grid, side)?;
            race::<24>(comm, universe.world().as_raw(), &grid, side)?;
        }
    }
    Ok(())
}

/// Each rank has `side`⁴ sites of `N` doubles, and a periodic halo of one site.
fn race<const N: usize>(
    comm: &mut Communicator,
    world: ffi::MPI_Comm,
    grid: &Grid,
    side: usize,
) -> Result<()> {
    let lattice = Vec::from_iter(grid.extents().iter().map(|ranks| ranks * side));
    let halo = Halo::new(Partition::blocked(grid.clone(), &lattice)?, &[1; 4], &[true; 4])?;
    let (rank, exchange) = (comm.rank(), Transfer::halo(comm, &halo)?);
    let mut ours = Vec::from_iter(
        (0..halo.padded_count(rank)).map(|site| [(site * comm.size() + rank) as f64; N]),
    );
    let (mut theirs, faces) =
        (ours.clone(), faces(grid, rank, side as c_int, size_of::<[f64; N]>() as c_int));

    let mut times = [const { Vec::new() }; 2];
    for turn in 0..2 * TURNS {
        comm.barrier()?;
        let start = Instant::now();
        match turn % 2 {
            0 => exchange.run(comm, InPlace, &mut ours)?,
            _ => exchange_faces(&faces, theirs.as_mut_ptr().cast(), world),
        }
        comm.barrier()?;
        times[turn % 2].push(start.elapsed());
    }
    assert!(ours == theirs, "the halos differ");
    let [ours, theirs] =
        times.map(|mut times| times.select_nth_unstable(TURNS / 2).1.as_secs_f64() * 1e6);
    if rank == 0 {
        println!(
            "{grid:>9} {side:>3}^4 {:>12} {ours:>12.1} {theirs:>9.1} {:>6.2}",
            8 * N,
            theirs / ours
        );
    }
    Ok(())
}

/// One direction along one axis: a layer to send and its rank, and a layer to receive and its rank.
type Face = [(ffi::MPI_Datatype, c_int); 2];

fn faces(grid: &Grid, rank: usize, side: c_int, site_bytes: c_int) -> Vec<Face> {
    let layer = |axis: usize, position: c_int| {
        let padded = [side + 2, side + 2, side + 2, side + 2, site_bytes];
        let (mut extents, mut starts) = ([side, side, side, side, site_bytes], [1, 1, 1, 1, 0]);
        (extents[axis], starts[axis]) = (1, position);
        let (order, mut datatype) = (ffi::MPI_ORDER_C as c_int, MaybeUninit::uninit());
        // SAFETY: the arrays have five entries, and the first call sets the handle.
        unsafe {
            let (padded, extents, starts) = (padded.as_ptr(), extents.as_ptr(), starts.as_ptr());
            ffi::MPI_Type_create_subarray(
                5,
                padded,
                extents,
                starts,
                order,
                ffi::RSMPI_UINT8_T,
                datatype.as_mut_ptr(),
            );
            ffi::MPI_Type_commit(datatype.as_mut_ptr());
            datatype.assume_init()
        }
    };
    let both_ways = |axis: usize| {
        let (_, line) = grid.along(&[axis], rank).expect("the grid has four axes");
        let neighbour = |hops| line[(grid.coordinates(rank)[axis] + hops) % line.len()] as c_int;
        let (ahead, behind) = (neighbour(1), neighbour(line.len() - 1));
        [
            [(layer(axis, side), ahead), (layer(axis, 0), behind)],
            [(layer(axis, 1), behind), (layer(axis, side + 1), ahead)],
        ]
    };
    (0..4).flat_map(both_ways).collect()
}

fn exchange_faces(faces: &[Face], padded: *mut std::ffi::c_void, world: ffi::MPI_Comm) {
    // SAFETY: every layer lies within the padded part, and those received overlap no other.
    unsafe {
        let mut requests = [ffi::RSMPI_REQUEST_NULL; 16];
        for (tag, &[_, (layer, from)]) in (0..).zip(faces) {
            ffi::MPI_Irecv(padded, 1, layer, from, tag, world, &mut requests[tag as usize]);
        }
        for (tag, &[(layer, to), _]) in (0..).zip(faces) {
            ffi::MPI_Isend(padded, 1, layer, to, tag, world, &mut requests[8 + tag as usize]);
        }
        ffi::MPI_Waitall(16, requests.as_mut_ptr(), ffi::RSMPI_STATUSES_IGNORE);
    }
}

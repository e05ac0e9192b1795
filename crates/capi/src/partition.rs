//! Which rank owns each element of an array.

use std::ffi::c_int;

use ringfold::{Grid, Part, Partition, Spread};

use crate::comm::{communicator, ringfold_comm};
use crate::pointer::{Out, array, natural, naturals, required, take};
use crate::status::{Failure, Result, status};

/// The axis of a dimension that is not divided.
pub const RINGFOLD_WHOLE: c_int = -1;

/// A row-major array of up to 8 dimensions, cut into a part for each rank of a grid. A part is a dense row-major array
/// whose indices keep their order. Any number of threads may use a partition at once.
pub struct ringfold_partition(Partition);

/// A lattice as lattice codes cut it: each dimension in one block for each rank along that axis of the communicator's
/// grid. If the blocks cannot be equal, the first are one longer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_partition_blocked(
    comm: *mut ringfold_comm,
    dimensions: c_int,
    extents: *const usize,
    partition: *mut *mut ringfold_partition,
) -> c_int {
    // SAFETY: the caller's promise.
    status(|| unsafe {
        let (created, grid) = (Out::handle(partition, "partition")?, communicator(comm)?.grid());
        let extents = array(extents, natural(dimensions, "dimensions")?, "extents")?;
        created.give(ringfold_partition(Partition::blocked(grid.clone(), extents)?));
        Ok(())
    })
}

/// Any array, on the `grid` with so many extents. Dimension d is divided along `axes[d]`, unless that is RINGFOLD_WHOLE.
/// Its indices go round those ranks `blocks[d]` at a time or, if that is 0 or `blocks` is null, in one block for each.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_partition_create(
    grid_dimensions: c_int,
    grid: *const c_int,
    dimensions: c_int,
    extents: *const usize,
    axes: *const c_int,
    blocks: *const usize,
    partition: *mut *mut ringfold_partition,
) -> c_int {
    // SAFETY: the caller's promise.
    status(|| unsafe {
        let created = Out::handle(partition, "partition")?;
        let grid =
            Grid::new(naturals(grid, natural(grid_dimensions, "grid_dimensions")?, "grid")?)?;
        let len = natural(dimensions, "dimensions")?;
        let (extents, axes) = (array(extents, len, "extents")?, array(axes, len, "axes")?);
        let blocks = array(blocks, len, "blocks").ok();
        let dimension = |index: usize| {
            let spread = match (axes[index], blocks.map_or(0, |blocks| blocks[index])) {
                (RINGFOLD_WHOLE, _) => Spread::Whole,
                (axis, 0) => Spread::Blocked(natural(axis, "axes")?),
                (_, block) if block.cast_signed() < 0 => {
                    return Err(Failure::argument("`blocks` must not be negative"));
                }
                (axis, block) => Spread::BlockCyclic { axis: natural(axis, "axes")?, block },
            };
            Ok((extents[index], spread))
        };
        let dimensions = (0..len).map(dimension).collect::<Result<Vec<_>>>()?;
        created.give(ringfold_partition(Partition::new(grid, &dimensions)?));
        Ok(())
    })
}

/// The extents of a rank's part, one for each dimension.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_partition_part(
    partition: *const ringfold_partition,
    rank: c_int,
    extents: *mut usize,
) -> c_int {
    // SAFETY: the caller's promise.
    status(|| unsafe {
        Out::new(extents, "extents")?.put_all(&part(partition, rank)?.extents());
        Ok(())
    })
}

/// The global `index`, along each dimension, of the element at `offset` in a rank's part.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_partition_index(
    partition: *const ringfold_partition,
    rank: c_int,
    offset: usize,
    index: *mut usize,
) -> c_int {
    // SAFETY: the caller's promise.
    status(|| unsafe {
        let part = part(partition, rank)?;
        if offset >= part.count() {
            let count = part.count();
            return Err(Failure::argument(format!(
                "`offset` is {offset}, but the part of rank {rank} has {count} elements"
            )));
        }
        Out::new(index, "index")?.put_all(&part.index(offset));
        Ok(())
    })
}

/// The reverse of ringfold_partition_index.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_partition_locate(
    partition: *const ringfold_partition,
    index: *const usize,
    rank: *mut c_int,
    offset: *mut usize,
) -> c_int {
    // SAFETY: the caller's promise.
    status(|| unsafe {
        let (partition, rank, offset) =
            (inner(partition)?, Out::new(rank, "rank")?, Out::new(offset, "offset")?);
        let index = array(index, partition.dimensions().len(), "index")?;
        let (owner, place) = partition.locate(index).ok_or_else(|| {
            let extents = partition.extents();
            Failure::argument(format!("`index` is {index:?}, beyond the extents {extents:?}"))
        })?;
        rank.put(owner as c_int);
        offset.put(place);
        Ok(())
    })
}

/// Frees it unless it is null, and sets it to null. Transfers that were made from it go on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_partition_free(partition: *mut *mut ringfold_partition) -> c_int {
    // SAFETY: the caller's promise.
    status(|| unsafe { take(partition, "partition") }.map(drop))
}

/// # Safety
///
/// `partition` must be null, or a handle that lives for `'a`.
pub(crate) unsafe fn inner<'a>(partition: *const ringfold_partition) -> Result<&'a Partition> {
    // SAFETY: the caller's promise.
    Ok(unsafe { &required(partition.cast_mut(), "partition")?.as_ref().0 })
}

unsafe fn part(partition: *const ringfold_partition, rank: c_int) -> Result<Part> {
    // SAFETY: the caller's promise.
    let (partition, rank) = (unsafe { inner(partition) }?, natural(rank, "rank")?);
    match partition.grid() {
        grid if rank < grid.ranks() => Ok(partition.part(rank)),
        grid => Err(Failure::argument(format!("there is no rank {rank} on the grid {grid}"))),
    }
}

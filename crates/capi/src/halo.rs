//! The halo exchange of an array that is cut into blocks.

use std::ffi::{c_int, c_void};

use ringfold::{Halo, InPlace, Indices, Input, Output, Partition, Transfer};

use crate::arguments::IN_PLACE;
use crate::codes::{TYPES, ringfold_type};
use crate::comm::{communicator, in_stream, ringfold_comm};
use crate::pointer::{Out, array, natural, required, take};
use crate::status::{Failure, Result, status};

/// One rank's part in the halo exchange of a row-major array.
pub struct ringfold_halo {
    exchange: Transfer<u8>,
    /// Those of the rank's part, along each dimension.
    indices: Vec<Indices>,
    /// The lengths of that part, and of its padded form.
    bytes: [usize; 2],
}

/// Plans the exchange for an array with these `extents`, of which each is cut into blocks along that axis of
/// the communicator's grid. A site has `count` elements. The halo has `widths` on both sides, wraps round where
/// `periodic` is not 0, and has edges and corners unless `corners` is 0. It sends nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_halo_create(
    comm: *mut ringfold_comm,
    dimensions: c_int,
    extents: *const c_int,
    widths: *const c_int,
    periodic: *const c_int,
    corners: c_int,
    count: usize,
    r#type: ringfold_type,
    halo: *mut *mut ringfold_halo,
) -> c_int {
    // SAFETY: the caller's promise.
    status(|| unsafe {
        let (created, comm) = (Out::handle(halo, "halo")?, communicator(comm)?);
        let list = |start, name| -> Result<Vec<_>> {
            let numbers = array(start, natural(dimensions, "dimensions")?, name)?;
            numbers.iter().map(|&number| natural(number, name)).collect()
        };
        let periodic = array(periodic, natural(dimensions, "dimensions")?, "periodic")?;
        let periodic = Vec::from_iter(periodic.iter().map(|&flag| flag != 0));
        let partition = Partition::blocked(comm.grid().clone(), &list(extents, "extents")?)?;
        let faces = Halo::new(partition, &list(widths, "widths")?, &periodic)?;
        let halo = if corners == 0 { faces } else { faces.with_corners()? };
        let site_bytes = count.saturating_mul(TYPES.value(r#type)?.bytes());
        let (exchange, part) = (
            Transfer::halo_of_arrays(comm, &halo, site_bytes)?,
            halo.partition().part(comm.rank()),
        );
        let bytes = [part.count(), halo.padded_count(comm.rank())].map(|sites| sites * site_bytes);
        created.give(ringfold_halo { exchange, indices: part.indices().into(), bytes });
        Ok(())
    })
}

/// This rank's part: its first index along each dimension, and its extents without the halo.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_halo_part(
    halo: *mut ringfold_halo,
    firsts: *mut c_int,
    extents: *mut c_int,
) -> c_int {
    // SAFETY: the caller's promise.
    status(|| unsafe {
        let (firsts, extents) = (required(firsts, "firsts")?, required(extents, "extents")?);
        for (dimension, indices) in required(halo, "halo")?.as_ref().indices.iter().enumerate() {
            firsts.add(dimension).write(indices.first as c_int);
            extents.add(dimension).write(indices.count as c_int);
        }
        Ok(())
    })
}

/// Fills the `padded` part: its middle from the rank's own `part`, unless that is RINGFOLD_IN_PLACE, and its halo
/// from the owners of those sites.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_halo_exchange(
    comm: *mut ringfold_comm,
    halo: *mut ringfold_halo,
    part: *const c_void,
    padded: *mut c_void,
) -> c_int {
    // SAFETY: the caller's promise.
    status(|| unsafe {
        let (exchange, input, output) = buffers(halo, part, padded)?;
        Ok(exchange.run(communicator(comm)?, input, output)?)
    })
}

/// Enqueues ringfold_halo_exchange.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_enqueue_halo_exchange(
    comm: *mut ringfold_comm,
    halo: *mut ringfold_halo,
    part: *const c_void,
    padded: *mut c_void,
    stream: *mut c_void,
) -> c_int {
    // SAFETY: the caller's promise.
    status(|| unsafe {
        let (exchange, input, output) = buffers(halo, part, padded)?;
        in_stream(comm, stream, |comm| Ok(exchange.enqueue(comm, input, output)?))
    })
}

/// Frees it unless it is null, and sets it to null. Exchanges that have been enqueued go on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_halo_free(halo: *mut *mut ringfold_halo) -> c_int {
    // SAFETY: the caller's promise.
    status(|| unsafe { take(halo, "halo") }.map(drop))
}

/// # Safety
///
/// All pointers must be as the header says, for `'a`.
unsafe fn buffers<'a>(
    halo: *mut ringfold_halo,
    part: *const c_void,
    padded: *mut c_void,
) -> Result<(&'a Transfer<u8>, Input<'a, u8>, Output<'a, u8>)> {
    // SAFETY: the caller's promise.
    unsafe {
        let &ringfold_halo { ref exchange, bytes: [own, all], .. } =
            required(halo, "halo")?.as_ref();
        let (part, padded) = (part.cast::<u8>(), padded.cast::<u8>());
        if all > 0 {
            required(part.cast_mut(), "part").and(required(padded, "padded"))?;
            let overlaps =
                part < padded.wrapping_add(all) && padded.cast_const() < part.wrapping_add(own);
            if padded.cast_const() == IN_PLACE || part != IN_PLACE && overlaps {
                return Err(Failure::argument(
                    "`padded` must lie apart from `part`, which alone may be RINGFOLD_IN_PLACE",
                ));
            }
        }
        let input =
            if part == IN_PLACE { InPlace.into() } else { Input::from_raw_parts(part, own) };
        Ok((exchange, input, Output::from_raw_parts(padded, all)))
    }
}

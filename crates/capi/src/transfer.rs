//! The halo exchange, scatter and gather of a partitioned array.

use std::ffi::{c_int, c_void};

use ringfold::{Communicator, Halo, InPlace, Input, Output, Partition, Transfer};

use crate::codes::{TYPES, ringfold_type};
use crate::comm::{communicator, in_stream, ringfold_comm};
use crate::partition::{inner, ringfold_partition};
use crate::pointer::{IN_PLACE, Out, array, buffer, natural, naturals, required, take};
use crate::request::ringfold_request;
use crate::status::{Failure, Result, status};

/// One rank's part in moving a partitioned array, each of whose sites has `count` elements of some type. Making one
/// sends nothing. Running one is collective, on the communicator that it was made for.
pub struct ringfold_transfer {
    bytes: Transfer<u8>,
    element_bytes: usize,
}

/// A halo exchange. It sends the rank's part, and receives a padded one: that has the part in its middle, and `widths`
/// more sites on both sides of each dimension, unless the part is empty.
/// The halo wraps round where `periodic` is not 0, and has edges and corners
/// unless `corners` is 0. In place, `send` is RINGFOLD_IN_PLACE, and the middle is there already.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_transfer_halo(
    comm: *mut ringfold_comm,
    partition: *const ringfold_partition,
    widths: *const c_int,
    periodic: *const c_int,
    corners: c_int,
    count: usize,
    r#type: ringfold_type,
    transfer: *mut *mut ringfold_transfer,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe {
        create(comm, partition, (count, r#type), transfer, |comm, partition, site_bytes| {
            let len = partition.dimensions().len();
            let periodic =
                Vec::from_iter(array(periodic, len, "periodic")?.iter().map(|&it| it != 0));
            let faces = Halo::new(partition.clone(), &naturals(widths, len, "widths")?, &periodic)?;
            let halo = if corners == 0 { faces } else { faces.with_corners()? };
            Ok(Transfer::halo_of_arrays(comm, &halo, site_bytes)?)
        })
    }
}

/// A scatter. The root sends the whole array, and each rank receives its part.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_transfer_scatter(
    comm: *mut ringfold_comm,
    partition: *const ringfold_partition,
    root: c_int,
    count: usize,
    r#type: ringfold_type,
    transfer: *mut *mut ringfold_transfer,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe {
        create(comm, partition, (count, r#type), transfer, |comm, partition, site_bytes| {
            Ok(Transfer::scatter_of_arrays(comm, partition, natural(root, "root")?, site_bytes)?)
        })
    }
}

/// A gather. Each rank sends its part, and the root receives the whole array.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_transfer_gather(
    comm: *mut ringfold_comm,
    partition: *const ringfold_partition,
    root: c_int,
    count: usize,
    r#type: ringfold_type,
    transfer: *mut *mut ringfold_transfer,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe {
        create(comm, partition, (count, r#type), transfer, |comm, partition, site_bytes| {
            Ok(Transfer::gather_of_arrays(comm, partition, natural(root, "root")?, site_bytes)?)
        })
    }
}

/// The elements in this rank's `send` and `recv`. A buffer that it does not use has none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_transfer_counts(
    transfer: *const ringfold_transfer,
    send_count: *mut usize,
    recv_count: *mut usize,
) -> c_int {
    // SAFETY: the caller's promise.
    status(|| unsafe {
        let transfer = required(transfer.cast_mut(), "transfer")?.as_ref();
        let places = [Out::new(send_count, "send_count")?, Out::new(recv_count, "recv_count")?];
        for (place, bytes) in places.iter().zip(transfer.bytes.lengths()) {
            place.put(bytes / transfer.element_bytes);
        }
        Ok(())
    })
}

/// Runs it to its end.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_transfer_run(
    comm: *mut ringfold_comm,
    transfer: *const ringfold_transfer,
    send: *const c_void,
    recv: *mut c_void,
) -> c_int {
    // SAFETY: the caller's promise.
    status(|| unsafe {
        let (transfer, input, output) = buffers(transfer, send, recv)?;
        Ok(transfer.run(communicator(comm)?, input, output)?)
    })
}

/// Starts ringfold_transfer_run. `send` may be read meanwhile, as for the points of a stencil that need no halo.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_transfer_start(
    comm: *mut ringfold_comm,
    transfer: *const ringfold_transfer,
    send: *const c_void,
    recv: *mut c_void,
    request: *mut *mut ringfold_request,
) -> c_int {
    // SAFETY: the caller's promise, by which the buffers last as long as the call.
    status(|| unsafe {
        let request = Out::handle(request, "request")?;
        let (transfer, input, output) = buffers::<'static>(transfer, send, recv)?;
        ringfold_request::give(
            transfer.start(communicator(comm)?, (), |()| (input, output))?,
            &request,
        );
        Ok(())
    })
}

/// Enqueues ringfold_transfer_run.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_enqueue_transfer_run(
    comm: *mut ringfold_comm,
    transfer: *const ringfold_transfer,
    send: *const c_void,
    recv: *mut c_void,
    stream: *mut c_void,
) -> c_int {
    // SAFETY: the caller's promise.
    status(|| unsafe {
        let (transfer, input, output) = buffers(transfer, send, recv)?;
        in_stream(comm, stream, |comm| Ok(transfer.enqueue(comm, input, output)?))
    })
}

/// Frees it unless it is null, and sets it to null. Calls that have been started or enqueued go on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_transfer_free(transfer: *mut *mut ringfold_transfer) -> c_int {
    // SAFETY: the caller's promise.
    status(|| unsafe { take(transfer, "transfer") }.map(drop))
}

/// `plan` gets the bytes of a site.
unsafe fn create(
    comm: *mut ringfold_comm,
    partition: *const ringfold_partition,
    (count, element): (usize, ringfold_type),
    transfer: *mut *mut ringfold_transfer,
    plan: impl FnOnce(&Communicator, &Partition, usize) -> Result<Transfer<u8>>,
) -> c_int {
    // SAFETY: the caller's promise.
    status(|| unsafe {
        let (created, element_bytes) =
            (Out::handle(transfer, "transfer")?, TYPES.value(element)?.bytes());
        let bytes =
            plan(communicator(comm)?, inner(partition)?, count.saturating_mul(element_bytes))?;
        created.give(ringfold_transfer { bytes, element_bytes });
        Ok(())
    })
}

/// # Safety
///
/// All pointers must be as the header says, for as long as what stems from each is used.
unsafe fn buffers<'a>(
    transfer: *const ringfold_transfer,
    send: *const c_void,
    recv: *mut c_void,
) -> Result<(&'a Transfer<u8>, Input<'a, u8>, Output<'a, u8>)> {
    // SAFETY: the caller's promise.
    let transfer = unsafe { &required(transfer.cast_mut(), "transfer")?.as_ref().bytes };
    let (send, recv, [sent, received]) = (send.cast::<u8>(), recv.cast::<u8>(), transfer.lengths());
    let read = if send == IN_PLACE { 0 } else { sent };
    let overlaps =
        send < recv.wrapping_add(received) && recv.cast_const() < send.wrapping_add(read);
    for (start, len, name) in [(send, read, "send"), (recv, received, "recv")] {
        (len > 0).then(|| buffer(start, name)).transpose()?;
    }
    if read.min(received) > 0 && overlaps {
        return Err(Failure::argument("`send` overlaps `recv`; separate them"));
    }
    // SAFETY: the caller's promise.
    unsafe {
        let input =
            if send == IN_PLACE { InPlace.into() } else { Input::from_raw_parts(send, sent) };
        Ok((transfer, input, Output::from_raw_parts(recv, received)))
    }
}

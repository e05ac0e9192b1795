//! What a user should know about a call that goes to the vendor.

use std::collections::BTreeSet;
use std::sync::Mutex;

use libmpi::{Comm, Datatype, Family, Mpi};
use ringfold::Settings;
use ringfold::raw::{lock, say};

use crate::arguments::Exposure;
use crate::failure::{Failure, Hazard, Result};
use crate::report::{Function, Reason};

/// Warns of each hazard of a `function` once or, under `RINGFOLD_STRICT`, refuses the call.
pub fn vet(
    mpi: &Mpi,
    settings: &Settings,
    (function, reason): (Function, Reason),
    comm: Comm,
    Exposure { buffers, reduced }: Exposure,
) -> Result<()> {
    static WARNED: Mutex<BTreeSet<(Function, Hazard)>> = Mutex::new(BTreeSet::new());
    if matches!(reason, Reason::NoCommunicator | Reason::Starting | Reason::Watching)
        || mpi.is_null_comm(comm)
    {
        return Ok(());
    }
    let found = |hazard| {
        if settings.strict {
            return Err(Failure::Strict(reason, hazard));
        }
        if lock(&WARNED).insert((function, hazard)) {
            say(format_args!(
                "{function} is passed on ({reason}), and {hazard}; \
                 RINGFOLD_STRICT=1 makes this an error"
            ));
        }
        Ok(())
    };
    if !settings.cuda_aware && buffers.into_iter().any(is_on_device) {
        found(Hazard::DevicePointer)?;
    }
    // All ranks reduce the same type, so the first can speak for them.
    if let Some(datatype) = reduced
        && (settings.strict || mpi.rank(comm).map_err(Failure::Raised)? == 0)
        && is_floating(mpi, datatype)?
    {
        found(Hazard::FloatingPoint)?;
    }
    Ok(())
}

fn is_floating(mpi: &Mpi, datatype: Datatype) -> Result<bool> {
    use Family::*;
    if mpi.is_null_datatype(datatype) {
        return Ok(false);
    }
    let family = mpi.type_map(datatype)?.as_array().map(|(_, family, _)| family);
    Ok(matches!(family, Some(Real | Quad | BFloat | Complex | QuadComplex | RealAndInt | TwoReals)))
}

/// Whether an address, which may be junk, is in a GPU's memory.
fn is_on_device(buffer: *const u8) -> bool {
    device::driver().is_some_and(|driver| driver.locate(buffer).on_device().is_some())
}

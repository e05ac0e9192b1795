//! What a user should know about a call that goes to the vendor.

use std::collections::BTreeSet;
use std::sync::Mutex;

use libmpi::{Comm, Datatype, Family, Mpi, Origin};

use crate::failure::{Failure, Result};
use crate::lock;
use crate::process::Process;
use crate::report::{Function, Reason, say};
use crate::staging::is_on_device;

/// What a call would hand to the vendor.
#[derive(Clone, Copy)]
pub struct Exposure {
    /// Either may be junk.
    pub buffers: [*const u8; 2],
    /// The datatype, if this rank takes part in a reduction.
    pub reduced: Option<Datatype>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub enum Hazard {
    #[error("the vendor's floating-point reductions are outside the bit contract")]
    FloatingPoint,
    #[error("a buffer is in device memory, which may crash an MPI without GPU support")]
    DevicePointer,
}

/// Warns of each hazard of a `function` once or, under `RINGFOLD_STRICT`, refuses the call.
pub fn vet(
    process: &Process,
    function: Function,
    reason: Reason,
    comm: Comm,
    Exposure { buffers, reduced }: Exposure,
) -> Result<()> {
    static WARNED: Mutex<BTreeSet<(Function, Hazard)>> = Mutex::new(BTreeSet::new());
    let (mpi, settings) = (process.mpi, process.settings()?);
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
    match mpi.origin(datatype)? {
        Origin::Predefined(family) => Ok(matches!(
            family,
            Real | Quad | BFloat | Complex | QuadComplex | RealAndInt | TwoReals
        )),
        Origin::Repeated { inner, .. } => {
            let floating = is_floating(mpi, inner);
            // SAFETY: it is not used again.
            unsafe { mpi.release(inner) }?;
            floating
        }
        Origin::Other => Ok(false),
    }
}

//! The GPUs that are to share an array.

use std::collections::BTreeSet;

use super::{PAGE_BYTES, PlacementError};
use crate::cuda::{self, Primary};

/// How many GPUs this process sees. It loads the driver.
pub fn gpu_count() -> Result<usize, PlacementError> {
    cuda::gpu_count()?.ok_or(PlacementError::NoDriver)
}

/// The size of the pages of an array on the GPUs with these ordinals. It loads the driver.
pub fn page_bytes(gpus: &[usize]) -> Result<usize, PlacementError> {
    common_page_bytes(&retain_peers(gpus)?)
}

/// Each of these GPUs once, if all of them exist and can use one another's memory.
pub(super) fn retain_peers(ordinals: &[usize]) -> Result<Vec<Primary>, PlacementError> {
    let (ordinals, count) = (BTreeSet::from_iter(ordinals.iter().copied()), gpu_count()?);
    if let Some(&gpu) = ordinals.range(count..).next() {
        return Err(PlacementError::NoSuchGpu { gpu, count });
    }
    let gpus = ordinals.into_iter().map(Primary::retain).collect::<Result<Vec<_>, _>>()?;
    for from in &gpus {
        for to in &gpus {
            if !from.reaches(to)? {
                return Err(PlacementError::NoPeerAccess { from: from.ordinal, to: to.ordinal });
            }
        }
    }
    Ok(gpus)
}

/// The largest of their pages, which is a multiple of the others.
pub(super) fn common_page_bytes(gpus: &[Primary]) -> Result<usize, PlacementError> {
    let sizes = gpus.iter().map(cuda::granularity).collect::<Result<Vec<_>, _>>()?;
    Ok(sizes.into_iter().max().unwrap_or(PAGE_BYTES))
}

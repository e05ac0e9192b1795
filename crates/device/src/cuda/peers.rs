//! Lets kernels use the memory of other ranks on the node.

use bytemuck::Zeroable;
use cudarc::driver::sys::CUipcMem_flags::CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS;
use cudarc::driver::sys::CUipcMemHandle;
use cudarc::driver::sys::CUresult::CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED;
use ring_core::Result;

use super::context::Current;
use super::library::cuda;
use super::pointer::{self, Attributes};
use crate::{Context, Identity, Shared};

/// Its methods take a [`Current`] as proof that its context is.
pub(super) struct Peers {
    pub own: Identity,
    /// The starts of the allocations that were shared last. A handle takes microseconds to make.
    exported: Vec<Shared>,
}

impl Peers {
    pub fn new(_: &Current, context: Context) -> Result<Self> {
        // SAFETY: they store an integer and 16 bytes.
        let uuid = unsafe { cuda!(cuDeviceGetUuid_v2(_, cuda!(cuCtxGetDevice(_))?)) }?;
        let own = Identity {
            gpu: bytemuck::cast(uuid.bytes),
            process: Identity::this_process(),
            context,
        };
        Ok(Self { own, exported: Vec::new() })
    }

    pub fn share(&mut self, _: &Current, address: *const u8, peer: &Identity) -> Option<Shared> {
        const MOST_EXPORTED: usize = 32;
        let local = Shared { address: address as usize, ..Shared::zeroed() };
        if *peer == self.own {
            return (!Attributes::of(address).is_pageable()).then_some(local);
        }
        if !pointer::is_exportable(address) {
            return None;
        }
        if peer.process == self.own.process {
            return Some(local);
        }
        let allocation = pointer::allocation_id(address);
        let known = self.exported.iter().find(|start| start.allocation == allocation).copied();
        let start = known.or_else(|| {
            // SAFETY: they store an address and a handle, and only look the address up.
            let (base, handle) = unsafe {
                let base = cuda!(cuMemGetAddressRange_v2(_, &mut 0, address as _)).ok()?;
                (base, cuda!(cuIpcGetMemHandle(_, base)).ok()?)
            };
            let handle = bytemuck::cast(handle.reserved);
            self.exported.truncate(MOST_EXPORTED - 1);
            self.exported.insert(0, Shared { address: base as usize, allocation, handle, ..local });
            Some(self.exported[0])
        })?;
        Some(Shared { address: local.address, offset: local.address - start.address, ..start })
    }

    pub fn map(&self, _: &Current, shared: &Shared, peer: &Identity) -> Option<*mut u8> {
        if peer.process == self.own.process {
            let reachable = *peer == self.own || enable_access(peer.context);
            return reachable.then_some(shared.address as *mut u8);
        }
        let handle = CUipcMemHandle { reserved: bytemuck::cast(shared.handle) };
        let flags = CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS as _;
        // SAFETY: it stores an address, and the handle is one that `share` made.
        let base = unsafe { cuda!(cuIpcOpenMemHandle_v2(_, handle, flags)) }.ok()?;
        Some((base as usize + shared.offset) as *mut u8)
    }
}

/// Access is never disabled again, since the program or another rank may have come to rely on it.
fn enable_access(peer: Context) -> bool {
    // SAFETY: the peer is in a collective, so its context is alive.
    let outcome = unsafe { cuda!(cuCtxEnablePeerAccess(peer.handle as _, 0)) };
    outcome.err().is_none_or(|failure| failure.code == CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED)
}

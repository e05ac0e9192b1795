//! Lets kernels use the memory of other ranks on the node.

use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;

use cudarc::driver::sys::CUipcMem_flags::CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS;
use cudarc::driver::sys::CUresult::CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED;
use cudarc::driver::sys::{CUdeviceptr, CUipcMemHandle};
use ring_core::Result;

use super::context::Current;
use super::library::cuda;
use super::pointer::{self, Attributes};
use crate::{Context, Identity, Shared};

/// Its methods take a [`Current`] as proof that its context is.
pub(super) struct Peers {
    pub own: Identity,
    /// The allocations of other processes that are open, by handle.
    opened: Vec<([u8; 64], CUdeviceptr)>,
}

impl Peers {
    pub fn new(_: &Current, context: Context) -> Result<Self> {
        // Process ids repeat across containers.
        static PROCESS: LazyLock<u64> = LazyLock::new(|| RandomState::new().hash_one(()));
        // SAFETY: they store an integer and 16 bytes.
        let uuid = unsafe { cuda!(cuDeviceGetUuid_v2(_, cuda!(cuCtxGetDevice(_))?)) }?;
        let own = Identity { gpu: bytemuck::cast(uuid.bytes), process: *PROCESS, context };
        Ok(Self { own, opened: Vec::new() })
    }

    pub fn share(&self, _: &Current, address: *const u8, peer: &Identity) -> Option<Shared> {
        let local = Shared { address: address as usize, offset: 0, handle: [0; 64] };
        if *peer == self.own {
            return (!Attributes::of(address).is_pageable()).then_some(local);
        }
        if !pointer::is_exportable(address) {
            return None;
        }
        if peer.process == self.own.process {
            return Some(local);
        }
        // SAFETY: they store an address and a handle, and only look the address up.
        let (base, handle) = unsafe {
            let base = cuda!(cuMemGetAddressRange_v2(_, &mut 0, address as _)).ok()?;
            (base, cuda!(cuIpcGetMemHandle(_, base)).ok()?)
        };
        let offset = local.address - base as usize;
        Some(Shared { offset, handle: bytemuck::cast(handle.reserved), ..local })
    }

    pub fn map(&mut self, _: &Current, shared: &Shared, peer: &Identity) -> Option<*mut u8> {
        if peer.process == self.own.process {
            let reachable = *peer == self.own || enable_access(peer.context);
            return reachable.then_some(shared.address as *mut u8);
        }
        let base = match self.opened.iter().find(|(handle, _)| *handle == shared.handle) {
            Some(&(_, base)) => base,
            None => {
                let handle = CUipcMemHandle { reserved: bytemuck::cast(shared.handle) };
                let flags = CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS as _;
                // SAFETY: it stores an address, and the handle is one that `share` made.
                let base = unsafe { cuda!(cuIpcOpenMemHandle_v2(_, handle, flags)) }.ok()?;
                self.opened.push((shared.handle, base));
                base
            }
        };
        Some((base as usize + shared.offset) as *mut u8)
    }

    pub fn has_mappings(&self) -> bool {
        !self.opened.is_empty()
    }

    pub fn unmap_all(&mut self, _: &Current) {
        for (_, base) in self.opened.drain(..) {
            // SAFETY: `map` opened it, and has now forgotten it.
            let _ = unsafe { cuda!(cuIpcCloseMemHandle(base)) };
        }
    }
}

/// Access is never disabled again, since the program or another rank may have come to rely on it.
fn enable_access(peer: Context) -> bool {
    // SAFETY: the peer is in a collective, so its context is alive.
    let outcome = unsafe { cuda!(cuCtxEnablePeerAccess(peer.handle as _, 0)) };
    outcome.err().is_none_or(|failure| failure.code == CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED)
}

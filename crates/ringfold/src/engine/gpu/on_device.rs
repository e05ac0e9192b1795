//! A call that runs where its buffers are.

use device::{DeviceLink, DeviceLinkState, DeviceMemory, Lease, Neighbourhood, Residence};
use ring_core::fault::Result;
use ring_core::{Error, Rank, SendRecv};

use crate::engine::run::{Follower, Run, Turn};
use crate::engine::workspace::Workspace;

pub(super) struct OnDevice {
    link: DeviceLinkState,
    is_mapped: bool,
    /// As [`Workspace::spaces`].
    spaces: [Option<Lease>; 3],
    pub awaited: Option<Rank>,
}

impl OnDevice {
    /// With the `neighbours` whose memory it maps, if all ranks have agreed to.
    pub fn new(neighbours: Option<&Neighbourhood>, turn: &Turn<'_>) -> Self {
        let link = DeviceLinkState::new(neighbours, turn.caller.group.context.settings.cuda_aware);
        Self { link, is_mapped: neighbours.is_some(), spaces: Default::default(), awaited: None }
    }

    /// As [`Run::on_host`]. It ends once no neighbour uses this rank's memory any more.
    pub fn advance(
        &mut self,
        run: &mut Run<'_>,
        residence: &Residence,
        turn: &mut Turn<'_>,
    ) -> Result<bool> {
        let Workspace { cache, executor, link, plan, gpus, .. } = turn.workspace;
        let (gpu, compiled) = (residence.gpu(gpus)?, run.compiled.clone());
        let memory = &mut match compiled.collective() {
            Some(_) => DeviceMemory::new(gpu, run.kernel, residence.suits_kernels()),
            None => DeviceMemory::beside(gpu, residence.pageable()),
        };
        let host = turn.caller.link(&compiled, link);
        let link = &mut DeviceLink::new(gpu, host, &mut self.link);
        let provide = |space: usize, len| {
            let gpu = &mut gpu.borrow_mut();
            let full = || {
                Error::Device(format!(
                    "no room for {len} bytes of scratch; free some device memory"
                ))
            };
            self.spaces[space] = None;
            // The arena has room only for the scratch space. What lies aside reaches neighbours through slots.
            let lease = if self.is_mapped && space == 0 {
                gpu.slot(len)?.ok_or_else(full)?
            } else {
                gpu.pinned(len)?
            };
            Ok(self.spaces[space].insert(lease).data())
        };
        let follower = Follower { executor, plan, draft: &mut cache.draft };
        let has_ended = run.advance(follower, link, memory, provide)? && link.close()?;
        self.awaited = link.awaited();
        Ok(has_ended)
    }

    pub fn abandon(&mut self, run: &Run<'_>, residence: &Residence, turn: &mut Turn<'_>) {
        let Workspace { link, gpus, .. } = turn.workspace;
        let host = turn.caller.link(&run.compiled, link);
        if let Ok(gpu) = residence.gpu(gpus) {
            DeviceLink::new(gpu, host, &mut self.link).abandon();
        }
    }
}

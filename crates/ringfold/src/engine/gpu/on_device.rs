//! A call that runs where its buffers are.

use std::sync::Mutex;

use device::{
    DeviceLink, DeviceLinkState, DeviceMemory, Lease, Lending, Neighbourhood, Registered, Residence,
};
use ring_core::fault::Result;
use ring_core::{Rank, SendRecv};

use crate::engine::run::{Follower, Run, Turn};
use crate::engine::workspace::Workspace;
use crate::lock;

pub(super) struct OnDevice {
    link: DeviceLinkState,
    is_mapped: bool,
    detours: bool,
    /// Those of the [`Workspace::spaces`] that are in pinned memory.
    spaces: [Option<Lease>; 3],
    pub awaited: Option<Rank>,
}

impl OnDevice {
    /// With the `neighbours` whose memory it maps, if all ranks have agreed to. Its copies may take
    /// [`detours`](Neighbourhood::detours).
    pub fn new(
        neighbours: Option<&Neighbourhood>,
        lending: Lending,
        detours: bool,
        turn: &Turn<'_>,
    ) -> Self {
        let settings = &turn.caller.group.context.settings;
        // A checksum is taken on the host.
        let link =
            DeviceLinkState::new(neighbours, lending, settings.cuda_aware && !settings.checksum);
        Self {
            link,
            is_mapped: neighbours.is_some(),
            detours,
            spaces: Default::default(),
            awaited: None,
        }
    }

    /// As [`Run::on_host`]. It ends once no neighbour uses this rank's memory any more. A `keeper` gets what it has mapped.
    pub fn advance(
        &mut self,
        run: &mut Run<'_>,
        (residence, keeper): (&Residence, Option<&Mutex<Registered>>),
        turn: &mut Turn<'_>,
    ) -> Result<bool> {
        let Workspace { cache, executor, link, plan, gpus, .. } = turn.workspace;
        let (gpu, compiled) = (residence.gpu(gpus)?, run.compiled.clone());
        let memory = &mut DeviceMemory::new(gpu, run.kernel, residence.suits_kernels())
            .with_detours(self.detours);
        let host = turn.caller.link(&compiled, link);
        let link = &mut DeviceLink::new(gpu, host, &mut self.link);
        let provide = |space: usize, len| {
            let gpu = &mut gpu.borrow_mut();
            self.spaces[space] = None;
            // What does not fit the arena reaches neighbours through slots.
            match gpu.space(space, len).filter(|_| self.is_mapped) {
                Some(start) => Ok(start),
                None => Ok(self.spaces[space].insert(gpu.pinned(len)?).data()),
            }
        };
        let follower = Follower { executor, plan, draft: &mut cache.draft };
        let has_ended = run.advance(follower, link, memory, provide)?
            && link.close(keeper.map(lock).as_deref_mut())?;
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

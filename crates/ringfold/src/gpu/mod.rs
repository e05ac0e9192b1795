//! Calls in a job that has GPUs: where the buffers are, and what follows from that.
//!
//! A short call copies its buffers to the host and back, which no other rank can tell. Before a long
//! one, ranks agree on [`Terms`].

mod access;
mod agree;
mod exact;
mod residence;
mod short;
#[cfg(test)]
mod tests;

use std::cell::RefCell;

use device::{Context, DeviceLink, DeviceMemory, Driver, Gpu, Lease, Neighbourhood, Terms};
use ring_core::{Error, Result, SendRecv, Topology};

use crate::Stream;
use crate::run::Run;
use crate::waiting::suspend;
use crate::watch::Watch;
use crate::workspace::{HostSpace, Workspace};
pub(crate) use access::Access;
pub(crate) use agree::Knowledge;
pub(crate) use exact::add_exactly;
use residence::Residence;

/// From this length on, a call repays the agreement, the mapping and a switch between processes.
const LONG_BYTES: usize = 1 << 20;

/// What a thread keeps in the contexts that it has used last.
#[derive(Default)]
pub(crate) struct Gpus(Vec<RefCell<Gpu>>);

/// A rank's buffers on a GPU.
#[derive(Clone, Copy)]
struct OnGpu<'a> {
    gpu: &'a RefCell<Gpu>,
    /// Whether kernels can reach them all.
    kernels: bool,
}

/// Runs a call by the path that suits its length and all ranks' buffers.
pub(crate) async fn perform(
    run: &Run<'_>,
    workspace: &mut Workspace,
    stream: Stream,
) -> Result<()> {
    let Workspace { host, gpus, .. } = workspace;
    let residence = Residence::of(run);
    let common_bytes = run.schedule(None).common_bytes();
    let long = common_bytes.unwrap_or(residence.input.len.max(residence.output.len)) >= LONG_BYTES;
    let own = match (run.group.site.driver, residence.context()) {
        (Some(driver), Some(context)) if residence.is_on_device() => {
            let gpu = gpus.open(driver, context)?;
            if !long {
                return short::through_host(run, host, &residence, gpu, (driver, stream)).await;
            }
            residence.await_work(driver, stream)?;
            Some(OnGpu { gpu, kernels: residence.suits_kernels() })
        }
        (Some(driver), Some(_)) => residence.await_work(driver, stream).map(|()| None)?,
        _ => None,
    };
    // If only the root knows how long the call is, ranks cannot tell whether to seek terms.
    match own {
        Some(own) if common_bytes.is_none() => return on_device(run, host, own, None, None).await,
        None if common_bytes.is_none() || !long => return run.on_host(host, None).await,
        _ => {}
    }

    let agreed = agree::settle(run, host, own, &residence).await?;
    match own {
        Some(own) => {
            let mapped = agreed.neighbours.as_deref().filter(|_| agreed.terms != Terms::Staged);
            on_device(run, host, own, agreed.topology.as_deref(), mapped).await
        }
        None => run.on_host(host, agreed.topology.as_deref()).await,
    }
}

/// Runs the call where its buffers are.
async fn on_device(
    run: &Run<'_>,
    host: &mut HostSpace,
    OnGpu { gpu, kernels }: OnGpu<'_>,
    topology: Option<&Topology>,
    mapped: Option<&Neighbourhood>,
) -> Result<()> {
    let group = run.group;
    let schedule = run.schedule(topology);
    let HostSpace { engine, link, .. } = host;
    // Declared before the link, which waits for the GPU when it is dropped.
    let mut space = None;
    let memory = &mut DeviceMemory::new(gpu, run.kernel()?, kernels);
    let watch = &mut Watch::new(group, run.signature);
    let link = &mut DeviceLink::new(gpu, run.link(link), mapped, group.site.settings.cuda_aware);

    let scratch = |len: usize| {
        let gpu = &mut gpu.borrow_mut();
        space = None;
        if len > 0 {
            let full = || {
                Error::Device(format!(
                    "no room for {len} bytes of scratch; free some device memory"
                ))
            };
            space = Some(if mapped.is_some() {
                gpu.slot(len)?.ok_or_else(full)?
            } else {
                gpu.pinned(len)?
            });
        }
        Ok(space.as_ref().map(Lease::data).unwrap_or_default())
    };
    run.execute(&schedule, engine, link, memory, watch, scratch).await?;
    close(link, watch).await
}

/// Waits until no neighbour uses this rank's memory any more.
pub(crate) async fn close(link: &mut DeviceLink<'_>, watch: &mut Watch<'_>) -> Result<()> {
    while !link.close()? {
        watch.allow(false, link.awaited())?;
        suspend().await;
    }
    Ok(())
}

impl Gpus {
    /// More contexts than a node has GPUs means that some have been destroyed.
    const CAPACITY: usize = 16;

    fn open(&mut self, driver: &dyn Driver, context: Context) -> Result<&RefCell<Gpu>> {
        if let Some(index) = self.0.iter().position(|gpu| gpu.borrow().context() == context) {
            return Ok(&self.0[index]);
        }
        self.0.truncate(Self::CAPACITY - 1);
        self.0.insert(0, RefCell::new(Gpu::open(driver, context)?));
        Ok(&self.0[0])
    }
}

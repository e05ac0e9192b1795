//! Calls in a job that has GPUs: where the buffers are, and what follows from that.
//!
//! A short call copies its buffers to the host and back, which no other rank can tell. Before a long
//! one, ranks agree on [`Terms`].

mod agree;
mod residence;
#[cfg(test)]
mod tests;

use std::cell::RefCell;

use device::{Context, DeviceLink, DeviceMemory, Driver, Gpu, Lease, Neighbourhood, Terms};
use ring_core::{Error, Result, Topology};
use transport::Link;

use crate::Stream;
use crate::call::{Call, Run};
use crate::waiting::suspend;
use crate::workspace::{HostSpace, Workspace};
pub(crate) use agree::Knowledge;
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

pub(crate) async fn perform(
    run: &Run<'_>,
    workspace: &mut Workspace,
    stream: Stream,
) -> Result<()> {
    let Workspace { host, gpus } = workspace;
    let long = run.call.bytes() >= LONG_BYTES;
    let residence = Residence::of(run);
    let own = match (run.group.site.driver, residence.context()) {
        (Some(driver), Some(context)) if residence.is_on_device() => {
            let gpu = gpus.open(driver, context)?;
            if !long {
                return through_host(run, host, &residence, gpu, (driver, stream)).await;
            }
            residence.await_work(driver, stream)?;
            Some(OnGpu { gpu, kernels: residence.suits_kernels() })
        }
        (Some(driver), Some(_)) => residence.await_work(driver, stream).map(|()| None)?,
        _ => None,
    };
    if !long {
        return run.on_host(host, None).await;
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

/// Runs the call on pinned copies of the buffers that are on a GPU.
async fn through_host(
    run: &Run<'_>,
    host: &mut HostSpace,
    residence: &Residence,
    gpu: &RefCell<Gpu>,
    (driver, stream): (&dyn Driver, Stream),
) -> Result<()> {
    let Residence { input, output } = residence;
    let stand_in = |side: &residence::Side| {
        side.device().map(|_| gpu.borrow_mut().pinned(side.len)).transpose()
    };
    let (input_copy, output_copy) = (stand_in(input)?, stand_in(output)?);
    let call = &Call {
        input: input_copy.as_ref().map_or(run.call.input, |copy| copy.data()),
        output: output_copy.as_ref().map_or(run.call.output, Lease::data),
        ..*run.call
    };
    match input.device() {
        // SAFETY: the call vouches for its input, and the copy is as long.
        Some(context) => unsafe {
            driver.copy(context, stream, run.call.input, call.input.cast_mut(), input.len)?
        },
        None => residence.await_work(driver, stream)?,
    }
    Run { call, ..*run }.on_host(host, None).await?;
    match output.device() {
        // SAFETY: as above.
        Some(context) => unsafe {
            driver.copy(context, stream, call.output, run.call.output, output.len)
        },
        None => Ok(()),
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
    let Run { group, call, .. } = *run;
    let schedule = call.schedule(topology.unwrap_or(&group.topology), run.rule);
    let HostSpace { plans, executor, link, .. } = host;
    // Declared before the link, which waits for the GPU when it is dropped.
    let mut space = None;
    let memory = &mut DeviceMemory::new(gpu, call.reduction, kernels);
    let link = Link::begin(&group.channel, run.signature, link);
    let link = &mut DeviceLink::new(gpu, link, mapped, group.site.cuda_aware);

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
    run.execute(&schedule, (plans, executor), link, memory, scratch).await?;
    while !link.close()? {
        suspend(false).await;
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

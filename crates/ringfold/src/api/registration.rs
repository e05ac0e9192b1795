//! Buffers that the processes of a node use where they lie.

use bytemuck::{Pod, Zeroable};
use device::{Card, Location, Registered};
use ring_core::Collective;

use super::buffer::Input;
use super::communicator::Communicator;
use crate::bootstrap::split::gather_then;
use crate::call::Args;
use crate::engine::task::{Mode, Task};
use crate::error::{Error, Result};

/// A buffer's registration. Dropping it ends that without waiting for the other ranks, and the buffer's memory is free
/// only once all have done so.
#[must_use = "a buffer is registered only while this lives"]
pub struct Registration(#[expect(dead_code)] Registered);

impl Communicator {
    /// Has the processes of each node map each other's `buffer`, so that calls on any part of it copy nothing. That
    /// holds for all communicators that stem from the same first one. Collective.
    ///
    /// It changes nothing for a buffer that CUDA IPC cannot share, such as one on the host, nor among threads.
    pub fn register<'a, T: Pod>(
        &mut self,
        buffer: impl Into<Input<'a, T>>,
    ) -> Result<Registration> {
        let problem = "cannot register a buffer in place";
        let span = buffer
            .into()
            .0
            .ok_or(Error::Arguments { collective: Collective::AllGather, problem })?;
        let (group, rank) = (&self.group, self.rank());
        let place = device::driver().filter(|_| span.bytes > 0).and_then(|driver| {
            let Location::Device(context) = driver.locate(span.start) else { return None };
            Some((driver, context))
        });
        let on_gpu = |work: &mut dyn FnMut(&mut device::Gpu)| {
            let Some((driver, context)) = place else { return Ok(()) };
            let mut workspace = group.workspaces.take();
            let outcome =
                workspace.gpus.open(driver, context).map(|gpu| work(&mut gpu.borrow_mut()));
            group.workspaces.give_back(workspace);
            outcome.map_err(|error| group.fail(error.into()))
        };

        let (mut own, mut registered) = (Card::zeroed(), Registered::default());
        on_gpu(&mut |gpu| (own, registered) = Card::register(gpu, span.start, span.bytes))?;
        let cards = gather_then(group, own, |_, _, cards| Ok(cards))?.wait()?;
        let neighbours = group.shape.tuning.neighbours;
        let near = &cards[rank - rank % neighbours..][..neighbours];
        on_gpu(&mut |gpu| near.iter().for_each(|card| _ = card.map(gpu, &mut registered)))?;
        Ok(Registration(registered))
    }

    /// Ends a registration once the communicator's calls in flight have. On return, no rank maps the buffer, which may
    /// be freed. Collective.
    pub fn deregister(&mut self, registration: Registration) -> Result<()> {
        self.group.finish_earlier_calls();
        drop(registration);
        let (barrier, nothing) = (Args::new(Collective::Barrier, 0), [std::ptr::null_mut(); 2]);
        // SAFETY: a barrier has no buffers.
        unsafe { Task::new(&self.group, &barrier, nothing, &Mode::PLAIN) }?.wait()
    }
}

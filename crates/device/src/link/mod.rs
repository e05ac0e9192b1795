//! Messages between device buffers, on top of a link that can only carry host memory.

mod mapped;
mod staged;

use std::cell::RefCell;
use std::time::{Duration, Instant};

use ring_core::fault::Result;
use ring_core::{Rank, SendRecv};
use transport::Link;

use crate::{Gpu, Lending, Neighbourhood, Registered};
use mapped::Mapped;
use staged::Staged;

/// One call's traffic for a rank whose buffers are on a GPU.
///
/// With a neighbour, data stays on the GPUs and the host link carries only notes about it. With any
/// other peer, it passes through pinned memory as ordinary messages, so that peer need not know.
pub struct DeviceLink<'a> {
    gpu: &'a RefCell<Gpu>,
    host: Link<'a>,
    state: &'a mut DeviceLinkState,
}

/// What a [`DeviceLink`] keeps from one poll of its call to the next.
pub struct DeviceLinkState {
    mapped: Mapped,
    staged: Staged,
    /// The peer whose message or room was last missing, until the round is flushed.
    awaited: Option<Rank>,
}

/// What both halves work with.
struct Means<'a, 'b> {
    gpu: &'a mut Gpu,
    host: &'a mut Link<'b>,
}

impl DeviceLinkState {
    /// For a link that maps the memory of `neighbours`, if all ranks have agreed to. If `aware`, the
    /// host link's wire takes device pointers.
    pub fn new(neighbours: Option<&Neighbourhood>, lending: Lending, aware: bool) -> Self {
        Self { mapped: Mapped::new(neighbours, lending), staged: Staged::new(aware), awaited: None }
    }
}

impl<'a> DeviceLink<'a> {
    /// Like its `host` link, it is only a view, and a call that does not reach its end must
    /// [`abandon`](Self::abandon) it.
    pub fn new(gpu: &'a RefCell<Gpu>, host: Link<'a>, state: &'a mut DeviceLinkState) -> Self {
        Self { gpu, host, state }
    }

    /// Ends a call that has flushed all it sent. Returns whether every neighbour has let go of this
    /// rank's memory, which the program may free as soon as the call returns. A `keeper` holds what the call has
    /// mapped, in place of what it held.
    pub fn close(&mut self, keeper: Option<&mut Registered>) -> Result<bool> {
        self.state.mapped.close(keeper);
        Ok(self.flush()? && self.state.mapped.is_closed())
    }

    fn with<T>(
        &mut self,
        act: impl FnOnce(&mut Mapped, &mut Staged, &mut Means<'_, 'a>) -> ring_core::Result<T>,
    ) -> Result<T> {
        let means = &mut Means { gpu: &mut self.gpu.borrow_mut(), host: &mut self.host };
        Ok(act(&mut self.state.mapped, &mut self.state.staged, means)?)
    }

    fn settle(&mut self, is_waiting: bool) -> Result<()> {
        self.with(|mapped, _, means| mapped.settle(means.gpu, is_waiting))
    }

    /// Passes on whatever the GPU has finished, and takes in whatever has arrived.
    fn pump(&mut self) -> Result<()> {
        self.with(|mapped, staged, means| mapped.pump(means).and_then(|()| staged.pump(means)))
    }

    /// After a failure, lets all work on this rank's buffers end before they go away.
    pub fn abandon(&mut self) {
        /// A neighbour that has not answered by then is not running, and reads the note before it does.
        const PATIENCE: Duration = Duration::from_secs(5);
        self.host.abandon();
        let means = &mut Means { gpu: &mut self.gpu.borrow_mut(), host: &mut self.host };
        // A GPU that cannot even be asked runs nothing more.
        means.gpu.drain().ok();
        self.state.mapped.close(None);
        let start = Instant::now();
        while !self.state.mapped.is_closed()
            && self.state.mapped.pump(means).is_ok()
            && start.elapsed() < PATIENCE
        {
            std::thread::yield_now();
        }
    }
}

// SAFETY: every pointer given out is to a leased buffer or to a neighbour's shared memory. Leases
// last until the queue has passed their last use, and a neighbour waits for a note that says so.
unsafe impl SendRecv for DeviceLink<'_> {
    /// A neighbour cannot send until it knows where to, so the whole round is announced.
    fn notice_bytes(&self) -> usize {
        usize::MAX
    }

    unsafe fn expect(&mut self, from: Rank, len: usize, into: Option<*mut u8>) -> Result<()> {
        if !self.state.mapped.reaches(from) {
            self.state.staged.expect(from, len, into);
        } else if len > 0 {
            self.state.mapped.expect(&mut self.gpu.borrow_mut(), from, len, into);
        }
        Ok(())
    }

    fn receive(&mut self, from: Rank, len: usize) -> Result<Option<*const u8>> {
        if len == 0 && self.state.mapped.reaches(from) {
            return Ok(Some(std::ptr::dangling()));
        }
        self.state.awaited = Some(from);
        // What this message replaces may have just been packed.
        self.settle(false)?;
        self.pump()?;
        let message = self.with(|mapped, staged, means| match mapped.reaches(from) {
            true => mapped.receive(means.gpu, from),
            false => staged.receive(means.gpu),
        })?;
        self.settle(message.is_none()).map(|()| message)
    }

    fn release(&mut self) -> Result<()> {
        self.with(|mapped, staged, means| {
            mapped.release(means.gpu);
            staged.release(means.gpu)
        })
    }

    fn reserve(
        &mut self,
        to: &[Rank],
        len: usize,
        lent: Option<*const u8>,
        slots: &mut Vec<*mut u8>,
    ) -> Result<bool> {
        self.state.awaited = to.first().copied();
        self.pump()?;
        self.with(|mapped, staged, means| {
            let (near, far): (Vec<_>, Vec<_>) = to.iter().partition(|&&peer| mapped.reaches(peer));
            let near = if len == 0 { &[] } else { &near[..] };
            if !staged.has_room(&far) || !mapped.reserve(means.gpu, near, len, lent, slots)? {
                return mapped.settle(means.gpu, true).map(|()| false);
            }
            staged.reserve(means, &far, len, lent, slots).map(|()| true)
        })
    }

    unsafe fn send(&mut self, _: &[Rank], _: usize, _: Option<*const u8>) -> Result<()> {
        self.with(|mapped, staged, means| {
            mapped.send(means.gpu);
            staged.send(means.gpu)
        })?;
        self.pump()
    }

    fn awaited(&self) -> Option<Rank> {
        self.state.awaited.or(self.host.awaited())
    }

    fn flush(&mut self) -> Result<bool> {
        self.state.awaited = None;
        self.settle(true)?;
        self.pump()?;
        self.with(|mapped, staged, means| {
            Ok(means.host.flush()?
                && mapped.is_flushed()
                && staged.is_flushed()
                && means.gpu.is_idle()?)
        })
    }
}

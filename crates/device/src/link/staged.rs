//! Messages that pass through pinned host memory.
//!
//! Several are under way in each direction, so that downloads, transfers, uploads and kernels all
//! overlap. A kernel reads its operands, and writes its outgoing result, in pinned memory directly.
//!
//! A wire that takes device pointers gets those instead, for messages that are long enough to go
//! straight between the callers' buffers. The bytes are the same, so each end decides for itself.

use std::collections::VecDeque;
use std::ptr;

use ring_core::{IN_FLIGHT, Rank, Result, SendRecv};

use super::Means;
use crate::{Gpu, Lease, Mark, Queue};

/// Bytes of incoming messages for which buffers are posted ahead of need.
const POSTED_BYTES: usize = 4 << 20;
const POSTED_MESSAGES: usize = 32;

#[derive(Default)]
pub(super) struct Staged {
    aware: bool,
    reserved: Vec<Outgoing>,
    /// In the order of sending, until the host link takes them.
    waiting: VecDeque<(Mark, Outgoing)>,
    /// Those that the host link is still reading.
    lending: Vec<Outgoing>,
    /// Incoming messages, which pass through these in order.
    expected: VecDeque<Incoming>,
    posted: VecDeque<Incoming>,
    arrived: VecDeque<(Option<Mark>, Incoming)>,
    held: Vec<Incoming>,
}

struct Outgoing {
    to: Rank,
    data: *const u8,
    len: usize,
    _buffer: Option<Lease>,
}

struct Incoming {
    from: Rank,
    len: usize,
    into: Option<*mut u8>,
    /// Where the host link puts it, unless that is `into`.
    buffer: Option<Lease>,
}

impl Staged {
    pub fn new(aware: bool) -> Self {
        Self { aware, ..Self::default() }
    }

    pub fn expect(&mut self, from: Rank, len: usize, into: Option<*mut u8>) {
        self.expected.push_back(Incoming { from, len, into, buffer: None });
    }

    /// The next message that was expected.
    pub fn receive(&mut self, gpu: &mut Gpu) -> Result<Option<*const u8>> {
        let Some(&(upload, _)) = self.arrived.front() else { return Ok(None) };
        if !upload.map_or(Ok(true), |mark| gpu.device.reached(mark))? {
            return Ok(None);
        }
        self.held.extend(self.arrived.pop_front().map(|(_, message)| message));
        Ok(self.held.last().map(|message| message.into.unwrap_or(message.landing()).cast_const()))
    }

    pub fn release(&mut self, gpu: &mut Gpu) -> Result<()> {
        let operands = self.held.drain(..).filter(|message| message.into.is_none());
        operands
            .filter_map(|message| message.buffer)
            .try_for_each(|lease| gpu.hold_for_queue(lease))
    }

    pub fn has_room(&self, to: &[Rank]) -> bool {
        let under_way = self.waiting.iter().map(|(_, message)| message).chain(&self.lending);
        to.iter()
            .all(|&peer| under_way.clone().filter(|message| message.to == peer).count() < IN_FLIGHT)
    }

    pub fn reserve(
        &mut self,
        means: &mut Means<'_, '_>,
        to: &[Rank],
        len: usize,
        lent: Option<*const u8>,
        slots: &mut Vec<*mut u8>,
    ) -> Result<()> {
        let mut slot: Option<Lease> = None;
        for &peer in to {
            let (data, _buffer) = match lent {
                Some(data) if self.hands_over(means, peer, len) => (data, None),
                _ => {
                    let lease = slot.take().map_or_else(|| means.gpu.pinned(len), Ok)?;
                    (lease.data().cast_const(), Some(slot.insert(lease).clone()))
                }
            };
            self.reserved.push(Outgoing { to: peer, data, len, _buffer });
        }
        slots.extend(slot.as_ref().map(Lease::data));
        Ok(())
    }

    pub fn send(&mut self, gpu: &mut Gpu) -> Result<()> {
        for message in self.reserved.drain(..) {
            self.waiting.push_back((gpu.mark(Queue::Main)?, message));
        }
        Ok(())
    }

    pub fn is_flushed(&self) -> bool {
        self.waiting.is_empty() && self.lending.is_empty()
    }

    pub fn pump(&mut self, means: &mut Means<'_, '_>) -> Result<()> {
        self.pass_on(means)?;
        self.post(means)?;
        self.take_in(means)
    }

    /// Gives the host link each message that the GPU has finished, in order for each peer.
    fn pass_on(&mut self, means: &mut Means<'_, '_>) -> Result<()> {
        if !self.lending.is_empty() {
            means.host.flush()?;
            self.lending.retain(|message| means.host.is_reading(message.data, message.len));
        }
        let (mut index, mut refused) = (0, Vec::new());
        while let Some((mark, message)) = self.waiting.get(index) {
            if !means.gpu.device.reached(*mark)? {
                break;
            }
            let Outgoing { to, data, len, .. } = *message;
            // SAFETY: the message is kept in `lending` for as long as the link reads it. It is on
            // the host, unless it is one that goes over the wire untouched.
            if refused.contains(&to) || !unsafe { means.host.try_lend(to, data, len)? } {
                refused.push(to);
                index += 1;
            } else {
                self.lending.extend(self.waiting.remove(index).map(|(_, message)| message));
            }
        }
        Ok(())
    }

    /// Tells the host link where the next few messages go.
    fn post(&mut self, means: &mut Means<'_, '_>) -> Result<()> {
        loop {
            let ahead = self.posted.iter().chain(self.arrived.iter().map(|(_, message)| message));
            let full = ahead.clone().count() >= POSTED_MESSAGES
                || ahead.map(|message| message.len).sum::<usize>() >= POSTED_BYTES;
            let Some(mut message) = (!full).then(|| self.expected.pop_front()).flatten() else {
                return Ok(means.host.end_notice()?);
            };

            let direct = self.hands_over(means, message.from, message.len);
            if !(direct && message.into.is_some()) {
                let slot = if direct { means.gpu.slot(message.len)? } else { None };
                message.buffer = Some(slot.map_or_else(|| means.gpu.pinned(message.len), Ok)?);
            }
            // SAFETY: the buffer is kept with the message, and the executor vouches for `into`.
            unsafe { means.host.expect(message.from, message.len, Some(message.landing()))? };
            self.posted.push_back(message);
        }
    }

    /// Collects messages from the host link, and starts uploading those that will be stored.
    fn take_in(&mut self, means: &mut Means<'_, '_>) -> Result<()> {
        while let Some(message) = self.posted.front()
            && let Some(data) = means.host.receive(message.from, message.len)?
        {
            let (landing, len) = (message.landing(), message.len);
            if data != landing {
                // SAFETY: the link kept it in a buffer of its own, so its landing is on the host.
                unsafe { ptr::copy_nonoverlapping(data, landing, len) };
            }
            means.host.release()?;
            let mut upload = None;
            if let Some(into) = message.into.filter(|&into| into != landing && len > 0) {
                // SAFETY: the message keeps its buffer until the upload has ended.
                unsafe { means.gpu.device.copy(Queue::Upload, landing, into, len)? };
                upload = Some(means.gpu.mark(Queue::Upload)?);
            }
            self.arrived.extend(self.posted.pop_front().map(|message| (upload, message)));
        }
        Ok(())
    }

    /// Whether a message goes to the wire as a device pointer.
    fn hands_over(&self, means: &Means<'_, '_>, peer: Rank, len: usize) -> bool {
        self.aware && means.host.is_direct(peer, len)
    }
}

impl Incoming {
    fn landing(&self) -> *mut u8 {
        self.buffer.as_ref().map(Lease::data).or(self.into).unwrap_or_default()
    }
}

//! A stream, and the events that tell how far it has got.

use std::collections::VecDeque;

use cudarc::driver::sys::CUevent_flags::CU_EVENT_DISABLE_TIMING;
use cudarc::driver::sys::CUresult::{CUDA_ERROR_NOT_READY, CUDA_ERROR_OUT_OF_MEMORY};
use cudarc::driver::sys::CUstream_flags::CU_STREAM_NON_BLOCKING;
use cudarc::driver::sys::{CUevent, CUstream};
use ring_core::Result;

use super::context::Current;
use super::library::cuda;

/// Its methods take a [`Current`] as proof that its context is.
#[derive(Default)]
pub(super) struct Timeline {
    /// Made on first use, unless it is the program's.
    stream: Option<CUstream>,
    is_programs: bool,
    /// Whether work has been queued since the last mark.
    unmarked: bool,
    /// The latest mark that is known to be reached.
    reached: u64,
    /// An event for each later mark, in order.
    pending: VecDeque<CUevent>,
    spare: Vec<CUevent>,
}

impl Timeline {
    /// Goes on in one of the program's streams.
    pub fn follow(&mut self, stream: CUstream) {
        (self.stream, self.is_programs) = (Some(stream), true);
    }

    /// The stream on which to queue more work.
    pub fn extend(&mut self, _: &Current) -> Result<CUstream> {
        let stream = match self.stream {
            Some(stream) => stream,
            // SAFETY: it stores a handle.
            None => *self.stream.insert(
                match unsafe { cuda!(cuStreamCreate(_, CU_STREAM_NON_BLOCKING as _)) } {
                    // A new stream takes device memory. The default one overlaps less, but is there.
                    Err(failure) if failure.code == CUDA_ERROR_OUT_OF_MEMORY => CUstream::default(),
                    stream => stream?,
                },
            ),
        };
        self.unmarked = true;
        Ok(stream)
    }

    pub fn mark(&mut self, _: &Current) -> Result<u64> {
        if let (true, Some(stream)) = (self.unmarked, self.stream) {
            // SAFETY: it stores a handle.
            let create = || unsafe { cuda!(cuEventCreate(_, CU_EVENT_DISABLE_TIMING as _)) };
            let event = self.spare.pop().map_or_else(create, Ok)?;
            // SAFETY: both are this timeline's own.
            unsafe { cuda!(cuEventRecord(event, stream)) }
                .inspect_err(|_| self.spare.push(event))?;
            self.pending.push_back(event);
            self.unmarked = false;
        }
        Ok(self.reached + self.pending.len() as u64)
    }

    /// The latest mark, unless work has been queued since.
    pub fn last_mark(&self) -> Option<u64> {
        (!self.unmarked).then(|| self.reached + self.pending.len() as u64)
    }

    /// Whether all work is known to have run.
    pub fn is_finished(&self) -> bool {
        self.last_mark() == Some(self.reached)
    }

    /// Waits for all work.
    pub fn finish(&mut self, _: &Current) -> Result<()> {
        let Some(stream) = self.stream else { return Ok(()) };
        // SAFETY: the stream is this timeline's own.
        unsafe { cuda!(cuStreamSynchronize(stream)) }?;
        (self.reached, self.unmarked) = (self.reached + self.pending.len() as u64, false);
        self.spare.extend(self.pending.drain(..));
        Ok(())
    }

    /// Whether a mark is known to be reached, without asking the driver.
    pub fn has_seen(&self, mark: u64) -> bool {
        mark <= self.reached
    }

    pub fn reached(&mut self, _: &Current, mark: u64) -> Result<bool> {
        while let Some(&event) = self.pending.front().filter(|_| !self.has_seen(mark)) {
            // SAFETY: the event is this timeline's own.
            match unsafe { cuda!(cuEventQuery(event)) } {
                Err(failure) if failure.code == CUDA_ERROR_NOT_READY => break,
                outcome => outcome?,
            }
            self.spare.extend(self.pending.pop_front());
            self.reached += 1;
        }
        Ok(self.has_seen(mark))
    }

    /// Waits for all work, and gives everything back to the driver.
    pub fn close(self, _: &Current) {
        // SAFETY: the handles are this timeline's own, and it ends here.
        unsafe {
            if let Some(stream) = self.stream.filter(|_| !self.is_programs) {
                let _ = cuda!(cuStreamSynchronize(stream));
                if !stream.is_null() {
                    let _ = cuda!(cuStreamDestroy_v2(stream));
                }
            }
            for event in self.spare.into_iter().chain(self.pending) {
                let _ = cuda!(cuEventDestroy_v2(event));
            }
        }
    }
}

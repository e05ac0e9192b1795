//! Stream-ordered calls.

use ring_core::{LocalSum, Real};

use super::buffer::{Input, Output, Span};
use super::call::Call;
use super::communicator::Communicator;
use super::operation::Operation;
use super::terms::{Summable, Terms};
use crate::engine::gpu::enqueue;
use crate::error::{Error, Result};

impl Communicator {
    /// Puts any collective in a CUDA stream, after the work that is there, and returns without waiting. The stream is
    /// that of its buffers, or else [the communicator's](Self::set_stream), and may be being captured in a graph.
    ///
    /// Every member must enqueue it, and launch any graph that holds it equally often. If it fails, the stream goes on,
    /// its output is unspecified, and [`poll`](Self::poll) tells why.
    ///
    /// # Safety
    ///
    /// Whenever the stream or the graph runs it, its buffers must be valid, and used by nothing else.
    pub unsafe fn enqueue(&mut self, operation: Operation<'_>) -> Result<()> {
        // SAFETY: the caller's promise.
        self.with_call(&operation, |comm, call| unsafe { comm.enqueue_raw(call) })
    }

    /// The same on raw pointers.
    ///
    /// # Safety
    ///
    /// As there.
    pub unsafe fn enqueue_raw(&mut self, call: &Call<'_>) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            enqueue::collective(&self.group, call.parts(), (self.mode.rule, self.mode.stream))
        }
    }

    /// [Enqueues](Self::enqueue) a [`sum`](Self::sum), which goes to the one element of `result`.
    ///
    /// # Safety
    ///
    /// As there.
    pub unsafe fn enqueue_sum<T: Summable>(
        &mut self,
        elements: Input<'_, T>,
        result: Output<'_, T>,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.enqueue_total(Terms::sum(elements), result) }
    }

    /// Likewise a [`dot`](Self::dot).
    ///
    /// # Safety
    ///
    /// As there.
    pub unsafe fn enqueue_dot<T: Summable>(
        &mut self,
        a: Input<'_, T>,
        b: Input<'_, T>,
        result: Output<'_, T>,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.enqueue_total(Terms::dot(a, b), result) }
    }

    /// Likewise a [`norm2`](Self::norm2).
    ///
    /// # Safety
    ///
    /// As there.
    pub unsafe fn enqueue_norm2<T: Summable<Real = R>, R: Real>(
        &mut self,
        elements: Input<'_, T>,
        result: Output<'_, R>,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.enqueue_total(Terms::norm2(elements), result) }
    }

    /// Likewise the total of any `terms`, rounded to their [type](LocalSum::element).
    ///
    /// # Safety
    ///
    /// As there, and as for [`total_raw`](Self::total_raw).
    pub unsafe fn enqueue_total_raw(&mut self, terms: &LocalSum, result: *mut u8) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { enqueue::total(&self.group, terms, result, self.mode.stream) }
    }

    unsafe fn enqueue_total<T: Summable, R>(
        &mut self,
        terms: Terms<'_, T>,
        result: Output<'_, R>,
    ) -> Result<()> {
        let ((terms, stream), result) = (terms.resolve()?, result.0);
        Error::unless_equal("result", result.bytes / terms.element().bytes(), "a total has", 1)?;
        let stream = result.stream_with(Span { stream, ..result }).map_err(Error::Enqueue)?;
        // SAFETY: the caller's promise.
        unsafe {
            enqueue::total(&self.group, &terms, result.start, stream.unwrap_or(self.mode.stream))
        }
    }
}

//! The collectives on borrowed or owned buffers.

use std::cell::Cell;
use std::fmt;
use std::ops::Range;

use bytemuck::Pod;
use ring_core::{Element, Op, Rank};

use super::buffer::{Home, InPlace, Input, Output};
use super::call::Call;
use super::communicator::Communicator;
use super::operation::{Operation, Reducer, Shares};
use crate::engine::request::Request;
use crate::error::{Error, Result};

/// A call that was not started, and the buffers that it was given.
pub struct Refusal<B> {
    /// Why.
    pub error: Error,
    /// Untouched.
    pub buffers: B,
}

impl Communicator {
    /// Reduces every rank's `input`, element by element, into every rank's `output`.
    #[inline]
    pub fn all_reduce<'a, T: Element>(
        &mut self,
        input: impl Into<Input<'a, T>>,
        output: impl Into<Output<'a, T>>,
        op: impl Into<Reducer<'a>>,
    ) -> Result<()> {
        self.run(Operation::all_reduce(input, output, op))
    }

    /// The commonest call of all: [`all_reduce`](Self::all_reduce) with [`InPlace`] as its input.
    #[inline]
    pub fn all_reduce_in_place<T: Element>(&mut self, data: &mut [T], op: Op) -> Result<()> {
        self.all_reduce(InPlace, data, op)
    }

    /// As [`all_reduce`](Self::all_reduce), bit for bit, into the root's `output` only.
    pub fn reduce<'a, T: Element>(
        &mut self,
        input: impl Into<Input<'a, T>>,
        output: impl Into<Output<'a, T>>,
        op: impl Into<Reducer<'a>>,
        root: Rank,
    ) -> Result<()> {
        self.run(Operation::reduce(input, output, op, root))
    }

    /// Gives each rank its chunk of the all-reduce of `input`, bit for bit.
    pub fn reduce_scatter<'a, T: Element>(
        &mut self,
        input: impl Into<Input<'a, T>>,
        output: impl Into<Output<'a, T>>,
        shares: impl Into<Shares<'a>>,
        op: impl Into<Reducer<'a>>,
    ) -> Result<()> {
        self.run(Operation::reduce_scatter(input, output, shares, op))
    }

    /// Gives each rank the reduction over the ranks up to and including itself.
    pub fn scan<'a, T: Element>(
        &mut self,
        input: impl Into<Input<'a, T>>,
        output: impl Into<Output<'a, T>>,
        op: impl Into<Reducer<'a>>,
    ) -> Result<()> {
        self.run(Operation::scan(input, output, op))
    }

    /// Gives each rank the reduction over the ranks before it. Rank 0's output stays as it is.
    pub fn exclusive_scan<'a, T: Element>(
        &mut self,
        input: impl Into<Input<'a, T>>,
        output: impl Into<Output<'a, T>>,
        op: impl Into<Reducer<'a>>,
    ) -> Result<()> {
        self.run(Operation::exclusive_scan(input, output, op))
    }

    /// Copies the root's `input` into every rank's `output`.
    pub fn broadcast<'a, T: Pod>(
        &mut self,
        input: impl Into<Input<'a, T>>,
        output: impl Into<Output<'a, T>>,
        root: Rank,
    ) -> Result<()> {
        self.run(Operation::broadcast(input, output, root))
    }

    /// Puts each rank's `input` into its chunk of every rank's `output`.
    pub fn all_gather<'a, T: Pod>(
        &mut self,
        input: impl Into<Input<'a, T>>,
        output: impl Into<Output<'a, T>>,
        shares: impl Into<Shares<'a>>,
    ) -> Result<()> {
        self.run(Operation::all_gather(input, output, shares))
    }

    /// Puts each rank's `input` into its chunk of the root's `output`.
    pub fn gather<'a, T: Pod>(
        &mut self,
        input: impl Into<Input<'a, T>>,
        output: impl Into<Output<'a, T>>,
        shares: impl Into<Shares<'a>>,
        root: Rank,
    ) -> Result<()> {
        self.run(Operation::gather(input, output, shares, root))
    }

    /// Puts each rank's chunk of the root's `input` into its `output`.
    pub fn scatter<'a, T: Pod>(
        &mut self,
        input: impl Into<Input<'a, T>>,
        output: impl Into<Output<'a, T>>,
        shares: impl Into<Shares<'a>>,
        root: Rank,
    ) -> Result<()> {
        self.run(Operation::scatter(input, output, shares, root))
    }

    /// Returns once every rank has called it.
    pub fn barrier(&mut self) -> Result<()> {
        self.run(Operation::barrier())
    }

    /// Runs any collective to its end.
    #[inline]
    pub fn run(&mut self, operation: Operation<'_>) -> Result<()> {
        // SAFETY: the call stays within the operation's buffers, which are borrowed until it ends.
        self.with_call(&operation, |comm, call| unsafe { comm.run_raw(call) })
    }

    /// Starts any collective. The call owns `buffers`, on which `describe` sets out the operation, and
    /// its request gives them back. Work on a stream is awaited when the call's turn comes.
    ///
    /// ```
    /// use ringfold::{Communicator, InPlace, Op, Operation, Request, Settings};
    ///
    /// let mut ranks = Communicator::threads(3, &Settings::default())?;
    /// let mut requests = Vec::new();
    /// for comm in &mut ranks {
    ///     let data = vec![comm.rank() as f64; 1000];
    ///     requests.push(comm.start(data, |data| Operation::all_reduce(InPlace, data, Op::Sum))?);
    /// }
    /// assert!(Request::wait_all(requests)?.iter().all(|sums| *sums == [3.0; 1000]));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn start<B: Send + 'static>(
        &mut self,
        buffers: B,
        describe: impl FnOnce(&mut B) -> Operation<'_>,
    ) -> Result<Request<B>, Refusal<B>> {
        let mut home = Home::new(buffers);
        // SAFETY: nothing else uses the buffers until the call has ended or been refused.
        let operation = describe(unsafe { home.lend() });
        let mut home = Some(home);
        let mut take = || home.take().expect("a call is either started or refused");
        let started = self.with_call(&operation, |comm, call| {
            let (args, addresses) = call.parts();
            // SAFETY: the call stays within what the operation borrowed, which is static or `home`'s.
            unsafe {
                let (task, home) = (comm.task(&args, addresses)?, take());
                Ok(task.start(&comm.group, || Ok(home.take())))
            }
        });
        started.map_err(|error| Refusal { error, buffers: take().take() })
    }

    #[inline]
    fn with_call<T>(
        &mut self,
        operation: &Operation<'_>,
        act: impl FnOnce(&mut Self, &Call<'_>) -> Result<T>,
    ) -> Result<T> {
        thread_local! {
            static CHUNKS: Cell<Vec<Range<usize>>> = const { Cell::new(Vec::new()) };
        }
        let mut chunks = CHUNKS.try_with(Cell::take).unwrap_or_default();
        let call = operation.resolve(self.rank(), self.size(), &mut chunks)?;
        let usual = operation.stream()?.map(|stream| self.set_stream(stream));
        let outcome = act(self, &call);
        usual.map(|stream| self.set_stream(stream));
        CHUNKS.try_with(|kept| kept.set(chunks)).ok();
        outcome
    }
}

impl<B> From<Refusal<B>> for Error {
    fn from(refusal: Refusal<B>) -> Self {
        refusal.error
    }
}

impl<B> fmt::Debug for Refusal<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.error, f)
    }
}

impl<B> fmt::Display for Refusal<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.error, f)
    }
}

impl<B> std::error::Error for Refusal<B> {}

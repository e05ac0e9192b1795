//! Running any collective, on borrowed or owned buffers.

use std::cell::Cell;
use std::fmt;

use super::buffer::Home;
use super::call::Call;
use super::communicator::Communicator;
use super::operation::{Lists, Operation};
use crate::engine::request::Request;
use crate::error::{Error, Result};

/// A call that was not started, and the buffers that it was given.
#[derive(thiserror::Error)]
#[error("{error}")]
pub struct Refusal<B> {
    /// Why.
    pub error: Error,
    /// Untouched.
    pub buffers: B,
}

impl Communicator {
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
    pub(super) fn with_call<T>(
        &mut self,
        operation: &Operation<'_>,
        act: impl FnOnce(&mut Self, &Call<'_>) -> Result<T>,
    ) -> Result<T> {
        thread_local! {
            static LISTS: Cell<Option<Box<Lists>>> = const { Cell::new(None) };
        }
        let mut lists = LISTS.try_with(Cell::take).ok().flatten().unwrap_or_default();
        let call = operation.resolve(self.rank(), self.size(), &mut lists)?;
        let usual = operation.stream()?.map(|stream| self.set_stream(stream));
        let outcome = act(self, &call);
        usual.map(|stream| self.set_stream(stream));
        LISTS.try_with(|kept| kept.set(Some(lists))).ok();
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

//! Calls that are checked and compiled once, and made any number of times.

use std::sync::{Arc, Weak};

use bytemuck::Pod;

use super::buffer::{Home, Input, Output};
use super::call::Call;
use super::communicator::Communicator;
use super::operation::{Lists, Operation};
use super::running::Refusal;
use crate::call::{Addresses, Front};
use crate::engine::compile::Compiled;
use crate::engine::group::Shape;
use crate::engine::request::Request;
use crate::engine::task::{Mode, Task};
use crate::error::{Error, Result};

/// An [`Operation`] without its buffers, under the rule that was in force when it was prepared.
///
/// Its buffers count as [registered](Communicator::register). The processes of a node keep those of its last call
/// mapped, so their memory is free only once each rank has dropped it or has run it on others.
///
/// ```
/// use ringfold::{Communicator, InPlace, Op, Operation, Settings};
///
/// let mut comm = Communicator::threads(1, &Settings::default())?.remove(0);
/// let mut dots = vec![0.5; 3];
/// let sum = comm.prepare(Operation::all_reduce(InPlace, &mut dots, Op::Sum))?;
/// for _ in 0..10 {
///     dots = sum.start(&mut comm, dots, |dots| (InPlace.into(), dots.into()))?.wait()?;
/// }
/// # Ok::<(), ringfold::Error>(())
/// ```
#[derive(Clone)]
pub struct Persistent {
    prepared: Prepared,
    /// The length of the input, unless it is in place, and that of the output.
    bytes: [Option<usize>; 2],
    /// Where the call's data starts in each.
    offsets: [usize; 2],
}

/// A compiled call that a front keeps.
#[derive(Clone)]
pub struct Prepared {
    compiled: Arc<Compiled>,
    /// That of the communicator that it was made for.
    shape: Weak<Shape>,
}

impl Communicator {
    /// Checks and compiles an operation, whose buffers only show their lengths. It sends nothing.
    pub fn prepare(&self, operation: Operation<'_>) -> Result<Persistent> {
        let (lists, Operation { input, output, .. }) = (&mut Lists::default(), &operation);
        let call = operation.resolve(self.rank(), self.size(), lists)?;
        let offsets = [(call.input, input.unwrap_or(*output)), (call.output, *output)]
            .map(|(data, buffer)| data.addr() - buffer.start.addr());
        let bytes = [input.map(|input| input.bytes), Some(output.bytes)];
        Ok(Persistent { prepared: self.prepare_raw(&call)?, bytes, offsets })
    }

    /// As [`prepare`](Self::prepare), for a call on raw pointers.
    #[doc(hidden)]
    pub fn prepare_raw(&self, call: &Call<'_>) -> Result<Prepared> {
        if call.reduction.is_some_and(|reduction| reduction.as_builtin().is_none()) {
            let problem = "takes only a built-in op if it is persistent, since yours is borrowed";
            return Err(Error::Arguments { collective: call.collective, problem });
        }
        // SAFETY: it refers to no op.
        unsafe { self.compile(call.parts().0) }
    }

    /// As [`prepare`](Self::prepare), for any front.
    ///
    /// # Safety
    ///
    /// Its op must last for as long as it is started.
    #[doc(hidden)]
    pub unsafe fn compile<'a, F: Front<'a>>(&self, call: F) -> Result<Prepared, F::Error> {
        let (mut compiled, shape) = (None, &self.group.shape);
        call.lower(|args, keepsake| {
            // SAFETY: the caller's promise.
            compiled =
                Some(unsafe { Compiled::kept(args, keepsake, self.mode.rule, &shape.rings) }?);
            Ok(())
        })?;
        Ok(Prepared {
            compiled: compiled.expect("it was not refused"),
            shape: Arc::downgrade(shape),
        })
    }
}

impl Persistent {
    /// Runs it to its end, on buffers as long as those that it was prepared with.
    pub fn run<'a, T: Pod>(
        &self,
        comm: &mut Communicator,
        input: impl Into<Input<'a, T>>,
        output: impl Into<Output<'a, T>>,
    ) -> Result<()> {
        // SAFETY: the buffers are borrowed until the call ends.
        unsafe { self.task(comm, (input.into(), output.into())) }?.wait()
    }

    /// Starts it, as [`Communicator::start`] does an operation.
    pub fn start<T: Pod, B: Send + 'static>(
        &self,
        comm: &mut Communicator,
        buffers: B,
        describe: impl FnOnce(&mut B) -> (Input<'_, T>, Output<'_, T>),
    ) -> Result<Request<B>, Refusal<B>> {
        let mut home = Home::new(buffers);
        // SAFETY: the buffers are static or `home`'s, which nothing else uses until the call has ended.
        unsafe {
            match self.task(comm, describe(home.lend())) {
                Ok(task) => Ok(task.start(&comm.group, || Ok(home.take()))),
                Err(error) => Err(Refusal { error, buffers: home.take() }),
            }
        }
    }

    /// The buffers must last until the task ends.
    unsafe fn task<'a, T>(
        &self,
        comm: &'a Communicator,
        buffers: (Input<'_, T>, Output<'_, T>),
    ) -> Result<Task<'a>> {
        let (input, output) = (buffers.0.0, buffers.1.0);
        if [input.map(|input| input.bytes), Some(output.bytes)] != self.bytes {
            return Err(self
                .prepared
                .refusal("needs buffers like those that it was prepared with"));
        }
        let spans = [input.unwrap_or(output), output];
        let stream = spans[0].stream_with(output).map_err(|why| self.prepared.refusal(why))?;
        let addresses = [0, 1].map(|side| spans[side].start.wrapping_add(self.offsets[side]));
        let mode = Mode { stream: stream.unwrap_or(comm.mode.stream), ..comm.mode };
        // SAFETY: the caller's promise, and the buffers have the lengths that were checked.
        unsafe { self.prepared.task(comm, addresses, &mode) }
    }
}

impl Prepared {
    /// Starts it.
    ///
    /// # Safety
    ///
    /// As for [`Communicator::launch`].
    #[inline]
    pub unsafe fn launch(&self, comm: &Communicator, addresses: Addresses) -> Result<Request<()>> {
        // SAFETY: the caller's promise.
        unsafe { Ok(self.task(comm, addresses, &comm.mode)?.start(&comm.group, || Ok(()))) }
    }

    #[inline(always)]
    unsafe fn task<'a>(
        &self,
        comm: &'a Communicator,
        addresses: Addresses,
        mode: &Mode,
    ) -> Result<Task<'a>> {
        if self.shape.as_ptr() != Arc::as_ptr(&comm.group.shape) {
            return Err(self.refusal("must run on the communicator that it was prepared for"));
        }
        // SAFETY: the caller's promise.
        Ok(unsafe { Task::compiled(&comm.group, Arc::clone(&self.compiled), addresses, mode) })
    }

    #[cold]
    fn refusal(&self, problem: &'static str) -> Error {
        Error::Arguments { collective: self.compiled.args(None).collective, problem }
    }
}

//! Set-up is a long series of calls that must not block, so it is written as a future.
//!
//! That polls its transports and never sleeps, so it needs no runtime and no waker: whoever wants it
//! finished polls it until it is.

use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use bytemuck::{Pod, Zeroable};
use ring_core::Collective;
use transport::Endpoint;

use crate::call::Args;
use crate::engine::group::Group;
use crate::engine::progress::{Queue, wait_until};
use crate::engine::request::Request;
use crate::engine::task::{Mode, Task};
use crate::error::Result;

/// Polls a future until it ends.
pub(crate) fn block_on<T>(endpoint: Option<&Endpoint>, future: impl Future<Output = T>) -> T {
    let mut future = pin!(future);
    wait_until(endpoint, || poll_once(future.as_mut()))
}

/// Starts a future of set-up, which waits on an endpoint if it has one.
pub(crate) fn start<T: Send + 'static>(
    endpoint: Option<&Arc<Endpoint>>,
    future: impl Future<Output = Result<T>> + 'static,
) -> Request<T> {
    let mut future = Box::pin(future);
    // SAFETY: its pointers are to its own memory.
    let request = unsafe {
        Request::enqueue((&Arc::default(), &Queue::new(endpoint)), move |_| {
            poll_once(future.as_mut())
        })
    };
    request.test();
    request
}

/// Does all of a future that needs no waiting, and gives its outcome if that was all of it.
pub(super) fn poll_once<F: Future + ?Sized>(future: Pin<&mut F>) -> Option<F::Output> {
    match future.poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(outcome) => Some(outcome),
        Poll::Pending => None,
    }
}

/// Waits for something, and lets the caller do other things meanwhile.
pub(super) fn until<T>(mut poll: impl FnMut() -> Option<T>) -> impl Future<Output = T> {
    std::future::poll_fn(move |_| poll().map_or(Poll::Pending, Poll::Ready))
}

/// One value from each member of an idle group, in rank order.
pub(super) async fn gather_from_each<T: Pod>(group: &Group, mut own: T) -> Result<Vec<T>> {
    let mut all: Vec<T> = vec![Zeroable::zeroed(); group.shape.place.1];
    let addresses = [(&raw mut own).cast(), all.as_mut_ptr().cast()];
    let gather = Args::new(Collective::AllGather, size_of::<T>());
    // SAFETY: both are that long.
    let mut task = unsafe { Task::new(group, &gather, addresses, &Mode::PLAIN) }?;
    until(|| task.advance().then(|| task.outcome())).await?;
    Ok(all)
}

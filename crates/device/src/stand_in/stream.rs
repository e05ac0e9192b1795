//! The program's streams and graphs. Their work runs on the thread that waits for it.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Relaxed, Release};
use std::sync::{Arc, Mutex};

use ring_core::{Accumulator, LocalSum, Patch, Result, lock};

use super::{Machine, StandIn, allocate, behind};
use crate::ordered::{Crossing, Follower, Lane, Signals, Streams, sums_for};
use crate::{Context, Space, Stream};

/// A stream that a test owns.
pub struct TestStream {
    context: Context,
    state: Arc<Mutex<State>>,
}

/// What has been captured of one.
#[derive(Default)]
pub struct Graph {
    id: u64,
    steps: Vec<Step>,
    tokens: Vec<Arc<()>>,
}

#[derive(Default)]
struct State {
    steps: Vec<Step>,
    capture: Option<Graph>,
}

type Step = Arc<dyn Fn() + Send + Sync>;

struct InStream {
    context: Context,
    signals: &'static Signals,
    stream: Stream,
    /// Each mark that has not been reached holds a clone.
    marks: Arc<()>,
}

thread_local! {
    static CURRENT: std::cell::Cell<Option<Context>> = const { std::cell::Cell::new(None) };
}

impl Machine {
    /// A new stream, whose context becomes this thread's.
    pub fn stream(self) -> TestStream {
        let state = Arc::default();
        // Its address is its id, which must not come again.
        std::mem::forget(Arc::clone(&state));
        CURRENT.set(Some(self.context));
        TestStream { context: self.context, state }
    }
}

impl TestStream {
    /// As the API takes it.
    pub fn handle(&self) -> Stream {
        CURRENT.set(Some(self.context));
        // SAFETY: its state lasts for good.
        unsafe { Stream::from_raw(Arc::as_ptr(&self.state) as usize) }
    }

    /// Queues a kernel of the test's own.
    pub fn launch(&self, kernel: impl Fn() + Send + Sync + 'static) {
        push(self.handle(), kernel);
    }

    /// Runs all that has been queued.
    pub fn synchronize(&self) {
        let steps = std::mem::take(&mut lock(&self.state).steps);
        steps.into_iter().for_each(|step| step());
    }

    /// Captures all that `work` queues.
    pub fn capture(&self, work: impl FnOnce()) -> Graph {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        lock(&self.state).capture =
            Some(Graph { id: NEXT.fetch_add(1, Relaxed), ..Graph::default() });
        work();
        lock(&self.state).capture.take().unwrap()
    }

    /// Queues a graph.
    pub fn replay(&self, graph: &Graph) {
        lock(&self.state).steps.extend_from_slice(&graph.steps);
    }
}

impl Streams for StandIn {
    fn current(&self) -> Option<Context> {
        CURRENT.get()
    }

    fn lane(&self, context: Context, stream: Stream) -> Result<Lane> {
        let capture = lock(state(stream)).capture.as_ref().map(|graph| graph.id);
        Ok(Lane { context, stream: stream.handle as u64, capture })
    }

    fn follower(&self, context: Context, signals: &'static Signals) -> Result<Box<dyn Follower>> {
        Ok(Box::new(InStream { context, signals, stream: Stream::DEFAULT, marks: Arc::default() }))
    }
}

// SAFETY, for each step: whoever queued it has vouched for its pointers.
#[expect(clippy::undocumented_unsafe_blocks)]
impl Follower for InStream {
    fn follow(&mut self, stream: Stream) {
        self.stream = stream;
    }

    fn pinned(&mut self, len: usize) -> Result<*mut u8> {
        Ok(allocate(self.context, Space::Pinned, vec![0; len], false))
    }

    unsafe fn copy(&mut self, Crossing { from, to, len }: Crossing) -> Result<()> {
        let [from, to] = [from, to].map(|address| behind(address) as usize);
        push(self.stream, move || unsafe { (to as *mut u8).copy_from(from as _, len) });
        Ok(())
    }

    unsafe fn patch(&mut self, patches: &[Patch], from: *const u8, to: *mut u8) -> Result<()> {
        let [from, to] = [from, to].map(|address| behind(address) as usize);
        for patch in patches.iter().rev() {
            let patch = patch.clone();
            push(self.stream, move || unsafe { patch.copy(from as _, to as _, 0..patch.bytes()) });
        }
        Ok(())
    }

    unsafe fn sum(&mut self, terms: &LocalSum, to: *mut [Accumulator; 2]) -> Result<()> {
        struct Anywhere(LocalSum, *mut [Accumulator; 2]);
        unsafe impl Send for Anywhere {}
        unsafe impl Sync for Anywhere {}
        let mut sum = Anywhere(*terms, to);
        (sum.0.a, sum.0.b) = (behind(terms.a), terms.b.map(|b| behind(b).cast_const()));
        if sums_for(terms) > 0 {
            push(self.stream, move || unsafe {
                let (Anywhere(terms, to), mut sums) = (&sum, Default::default());
                terms.add_to(&mut sums);
                to.write(sums);
            });
        }
        Ok(())
    }

    fn gate(&mut self, number: u32) -> Result<()> {
        let Signals { reached, opened } = self.signals;
        push(self.stream, move || {
            reached.0.store(number, Release);
            while opened.0.swap(0, AcqRel) == 0 {
                std::thread::yield_now();
            }
        });
        Ok(())
    }

    unsafe fn gate_in_kernel(&mut self, number: u32, [before, after]: [Crossing; 2]) -> Result<()> {
        unsafe { self.copy(before).and(self.gate(number)).and(self.copy(after)) }
    }

    fn leave_with_graph(&mut self, token: Arc<()>) -> Result<()> {
        lock(state(self.stream)).capture.as_mut().unwrap().tokens.push(token);
        Ok(())
    }

    fn mark(&mut self) -> Result<()> {
        let mark = Arc::clone(&self.marks);
        push(self.stream, move || drop(Arc::clone(&mark)));
        Ok(())
    }

    fn is_idle(&mut self) -> Result<bool> {
        Ok(Arc::strong_count(&self.marks) == 1)
    }
}

fn state(stream: Stream) -> &'static Mutex<State> {
    // SAFETY: any handle but the default stream's is that of a test stream.
    unsafe { (stream.handle as *const Mutex<State>).as_ref() }.expect("it is a test's own stream")
}

fn push(stream: Stream, step: impl Fn() + Send + Sync + 'static) {
    let State { steps, capture } = &mut *lock(state(stream));
    capture.as_mut().map_or(steps, |graph| &mut graph.steps).push(Arc::new(step));
}

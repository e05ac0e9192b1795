//! The thread that runs a stream-ordered call when its stream has reached its gate.
//!
//! There is one for the process. It never calls a GPU's driver, in which it could be held up by a thread that is waiting
//! for that very stream.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, LazyLock, Mutex, Weak};
use std::time::{Duration, Instant};
use std::{hint, thread};

use device::ordered::Signals;
use ring_core::{Accumulator, Error as EngineError, Purpose, Signature};

use crate::engine::compile::Compiled;
use crate::engine::group::Group;
use crate::engine::task::{Mode, Task};
use crate::error::{Error, Result};
use crate::lock;

/// The host's part in a stream-ordered call.
pub(super) struct HostCall {
    /// The communicator that the call was made on.
    pub parent: Arc<Group>,
    /// What stands for the call in its log.
    pub logged: Signature,
    /// A duplicate for this call alone, since streams reach their gates in any order.
    pub group: Arc<Group>,
    pub compiled: Arc<Compiled>,
    /// Its input and its output, in pinned memory.
    pub staging: [usize; 2],
    /// If it ends an exact total: its purpose, and the number of sums in its input.
    pub total: Option<(Purpose, usize)>,
}

/// The gates of one station.
pub(super) struct Gates {
    pub signals: &'static Signals,
    waiting: Mutex<Waiting>,
}

#[derive(Default)]
struct Waiting {
    /// By their gates' numbers. One whose communicator has gone is absent, and its gate only opens.
    calls: BTreeMap<u32, Option<Arc<HostCall>>>,
    /// If they belong to a graph, they stay for as long as that lives.
    graph: Option<Weak<()>>,
    last_number: u32,
    /// Whether the proxy has them in its list.
    is_polled: bool,
}

/// Polls gates that may yet be reached.
struct Poller {
    gates: Arc<Gates>,
    /// That of the last that has been.
    number: u32,
    reached_at: Instant,
    /// Present while that is shut. The task borrows from the call.
    running: Option<(Task<'static>, Arc<HostCall>)>,
}

static PROXY: LazyLock<std::io::Result<Sender<Arc<Gates>>>> = LazyLock::new(|| {
    let (sender, receiver) = mpsc::channel();
    thread::Builder::new().name("ringfold-proxy".into()).spawn(move || run(&receiver))?;
    Ok(sender)
});

impl Gates {
    pub fn new() -> Arc<Self> {
        Arc::new(Self { signals: Box::leak(Box::default()), waiting: Mutex::default() })
    }

    /// Has the proxy run a call whenever the gate with the resulting number is reached: once, or else for as long
    /// as a `graph` lives.
    pub fn add(self: &Arc<Self>, call: HostCall, graph: Option<Weak<()>>) -> Result<u32> {
        let failure = |error| EngineError::Transport(format!("cannot start a thread: {error}"));
        let (proxy, waiting) = (PROXY.as_ref().map_err(failure)?, &mut *lock(&self.waiting));
        waiting.forget_dead_graph();
        let is_twin = |other: &Arc<HostCall>| {
            other.group.channel.name() == call.group.channel.name()
                && other.group.shape.place != call.group.shape.place
        };
        if call.group.context.are_threads && waiting.calls.values().flatten().any(is_twin) {
            return Err(Error::Enqueue(
                "would wait for ever behind another rank's; give each rank a stream of its own",
            ));
        }
        waiting.last_number = waiting.last_number.wrapping_add(1).max(1);
        waiting.calls.insert(waiting.last_number, Some(call.into()));
        waiting.graph = graph;
        if !std::mem::replace(&mut waiting.is_polled, true) {
            proxy.send(Arc::clone(self)).expect("the proxy never ends");
        }
        Ok(waiting.last_number)
    }

    /// Whether it has calls of a `group`'s that will run just once.
    pub fn awaits(&self, group: &Arc<Group>) -> bool {
        let Waiting { calls, graph, .. } = &*lock(&self.waiting);
        graph.is_none() && calls.values().flatten().any(|it| Arc::ptr_eq(&it.parent, group))
    }

    /// Takes out all of a `group`'s, and drops each on this thread, which may use its wire.
    pub fn withdraw(&self, group: &Arc<Group>) {
        let take =
            |call: &mut Option<Arc<HostCall>>| call.take_if(|it| Arc::ptr_eq(&it.parent, group));
        let taken = Vec::from_iter(lock(&self.waiting).calls.values_mut().filter_map(take));
        while taken.iter().any(|call| Arc::strong_count(call) > 1) {
            thread::yield_now();
        }
    }
}

impl Waiting {
    fn forget_dead_graph(&mut self) {
        if self.graph.take_if(|graph| graph.strong_count() == 0).is_some() {
            self.calls.clear();
        }
    }
}

fn run(arrivals: &Receiver<Arc<Gates>>) {
    /// About 20 µs.
    const POLLS_PER_LOOK: u32 = 512;
    /// A graph may be launched at any time, but after so long a nap costs it a negligible share.
    const NAP_AFTER: Duration = Duration::from_millis(20);
    const NAP: Duration = Duration::from_micros(100);
    let (mut pollers, mut moved_at) = (Vec::<Poller>::new(), Instant::now());
    loop {
        let is_dull = moved_at.elapsed() > NAP_AFTER;
        let mut new = match pollers.is_empty() {
            true if is_dull => arrivals.recv().ok(),
            _ if is_dull && pollers.iter().all(|it| it.running.is_none()) => {
                arrivals.recv_timeout(NAP).ok()
            }
            _ => None,
        };
        let mut has_moved = false;
        for _ in 0..if is_dull { 1 } else { POLLS_PER_LOOK } {
            if let Some(gates) = new.take().or_else(|| arrivals.try_recv().ok()) {
                pollers.push(Poller { gates, number: 0, reached_at: moved_at, running: None });
                has_moved = true;
            }
            pollers.iter_mut().for_each(|poller| has_moved |= poller.poll());
            hint::spin_loop();
        }
        pollers.retain(Poller::look_around);
        if has_moved { moved_at = Instant::now() } else { thread::yield_now() }
    }
}

impl Poller {
    /// Does all that needs no waiting, and returns whether a gate was reached or opened.
    fn poll(&mut self) -> bool {
        let is_new = self.running.is_none();
        if is_new {
            let Some(number) = self.gates.signals.arrival() else { return false };
            let call = lock(&self.gates.waiting).calls.get(&number).cloned().flatten();
            // SAFETY: the stream leaves the staging memory alone until the gate opens.
            self.running = call.map(|call| (unsafe { call.start() }, call));
            (self.number, self.reached_at) = (number, Instant::now());
        }
        if let Some((task, call)) = &mut self.running {
            transport::keep_off_wire(!call.group.context.endpoint.suits_any_thread());
            let advanced =
                catch_unwind(AssertUnwindSafe(|| task.advance().then(|| task.outcome())));
            match advanced.unwrap_or(Some(Err(Error::Panicked))) {
                None => return is_new,
                // SAFETY: as above.
                Some(Ok(())) => unsafe { call.conclude() },
                Some(Err(error)) => {
                    call.parent.fail(error);
                    // Other ranks of the node read that even if no notice can be sent.
                    let mut farewell = call.logged.with_purpose(Purpose::Farewell);
                    farewell.renumber(task.sequence());
                    call.group.channel.log(&farewell);
                }
            }
        }
        // Once the gate is open the station may turn to another lane, but not while this is locked.
        let Waiting { calls, graph, .. } = &mut *lock(&self.gates.waiting);
        self.gates.signals.open();
        self.running = None;
        if graph.is_none() {
            calls.remove(&self.number);
        }
        true
    }

    /// Passes on any failure of a running call's communicator, and returns whether there is more to watch for.
    fn look_around(&self) -> bool {
        const SUSPECT_AFTER: Duration = Duration::from_millis(100);
        if let Some((_, call)) = &self.running {
            let HostCall { parent, logged, group, .. } = &**call;
            transport::keep_off_wire(!group.context.endpoint.suits_any_thread());
            let suspects =
                if self.reached_at.elapsed() > SUSPECT_AFTER { parent.channel.size() } else { 0 };
            let news =
                parent.channel.read_notices().and(parent.channel.compare_logs(0..suspects, logged));
            let news = news.map_err(|error| parent.fail(error.into()));
            news.and(parent.check()).map_err(|error| group.fail(error)).ok();
            return true;
        }
        let waiting = &mut *lock(&self.gates.waiting);
        waiting.forget_dead_graph();
        waiting.is_polled = !waiting.calls.is_empty();
        waiting.is_polled
    }
}

impl HostCall {
    /// # Safety
    ///
    /// The staging memory must be this thread's, and the call stay in place, until the task has been dropped.
    unsafe fn start(&self) -> Task<'static> {
        self.parent.check().map_err(|error| self.group.fail(error)).ok();
        let (compiled, staging) =
            (Arc::clone(&self.compiled), self.staging.map(|it| it as *mut u8));
        // SAFETY: the caller's promise. The input of a total has room for at least one pair of sums.
        unsafe {
            let group = &*Arc::as_ptr(&self.group);
            let Some((purpose, parts)) = self.total else {
                return Task::compiled(group, compiled, staging, &Mode::PLAIN);
            };
            let (first, mut sums) =
                (staging[0].cast::<[Accumulator; 2]>(), [Accumulator::new(); 2]);
            for part in std::slice::from_raw_parts(first, parts) {
                sums.iter_mut().zip(part).for_each(|(sum, part)| sum.merge(part));
            }
            sums.iter_mut().for_each(|sum| _ = sum.words());
            first.write(sums);
            Task::compiled(group, compiled, [staging[0]; 2], &Mode::PLAIN).made_for(purpose)
        }
    }

    /// # Safety
    ///
    /// As there.
    unsafe fn conclude(&self) {
        if let Some((Purpose::Total(_, element), _)) = self.total {
            // SAFETY: the input holds the sums, and the output has room for an element.
            unsafe {
                let sums =
                    std::slice::from_raw_parts(self.staging[0] as _, Accumulator::parts(element));
                Accumulator::round_into(sums, element, self.staging[1] as _);
            }
        }
    }
}

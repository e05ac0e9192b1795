//! A simulated network, and an example of a [`Wire`].
//!
//! Messages between two ranks keep their order. Each takes a random time, and is either copied at once
//! or read from its sender's buffer when it is received. Time passes only in tests of transfers, so on
//! one thread a seed decides everything. As in MPI, a send that is forgotten is still read.
//!
//! With an odd seed it also has ringfold cut packets, and prepares transfers.

use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use fastrand::Rng;
use ringfold::{Communicator, EngineError, Rank, Request, Settings, Ticket, Wire};

type Result<T> = std::result::Result<T, EngineError>;

#[derive(Clone)]
pub struct Network(Arc<Mutex<State>>);

/// One rank's connection.
pub struct Port {
    rank: Rank,
    network: Network,
}

/// What a rank asks of its wire.
#[derive(Clone, Copy, Debug)]
pub enum Act {
    Send,
    Receive,
    Test,
}

/// Sees each message, with its sender and receiver, and may change it.
type Tamperer = Box<dyn FnMut([Rank; 2], &mut Vec<u8>) + Send>;

#[derive(Default)]
struct State {
    rng: Rng,
    now: u64,
    last_send: u64,
    bytes_sent: usize,
    /// Each rank's node, if it tells of them, and the bytes sent from one to another.
    nodes: Vec<u64>,
    bytes_crossed: usize,
    prepared_sends: usize,
    tickets: usize,
    /// Both oldest first.
    letters: Vec<Letter>,
    receives: Vec<Receive>,
    closed: Vec<Rank>,
    /// The tickets whose tests have failed, until they are given up.
    failed: Vec<usize>,
    /// Whether it has the limits and the prepared transfers of an MPI.
    is_like_mpi: bool,
    /// Each with the ticket of its last start, until it is discarded.
    prepared: Vec<Option<(Prepared, usize)>>,
    /// How many acts of each kind there have been, and the number of one that fails.
    acts: [usize; 3],
    faults: [Option<usize>; 3],
    tamperer: Option<Tamperer>,
}

struct Letter {
    ticket: usize,
    from: Rank,
    to: Rank,
    tag: u32,
    due: u64,
    body: Body,
}

enum Body {
    Copied(Vec<u8>),
    Lent(*const [u8]),
}

#[derive(Clone, Copy)]
enum Prepared {
    Send(Rank, u32, *const u8, usize),
    Receive(Rank, u32, *mut u8, usize),
}

struct Receive {
    ticket: usize,
    from: Option<Rank>,
    to: Rank,
    tag: u32,
    buffer: *mut [u8],
}

// SAFETY: a wire's callers vouch for its pointers on any thread.
unsafe impl Send for State {}

const LONGEST_DELAY: u64 = 256;

impl Network {
    pub fn new(seed: u64) -> Self {
        let (rng, is_like_mpi) = (Rng::with_seed(seed), seed % 2 == 1);
        Self(Arc::new(Mutex::new(State { rng, is_like_mpi, ..State::default() })))
    }

    /// The same, with each rank on a node.
    pub fn on_nodes(self, nodes: &[u64]) -> Self {
        self.state().nodes = nodes.into();
        self
    }

    pub fn port(&self, rank: Rank) -> Port {
        Port { rank, network: self.clone() }
    }

    /// A communicator for each rank, all made on this thread.
    pub fn ranks(&self, size: usize, settings: &Settings) -> Vec<Communicator> {
        let start = |rank| Communicator::start_over(self.port(rank), rank, size, settings).unwrap();
        Request::wait_all((0..size).map(start)).unwrap()
    }

    /// Whether packets are cut and transfers prepared.
    pub fn is_like_mpi(&self) -> bool {
        self.state().is_like_mpi
    }

    /// How many such acts there have been.
    pub fn count(&self, act: Act) -> usize {
        self.state().acts[act as usize]
    }

    /// The bytes of all sends so far.
    pub fn bytes_sent(&self) -> usize {
        self.state().bytes_sent
    }

    /// Those of them that have left their node.
    pub fn bytes_crossed(&self) -> usize {
        self.state().bytes_crossed
    }

    /// How many sends have been prepared, and how many transfers of either kind have yet to be discarded.
    pub fn prepared(&self) -> (usize, usize) {
        let state = self.state();
        (state.prepared_sends, state.prepared.iter().flatten().count())
    }

    /// How many transfers have failed, and have yet to be cancelled or forgotten.
    pub fn failed(&self) -> usize {
        self.state().failed.len()
    }

    /// Makes the act with this number fail, or none.
    pub fn fail(&self, act: Act, number: Option<usize>) {
        self.state().faults[act as usize] = number;
    }

    /// Shows each later message to a function as it arrives, with its sender and receiver. That may change it.
    pub fn tamper(&self, tamperer: impl FnMut([Rank; 2], &mut Vec<u8>) + Send + 'static) {
        self.state().tamperer = Some(Box::new(tamperer));
    }

    /// Whether a transfer that has not ended could still read or write any of `bytes`.
    pub fn may_touch(&self, bytes: Range<*const u8>) -> bool {
        let state = self.state();
        let written = state.receives.iter().map(|receive| receive.buffer.cast_const());
        let read = state.letters.iter().filter_map(|letter| match letter.body {
            Body::Lent(bytes) => Some(bytes),
            Body::Copied(_) => None,
        });
        written.chain(read).any(|buffer| bytes.contains(&buffer.cast()))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Wire for Port {
    fn node(&self) -> Option<u64> {
        self.network.state().nodes.get(self.rank).copied()
    }

    unsafe fn send(&self, to: Rank, tag: u32, data: *const u8, len: usize) -> Result<Ticket> {
        let state = &mut *self.network.state();
        let ticket = state.begin(Act::Send)?;
        // SAFETY: the caller's promise.
        let bytes = unsafe { std::slice::from_raw_parts(data, len) };
        let body = if state.rng.bool() { Body::Copied(bytes.into()) } else { Body::Lent(bytes) };
        let earliest = state.now + (LONGEST_DELAY >> state.rng.u32(..10));
        let due = state.between(self.rank, to).fold(earliest, |due, it| due.max(it.due));
        state.letters.push(Letter { ticket, from: self.rank, to, tag, due, body });
        state.last_send = state.now;
        state.bytes_sent += len;
        state.bytes_crossed +=
            if state.nodes.get(self.rank) == state.nodes.get(to) { 0 } else { len };
        Ok(Ticket(ticket))
    }

    unsafe fn receive(
        &self,
        from: Option<Rank>,
        tag: u32,
        data: *mut u8,
        capacity: usize,
    ) -> Result<Ticket> {
        let (state, to) = (&mut *self.network.state(), self.rank);
        let ticket = state.begin(Act::Receive)?;
        let listens = |receive: &Receive| receive.to == to && receive.from.is_none();
        assert!(from.is_some() || !state.receives.iter().any(listens), "a receive was left behind");
        let buffer = std::ptr::slice_from_raw_parts_mut(data, capacity);
        state.receives.push(Receive { ticket, from, to, tag, buffer });
        Ok(Ticket(ticket))
    }

    fn test(&self, ticket: &mut Ticket) -> Result<bool> {
        let state = &mut *self.network.state();
        state.begin(Act::Test).inspect_err(|_| state.end(ticket.0))?;
        state.now += 1;
        let mut receives = std::mem::take(&mut state.receives);
        receives.retain(|receive| !state.deliver(receive));
        state.receives = receives;
        state.has_completed(ticket.0).inspect_err(|_| state.end(ticket.0))
    }

    fn cancel_receive(&self, ticket: Ticket) {
        self.network.state().receives.retain(|receive| receive.ticket != ticket.0);
        self.forget_send(ticket);
    }

    fn forget_send(&self, ticket: Ticket) {
        self.network.state().failed.retain(|&failed| failed != ticket.0);
    }

    fn eager_bytes(&self, _: bool) -> usize {
        if self.network.state().is_like_mpi { 4000 } else { usize::MAX }
    }

    fn inline_bytes(&self) -> usize {
        if self.network.state().is_like_mpi { 256 } else { usize::MAX }
    }

    fn prepare_send(&self, to: Rank, tag: u32, data: *const u8, len: usize) -> Option<Ticket> {
        let state = &mut *self.network.state();
        state.prepared_sends += 1;
        state.prepare(Prepared::Send(to, tag, data, len))
    }

    fn prepare_receive(&self, from: Rank, tag: u32, data: *mut u8, len: usize) -> Option<Ticket> {
        self.network.state().prepare(Prepared::Receive(from, tag, data, len))
    }

    unsafe fn start_prepared(&self, prepared: &mut Ticket) -> Result<Ticket> {
        let state = self.network.state();
        let (transfer, last) = state.prepared[prepared.0].expect("it has not been discarded");
        let is_read = |it: &Letter| it.ticket == last && matches!(it.body, Body::Lent(_));
        assert!(!state.letters.iter().any(is_read), "its send is under way");
        assert!(state.receives.iter().all(|it| it.ticket != last), "its receive is under way");
        drop(state);
        // SAFETY: the caller's promise.
        let ticket = unsafe {
            match transfer {
                Prepared::Send(to, tag, data, len) => self.send(to, tag, data, len),
                Prepared::Receive(from, tag, data, len) => self.receive(Some(from), tag, data, len),
            }
        }?;
        self.network.state().prepared[prepared.0] = Some((transfer, ticket.0));
        Ok(ticket)
    }

    fn discard_prepared(&self, prepared: Ticket) {
        self.network.state().prepared[prepared.0].take().expect("it is discarded once");
    }

    fn idle(&self) {
        let state = self.network.state();
        if state.now > state.last_send + 2 * LONGEST_DELAY {
            drop(state);
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

impl Drop for Port {
    fn drop(&mut self) {
        self.network.state().closed.push(self.rank);
    }
}

impl State {
    /// A new ticket, unless this act is to fail.
    fn begin(&mut self, act: Act) -> Result<usize> {
        let number = self.acts[act as usize];
        self.acts[act as usize] += 1;
        if self.faults[act as usize] == Some(number) {
            return Err(EngineError::Transport(format!(
                "{act:?} number {number} was made to fail"
            )));
        }
        self.tickets += 1;
        Ok(self.tickets)
    }

    fn prepare(&mut self, transfer: Prepared) -> Option<Ticket> {
        self.is_like_mpi.then(|| {
            self.prepared.push(Some((transfer, 0)));
            Ticket(self.prepared.len() - 1)
        })
    }

    /// Lets go of the buffer of a transfer that has failed, and discards it if it was prepared. A send's
    /// bytes still arrive.
    fn end(&mut self, ticket: usize) {
        self.failed.push(ticket);
        self.receives.retain(|receive| receive.ticket != ticket);
        self.prepared.iter_mut().for_each(|it| _ = it.take_if(|(_, last)| *last == ticket));
        for letter in self.letters.iter_mut().filter(|letter| letter.ticket == ticket) {
            if let Body::Lent(bytes) = letter.body {
                // SAFETY: the send has not ended before now.
                letter.body = Body::Copied(unsafe { &*bytes }.into());
            }
        }
    }

    /// Completes a receive, if its message is due.
    fn deliver(&mut self, receive: &Receive) -> bool {
        let now = self.now;
        let arrived = |letter: &mut Letter| receive.matches(letter) && letter.due <= now;
        let Some(letter) = self.letters.extract_if(.., arrived).next() else { return false };
        let mut bytes = match letter.body {
            Body::Copied(bytes) => bytes,
            // SAFETY: the bytes are readable until their send completes, which is now.
            Body::Lent(bytes) => unsafe { &*bytes }.into(),
        };
        self.tamperer.iter_mut().for_each(|tamper| tamper([letter.from, letter.to], &mut bytes));
        // SAFETY: the buffer is writable until its receive completes, which is now.
        let buffer = unsafe { &mut *receive.buffer };
        buffer[..bytes.len()].copy_from_slice(&bytes);
        true
    }

    /// Like a socket, it reports a transfer that a closed port will never complete.
    fn has_completed(&self, ticket: usize) -> Result<bool> {
        let is_lent = |it: &&Letter| it.ticket == ticket && matches!(it.body, Body::Lent(_));
        let awaited = match self.receives.iter().find(|receive| receive.ticket == ticket) {
            Some(receive) => {
                receive.from.filter(|_| !self.letters.iter().any(|it| receive.matches(it)))
            }
            None => match self.letters.iter().find(is_lent) {
                Some(letter) => Some(letter.to),
                None => return Ok(true),
            },
        };
        match awaited.filter(|peer| self.closed.contains(peer)) {
            Some(peer) => Err(EngineError::Transport(format!("rank {peer} has hung up"))),
            None => Ok(false),
        }
    }

    fn between(&mut self, from: Rank, to: Rank) -> impl Iterator<Item = &mut Letter> + use<'_> {
        self.letters.iter_mut().filter(move |letter| (letter.from, letter.to) == (from, to))
    }
}

impl Receive {
    fn matches(&self, letter: &Letter) -> bool {
        (self.to, self.tag) == (letter.to, letter.tag)
            && self.from.is_none_or(|from| from == letter.from)
    }
}

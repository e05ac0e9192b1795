//! Communicators over the caller's own transport.

use std::sync::{Arc, Mutex};

use ringfold::{Communicator, EngineError, ErrorKind, Rank, Request, Rule, Settings, Ticket, Wire};

use crate::requests::start_all;
use crate::trial::Trial;
use crate::{arrays, workloads};

type Result<T> = std::result::Result<T, EngineError>;

/// Every message is copied into its receiver's inbox at once.
struct Post {
    rank: Rank,
    inboxes: Arc<[Mutex<Inbox>]>,
}

#[derive(Default)]
struct Inbox {
    letters: Vec<(Rank, u32, Vec<u8>)>,
    /// Receives that are under way, oldest first.
    receives: Vec<Receive>,
    tickets: usize,
}

struct Receive {
    ticket: usize,
    from: Option<Rank>,
    tag: u32,
    address: usize,
    capacity: usize,
}

impl Wire for Post {
    unsafe fn send(&self, to: Rank, tag: u32, data: *const u8, len: usize) -> Result<Ticket> {
        // SAFETY: the caller's promise.
        let bytes = unsafe { std::slice::from_raw_parts(data, len) };
        self.inboxes[to].lock().unwrap().letters.push((self.rank, tag, bytes.into()));
        Ok(Ticket(0))
    }

    unsafe fn receive(
        &self,
        from: Option<Rank>,
        tag: u32,
        data: *mut u8,
        capacity: usize,
    ) -> Result<Ticket> {
        let mut inbox = self.inboxes[self.rank].lock().unwrap();
        inbox.tickets += 1;
        let ticket = inbox.tickets;
        inbox.receives.push(Receive { ticket, from, tag, address: data as usize, capacity });
        Ok(Ticket(ticket))
    }

    fn test(&self, ticket: &mut Ticket) -> Result<bool> {
        let Inbox { letters, receives, .. } = &mut *self.inboxes[self.rank].lock().unwrap();
        receives.retain(|receive| !receive.take_from(letters));
        Ok(receives.iter().all(|receive| receive.ticket != ticket.0))
    }

    fn cancel_receive(&self, ticket: Ticket) {
        let mut inbox = self.inboxes[self.rank].lock().unwrap();
        inbox.receives.retain(|receive| receive.ticket != ticket.0);
    }

    fn forget_send(&self, _: Ticket) {}
}

impl Receive {
    fn take_from(&self, letters: &mut Vec<(Rank, u32, Vec<u8>)>) -> bool {
        let wanted = |(from, tag, _): &mut (Rank, u32, _)| {
            self.from.is_none_or(|rank| rank == *from) && self.tag == *tag
        };
        let Some((.., bytes)) = letters.extract_if(.., wanted).next() else { return false };
        assert!(bytes.len() <= self.capacity);
        // SAFETY: the buffer has room, and is writable while its receive is under way.
        unsafe { bytes.as_ptr().copy_to_nonoverlapping(self.address as _, bytes.len()) };
        true
    }
}

/// Starts a rank for each rule.
fn start(rules: &[Rule]) -> Vec<Request<Communicator>> {
    let inboxes: Arc<[_]> = rules.iter().map(|_| Mutex::default()).collect();
    let start = |(rank, &rule)| {
        let post = Post { rank, inboxes: Arc::clone(&inboxes) };
        let settings = Settings { rule, ..Settings::default() };
        Communicator::start_over(post, rank, rules.len(), &settings).unwrap()
    };
    rules.iter().enumerate().map(start).collect()
}

#[test]
fn one_thread_creates_and_drives_every_rank() {
    for size in [1, 2, 6] {
        let mut ranks = Request::wait_all(start(&vec![Rule::Relay; size])).unwrap();
        let requests = ranks.iter_mut().flat_map(start_all);
        Request::wait_all(requests).unwrap().into_iter().for_each(Trial::judge);
    }
}

#[test]
fn a_million_floats() {
    std::thread::scope(|scope| {
        for request in start(&[Rule::Ordered; 2]) {
            scope.spawn(|| workloads::a_million_floats::<Vec<_>>(&mut request.wait().unwrap()));
        }
    });
}

#[test]
fn a_large_array() {
    std::thread::scope(|scope| {
        for request in start(&[Rule::Ordered; 4]) {
            scope.spawn(|| {
                arrays::large().check::<_, Vec<_>, Vec<_>>(&mut request.wait().unwrap(), f64::from)
            });
        }
    });
}

#[test]
fn ranks_must_have_the_same_settings() {
    for request in start(&[Rule::Ordered, Rule::Relay, Rule::Ordered]) {
        assert_eq!(request.wait().unwrap_err().kind(), ErrorKind::Setting);
    }
}

#[test]
fn the_rank_must_exist() {
    for (rank, size) in [(2, 2), (0, 0)] {
        let post = Post { rank, inboxes: Arc::new([]) };
        let error = Communicator::over(post, rank, size, &Settings::default()).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Argument, "{error}");
    }
}

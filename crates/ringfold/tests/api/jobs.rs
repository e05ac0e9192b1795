//! Jobs in which things go wrong, on either transport.

use std::thread;
use std::time::Duration;

use ringfold::{Communicator, Error, ErrorKind, Request, Settings};

use crate::network::Network;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Medium {
    Threads,
    Wire,
}

pub const MEDIA: [Medium; 2] = [Medium::Threads, Medium::Wire];

impl Medium {
    pub fn ranks(self, size: usize, settings: &Settings) -> Vec<Communicator> {
        match self {
            Self::Threads => Communicator::threads(size, settings).unwrap(),
            Self::Wire => Network::new(size as u64).ranks(size, settings),
        }
    }

    /// Runs `body` on a thread for each rank.
    pub fn run<T: Send>(self, size: usize, body: impl Fn(Communicator) -> T + Sync) -> Vec<T> {
        at_once(self.ranks(size, &impatient()), body)
    }
}

/// Settings under which a hang ends, as a timeout.
pub fn impatient() -> Settings {
    Settings { timeout: Some(Duration::from_secs(30)), ..Settings::default() }
}

/// The error of a call that must fail, and not for having hung.
#[track_caller]
pub fn failure<T>(outcome: Result<T, Error>) -> Error {
    let error = outcome.err().expect("the call succeeded");
    assert_ne!(error.kind(), ErrorKind::Timeout, "{error}");
    error
}

/// Another communicator of the same ranks.
pub fn twin(comm: &mut Communicator) -> Communicator {
    comm.with_grid(comm.grid().clone()).unwrap()
}

/// Gives each item a thread, so that their waits overlap.
pub fn at_once<I: Send, T: Send>(
    items: impl IntoIterator<Item = I>,
    body: impl Fn(I) -> T + Sync,
) -> Vec<T> {
    thread::scope(|scope| {
        let threads = Vec::from_iter(items.into_iter().map(|item| scope.spawn(|| body(item))));
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

/// Starts each rank's call on a thread that then ends, one after another, and waits on new threads.
pub fn hand_over<I: Send, T: Send>(
    ranks: impl IntoIterator<Item = I>,
    start: impl Fn(I) -> Request<T> + Sync,
) -> Vec<T> {
    let mut requests = Vec::new();
    for rank in ranks {
        requests.extend(at_once([rank], &start));
        assert!(requests.len() > 1 || !requests[0].test(), "it ended without its peers");
    }
    at_once(requests, |request| request.wait().unwrap())
}

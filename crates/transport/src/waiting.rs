//! What a rank does while it has nothing to do.

use std::time::{Duration, Instant};
use std::{hint, thread};

use crate::Endpoint;

/// One stretch of waiting for a peer.
#[derive(Debug, Default)]
pub struct Waiting {
    polls: u32,
    since: Option<Instant>,
}

/// Polls between two looks at anything else: about a microsecond.
const POLLS_PER_LOOK: u32 = 32;
/// After this long the peer may be waiting for this very core, whatever the rank count says.
const YIELD_AFTER: Duration = Duration::from_micros(50);
/// After this long, a nap delays the call by a negligible share.
const NAP_AFTER: Duration = Duration::from_millis(50);
const NAP: Duration = Duration::from_micros(200);

impl Waiting {
    /// Passes a moment between two polls.
    #[inline]
    pub fn pause(&mut self, endpoint: &Endpoint) {
        self.polls = self.polls.wrapping_add(1);
        if endpoint.crowded || self.polls.is_multiple_of(POLLS_PER_LOOK) {
            return self.look_around(endpoint);
        }
        hint::spin_loop();
    }

    #[cold]
    fn look_around(&mut self, endpoint: &Endpoint) {
        let waited = self.since.get_or_insert_with(Instant::now).elapsed();
        match &endpoint.wire {
            // The peer may be stuck in a send that only this rank's MPI can complete.
            Some(wire) => wire.progress(),
            None if waited > NAP_AFTER => thread::sleep(NAP),
            None => {}
        }
        if endpoint.crowded || waited > YIELD_AFTER {
            thread::yield_now();
        }
    }
}

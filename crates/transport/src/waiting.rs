//! What a thread does between two polls of a call that it is waiting for.

use std::time::{Duration, Instant};
use std::{hint, thread};

use crate::Endpoint;

/// One stretch of waiting for a peer.
#[derive(Debug, Default)]
pub struct Waiting {
    polls: u32,
    since: Option<Instant>,
}

/// Polls between two looks at the clock: about a microsecond.
const POLLS_PER_LOOK: u32 = 32;
/// After this long the peer may be waiting for this very core, whatever the rank count says.
const YIELD_AFTER: Duration = Duration::from_micros(50);
/// After this long, a nap delays the call by a negligible share.
const NAP_AFTER: Duration = Duration::from_millis(50);
const NAP: Duration = Duration::from_micros(200);

impl Waiting {
    /// Passes a moment. Now and then it asks whether anything `has_moved`, which starts a new stretch.
    /// Without an endpoint, nothing is known about the cores.
    #[inline]
    pub fn pause(&mut self, endpoint: Option<&Endpoint>, has_moved: impl FnOnce() -> bool) {
        self.polls = self.polls.wrapping_add(1);
        match endpoint {
            Some(endpoint) if endpoint.crowded || self.polls.is_multiple_of(POLLS_PER_LOOK) => {
                self.since.take_if(|_| has_moved());
                self.give_way(endpoint);
            }
            None if self.polls > POLLS_PER_LOOK => thread::yield_now(),
            _ => hint::spin_loop(),
        }
    }

    #[cold]
    fn give_way(&mut self, endpoint: &Endpoint) {
        let waited = self.since.get_or_insert_with(Instant::now).elapsed();
        match endpoint.wire() {
            Some(wire) if endpoint.crowded || waited > YIELD_AFTER => wire.idle(),
            // A wire's library makes progress only while it is called, so only threads may sleep.
            None if waited > NAP_AFTER => thread::sleep(NAP),
            None if endpoint.crowded || waited > YIELD_AFTER => thread::yield_now(),
            _ => {}
        }
    }
}

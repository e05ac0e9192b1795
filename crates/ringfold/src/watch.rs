//! Turns waits that would never end into errors.
//!
//! A rank that waits looks now and then for notices. After a second, it also tells the peer that it
//! waits for which call it is in. So ranks that disagree find out even when their schedules are so
//! unlike that neither ever reads a message of the other's.

use std::time::{Duration, Instant};

use ring_core::{Error, Rank, Result, Signature};

use crate::group::Group;
use crate::waiting::suspend;

/// Polls between two looks around: about a microsecond.
const POLLS_PER_LOOK: u32 = 32;
const TELL_AFTER: Duration = Duration::from_secs(1);

/// The signatures of a thread's latest calls, for peers that are still in one of them.
#[derive(Default)]
pub(crate) struct History {
    /// Each with the id of its group's topology. That of its channel is unique only within a site.
    calls: [(u64, Signature); 16],
    made: usize,
}

/// Watches over one call.
pub(crate) struct Watch<'a> {
    group: &'a Group,
    history: &'a History,
    signature: &'a Signature,
    polls: u32,
    stall: Option<Stall>,
}

struct Stall {
    since: Instant,
    /// How long it must last for the next report to its peer.
    tell_at: Duration,
    warned: bool,
}

impl History {
    /// Adds a call. Returns true every so often, when it is time to look for notices even if the
    /// call does not wait: a rank that only sends must learn some time.
    #[inline]
    pub fn add(&mut self, group: &Group, signature: &Signature) -> bool {
        self.calls[self.made % self.calls.len()] = (group.topology.id(), *signature);
        self.made += 1;
        self.made.is_multiple_of(256)
    }

    /// Acts on the notices for a group. `latest` is the number of this rank's latest call on it.
    #[cold]
    pub fn read_notices(&self, group: &Group, latest: u32) -> Result<()> {
        let channel = &group.channel;
        channel.endpoint().poll();
        while let Some((peer, theirs)) = channel.take_waiter(latest) {
            let same_call = |(id, ours): &&(u64, Signature)| {
                *id == group.topology.id() && ours.sequence() == theirs.sequence()
            };
            match self.calls.iter().find(same_call) {
                Some(&(_, ours)) if ours.contradicts(&theirs) => {
                    return Err(Error::Mismatch { peer, ours, theirs });
                }
                _ => {}
            }
        }
        channel.take_failure().map_or(Ok(()), |peer| Err(Error::PeerGone { peer }))
    }
}

impl<'a> Watch<'a> {
    #[inline]
    pub fn new(group: &'a Group, history: &'a History, signature: &'a Signature) -> Self {
        Self { group, history, signature, polls: 0, stall: None }
    }

    /// Suspends a call that is waiting for `peer`, unless it must end. `moved` says whether it has
    /// made progress since it last waited.
    #[inline]
    pub async fn wait(&mut self, moved: bool, peer: Option<Rank>) -> Result<()> {
        self.tick(moved, peer)?;
        suspend(moved).await;
        Ok(())
    }

    /// As [`wait`](Self::wait), for a caller that passes the time itself.
    #[inline]
    pub fn tick(&mut self, moved: bool, peer: Option<Rank>) -> Result<()> {
        if moved {
            self.stall = None;
        }
        if self.group.has_failed() {
            return Err(Error::Aborted);
        }
        self.polls = self.polls.wrapping_add(1);
        if self.group.site.endpoint.is_crowded() || self.polls.is_multiple_of(POLLS_PER_LOOK) {
            self.look_around(peer)?;
        }
        Ok(())
    }

    #[cold]
    fn look_around(&mut self, peer: Option<Rank>) -> Result<()> {
        let Self { group, history, signature, .. } = *self;
        history.read_notices(group, signature.sequence())?;
        let fresh = || Stall { since: Instant::now(), tell_at: TELL_AFTER, warned: false };
        let stall = self.stall.get_or_insert_with(fresh);
        let waited = stall.since.elapsed();
        let Some(peer) = peer else { return Ok(()) };

        if waited >= stall.tell_at {
            // Often at first, to notice a death soon; then ever less, so that notices cannot pile up.
            stall.tell_at = waited + (waited / 4).max(TELL_AFTER);
            group.channel.tell_waiting(peer, signature)?;
        }
        let settings = &group.site.settings;
        let timeout = || Error::Timeout { call: *signature, peer, seconds: waited.as_secs() };
        if settings.timeout.is_some_and(|limit| waited >= limit) {
            return Err(timeout());
        }
        if waited >= group.site.warn_after && !std::mem::replace(&mut stall.warned, true) {
            let (rank, size, seconds) =
                (group.topology.rank(), group.topology.size(), waited.as_secs());
            let cure = "it goes on waiting; RINGFOLD_TIMEOUT would make this an error";
            crate::say(format_args!(
                "rank {rank} of {size} has waited {seconds} s for rank {peer} in call {signature}; {cure}"
            ));
        }
        Ok(())
    }
}

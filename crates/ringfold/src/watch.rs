//! Turns waits that would never end into errors.
//!
//! A rank that waits looks now and then for notices. After a second, it also finds out which call the
//! peer that it waits for has made. So ranks that disagree learn of it even when their schedules are so
//! unlike that neither ever reads a message of the other's.

use std::time::{Duration, Instant};

use ring_core::{Error, Rank, Result, Signature};

use crate::group::Group;
use crate::waiting::note_progress;

/// Polls between two looks around: about a microsecond.
const POLLS_PER_LOOK: u32 = 32;
const ENQUIRE_EVERY: Duration = Duration::from_secs(1);

/// Watches over one call.
pub(crate) struct Watch<'a> {
    group: &'a Group,
    signature: &'a Signature,
    polls: u32,
    stall: Option<Stall>,
}

/// A stretch without progress.
struct Stall {
    since: Instant,
    enquiries: u32,
    warned: bool,
}

impl<'a> Watch<'a> {
    #[inline]
    pub fn new(group: &'a Group, signature: &'a Signature) -> Self {
        Self { group, signature, polls: 0, stall: None }
    }

    /// Accepts that the call must wait for `peer`, unless it must end. `moved` says whether it has made
    /// progress since it last waited.
    #[inline]
    pub fn allow(&mut self, moved: bool, peer: Option<Rank>) -> Result<()> {
        if moved {
            self.stall = None;
            note_progress();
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
        let Self { group, signature: &call, .. } = *self;
        group.channel.read_notices()?;
        let fresh = || Stall { since: Instant::now(), enquiries: 0, warned: false };
        let stall = self.stall.get_or_insert_with(fresh);
        let waited = stall.since.elapsed();
        let Some(peer) = peer else { return Ok(()) };

        if waited >= ENQUIRE_EVERY * (stall.enquiries + 1) {
            stall.enquiries += 1;
            group.channel.enquire(peer, &call, stall.enquiries)?;
        }
        // A rank that has finished may wait any time for those that still have work.
        if call.is_farewell() {
            return Ok(());
        }
        let seconds = waited.as_secs();
        if group.site.settings.timeout.is_some_and(|limit| waited >= limit) {
            return Err(Error::Timeout { call, peer, seconds });
        }
        if waited >= group.site.warn_after && !std::mem::replace(&mut stall.warned, true) {
            let (rank, size) = (group.topology.rank(), group.topology.size());
            let cure = "it goes on waiting; RINGFOLD_TIMEOUT would make this an error";
            crate::say(format_args!(
                "rank {rank} of {size} has waited {seconds} s for rank {peer} in call {call}; {cure}"
            ));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader};
    use std::process::{Command, Stdio};
    use std::sync::Arc;
    use std::{env, io, thread};

    use super::*;
    use crate::{Communicator, Op, Settings};

    const CHILD: &str = "WATCH_TEST_CHILD";

    /// Rank 1 comes once standard input has closed.
    fn keep_rank_0_waiting() {
        let mut ranks = Communicator::threads(2, &Settings::default()).unwrap();
        let site = &mut Arc::get_mut(&mut ranks[0].group).unwrap().site;
        Arc::get_mut(site).unwrap().warn_after = Duration::from_millis(50);
        let sum = |mut comm: Communicator| {
            let mut data = [1.0; 3];
            comm.all_reduce_in_place(&mut data, Op::Sum).unwrap();
            assert_eq!(data, [2.0; 3]);
        };
        let (late, early) = (ranks.remove(1), ranks.remove(0));
        let early = thread::spawn(move || sum(early));
        io::read_to_string(io::stdin()).unwrap();
        sum(late);
        early.join().unwrap();
    }

    #[test]
    fn a_long_wait_is_announced_once_and_goes_on() {
        if env::var_os(CHILD).is_some() {
            return keep_rank_0_waiting();
        }
        let mut child = Command::new(env::current_exe().unwrap())
            .args(["--exact", "watch::tests::a_long_wait_is_announced_once_and_goes_on"])
            .env(CHILD, "1")
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut lines =
            BufReader::new(child.stderr.take().unwrap()).lines().map(io::Result::unwrap);
        let warning = lines.next().unwrap();
        thread::sleep(Duration::from_millis(300));
        assert!(child.wait().unwrap().success());
        assert!(warning.starts_with("ringfold: rank 0 of 2 has waited "), "{warning}");
        assert!(warning.contains("(3 x f64, sum, ordered); it goes on waiting"), "{warning}");
        assert!(warning.contains(" s for rank 1 in call #0 all"), "{warning}");
        assert_eq!(lines.next(), None);
    }
}

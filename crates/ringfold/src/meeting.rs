//! Barriers among ranks of a job that have no communicator in common.

use std::pin::pin;
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::Duration;

use cartesian::Grid;
use ring_core::{Purpose, Rank, Rule};
use transport::Address;

use crate::call::Turn;
use crate::group::Group;
use crate::site::Site;
use crate::waiting::{block_on, poll_once};
use crate::{Call, Error, Result, Stream};

/// All share one tag, so a rank may be in only one at a time. Once one has failed, stray messages
/// could mislead the next, and so that fails too.
#[derive(Default)]
pub(crate) struct Meetings(OnceLock<Error>);

impl Meetings {
    /// Waits, as a collective would, until all these `ranks` have come.
    pub fn meet(&self, site: &Arc<Site>, ranks: &[Rank]) -> Result<()> {
        self.0.get().cloned().map_or(Ok(()), Err)?;
        let met = block_on(
            Some(&site.endpoint),
            barrier(&group(site, ranks.iter().copied()), 0, Purpose::Meeting),
        );
        met.map_err(|error| self.0.get_or_init(|| error).clone())
    }

    /// Answers the questions of ranks on other nodes, until none of the job's `ranks` can have any more.
    /// Those on this node need no answers, since they can see this rank's calls and its departure.
    pub fn take_leave(&self, site: &Arc<Site>, ranks: usize) -> Result<()> {
        /// Others may still have work, and a use for this core.
        const NAP: Duration = Duration::from_micros(100);
        if site.endpoint.neighbours_all(ranks) {
            return Ok(());
        }
        let everyone = &group(site, 0..ranks);
        everyone.channel.log_leave();
        if let Some(error) = self.0.get() {
            return Err(everyone.fail(error.clone()));
        }
        // Under the number of a meeting, it would contradict every earlier one of the same ranks.
        let mut farewell = pin!(barrier(everyone, 1, Purpose::Farewell));
        loop {
            match poll_once(farewell.as_mut()) {
                Some(outcome) => return outcome,
                None => thread::sleep(NAP),
            }
        }
    }
}

fn group(site: &Arc<Site>, ranks: impl Iterator<Item = Rank>) -> Group {
    let members = Vec::from_iter(ranks.map(Address::meeting));
    Group::under(
        None,
        Arc::clone(site),
        site.endpoint.meeting_tag(),
        &members,
        Grid::for_ranks(members.len()),
    )
}

async fn barrier(group: &Group, sequence: u32, purpose: Purpose) -> Result<()> {
    let turn =
        Turn { sequence, rule: Rule::Ordered, stream: Stream::DEFAULT, purpose: Some(purpose) };
    group.perform(&Call::BARRIER, turn).await?;
    // A member that gave up waiting has left its messages behind.
    Ok(group.channel.read_notices()?)
}

//! Turns waits that would never end into errors.
//!
//! A rank that waits looks now and then for notices. After a second, it also finds out which call the
//! peer that it waits for has made. So ranks that disagree learn of it even when their schedules are so
//! unlike that neither ever reads a message of the other's.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use ring_core::{Error, Rank, Result, Signature};
use transport::{Channel, Link, Name};

use super::progress::note_progress;

const ENQUIRE_EVERY: Duration = Duration::from_secs(1);

static IS_CALLED_OFF: OnceLock<fn(Name) -> bool> = OnceLock::new();

/// Has every call that waits long ask whether its communicator `is_called_off`, and fail if so.
pub fn call_off_if(is_called_off: fn(Name) -> bool) {
    IS_CALLED_OFF.get_or_init(|| is_called_off);
}

/// Watches over the calls of a workspace.
#[derive(Default)]
pub(crate) struct StallDetector(Option<Stall>);

/// A value that changes whenever a call advances.
pub(crate) type Position = (usize, [usize; 2]);

/// A stretch without progress.
struct Stall {
    /// The call's communicator, its number and its position.
    at: (Name, u32, Position),
    since: Instant,
    enquiries: u32,
    warned: bool,
}

/// How long a rank waits for a peer before it says so, and before it gives up.
#[derive(Clone, Copy)]
pub(crate) struct Patience {
    pub warn_after: Duration,
    pub timeout: Option<Duration>,
}

impl StallDetector {
    /// Accepts that a `call`, which has got to a position, must wait for `peer`, unless it must end.
    #[cold]
    pub fn look_around(
        &mut self,
        (channel, &call): (&Channel, &Signature),
        link: &mut Link<'_>,
        (at, peer): (Position, Option<Rank>),
        patience: Patience,
    ) -> Result<()> {
        channel.read_notices()?;
        let at = (channel.name(), call.sequence(), at);
        let stall = match &mut self.0 {
            Some(stall) if stall.at == at => stall,
            stall => {
                note_progress();
                stall.insert(Stall { at, since: Instant::now(), enquiries: 0, warned: false })
            }
        };
        let waited = stall.since.elapsed();
        let Some(peer) = peer else { return Ok(()) };

        if waited >= ENQUIRE_EVERY * (stall.enquiries + 1) {
            stall.enquiries += 1;
            if !call.is_farewell() && IS_CALLED_OFF.get().is_some_and(|ask| ask(channel.name())) {
                return Err(Error::PeerGone { peer });
            }
            link.enquire(peer, stall.enquiries)?;
        }
        // A rank that has finished may wait any time for those that still have work.
        if call.is_farewell() {
            return Ok(());
        }
        let seconds = waited.as_secs();
        if patience.timeout.is_some_and(|limit| waited >= limit) {
            return Err(Error::Timeout { call, peer, seconds });
        }
        if waited >= patience.warn_after && !std::mem::replace(&mut stall.warned, true) {
            let (rank, size) = (channel.members().rank(), channel.size());
            let cure = "it goes on waiting; RINGFOLD_TIMEOUT would make this an error";
            crate::say(format_args!(
                "rank {rank} of {size} has waited {seconds} s for rank {peer} in call {call}; {cure}"
            ));
        }
        Ok(())
    }
}

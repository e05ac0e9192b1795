//! How a channel's members learn that they disagree, or that one of them has failed.

use ring_core::{Error, Rank, Result, Signature};

use super::{Channel, Via};
use crate::Ticket;
use crate::call_log::CallLog;
use crate::control::Notice;

/// What a member knows of its channel's end.
#[derive(Default)]
pub(super) struct Failure {
    /// Whether all members have been told, by this one or another.
    is_known: bool,
    /// The sends that its failed call had started from buffers that are not the wire's own.
    unfinished: Vec<Ticket>,
}

impl Channel {
    /// Finds out whether `peer` has died, or has made another call than the one that has waited for it
    /// through this many `enquiries`. From another node, the answer comes later, as a notice. Only a
    /// root `knows_length`, if lengths are uneven.
    pub(crate) fn enquire(
        &self,
        peer: Rank,
        call: &Signature,
        knows_length: bool,
        enquiries: u32,
    ) -> Result<()> {
        // A send may wait for several members at once, and any of this node's is cheap to look up.
        self.compare_logs(std::iter::once(peer).chain(0..self.size()), call)?;
        match (self.route(peer).via(), &self.endpoint().mailbox) {
            (Via::Mailbox(local), Some(mailbox)) if mailbox.has_died(local) => {
                return Err(Error::PeerGone { peer });
            }
            // A question keeps, unless very many crowd it out.
            (Via::Wire(_), _) if enquiries.is_power_of_two() => {
                let kind = if knows_length { Notice::ROOTS_QUESTION } else { Notice::QUESTION };
                self.tell(peer, self.notice(kind, peer, *call));
            }
            _ => {}
        }
        Ok(())
    }

    /// Finds out whether any of these `peers` that is on the node has made another call than this one.
    pub fn compare_logs(
        &self,
        mut peers: impl Iterator<Item = Rank>,
        call: &Signature,
    ) -> Result<()> {
        peers.try_for_each(|peer| {
            let theirs = self.log_of(peer).and_then(|it| it.read(self.name.0, call.sequence()));
            let other = theirs.filter(|theirs| theirs.contradicts(call));
            other.map_or(Ok(()), |theirs| Err(Error::Mismatch { peer, ours: *call, theirs }))
        })
    }

    /// Traces an error back to the first call on which this member and the peer at fault differ, if
    /// that is on record. A peer that only sent in it may since have left, or gone on to another.
    pub fn explain(&self, error: Error) -> Error {
        let (peer, seen) = match error {
            Error::PeerGone { peer } => (peer, None),
            Error::Mismatch { peer, ours, theirs } if ours.sequence() != theirs.sequence() => {
                (peer, Some(theirs))
            }
            _ => return error,
        };
        let dispute = |ours: Signature| {
            let logged = || self.log_of(peer)?.read(self.name.0, ours.sequence());
            let theirs = seen.filter(|seen| seen.sequence() == ours.sequence()).or_else(logged)?;
            (theirs.contradicts(&ours) && !theirs.is_farewell()).then_some((ours, theirs))
        };
        let first =
            self.page().calls(self.name.0).filter_map(dispute).min_by_key(|it| it.0.sequence());
        first.map_or(error, |(ours, theirs)| Error::Mismatch { peer, ours, theirs })
    }

    /// Ends the channel, and tells every other member unless one of them has. If ranks disagree, they
    /// hear this one's `disputed` call, since they may have the other.
    pub fn fail(&self, disputed: Option<Signature>) {
        let kind = if disputed.is_some() { Notice::DISPUTE } else { Notice::FAILURE };
        let notice = self.notice(kind, self.members.rank, disputed.unwrap_or_default());
        if !std::mem::replace(&mut self.failure.lock().is_known, true) {
            (0..self.size())
                .filter(|&peer| peer != self.members.rank)
                .for_each(|peer| self.tell(peer, notice));
        }
    }

    /// Answers questions about any channel, and gives any bad news about this one.
    #[cold]
    pub fn read_notices(&self) -> Result<()> {
        let endpoint = self.endpoint();
        endpoint.poll();
        let Some(notice) = endpoint.control.take(endpoint.rank, self.name.0) else { return Ok(()) };
        let (peer, [ours, theirs]) = (notice.member as Rank, notice.calls);
        if notice.kind == Notice::ANSWER {
            return Err(Error::Mismatch { peer, ours, theirs });
        }
        self.failure.lock().is_known = true;
        match endpoint.log().read(self.name.0, theirs.sequence()) {
            Some(ours) if notice.kind == Notice::DISPUTE && ours.contradicts(&theirs) => {
                Err(Error::Mismatch { peer, ours, theirs })
            }
            _ => Err(Error::PeerGone { peer }),
        }
    }

    /// Whether the wire has finished with every buffer that a failed call had lent it.
    pub fn has_drained(&self) -> bool {
        let Some(wire) = self.endpoint().wire() else { return true };
        let unfinished = &mut self.failure.lock().unfinished;
        for mut send in std::mem::take(unfinished) {
            match wire.test(&mut send) {
                Ok(false) => unfinished.push(send),
                Ok(true) => {}
                Err(_) => wire.forget_send(send),
            }
        }
        unfinished.is_empty()
    }

    /// Takes over a send that a failing call has lent its bytes to.
    pub(crate) fn adopt_send(&self, send: Ticket) {
        self.failure.lock().unfinished.push(send);
    }

    fn log_of(&self, peer: Rank) -> Option<&CallLog> {
        let Via::Mailbox(local) = self.route(peer).via() else { return None };
        Some(self.endpoint().mailbox.as_ref()?.log(Some(local)))
    }

    fn notice(&self, kind: u32, member: Rank, call: Signature) -> Notice {
        let (member, asker) = (member as u32, self.endpoint().rank as u64);
        Notice { channel: self.name.0, kind, member, asker, calls: [call; 2] }
    }

    fn tell(&self, peer: Rank, notice: Notice) {
        let endpoint = self.endpoint();
        endpoint.control.send(endpoint.wire(), self.members.in_job(peer), notice);
    }
}

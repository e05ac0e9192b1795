//! Keeps ranks in step when a front's calls are not one to one with the communicator's.

use ring_core::{Purpose, Rule, Signature};

use crate::run::Run;
use crate::waiting::block_on;
use crate::{Call, Communicator, Result};

impl Communicator {
    /// Fails unless every member is about to carry out the same `whole`, whose buffers are ignored.
    /// Collective.
    ///
    /// It comes before a call that is cut into several, since unlike calls can have like pieces.
    pub fn announce(&mut self, whole: &Call<'_>) -> Result<()> {
        self.finish_earlier_calls();
        let (turn, group) = (self.next_turn(), &*self.group);
        let rule = whole.collective.rule(whole.reduction, turn.rule);
        let signature =
            &Signature::new(turn.sequence, &whole.schedule(&group.topology, rule), whole.reduction);
        let barrier = Run { group, call: &Call::BARRIER, rule: Rule::Ordered, signature };
        let agreement =
            group.conduct(signature, async |space| barrier.on_host(&mut space.host, None).await);
        block_on(Some(&group.site.endpoint), agreement)
    }

    /// Counts a call that this member has refused, so that its next is not mistaken for that one.
    ///
    /// If all members refuse it they can go on. Otherwise they disagree.
    pub fn forgo(&mut self) {
        self.log_instead_of_a_call(Purpose::Refusal);
    }
}

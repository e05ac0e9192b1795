//! A short blocking call that the thread has just made before.
//!
//! Most calls are such, and checking one and setting up its future would take longer than its messages
//! do. So a repeat goes straight to the executor, with what the earlier call has left beside its plan.

use device::{Driver, Location};
use ring_core::{Buffers, Host};
use transport::Link;

use crate::Call;
use crate::call::Turn;
use crate::group::Group;
use crate::run::{Unfinished, advance};
use crate::waiting::wait_until;
use crate::watch::Watch;
use crate::workspace::{Engine, HostSpace, Workspace};

impl Group {
    /// Runs a call to its end if it is a repeat, and returns whether it was. Any failure is the group's.
    ///
    /// # Safety
    ///
    /// The pointers must be as [`Call`] says, and all earlier calls must have ended.
    #[inline(always)]
    pub unsafe fn repeat(&self, call: &Call<'_>, turn: Turn) -> bool {
        let HostSpace { engine: Engine { plans, executor }, link: state, scratch, working } =
            &mut Workspace::borrow().host;
        let rule = call.collective.rule(call.reduction, turn.rule);
        let Some((repeat, plan)) = plans.repeat(&self.topology, call, rule) else { return false };
        let Call { input, output, .. } = *call;
        let pageable = |driver: &dyn Driver| {
            [input, output].iter().all(|&start| driver.locate(start) == Location::Pageable)
        };
        if turn.purpose.is_some() || self.has_failed() || !self.site.driver.is_none_or(pageable) {
            return false;
        }

        repeat.signature.renumber(turn.sequence);
        let (signature, memory) = (&repeat.signature, &mut Host::new(repeat.kernel, None, working));
        let buffers =
            &Buffers { input, output, scratch: scratch.first(plan.scratch_bytes()).as_mut_ptr() };
        let (unfinished, watch) =
            (Unfinished::begin(self, signature), &mut Watch::new(self, signature));
        let mut link = Link::begin(&self.channel, signature, state);
        executor.rewind();
        // An error is handled where it arises, since passing its many bytes on would stall the others.
        let ended = wait_until(Some(&self.site.endpoint), || {
            // SAFETY: the caller vouches for its buffers, and the scratch space is the plan's size.
            match unsafe { advance(plan, buffers, executor, &mut link, memory, watch) } {
                Ok(ended) => ended.then_some(true),
                Err(error) => {
                    self.fail(error.into());
                    Some(false)
                }
            }
        });
        if ended {
            link.finish();
            unfinished.end(turn.sequence);
        }
        true
    }
}

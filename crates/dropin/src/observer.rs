//! Taking note of the program's calls, for a record or the report, whoever carries them out.

use std::ops::Range;
use std::time::{Duration, Instant};

use libmpi::Mpi;
use ringfold::raw::Recorded;

use crate::arguments::{Arguments, Lowered, Member};
use crate::communicators::Known;
use crate::failure::{Failure, Result, contain};
use crate::recording::{Description, Recording};
use crate::report::{Function, Outcome, Report};

/// It has at least one of the two.
pub struct Observer {
    pub recording: Option<Recording>,
    pub report: Option<Report>,
}

/// A call, which may be made again if it is persistent.
pub struct Observed {
    report: Option<&'static Report>,
    function: Function,
    pub outcome: Outcome,
    /// Those of its input or its output, whichever is longer.
    bytes: usize,
    description: Option<Description>,
    recorded: Option<Recorded>,
    /// When it began, if it is timed for a report.
    since: Option<Instant>,
    /// The time that the program has spent in MPI for it.
    pub spent: Duration,
}

impl Observer {
    pub fn observe(&'static self, function: Function) -> Observed {
        let (report, outcome) = (self.report.as_ref(), Outcome::Served);
        let (bytes, description, recorded, spent) = Default::default();
        let since = report.map(|_| Instant::now());
        Observed { report, function, outcome, bytes, description, recorded, since, spent }
    }

    /// Finds out what a call does. One with bad arguments gets no entry, and is refused later.
    ///
    /// # Safety
    /// As for the MPI function.
    pub unsafe fn describe(
        &self,
        call: &mut Observed,
        mpi: &Mpi,
        (known, is_persistent): (&Known, bool),
        arguments: &impl Arguments,
    ) -> Result<()> {
        let journal =
            self.recording.as_ref().map(|it| it.journal(known, None)).transpose()?.flatten();
        let comm = known.comm;
        let member = Member { mpi, comm, known, rank: mpi.rank(comm)?, ranks: mpi.size(comm)? };
        // Ranks may start those in any order, so each counts as a communicator of its own.
        let journal = journal
            .map(|it| if is_persistent { it.child(0..member.ranks as u32).into() } else { it });
        let describe = |lowered: &Lowered<'_>| {
            let extents = lowered.args.extents((member.rank, member.ranks));
            call.bytes =
                extents.iter().map(|runs| runs.iter().map(Range::len).sum()).fold(0, usize::max);
            call.description =
                journal.map(|it| Description::new(mpi, it, (call.function, lowered), extents));
            Ok(())
        };
        // SAFETY: the caller's promise.
        unsafe { arguments.lower(&member, describe) }.ok();
        Ok(())
    }
}

impl Observed {
    /// # Safety
    /// The program must be making the call.
    pub unsafe fn begin(&mut self) -> Result<()> {
        // SAFETY: the caller's promise.
        self.description.iter().try_for_each(|it| unsafe { it.begin(&mut self.recorded) })?;
        self.since = self.report.map(|_| Instant::now());
        Ok(())
    }

    /// Takes note that the function which began it returns.
    pub fn pause(&mut self) {
        self.spent = self.since.map(|since| since.elapsed()).unwrap_or_default();
    }

    /// Counts it, and writes its entry unless it has failed.
    ///
    /// # Safety
    /// The program must have yet to learn that it has ended.
    pub unsafe fn end(&mut self) {
        let Self { function, outcome, bytes, spent, .. } = *self;
        self.report.inspect(|report| report.count(function, outcome, bytes, spent));
        if let Some(recorded) = self.recorded.as_mut().filter(|_| outcome != Outcome::Failed) {
            // SAFETY: the caller's promise.
            contain::<_, Failure>(|| Ok(unsafe { recorded.end() }?)).ok();
        }
        self.recorded = None;
    }
}

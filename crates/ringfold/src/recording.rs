//! Entries in a record for the calls that a program makes. Those of set-up have none.

use std::ops::Range;

use record::{Digest, Entry, Header, Journal};
use ring_core::{Extent, Rank};

use crate::buffer::Span;
use crate::call::Turn;
use crate::group::Group;
use crate::site::Site;
use crate::transfer::Route;
use crate::{Call, Error, Result, Stream};

/// The start and the length of each run of bytes that a call touches in one buffer.
type Runs = Vec<(*const u8, usize)>;

impl Site {
    /// Starts recording if the settings ask for that, as `rank` of a job of `ranks`. The site's own
    /// ranks are `members` of that job.
    pub(crate) fn record(
        &self,
        (rank, ranks): (Rank, usize),
        members: impl ExactSizeIterator<Item = Rank>,
    ) -> Result<()> {
        let Some(directory) = &self.settings.record else { return Ok(()) };
        let engine = format!("ringfold with {}", self.settings.shared());
        let header = Header { rank: rank as u32, ranks: ranks as u32, engine };
        let root = Journal::root(directory, "api", header)?;
        self.journal.get_or_init(|| root.child(members.map(|rank| rank as u32)));
        Ok(())
    }
}

impl From<record::Error> for Error {
    fn from(error: record::Error) -> Self {
        Self::Setting { name: "RINGFOLD_RECORD".into(), problem: error.to_string() }
    }
}

impl Group {
    /// Starts the entry of a call, while the program's frame is still on the stack.
    pub(crate) fn begin_entry(&self, call: &Call<'_>) -> Option<Entry> {
        let Call { collective, reduction, count, root, .. } = *call;
        let (journal, root) = (self.journal.as_ref()?, collective.has_root().then_some(root));
        match reduction.map(|reduction| (reduction.as_builtin(), reduction.element_bytes())) {
            Some((Some(kernel), _)) => {
                let (element, op) = (kernel.element, kernel.op);
                journal.begin(format_args!("{collective} {element} {op}"), count, root)
            }
            Some((None, bytes)) => {
                journal.begin(format_args!("{collective} {bytes}-byte custom"), count, root)
            }
            None => journal.begin(format_args!("{collective} bytes"), count, root),
        }
    }

    /// Performs a call, and writes its `entry` if it has one and succeeds.
    pub(crate) async fn perform_recorded(
        &self,
        call: &Call<'_>,
        turn: Turn,
        entry: Option<Entry>,
    ) -> Result<()> {
        let runs = |buffer: *const u8, extent| {
            let size = call.element_bytes();
            let run = |at: &Range<usize>| (buffer.wrapping_add(at.start * size), at.len() * size);
            match extent {
                Extent::Bytes(len) => vec![(buffer, len)],
                Extent::Chunks => call.chunks.iter().map(run).collect(),
            }
        };
        let entry = entry.map(|entry| {
            let [reads, writes] = call.schedule(&self.topology, turn.rule).extents();
            (entry, [runs(call.input, reads), runs(call.output, writes)])
        });
        self.recorded(entry, turn.stream, self.perform(call, turn)).await
    }

    /// As [`begin_entry`](Self::begin_entry).
    pub(crate) fn begin_transfer_entry(
        &self,
        route: &Route,
        [input, _]: [Span; 2],
    ) -> Option<Entry> {
        self.journal.as_ref()?.begin(
            format_args!("{} bytes", route.transit),
            input.bytes,
            route.root,
        )
    }

    /// As [`perform_recorded`](Self::perform_recorded).
    pub(crate) async fn transfer_recorded(
        &self,
        route: &Route,
        spans: [Span; 2],
        turn: Turn,
        entry: Option<Entry>,
    ) -> Result<()> {
        let runs = |side: usize| {
            let (buffer, len) = (spans[side].start.cast_const(), spans[side].bytes);
            let run = |at: &Range<usize>| (buffer.wrapping_add(at.start), at.len());
            match &route.footprint {
                Some(footprint) => footprint[side].iter().map(run).collect(),
                None => vec![(buffer, len)],
            }
        };
        let entry = entry.map(|entry| (entry, [0, 1].map(runs)));
        self.recorded(
            entry,
            spans[0].stream.unwrap_or(turn.stream),
            self.transfer(route, spans, turn),
        )
        .await
    }

    /// Runs a call between taking the digests of its input and of its output.
    async fn recorded(
        &self,
        entry: Option<(Entry, [Runs; 2])>,
        stream: Stream,
        call: impl Future<Output = Result<()>>,
    ) -> Result<()> {
        let (Some((entry, [reads, writes])), Some(journal)) = (entry, &self.journal) else {
            return call.await;
        };
        let digest = |runs: Runs| {
            let mut digest = Digest::default();
            // SAFETY: the call vouches for these bytes, which are those that it touches.
            let add =
                |(start, len)| unsafe { digest.add_memory((self.site.driver, stream), start, len) };
            let outcome = runs.into_iter().try_for_each(add);
            outcome.map(|()| digest.value()).map_err(|error| self.fail(error.into()))
        };
        let input = digest(reads)?;
        call.await?;
        journal.end(entry, input, digest(writes)?);
        Ok(())
    }
}

//! Entries in a record for the calls that a program makes. Those of set-up have none.

use record::{Digest, Entry, Header, Journal};
use ring_core::{Extent, Rank};

use crate::call::Turn;
use crate::group::Group;
use crate::site::Site;
use crate::{Call, Error, Result};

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
        let (Some(entry), Some(journal)) = (entry, &self.journal) else {
            return self.perform(call, turn).await;
        };
        let digest = |buffer: *const u8, extent| {
            let (mut digest, size) = (Digest::default(), call.element_bytes());
            // SAFETY: the call vouches for these bytes, which are those that it touches.
            let mut add = |skipped, len| unsafe {
                digest.add_memory(
                    (self.site.driver, turn.stream),
                    buffer.wrapping_add(skipped),
                    len,
                )
            };
            let outcome = match extent {
                Extent::Bytes(len) => add(0, len),
                Extent::Chunks => {
                    call.chunks.iter().try_for_each(|at| add(at.start * size, at.len() * size))
                }
            };
            outcome.map(|()| digest.value()).map_err(|error| self.fail(error.into()))
        };
        let [reads, writes] = call.schedule(&self.topology, turn.rule).extents();
        let input = digest(call.input, reads)?;
        self.perform(call, turn).await?;
        journal.end(entry, input, digest(call.output, writes)?);
        Ok(())
    }
}

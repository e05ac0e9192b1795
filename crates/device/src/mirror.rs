//! Packing and unpacking a buffer that only a GPU can reach, through a mirror of it on the host.

use std::ops::Range;

use ring_core::{Layout, Pack, Result, Runs};

use crate::{Context, Driver, Stream};

/// How much memory the runs in the mirror may span.
const MIRROR_BYTES: isize = 1 << 20;
/// A hole up to this long is copied along with the data, which is cheaper than another copy.
const BRIDGED_BYTES: isize = 32 << 10;

/// The way to a buffer on a GPU, dense or not. Each copy follows the work on its stream.
pub struct Mirror {
    driver: &'static dyn Driver,
    context: Context,
    stream: Stream,
    layout: Layout,
}

/// Runs that lie close enough together to cross in one copy, as offsets from the buffer's address.
#[derive(Default)]
struct Cluster {
    span: Range<isize>,
    runs: Vec<Range<isize>>,
}

impl Mirror {
    /// For a buffer in `context`, which is dense if it has no `layout`.
    pub fn new(
        driver: &'static dyn Driver,
        context: Context,
        stream: Stream,
        layout: Option<&Layout>,
    ) -> Self {
        Self { driver, context, stream, layout: layout.cloned().unwrap_or(Layout::run(usize::MAX)) }
    }

    /// Gives `cross` each cluster of `part` of the stream, with the place of its bytes in that part.
    /// A cluster has no holes longer than `hole`.
    fn for_each(
        &self,
        part: Range<usize>,
        hole: isize,
        mut cross: impl FnMut(&Cluster, usize) -> Result<()>,
    ) -> Result<()> {
        let (mut cluster, mut done, mut outcome) = (Cluster::default(), 0, Ok(()));
        let mut flush = |cluster: &mut Cluster| {
            if outcome.is_ok() && !cluster.runs.is_empty() {
                outcome = cross(cluster, done);
            }
            done += cluster.runs.drain(..).map(|run| run.len()).sum::<usize>();
        };
        self.layout.for_each(part, &mut |Runs { offset, len, count, stride }| {
            for start in (0..count as isize).map(|index| offset + index * stride) {
                let run = start..start + len as isize;
                if !cluster.admits(&run, hole) {
                    flush(&mut cluster);
                    cluster.span = run.clone();
                }
                cluster.span = cluster.span.start.min(run.start)..cluster.span.end.max(run.end);
                cluster.runs.push(run);
            }
        });
        flush(&mut cluster);
        outcome
    }

    /// # Safety
    ///
    /// As for [`Driver::copy`].
    unsafe fn copy(&self, from: *const u8, to: *mut u8, len: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.driver.copy(self.context, self.stream, from, to, len) }
    }
}

impl Pack for Mirror {
    fn layout(&self) -> &Layout {
        &self.layout
    }

    unsafe fn pack(&self, base: *const u8, part: Range<usize>, to: *mut u8) -> Result<()> {
        // From `MPI_BOTTOM`, a hole may be the space between two allocations.
        let (hole, mut mirror) = (if base.is_null() { 0 } else { BRIDGED_BYTES }, Vec::new());
        // SAFETY: the caller's promise, and the mirror holds the span.
        self.for_each(part, hole, |Cluster { span, runs }, done| unsafe {
            let (from, mut to) = (base.wrapping_offset(span.start), to.add(done));
            if runs.len() == 1 {
                return self.copy(from, to, span.len());
            }
            mirror.resize(span.len(), 0);
            self.copy(from, mirror.as_mut_ptr(), span.len())?;
            for run in runs {
                to.copy_from_nonoverlapping(
                    mirror.as_ptr().offset(run.start - span.start),
                    run.len(),
                );
                to = to.add(run.len());
            }
            Ok(())
        })
    }

    unsafe fn unpack(&self, from: *const u8, base: *mut u8, part: Range<usize>) -> Result<()> {
        // A hole may be data that another stream is writing. Only padding may go back as it came.
        let (hole, mut mirror) =
            (if self.layout.is_padded() { BRIDGED_BYTES } else { 0 }, Vec::new());
        // SAFETY: as above.
        self.for_each(part, hole, |Cluster { span, runs }, done| unsafe {
            let (mut from, to) = (from.add(done), base.wrapping_offset(span.start));
            if runs.len() == 1 {
                return self.copy(from, to, span.len());
            }
            mirror.resize(span.len(), 0);
            if hole > 0 {
                self.copy(to, mirror.as_mut_ptr(), span.len())?;
            }
            for run in runs {
                from.copy_to_nonoverlapping(
                    mirror.as_mut_ptr().offset(run.start - span.start),
                    run.len(),
                );
                from = from.add(run.len());
            }
            self.copy(mirror.as_ptr(), to, span.len())
        })
    }
}

impl Cluster {
    fn admits(&self, run: &Range<isize>, hole: isize) -> bool {
        let Range { start, end } = self.span;
        let is_near = run.start <= end + hole && start - hole <= run.end;
        !self.runs.is_empty() && is_near && end.max(run.end) - start.min(run.start) <= MIRROR_BYTES
    }
}

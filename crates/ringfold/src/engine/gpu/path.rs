//! The stages of a call that buffers on a GPU may matter to.

use device::{Buffer, Copies, Mirror, Residence, Stream, Terms};
use ring_core::{Collective, Error, Overlap, Pack, Rank, Result};

use super::agree::Agreement;
use super::on_device::OnDevice;
use crate::call::Args;
use crate::engine::cache::Loan;
use crate::engine::run::{Run, Turn};

/// From this length on, a call repays the agreement, the mapping and a switch between processes.
const LONG_BYTES: usize = 1 << 20;

pub(crate) struct GpuPath {
    residence: Residence,
    stage: Stage,
    /// What packs each buffer that is on a GPU, if either has holes.
    mirrors: [Option<Mirror>; 2],
    /// The call may be compiled again, but goes on using what this keeps.
    _given: Loan,
}

enum Stage {
    Start,
    Agreeing(Agreement),
    /// With the copies of a short call's buffers, if it has any.
    OnHost(Option<Copies>),
    OnDevice(OnDevice),
}

impl GpuPath {
    /// That of a run, unless it is like any other on the host.
    #[inline(never)]
    pub fn of(run: &Run<'_>, stream: Stream) -> Option<Box<Self>> {
        let (addresses, layouts, extents) = (run.buffers.addresses, run.layouts(), run.extents());
        let buffer = |side: usize| Buffer {
            start: addresses[side],
            layout: layouts[side],
            extent: &extents[side],
        };
        let residence = Residence::of([0, 1].map(buffer), stream);
        if residence.context().is_none() && run.compiled.common_bytes < Some(LONG_BYTES) {
            return None;
        }
        let has_holes = layouts.iter().any(Option::is_some);
        let mirrors =
            [0, 1].map(|side| residence.mirror(side, layouts[side]).filter(|_| has_holes));
        Some(Box::new(Self {
            residence,
            stage: Stage::Start,
            mirrors,
            _given: run.compiled.clone(),
        }))
    }

    /// As [`Run::on_host`].
    #[inline(never)]
    pub fn advance(&mut self, run: &mut Run<'_>, turn: &mut Turn<'_>) -> Result<bool> {
        loop {
            self.stage = match &mut self.stage {
                Stage::Start => self.begin(run, turn)?,
                Stage::Agreeing(agreement) => {
                    match agreement.advance(run, &self.residence, turn)? {
                        None => return Ok(false),
                        Some(_) if !agreement.is_on_device => Stage::OnHost(None),
                        Some((Terms::Staged, _)) => Stage::OnDevice(OnDevice::new(None, turn)),
                        Some((_, neighbours)) => {
                            Stage::OnDevice(OnDevice::new(neighbours.as_deref(), turn))
                        }
                    }
                }
                Stage::OnHost(copies) => {
                    if !run.on_host(turn)? {
                        return Ok(false);
                    }
                    copies.take().map(|copies| copies.upload(&self.residence)).transpose()?;
                    return Ok(true);
                }
                Stage::OnDevice(on_device) => {
                    return Ok(on_device.advance(run, &self.residence, turn)?);
                }
            };
        }
    }

    /// A peer that it waits for, beyond what the host's link knows.
    pub fn awaited(&self) -> Option<Rank> {
        let Stage::OnDevice(on_device) = &self.stage else { return None };
        on_device.awaited
    }

    /// Lets all work on the buffers of a failed call end.
    pub fn abandon(&mut self, run: &Run<'_>, turn: &mut Turn<'_>) {
        if let Stage::OnDevice(on_device) = &mut self.stage {
            on_device.abandon(run, &self.residence, turn);
        }
    }

    fn begin(&mut self, run: &mut Run<'_>, turn: &mut Turn<'_>) -> Result<Stage> {
        let (residence, common_bytes) = (&self.residence, run.compiled.common_bytes);
        let is_mirrored = self.mirrors.iter().any(Option::is_some);
        let is_on_device = residence.is_on_device() && !is_mirrored;
        let is_long = common_bytes.unwrap_or(residence.longest()) >= LONG_BYTES;
        if is_on_device && !is_long && run.compiled.collective().is_some() {
            return self.use_copies(run, turn).map(|copies| Stage::OnHost(Some(copies)));
        }
        residence.await_work()?;
        if is_mirrored {
            self.reach_through_mirrors(run, turn);
        }
        let is_astride =
            is_on_device && residence.pageable().is_empty() && !residence.suits_kernels();
        Ok(match common_bytes {
            None if is_astride && run.compiled.collective().is_none() => {
                return Err(Error::Device(
                    "the input and the output are in different contexts; use one".into(),
                ));
            }
            // If not every rank knows how long the call is, they cannot tell whether to seek terms.
            None if is_on_device => Stage::OnDevice(OnDevice::new(None, turn)),
            Some(_) if is_long => Stage::Agreeing(Agreement::new(is_on_device)),
            _ => Stage::OnHost(None),
        })
    }

    /// Has a short call run on copies of its buffers on the host.
    fn use_copies(&self, run: &mut Run<'_>, turn: &mut Turn<'_>) -> Result<Copies> {
        let (given, [read, written]) = (run.compiled.args(run.kernel.as_ref()), run.extents());
        let written = if given.overlap == Overlap::Unchanged { &[] } else { &written[..] };
        // SAFETY: the maker of the run vouches for its buffers.
        let copies = unsafe {
            Copies::download(&self.residence, [read, written], &mut turn.workspace.gpus)
        }?;
        for (address, copy) in run.buffers.addresses.iter_mut().zip(copies.addresses()) {
            *address = copy.unwrap_or(*address);
        }
        if given.chunks.is_empty() && !given.collective.has_edges() {
            return Ok(copies);
        }
        let (mut chunks, mut edges) = (given.chunks.to_vec(), given.edges.map(<[_]>::to_vec));
        let gathers = matches!(given.collective, Collective::AllGather | Collective::GatherUneven);
        for side in (0..2).filter(|&side| copies.addresses()[side].is_some()) {
            let listed = chunks.iter_mut().filter(|_| side == usize::from(gathers));
            let mut end = 0;
            for chunk in listed.chain(edges[side].iter_mut().map(|edge| &mut edge.chunk)) {
                (*chunk, end) = (end..end + chunk.len(), end + chunk.len());
            }
        }
        let args = Args { chunks: &chunks, edges: [&edges[0], &edges[1]], ..given };
        run.compiled = turn.compile(&args, run.compiled.rule, &turn.caller.group.shape.rings);
        Ok(copies)
    }

    fn reach_through_mirrors(&self, run: &mut Run<'_>, turn: &mut Turn<'_>) {
        for (packer, mirror) in run.buffers.packers.iter_mut().zip(&self.mirrors) {
            // SAFETY: this is boxed, and its task keeps it for as long as the run.
            let mirror =
                mirror.as_ref().map(|mirror| unsafe { &*std::ptr::from_ref(mirror) } as &dyn Pack);
            *packer = mirror.or(*packer);
        }
        run.recompile(&turn.caller.group.shape.rings, turn);
    }
}

//! The stages of a call that buffers on a GPU may matter to.

use device::{Buffer, Copies, LONG_BYTES, Lending, Residence, Stream, Terms};
use ring_core::{Collective, Rank, Result};

use super::agree::Agreement;
use super::dense;
use super::on_device::OnDevice;
use crate::call::Args;
use crate::engine::cache::Loan;
use crate::engine::group::Group;
use crate::engine::habit::Asking;
use crate::engine::run::{Run, Turn};
use crate::lock;

pub(crate) struct GpuPath {
    residence: Residence,
    asking: Asking,
    lending: Lending,
    stage: Stage,
    /// The call may be compiled again, but goes on using what this keeps.
    given: Loan,
}

enum Stage {
    Start,
    Agreeing(Agreement),
    /// With the copies of its buffers, if it has any.
    OnHost(Option<Copies>),
    OnDevice(OnDevice),
    /// It has only empty messages, and neighbours that map each other's memory leave those out.
    Idle,
}

impl GpuPath {
    /// That of a run, unless it is like any other on the host.
    #[inline(never)]
    pub fn of(run: &Run<'_>, group: &Group, stream: Stream) -> Option<Box<Self>> {
        let (context, common_bytes) = (&group.context, run.compiled.common_bytes);
        let residence = Residence::of(buffers(run), stream);
        let asking = Asking::of(common_bytes, group.shape.tuning.neighbours, context.are_threads);
        let lending = match run.compiled.mapped {
            _ if context.settings.register_all => Lending::Lasting,
            Some(_) => Lending::Persistent,
            None => Lending::Registered,
        };
        (residence.context().is_some() || asking != Asking::Never).then(|| {
            Box::new(Self {
                residence,
                asking,
                lending,
                stage: Stage::Start,
                given: run.compiled.clone(),
            })
        })
    }

    /// As [`Run::on_host`].
    #[inline(never)]
    pub fn advance(&mut self, run: &mut Run<'_>, turn: &mut Turn<'_>) -> Result<bool> {
        loop {
            let has_ended = match &mut self.stage {
                Stage::Start => {
                    self.stage = self.begin(run, turn)?;
                    continue;
                }
                Stage::Agreeing(agreement) => {
                    let offering = (&self.residence, self.lending);
                    let Some(terms) = agreement.advance(run, offering, turn)? else {
                        return Ok(false);
                    };
                    self.stage = self.act_on(terms, run, turn)?;
                    continue;
                }
                Stage::OnHost(copies) => {
                    let has_ended = run.on_host(turn)?;
                    if let Some(copies) = copies.take_if(|_| has_ended) {
                        copies.upload(
                            &mut self.residence.gpu(&mut turn.workspace.gpus)?.borrow_mut(),
                        )?;
                    }
                    has_ended
                }
                Stage::Idle => true,
                Stage::OnDevice(on_device) => {
                    on_device.advance(run, (&self.residence, self.given.mapped.as_ref()), turn)?
                }
            };
            if has_ended {
                turn.workspace.gpus.end_call();
            }
            return Ok(has_ended);
        }
    }

    /// A peer that it waits for, beyond what the host's link knows.
    pub fn awaited(&self) -> Option<Rank> {
        let Stage::OnDevice(on_device) = &self.stage else { return None };
        on_device.awaited
    }

    /// Those of its messages, while they are not the call's own.
    pub fn lengths(&self) -> Option<&[usize]> {
        let Stage::Agreeing(agreement) = &self.stage else { return None };
        Some(&agreement.lengths)
    }

    /// Lets all work on the buffers of a failed call end.
    pub fn abandon(&mut self, run: &Run<'_>, turn: &mut Turn<'_>) {
        if let Stage::OnDevice(on_device) = &mut self.stage {
            on_device.abandon(run, &self.residence, turn);
        }
        turn.workspace.gpus.end_call();
    }

    fn begin(&mut self, run: &mut Run<'_>, turn: &mut Turn<'_>) -> Result<Stage> {
        let collective = run.compiled.collective();
        let asks = match self.asking {
            Asking::ByHabit => {
                let known = &mut *lock(&turn.caller.group.gpus);
                let is_gather = collective.is_some_and(Collective::is_uneven);
                let may_wait = !(is_gather && known.is_eager) || known.neighbours.is_some();
                may_wait && known.habits.of(collective).is_due()
            }
            asking => asking == Asking::Always,
        };
        // Copies wait by themselves, but managed memory may yet turn out to need none.
        if asks || !self.residence.suits_kernels() || !self.is_short(run) {
            self.residence.await_work()?;
        }
        if asks {
            Ok(Stage::Agreeing(Agreement::new(run, turn.caller.group.shape.place)))
        } else {
            self.act_alone(run, turn)
        }
    }

    fn act_on(&mut self, terms: Terms, run: &mut Run<'_>, turn: &mut Turn<'_>) -> Result<Stage> {
        let (group, is_mapped) = (turn.caller.group, matches!(terms, Terms::Mapped { .. }));
        let neighbours = {
            let known = &mut *lock(&group.gpus);
            if self.asking == Asking::ByHabit {
                // Beside copies of some length, asking costs nothing, and the next call may be longer still.
                let is_long = matches!(terms, Terms::Copies { bytes } if bytes >= LONG_BYTES / 8);
                known.habits.of(run.compiled.collective()).learn(is_mapped || is_long);
            }
            known.neighbours.clone()
        };
        if matches!(terms, Terms::Copies { .. }) && self.residence.is_on_device() {
            return self.use_copies(run, turn);
        }
        let tuning = terms.tuning(group.shape.tuning, neighbours.as_deref());
        let Some(tuning) = tuning.filter(|_| is_mapped || self.asking == Asking::Always) else {
            return self.act_alone(run, turn);
        };
        run.compiled = run.retuned(&group.rings_for(tuning), turn);
        let neighbours = neighbours.as_deref().filter(|_| is_mapped);
        let detours = matches!(terms, Terms::Mapped { arena_bytes: Some(_) })
            && neighbours.is_some_and(|neighbours| neighbours.detours(&self.residence))
            && run.compiled.plan.only_copies();
        Ok(match self.residence.is_on_device() {
            true => Stage::OnDevice(OnDevice::new(neighbours, self.lending, detours, turn)),
            false if is_mapped => Stage::Idle,
            false => Stage::OnHost(None),
        })
    }

    /// Takes a way in which its messages are those of a call on the host.
    fn act_alone(&mut self, run: &mut Run<'_>, turn: &mut Turn<'_>) -> Result<Stage> {
        match self.residence.is_on_device() {
            false => Ok(Stage::OnHost(None)),
            true if self.is_short(run) => self.use_copies(run, turn),
            true => Ok(Stage::OnDevice(OnDevice::new(None, self.lending, false, turn))),
        }
    }

    fn is_short(&self, run: &Run<'_>) -> bool {
        run.compiled.collective().is_some() && self.residence.longest() < LONG_BYTES
    }

    /// Has the call run on copies of its buffers on the host.
    fn use_copies(&mut self, run: &mut Run<'_>, turn: &mut Turn<'_>) -> Result<Stage> {
        let given = Args { layouts: run.buffers.layouts, ..run.compiled.args(run.kernel.as_ref()) };
        let ([input, mut output], shape) = (buffers(run), &turn.caller.group.shape);
        let writes_nothing =
            dense::writes_nothing(&given, [input.start, output.start], shape.place.0);
        if writes_nothing {
            output.extent = &[];
        }
        let gpu = self.residence.gpu(&mut turn.workspace.gpus)?;
        // SAFETY: the maker of the run vouches for its buffers.
        let copies = unsafe {
            Copies::download(
                &mut self.residence,
                [input, output],
                dense::reads_input(&given, shape.place),
                dense::own_chunk(&given, shape.place.0),
                &mut gpu.borrow_mut(),
            )
        }?;
        let copied = copies.addresses().map(|copy| copy.is_some());
        run.compiled = dense::on_copies(given, copied, writes_nothing, |args| {
            turn.compile(args, run.compiled.rule, &shape.rings)
        });
        for (side, copy) in copies.addresses().into_iter().enumerate() {
            if let Some(copy) = copy {
                (run.buffers.addresses[side], run.buffers.layouts[side]) = (copy, None);
            }
        }
        Ok(Stage::OnHost(Some(copies)))
    }
}

fn buffers<'a>(run: &'a Run<'_>) -> [Buffer<'a>; 2] {
    let (addresses, layouts, extents) = (run.buffers.addresses, run.buffers.layouts, run.extents());
    [0, 1].map(|side| Buffer {
        start: addresses[side],
        layout: layouts[side],
        extent: &extents[side],
    })
}

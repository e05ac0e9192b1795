//! The exchange in which ranks agree on the terms of a call.

use std::sync::{Arc, LazyLock};

use bytemuck::{Pod, Zeroable};
use device::{Card, Lending, Neighbourhood, Offer, Residence, Terms};
use ring_core::{Collective, Op, Rank, Reduction, Result, Rule, Type};

use crate::call::Args;
use crate::engine::run::{Caller, Run, Turn};
use crate::lock;

/// Ranks find the least of their offers. The first time, that leads to a survey and new offers.
pub(super) struct Agreement {
    /// What its messages carry for the call's [lengths](crate::engine::compile::Compiled::lengths).
    pub lengths: Vec<usize>,
    step: Step,
    /// The step's collective, once it has begun. It works on the `words`, or on the step's list.
    run: Option<Run<'static>>,
    words: Vec<u64>,
    /// Whether some rank needs an arena, and so all do.
    needs_arena: bool,
}

#[derive(Default)]
enum Step {
    #[default]
    Offers,
    Cards(Vec<Card>),
    /// Ranks keep only what all have found.
    Findings(Neighbourhood),
}

impl Agreement {
    pub fn new(call: &Run<'_>, (rank, size): (Rank, usize)) -> Self {
        let mut lengths = call.compiled.lengths.clone();
        let uneven = call
            .compiled
            .collective()
            .is_some_and(Collective::is_uneven)
            .then(|| call.compiled.args(None));
        // Two ranks that are not the root do not know each other's length.
        if let Some(Args { root, count, .. }) = uneven.filter(|args| args.root != rank) {
            lengths = Vec::from_iter((0..size).map(|peer| if peer == root { count } else { 0 }));
        }
        Self { lengths, step: Step::Offers, run: None, words: Vec::new(), needs_arena: false }
    }

    /// Does all that needs no waiting, for a `call` whose buffers have some residence and are lent in some way.
    pub fn advance(
        &mut self,
        call: &Run<'_>,
        (residence, lending): (&Residence, Lending),
        turn: &mut Turn<'_>,
    ) -> Result<Option<Terms>> {
        let (group, collective) = (turn.caller.group, call.compiled.collective());
        let neighbours = || lock(&group.gpus).neighbours.clone();
        loop {
            let Some(run) = &mut self.run else {
                let own = self.offer(call, (residence, lending), neighbours().as_deref(), turn)?;
                self.words = bytemuck::cast_slice(&[own]).into();
                self.seek_least(turn);
                continue;
            };
            let caller = Caller { lengths: Some(&self.lengths), ..turn.caller };
            if !run.on_host(&mut Turn { caller, workspace: turn.workspace })? {
                return Ok(None);
            }
            self.run = None;
            match std::mem::take(&mut self.step) {
                Step::Offers => {
                    let least = bytemuck::cast_slice::<_, Offer>(&self.words)[0];
                    match least
                        .terms(neighbours().as_deref(), (collective.is_some(), all_fold(call)))
                    {
                        Terms::Survey => self.gather_cards(residence, turn)?,
                        Terms::Arenas => self.needs_arena = true,
                        terms => return Ok(Some(terms)),
                    }
                }
                Step::Cards(cards) => {
                    let gpu = residence.gpu(&mut turn.workspace.gpus)?;
                    let mut found = Neighbourhood::survey(
                        &mut gpu.borrow_mut(),
                        &cards,
                        group.shape.place.0,
                        group.shape.tuning.neighbours,
                    );
                    self.words = found.flags().map(|flag| u64::from(*flag)).into();
                    self.step = Step::Findings(found);
                    self.seek_least(turn);
                }
                Step::Findings(mut found) => {
                    found
                        .flags()
                        .into_iter()
                        .zip(&self.words)
                        .for_each(|(flag, &word)| *flag = word == 1);
                    lock(&group.gpus).neighbours = Some(Arc::new(found));
                }
            }
        }
    }

    fn offer(
        &self,
        call: &Run<'_>,
        (residence, lending): (&Residence, Lending),
        neighbours: Option<&Neighbourhood>,
        turn: &mut Turn<'_>,
    ) -> Result<Offer> {
        if !residence.is_on_device() {
            let shape = &turn.caller.group.shape;
            let is_idle = call.compiled.common_bytes.is_none() && residence.longest() == 0;
            return Ok(if is_idle && shape.tuning.neighbours == shape.place.1 {
                Offer::IDLE
            } else {
                Offer::HOST
            });
        }
        let settings = &turn.caller.group.context.settings;
        // What neighbours map passes no wire.
        if settings.checksum {
            return Ok(Offer::STAGED);
        }
        let is_bare = !self.needs_arena && neighbours.is_some_and(|it| is_bare(call, it, turn));
        let gpu = &mut residence.gpu(&mut turn.workspace.gpus)?.borrow_mut();
        if settings.cuda_aware {
            gpu.reserve_arena()?;
        }
        if call.kernel.is_some_and(|kernel| kernel.as_builtin().is_none()) {
            return Ok(Offer::STAGED);
        }
        Offer::of(gpu, residence, neighbours, (is_bare, lending))
    }

    fn gather_cards(&mut self, residence: &Residence, turn: &mut Turn<'_>) -> Result<()> {
        let (rank, size) = turn.caller.group.shape.place;
        let mut cards = vec![Card::zeroed(); size];
        cards[rank] = Card::of(&mut residence.gpu(&mut turn.workspace.gpus)?.borrow_mut())?;
        let all = cards.as_mut_ptr();
        self.begin(
            &Args::new(Collective::AllGather, size_of::<Card>()),
            [all.wrapping_add(rank), all],
            turn,
        );
        self.step = Step::Cards(cards);
        Ok(())
    }

    /// Starts finding the least of all ranks' values in each word.
    fn seek_least(&mut self, turn: &mut Turn<'_>) {
        static LEAST: LazyLock<Option<Reduction<'static>>> =
            LazyLock::new(|| Reduction::builtin(Type::U64, Op::Min).ok());
        let words = self.words.as_mut_ptr();
        self.begin(
            &Args {
                reduction: LEAST.as_ref(),
                ..Args::new(Collective::AllReduce, self.words.len())
            },
            [words; 2],
            turn,
        );
    }

    fn begin<T: Pod>(&mut self, args: &Args<'static>, addresses: [*mut T; 2], turn: &mut Turn<'_>) {
        let compiled = turn.compile(args, Rule::Ordered, &turn.caller.group.shape.rings);
        self.run = Some(Run::new(compiled, Some(args), addresses.map(<*mut T>::cast)));
    }
}

/// Whether each rank runs kernels, even where several share a GPU.
fn all_fold(call: &Run<'_>) -> bool {
    let is_total =
        matches!(call.compiled.collective(), Some(Collective::AllReduce | Collective::Reduce));
    call.kernel.is_some() && !(is_total && call.compiled.rule == Rule::Ordered)
}

/// Whether a call needs no arena, if all ranks can use each other's buffers. `relay` passes on sums that nobody stores.
fn is_bare(call: &Run<'_>, neighbours: &Neighbourhood, turn: &mut Turn<'_>) -> bool {
    let (group, [input, output, ..]) = (turn.caller.group, call.buffers.addresses);
    let has_holes = call.buffers.layouts.iter().any(Option::is_some);
    let tuning = Terms::Mapped { arena_bytes: None }.tuning(group.shape.tuning, Some(neighbours));
    tuning.filter(|_| !has_holes && call.compiled.rule != Rule::Relay).is_some_and(|tuning| {
        let compiled = call.retuned(&group.rings_for(tuning), turn);
        compiled.is_self_contained && compiled.plan.is_bare(input == output)
    })
}

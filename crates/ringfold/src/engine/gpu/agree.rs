//! The exchange that precedes a long call in a job with GPUs.

use std::sync::{Arc, LazyLock};

use bytemuck::{Pod, Zeroable};
use device::{Card, Neighbourhood, Offer, Residence, Terms};
use ring_core::{Collective, Op, Placement, Reduction, Result, Rule, Tuning, Type};

use crate::call::Args;
use crate::engine::compile::Rings;
use crate::engine::group::Group;
use crate::engine::run::{Run, Turn};
use crate::lock;

/// Ranks find the least of their offers. The first time, that leads to a survey and new offers.
pub(super) struct Agreement {
    /// Whether this rank's buffers are on a GPU.
    pub is_on_device: bool,
    step: Step,
    /// The step's collective, once it has begun. It works on the `words`, or on the step's cards.
    run: Option<Run<'static>>,
    words: Vec<u64>,
}

enum Step {
    Offers,
    Cards(Vec<Card>),
    /// Ranks keep only what all have found.
    Findings(Neighbourhood),
}

/// The terms, and the neighbours that they may apply to.
type Agreed = (Terms, Option<Arc<Neighbourhood>>);

impl Agreement {
    pub fn new(is_on_device: bool) -> Self {
        Self { is_on_device, step: Step::Offers, run: None, words: Vec::new() }
    }

    /// Does all that needs no waiting. Once ranks agree, it tunes the `call` to their terms.
    pub fn advance(
        &mut self,
        call: &mut Run<'_>,
        residence: &Residence,
        turn: &mut Turn<'_>,
    ) -> Result<Option<Agreed>> {
        let group = turn.caller.group;
        let neighbours = || lock(&group.gpus).neighbours.clone();
        loop {
            let Some(run) = &mut self.run else {
                let own = self
                    .is_on_device
                    .then(|| offer(call, residence, neighbours().as_deref(), turn));
                self.words = bytemuck::cast_slice(&[own.unwrap_or(Ok(Offer::HOST))?]).into();
                self.seek_least(turn);
                continue;
            };
            if !run.on_host(turn)? {
                return Ok(None);
            }
            self.run = None;
            match std::mem::replace(&mut self.step, Step::Offers) {
                Step::Offers => match bytemuck::cast_slice::<_, Offer>(&self.words)[0].terms() {
                    Terms::Survey if self.is_on_device => self.gather_cards(residence, turn)?,
                    terms => {
                        let neighbours = neighbours();
                        if let Some(tuning) =
                            terms.tuning(group.shape.tuning, neighbours.as_deref())
                        {
                            call.recompile(&rings(group, tuning), turn);
                        }
                        return Ok(Some((terms, neighbours)));
                    }
                },
                Step::Cards(cards) => {
                    let (gpu, shape) = (residence.gpu(&mut turn.workspace.gpus)?, &group.shape);
                    let found = Neighbourhood::survey(
                        &mut gpu.borrow_mut(),
                        &cards,
                        shape.place.0,
                        shape.tuning.neighbours,
                    );
                    self.words = [found.mappable, found.takes_turns].map(u64::from).into();
                    self.step = Step::Findings(found);
                    self.seek_least(turn);
                }
                Step::Findings(mut found) => {
                    [found.mappable, found.takes_turns] = [0, 1].map(|flag| self.words[flag] == 1);
                    lock(&group.gpus).neighbours = Some(Arc::new(found));
                }
            }
        }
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

fn offer(
    call: &Run<'_>,
    residence: &Residence,
    neighbours: Option<&Neighbourhood>,
    turn: &mut Turn<'_>,
) -> Result<Offer> {
    let gpu = &mut residence.gpu(&mut turn.workspace.gpus)?.borrow_mut();
    if turn.caller.group.context.settings.cuda_aware {
        gpu.reserve_arena()?;
    }
    if call.kernel.is_some_and(|kernel| kernel.as_builtin().is_none()) {
        return Ok(Offer::STAGED);
    }
    // Between nodes, exact sums keep partial sums in scratch space.
    let (shape, rule) = (&turn.caller.group.shape, call.compiled.rule);
    let is_bare = call.compiled.collective() == Some(Collective::AllReduce)
        && (rule == Rule::Ordered
            || rule == Rule::Exact && shape.tuning.neighbours == shape.place.1);
    Offer::of(gpu, residence, neighbours, is_bare)
}

fn rings(group: &Group, tuning: Tuning) -> Arc<Rings> {
    let known = &mut lock(&group.gpus).rings;
    if let Some((_, rings)) = known.iter().find(|(other, _)| *other == tuning) {
        return Arc::clone(rings);
    }
    let rings = Arc::new(Rings::new(
        group.context.topology(
            &group.shape.grid,
            group.shape.place.0,
            tuning,
            &Placement::default(),
        ),
        None,
    ));
    known.push((tuning, Arc::clone(&rings)));
    rings
}

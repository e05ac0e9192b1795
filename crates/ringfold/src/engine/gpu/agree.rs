//! The exchange in which ranks agree on the terms of a call.

use std::sync::{Arc, LazyLock};

use bytemuck::{Pod, Zeroable};
use device::{Card, Lending, Neighbourhood, Offer, Residence, Terms};
use ring_core::{Collective, Op, Reduction, Result, Rule, Type};

use crate::call::Args;
use crate::engine::run::{Caller, Run, Turn};
use crate::lock;

/// Ranks find the least of their offers. The first time, that leads to a survey and new offers.
#[derive(Default)]
pub(super) struct Agreement {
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
    /// Where only a root knows the others' lengths, their messages to each other would not match. So it gathers the
    /// offers, and then scatters the least.
    Gathering(Vec<Offer>),
    Scattering(#[expect(dead_code)] Vec<Offer>),
    Cards(Vec<Card>),
    /// Ranks keep only what all have found.
    Findings(Neighbourhood),
}

impl Agreement {
    /// Does all that needs no waiting, for a `call` whose buffers have some residence and are lent in some way.
    pub fn advance(
        &mut self,
        call: &Run<'_>,
        (residence, lending): (&Residence, Lending),
        turn: &mut Turn<'_>,
    ) -> Result<Option<Terms>> {
        let caller = Caller { lengths: Some(&call.compiled.lengths), ..turn.caller };
        let (turn, group) = (&mut Turn { caller, workspace: turn.workspace }, caller.group);
        let (collective, (rank, size)) = (call.compiled.collective(), group.shape.place);
        let root =
            collective.is_some_and(Collective::is_uneven).then(|| call.compiled.args(None).root);
        let neighbours = || lock(&group.gpus).neighbours.clone();
        loop {
            let Some(run) = &mut self.run else {
                let own = self.offer(call, (residence, lending), neighbours().as_deref(), turn)?;
                self.words = bytemuck::cast_slice(&[own]).into();
                match root {
                    Some(root) => {
                        let mut all = vec![own; if rank == root { size } else { 0 }];
                        self.through_root(Collective::GatherUneven, root, &mut all, turn);
                        self.step = Step::Gathering(all);
                    }
                    None => self.seek_least(turn),
                }
                continue;
            };
            if !run.on_host(turn)? {
                return Ok(None);
            }
            self.run = None;
            match std::mem::take(&mut self.step) {
                Step::Gathering(mut all) => {
                    let least = all.iter().copied().reduce(Offer::least);
                    least.into_iter().for_each(|least| all.fill(least));
                    self.through_root(
                        Collective::ScatterUneven,
                        root.expect("it has one"),
                        &mut all,
                        turn,
                    );
                    self.step = Step::Scattering(all);
                }
                Step::Offers | Step::Scattering(_) => {
                    let least = bytemuck::cast_slice::<_, Offer>(&self.words)[0];
                    match least.terms(neighbours().as_deref(), collective.is_some()) {
                        Terms::Survey if root.is_some() => return Ok(Some(Terms::Staged)),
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
                        rank,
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
            return Ok(Offer::HOST);
        }
        let is_bare = !self.needs_arena && neighbours.is_some_and(|it| is_bare(call, it, turn));
        let gpu = &mut residence.gpu(&mut turn.workspace.gpus)?.borrow_mut();
        if turn.caller.group.context.settings.cuda_aware {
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

    /// Starts moving an offer between each rank's words and `all` of them, which only the `root` has.
    fn through_root(
        &mut self,
        collective: Collective,
        root: usize,
        all: &mut [Offer],
        turn: &mut Turn<'_>,
    ) {
        let len = size_of::<Offer>();
        let chunks = Vec::from_iter((0..all.len()).map(|rank| rank * len..(rank + 1) * len));
        let mut addresses = [self.words.as_mut_ptr().cast(), all.as_mut_ptr()];
        addresses.rotate_left((collective == Collective::ScatterUneven).into());
        let args = Args { root, chunks: &chunks, ..Args::new(collective, len) };
        let compiled = turn.compile(&args, Rule::Ordered, &turn.caller.group.shape.rings);
        self.run = Some(Run::new(
            compiled,
            Some(&Args::new(collective, len)),
            addresses.map(<*mut Offer>::cast),
        ));
    }

    fn begin<T: Pod>(&mut self, args: &Args<'static>, addresses: [*mut T; 2], turn: &mut Turn<'_>) {
        let compiled = turn.compile(args, Rule::Ordered, &turn.caller.group.shape.rings);
        self.run = Some(Run::new(compiled, Some(args), addresses.map(<*mut T>::cast)));
    }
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

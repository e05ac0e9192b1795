//! How the differences on one rank unfold: whether they spread, and from where.
//!
//! The signs of a program's state are its floating-point sums. Once the state differs, their sites *turn*: they have agreed,
//! and now mostly differ. Or else most of them differ from the start, or the jobs make different calls.

use std::ops::Bound::{Excluded, Included};
use std::ops::RangeBounds;
use std::rc::Rc;

use foldhash::HashMap;

use super::pairs::{Pair, Place};
use super::{Differences, Excuse};
use crate::Stack;

/// The calls of one rank.
#[derive(Default)]
pub struct Course {
    /// By the address of their stack.
    pub sites: HashMap<*const Stack, Visits>,
}

/// Its calls at one site.
pub struct Visits {
    pub stack: Rc<Stack>,
    pub excuse: Option<Excuse>,
    pub calls: u64,
    pub differing: u64,
    pub differences: Differences,
    /// Whether any of them may round.
    rounds: bool,
    /// How many agreed before any differed, and the last of those.
    agreed: (u64, Option<Place>),
    /// The first that differs.
    pub onset: Option<Pair>,
    /// The first that has no like in the other job.
    pub parting: Option<Pair>,
}

impl Course {
    pub fn at(
        &mut self,
        stack: &Rc<Stack>,
        excuse: impl FnOnce(&Stack) -> Option<Excuse>,
    ) -> &mut Visits {
        self.sites.entry(Rc::as_ptr(stack)).or_insert_with(|| Visits {
            stack: Rc::clone(stack),
            excuse: excuse(stack),
            calls: 0,
            differing: 0,
            differences: Differences::default(),
            rounds: false,
            agreed: (0, None),
            onset: None,
            parting: None,
        })
    }

    /// If differences spread: the calls among which that starts. The last is the first sign of it.
    pub fn spread(&self) -> Option<impl RangeBounds<Place>> {
        let sites = self.sites.values().filter(|site| site.excuse.is_none());
        let sums = sites.clone().filter(|site| site.rounds);
        let turned = sums.clone().filter(|site| {
            site.agreed.0 > 0
                && site.differing > 1
                && 2 * site.differing > site.calls - site.agreed.0
        });
        let [differing, all] =
            sums.clone().fold([0; 2], |[a, b], it| [a + it.differing, b + it.calls]);
        let from_the_start = sums.filter(|_| differing > 1 && 2 * differing > all);
        let busiest = from_the_start
            .max_by_key(|site| (site.differing, site.onset.as_ref().map(Pair::place)));
        let signs = turned.clone().chain(busiest).map(|site| &site.onset);
        let first =
            signs.chain(sites.map(|site| &site.parting)).flatten().map(Pair::place).min()?;
        let agreed = turned.filter_map(|site| site.agreed.1).filter(|&place| place < first).max();
        Some((agreed.map_or(Included(first), Excluded), Included(first)))
    }
}

impl Visits {
    pub fn add(&mut self, rank: u32, pair: &Pair) {
        let differs = pair.gravity() > 0;
        self.calls += 1;
        self.differing += u64::from(differs);
        self.rounds |= pair.either().operation.rounds;
        let keep = |kept: &mut Option<Pair>| {
            if kept.as_ref().is_none_or(|kept| pair.place() < kept.place()) {
                *kept = Some(pair.clone());
            }
        };
        if differs {
            self.differences.add(rank, pair);
            keep(&mut self.onset);
            pair.alike().is_none().then(|| keep(&mut self.parting));
        } else if self.differing == 0 {
            self.agreed = (self.calls, Some(pair.place()));
        }
    }
}

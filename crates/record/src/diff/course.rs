//! How the differences on one rank unfold: whether they spread, and from where.
//!
//! A timer's site differs from its first call on, or now and then, and the others go on agreeing. Once the program's own
//! state differs, sites *turn*: they have agreed, and now mostly differ. Or else the jobs make different calls.

use std::rc::Rc;

use foldhash::HashMap;

use super::Differences;
use super::pairs::{Pair, Place};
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
    pub is_excused: bool,
    pub calls: u64,
    pub differing: u64,
    pub differences: Differences,
    reductions: u64,
    /// How many agreed before any differed, and the last of those.
    agreed: (u64, Option<Place>),
    /// The first that differs.
    pub onset: Option<Pair>,
    /// The first that has no like in the other job.
    pub parting: Option<Pair>,
}

impl Course {
    pub fn at(&mut self, stack: &Rc<Stack>, is_excused: impl FnOnce() -> bool) -> &mut Visits {
        self.sites.entry(Rc::as_ptr(stack)).or_insert_with(|| Visits {
            stack: Rc::clone(stack),
            is_excused: is_excused(),
            calls: 0,
            differing: 0,
            differences: Differences::default(),
            reductions: 0,
            agreed: (0, None),
            onset: None,
            parting: None,
        })
    }

    /// If differences spread: the last call at which the state was seen to agree, and the first at which it did not.
    pub fn spread(&self) -> Option<(Option<Place>, Place)> {
        let sites = self.sites.values().filter(|site| !site.is_excused);
        let reducing = sites.clone().filter(|site| site.reductions > 0);
        let turned = reducing.clone().filter(|site| {
            site.agreed.0 > 0
                && site.differing > 1
                && 2 * site.differing > site.calls - site.agreed.0
        });
        let [differing, all] =
            reducing.clone().fold([0; 2], |[a, b], it| [a + it.differing, b + it.calls]);
        // If they differ from the start, nothing can turn.
        let from_the_start = reducing.filter(|_| differing > 1 && 2 * differing > all);
        let busiest = from_the_start
            .max_by_key(|site| (site.differing, site.onset.as_ref().map(Pair::place)));
        let signs = turned.clone().chain(busiest).map(|site| &site.onset);
        let first =
            signs.chain(sites.map(|site| &site.parting)).flatten().map(Pair::place).min()?;
        Some((turned.filter_map(|site| site.agreed.1).filter(|&place| place < first).max(), first))
    }
}

impl Visits {
    pub fn add(&mut self, rank: u32, pair: &Pair) {
        let differs = pair.gravity() > 0;
        self.calls += 1;
        self.differing += u64::from(differs);
        self.reductions += u64::from(pair.either().operation.is_reduction);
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

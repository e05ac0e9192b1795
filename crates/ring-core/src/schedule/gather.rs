//! Gather to one rank, and scatter from one.
//!
//! Each chunk travels once, straight between its rank and the root. Short chunks of equal length
//! take a tree instead, so that the root handles ⌈log2 P⌉ messages rather than P - 1.

use super::family::Family;
use super::{Block, Schedule, View, Writer};
use crate::plan::Buffer::{Input, Output, Scratch};
use crate::plan::{Place, Source};
use crate::{Plan, Rank};

impl Schedule<'_> {
    fn takes_tree(&self) -> bool {
        let (everyone, own) = (&self.topology.everyone, self.count * self.element_bytes);
        everyone.is_wide()
            && own <= everyone.costs.message_bytes
            && self.common_bytes().is_some_and(|bytes| bytes <= self.topology.window_bytes)
    }

    /// All chunks as two runs, each with its place in scratch space if that starts with the `first` rank's.
    pub(super) fn rotation(&self, view: View, first: Rank) -> [(Block, Place); 2] {
        let (split, end) = (self.chunk(first).start, self.total());
        let (upper, lower) = (self.block(view, &(split..end)), self.block(view, &(0..split)));
        [(upper, Scratch.at(0)), (lower, Scratch.at(upper.bytes))]
    }
}

impl Writer<'_> {
    pub(super) fn gather(&mut self) {
        let (call, everyone) = (self.call, &self.call.topology.everyone);
        let (own, family) = (call.count * call.element_bytes, Family::new(everyone, call.root));
        let chunk = |rank| call.block(View::OUTPUT, &call.chunk(rank));
        self.plan.round(everyone.segment_bytes(1));
        if !call.takes_tree() {
            if call.is_root() {
                // Its own chunk fills the wait for the others, but on a shared GPU would take a turn of its own.
                let keep =
                    |plan: &mut Plan| _ = plan.copy(own, Input.at(0)).store(chunk(call.root).place);
                if !everyone.costs.one_owner {
                    keep(self.plan);
                }
                self.receive_chunks(everyone, chunk, 0);
                if everyone.costs.one_owner {
                    keep(self.plan);
                }
            } else {
                self.plan.copy(own, Input.at(0)).send([call.root]);
            }
            return;
        }

        self.plan.copy(own, Input.at(0)).store(Scratch.at(0));
        for (child, subtree) in family.children() {
            let place = Scratch.at((subtree.start - family.subtree.start) * own);
            self.plan.copy(subtree.len() * own, Source::Peer(child)).store(place);
        }
        self.plan.round(everyone.segment_bytes(1));
        if let Some(parent) = family.parent() {
            self.plan.copy(family.subtree.len() * own, Scratch.at(0)).send([parent]);
            return;
        }
        for (run, gathered) in call.rotation(View::OUTPUT, call.root) {
            self.plan.copy(run.bytes, gathered).store(run.place);
        }
    }

    pub(super) fn scatter(&mut self) {
        let (call, everyone) = (self.call, &self.call.topology.everyone);
        let (own, family) = (call.count * call.element_bytes, Family::new(everyone, call.root));
        let chunk = |rank| call.block(View::INPUT, &call.chunk(rank));
        self.plan.round(self.segment(everyone));
        if !call.takes_tree() {
            let mut source = Source::Peer(call.root);
            if call.is_root() {
                self.send_chunks(everyone, chunk);
                source = chunk(call.root).place.into();
            }
            self.plan.copy(own, source).store(Output.at(0));
            return;
        }

        if let Some(parent) = family.parent() {
            self.plan.copy(family.subtree.len() * own, Source::Peer(parent)).store(Scratch.at(0));
        } else {
            for (run, rotated) in call.rotation(View::INPUT, call.root) {
                self.plan.copy(run.bytes, run.place).store(rotated);
            }
        }
        self.plan.round(self.segment(everyone));
        for (child, subtree) in family.children() {
            let place = Scratch.at((subtree.start - family.subtree.start) * own);
            self.plan.copy(subtree.len() * own, place).send([child]);
        }
        self.plan.copy(own, Scratch.at(0)).store(Output.at(0));
    }
}

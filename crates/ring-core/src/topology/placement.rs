//! Which ranks share a node.

use std::collections::HashMap;
use std::sync::Arc;

use super::roll::{Roll, TEAM_SIZE};

/// The nodes of a communicator's ranks, in any order and of any sizes. It never changes a result, but all
/// ranks must agree on it. The default knows no more than [`Tuning::neighbours`](crate::Tuning::neighbours).
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Placement {
    /// Each node's ranks in teams, then those in teams, and so on until a node is one.
    pub(super) levels: Vec<Arc<Roll>>,
    /// The most ranks that a node has.
    pub(super) fullest: usize,
}

impl Placement {
    /// Takes a number for each rank, which those of a node have in common.
    pub fn new(labels: impl IntoIterator<Item = u32>) -> Self {
        let (mut numbers, mut nodes) = (HashMap::new(), Vec::<Vec<u32>>::new());
        for (rank, label) in (0..).zip(labels) {
            let node = *numbers.entry(label).or_insert(nodes.len());
            nodes.resize(numbers.len(), Vec::new());
            nodes[node].push(rank);
        }
        let (fullest, mut levels) = (nodes.iter().map(Vec::len).max().unwrap_or(0), Vec::new());
        while nodes.iter().any(|node| node.len() > 1) {
            levels.push(Arc::new(Roll::listed(nodes.iter().flat_map(|node| teams(node)))));
            let mut numbers = 0..;
            nodes.iter_mut().for_each(|node| {
                *node = numbers.by_ref().take(node.len().div_ceil(TEAM_SIZE)).collect()
            });
        }
        Self { levels, fullest }
    }
}

/// The fewest teams that hold a node's members, as equal as can be.
fn teams(node: &[u32]) -> impl Iterator<Item = &[u32]> + Clone {
    let count = node.len().div_ceil(TEAM_SIZE);
    (0..count).map(move |team| &node[team * node.len() / count..(team + 1) * node.len() / count])
}

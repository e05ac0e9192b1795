//! Sets of ranks, as people write them.

use std::fmt;

/// Ranks of a job, kept as runs from a first to a last.
#[derive(Debug, Default)]
pub struct Ranks(Vec<(u32, u32)>);

/// More runs than this are only counted.
const SHOWN_RUNS: usize = 12;

impl Ranks {
    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Each of them, in order.
    pub fn iter(&self) -> impl Iterator<Item = u32> {
        self.0.iter().flat_map(|&(first, last)| first..=last)
    }

    /// Adds a rank that is no lower than any before.
    pub(super) fn push(&mut self, rank: u32) {
        match self.0.last_mut() {
            Some((_, last)) if rank - *last <= 1 => *last = rank,
            _ => self.0.push((rank, rank)),
        }
    }
}

impl fmt::Display for Ranks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let count = |runs: &[(u32, u32)]| runs.iter().map(|(a, b)| b - a + 1).sum::<u32>();
        let (shown, rest) = self.0.split_at(self.0.len().min(SHOWN_RUNS));
        f.write_str(if count(shown) == 1 { "rank" } else { "ranks" })?;
        for (index, (first, last)) in shown.iter().enumerate() {
            write!(f, "{}{first}", if index == 0 { " " } else { "," })?;
            if last > first {
                write!(f, "-{last}")?;
            }
        }
        if rest.is_empty() { Ok(()) } else { write!(f, " and {} more", count(rest)) }
    }
}

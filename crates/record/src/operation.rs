//! What the name of a recorded operation says about it.

use std::fmt;

/// A collective with its type and op, in MPI's words or in the API's.
#[derive(Debug, PartialEq, Eq)]
pub struct Operation {
    name: String,
    /// Whether it combines data, and does not only move it.
    pub is_reduction: bool,
    /// Whether it is an all-reduce or a reduce, whose result stems from all members.
    pub is_total: bool,
    /// Whether it may round: it is a floating-point sum or product, or has an op of the program's.
    pub rounds: bool,
    /// Whether it is a non-blocking MPI call that has an output on every rank.
    pub(crate) has_late_output: bool,
}

impl Operation {
    pub(crate) fn named(name: String) -> Self {
        const LATE: [&str; 5] =
            ["MPI_Iallreduce", "MPI_Iallgather", "MPI_Ibcast", "MPI_Isca", "MPI_Ireduce_scatter"];
        const REALS: [&str; 8] = ["double", "float", "real", "complex", "f16", "f32", "f64", " c"];
        let lower = name.to_lowercase();
        let (collective, data) = lower.split_at(lower.find(' ').unwrap_or(lower.len()));
        let has = |words: &[&str]| words.iter().any(|word| data.contains(word));
        Self {
            is_reduction: collective.contains("reduce") || collective.contains("scan"),
            is_total: collective.contains("reduce") && !collective.contains("scatter"),
            rounds: has(&["custom"]) || has(&["sum", "prod"]) && has(&REALS),
            has_late_output: LATE.iter().any(|start| name.starts_with(start)),
            name,
        }
    }

    /// Its name.
    pub fn as_str(&self) -> &str {
        &self.name
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

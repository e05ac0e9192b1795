//! The choice of a communicator's grid.

use std::fmt::{self, Display};
use std::str::FromStr;

use ring_core::names::same_word;

use crate::{Grid, GridError};

/// Which grid communicators get.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Procs {
    /// Their Cartesian topology, or else the prime factors of their size.
    #[default]
    Auto,
    /// One ring, whatever their size.
    Flat,
    /// This grid if they have the job's size, which it must fit; otherwise as for `Auto`.
    Grid(Grid),
}

impl Procs {
    /// The grid of a communicator of `ranks`, which may have a Cartesian `topology`.
    pub fn grid(&self, ranks: usize, topology: Option<Grid>) -> Result<Grid, GridError> {
        Ok(match self {
            Self::Flat => Grid::new(vec![ranks])?,
            Self::Grid(grid) if grid.ranks() == ranks => grid.clone(),
            _ => topology.unwrap_or_else(|| Grid::for_ranks(ranks)),
        })
    }
}

impl FromStr for Procs {
    type Err = GridError;

    fn from_str(text: &str) -> Result<Self, GridError> {
        match text {
            _ if same_word(text, "auto") => Ok(Self::Auto),
            _ if same_word(text, "flat") => Ok(Self::Flat),
            _ => text.parse().map(Self::Grid),
        }
    }
}

impl Display for Procs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Auto => f.pad("auto"),
            Self::Flat => f.pad("flat"),
            Self::Grid(grid) => grid.fmt(f),
        }
    }
}

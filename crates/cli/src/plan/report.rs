//! What `plan` prints, as a table or as JSON.

use std::fmt::{self, Display, Formatter};

use cartesian::cost::Cost;
use itertools::Itertools;
use serde::Serialize;

use super::machine::{Hardware, microseconds};
use crate::size::Size;

#[derive(Serialize)]
pub struct Report {
    pub collective: String,
    pub r#type: String,
    pub sum: String,
    pub bytes: usize,
    pub procs: String,
    pub ranks: usize,
    pub nodes: usize,
    #[serde(flatten)]
    pub ringfold: Row,
    pub flat_ring: Row,
    /// Grid's scheme, which exists for the all-reduce only.
    pub grid: Option<Row>,
    pub machine: Hardware,
    pub lattice: Option<LatticeReport>,
}

/// One scheme's cost. Steps and bytes are the most of any rank.
#[derive(Serialize)]
pub struct Row {
    steps: usize,
    bytes_sent_per_rank: usize,
    share_leaving_node: f64,
    scratch_bytes: usize,
    modelled_time_us: f64,
    ranks_counted: usize,
}

#[derive(Serialize)]
pub struct LatticeReport {
    pub extents: Vec<usize>,
    pub largest_part: Vec<usize>,
    pub site_bytes: usize,
    pub halo_width: usize,
    pub halo: Row,
    pub placement: Placement,
}

#[derive(Serialize)]
pub struct Placement {
    pub page_bytes: usize,
    pub least_bytes_per_place: usize,
    pub most_bytes_per_place: usize,
    pub allocations: usize,
    pub share_on_owner: f64,
}

impl From<Cost> for Row {
    fn from(cost: Cost) -> Self {
        Self {
            steps: cost.most.steps,
            bytes_sent_per_rank: cost.most.bytes,
            share_leaving_node: cost.share_leaving_node,
            scratch_bytes: cost.most.scratch,
            modelled_time_us: microseconds(cost.seconds),
            ranks_counted: cost.ranks_counted,
        }
    }
}

impl Report {
    fn rows(&self) -> impl Iterator<Item = (&str, &Row)> {
        let rows = [
            ("ringfold", Some(&self.ringfold)),
            ("flat ring", Some(&self.flat_ring)),
            ("Grid's scheme", self.grid.as_ref()),
            ("halo exchange", self.lattice.as_ref().map(|lattice| &lattice.halo)),
        ];
        rows.into_iter().filter_map(|(name, row)| Some((name, row?)))
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self { collective, r#type: element, sum, procs, ranks, nodes, machine, .. } = self;
        writeln!(f, "call       {collective} of {} of {element}, under {sum}", Size(self.bytes))?;
        let most_on_a_node = machine.ranks_per_node.min(*ranks);
        writeln!(f, "grid       {procs}; ranks: {ranks}, nodes: {nodes} of {most_on_a_node}")?;
        if let Some(lattice) = &self.lattice {
            write!(f, "{lattice}")?;
        }

        let heads = ["steps", "sent per rank", "leaves node", "scratch", "modelled us"];
        writeln!(f, "\n{:13}{:>15}", "", heads.iter().format(""))?;
        for (name, row) in self.rows() {
            let (sent, scratch) = (Size(row.bytes_sent_per_rank), Size(row.scratch_bytes));
            let (steps, time) = (row.steps, row.modelled_time_us);
            let leaving = 100.0 * row.share_leaving_node;
            writeln!(
                f,
                "{name:13} {steps:14} {sent:>14} {leaving:13.1}% {scratch:>14} {time:14.1}"
            )?;
        }

        writeln!(f, "\nSteps, bytes and scratch space are the most of any rank.")?;
        for (name, row) in self.rows().filter(|(_, row)| row.ranks_counted < *ranks) {
            writeln!(f, "The line for {name} is estimated from {} ranks.", row.ranks_counted)?;
        }
        write!(
            f,
            "Times are modelled: {} us and {} GB/s between nodes, {} us and {} GB/s within one, \
             {} us a message.",
            machine.latency_us,
            machine.bandwidth_gb_s,
            machine.local_latency_us,
            machine.local_bandwidth_gb_s,
            machine.overhead_us
        )
    }
}

impl Display for LatticeReport {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self { extents, largest_part, site_bytes, halo_width, placement, .. } = self;
        writeln!(
            f,
            "lattice    {} in parts of up to {}, {} a site, halo of {halo_width}",
            extents.iter().format("."),
            largest_part.iter().format("."),
            Size(*site_bytes)
        )?;
        writeln!(
            f,
            "placement  {:.1}% on its owner in pages of {}; {} to {} a rank; allocations: {}",
            100.0 * placement.share_on_owner,
            Size(placement.page_bytes),
            Size(placement.least_bytes_per_place),
            Size(placement.most_bytes_per_place),
            placement.allocations
        )
    }
}

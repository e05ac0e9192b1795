//! The halo and the placement of a lattice that the grid divides.

use anyhow::{Context, Result, ensure};
use cartesian::cost::{Cost, Machine};
use clap::Args;
use device::placement::{PAGE_BYTES, Score};
use itertools::Itertools;
use ringfold::{Grid, Halo, Partition};

use super::report::{LatticeReport, Placement};
use crate::options::{self, within};

/// Finding a halo's pieces takes a time that grows with the square of its width.
const WIDEST_HALO: usize = 64;

#[derive(Args)]
pub struct Lattice {
    /// Periodic lattice such as 48.48.48.96, with an extent for each axis of the grid
    #[arg(long, value_name = "EXTENTS", value_parser = extents)]
    lattice: Option<Box<[usize]>>,
    /// Bytes at each site; the default is a spinor of 12 complex doubles
    #[arg(long, value_name = "SIZE", value_parser = options::bytes)]
    #[arg(default_value = "192", requires = "lattice")]
    site_bytes: usize,
    /// Sites that the stencil reaches along each dimension
    #[arg(long, value_name = "N", value_parser = within(0..=WIDEST_HALO))]
    #[arg(default_value_t = 1, requires = "lattice")]
    halo_width: usize,
}

impl Lattice {
    /// What there is to say of the lattice, if one was given.
    pub fn report(&self, grid: &Grid, machine: &Machine) -> Result<Option<LatticeReport>> {
        let Some(extents) = &self.lattice else { return Ok(None) };
        let Self { site_bytes, halo_width, .. } = *self;
        ensure!(site_bytes > 0, "--site-bytes is 0; a site holds at least 1 byte");
        let partition = partition(grid, extents)?;
        let score = Score::of(&partition, site_bytes, PAGE_BYTES)?;
        let (widths, periodic) = (vec![halo_width; extents.len()], vec![true; extents.len()]);
        let halo = Halo::new(partition, &widths, &periodic)?;
        Ok(Some(LatticeReport {
            extents: extents.to_vec(),
            largest_part: halo.partition().part(0).extents(),
            site_bytes,
            halo_width,
            halo: Cost::of_halo(&halo, site_bytes, machine)?.into(),
            placement: Placement {
                page_bytes: PAGE_BYTES,
                least_bytes_per_place: score.least_bytes(),
                most_bytes_per_place: score.most_bytes(),
                allocations: score.allocations(),
                share_on_owner: score.share_on_owner(),
            },
        }))
    }
}

/// The lattice in blocks, of which every rank must get one.
fn partition(grid: &Grid, extents: &[usize]) -> Result<Partition> {
    let (lattice, axes) = (extents.iter().join("."), grid.extents());
    ensure!(
        extents.len() == axes.len(),
        "the lattice {lattice} has {} dimensions, but the grid {grid} has {}; \
         give --procs an extent for each, with 1 where a dimension is not divided",
        extents.len(),
        axes.len()
    );
    for (dimension, (sites, ranks)) in extents.iter().zip(axes).enumerate() {
        ensure!(
            sites >= ranks,
            "dimension {dimension} of the lattice {lattice} has {sites} sites, \
             but needs at least {ranks}: one for each rank along that axis of the grid {grid}"
        );
    }
    Ok(Partition::blocked(grid.clone(), extents)?)
}

fn extents(text: &str) -> Result<Box<[usize]>> {
    let extents = cartesian::parse_extents(text).map(Vec::into_boxed_slice);
    extents.context("give a whole number of sites for each dimension, as in 48.48.48.96")
}

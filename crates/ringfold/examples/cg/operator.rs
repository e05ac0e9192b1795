//! The operator m² − ∇², where each hop to a neighbouring site picks up the phase of a link.

use ringfold::{Communicator, Complex, Halo, Partition, Result, Transfer};

use crate::Field;

/// The links from one site to the next along each dimension.
type Links = [Complex<f64>; 4];

/// One rank's rows of the operator, on a periodic lattice.
pub struct Laplacian {
    pub diagonal: f64,
    pub exchange: Transfer<Complex<f64>>,
    /// These two have a halo.
    pub links: Vec<Links>,
    pub padded: Field,
    /// Where each of the rank's own sites lies in them, and how far apart neighbours are.
    pub sites: Vec<usize>,
    pub strides: [usize; 4],
}

impl Laplacian {
    /// Collective.
    pub fn new(comm: &mut Communicator, lattice: &Partition, mass: f64) -> Result<Self> {
        let halo = Halo::new(lattice.clone(), &[1; 4], &[true; 4])?;
        let (part, extents) = (lattice.part(comm.rank()), halo.padded_extents(comm.rank()));
        let strides: [usize; 4] = std::array::from_fn(|mu| extents[mu + 1..].iter().product());
        let mut sites = vec![0];
        for (extent, stride) in part.extents().into_iter().zip(strides) {
            let row = |start: usize| (1..=extent).map(move |position| start + position * stride);
            sites = sites.into_iter().flat_map(row).collect();
        }

        let phase = |z: Complex<f64>| z / z.norm_sqr().sqrt();
        let links_at = |site| [0, 1, 2, 3].map(|mu| phase(1.0 + noise(&part.index(site), mu)));
        let own: Vec<Links> = (0..part.count()).map(links_at).collect();
        let mut links = vec![Links::default(); halo.padded_count(comm.rank())];
        Transfer::halo(comm, &halo)?.run(comm, &own, &mut links)?;

        let (exchange, padded) = (Transfer::halo(comm, &halo)?, vec![Complex::ZERO; links.len()]);
        Ok(Self { diagonal: mass * mass + 8.0, exchange, links, padded, sites, strides })
    }

    /// Collective.
    pub fn apply(
        &mut self,
        comm: &mut Communicator,
        field: &Field,
        image: &mut Field,
    ) -> Result<()> {
        self.exchange.run(comm, field, &mut self.padded)?;
        let Self { links, padded, .. } = &*self;
        for (value, &site) in image.iter_mut().zip(&self.sites) {
            *value = self.diagonal * padded[site];
            for (mu, stride) in self.strides.into_iter().enumerate() {
                let (ahead, behind) = (site + stride, site - stride);
                *value -=
                    links[site][mu] * padded[ahead] + links[behind][mu].conj() * padded[behind];
            }
        }
        Ok(())
    }
}

/// A random number in the unit square round 0 that depends only on a site's global index and a `stream`.
pub fn noise(index: &[usize], stream: usize) -> Complex<f64> {
    let bits = index.iter().fold(stream as u64, |bits, &position| mix(bits) ^ position as u64);
    let bits = mix(bits);
    Complex::new(f64::from(bits as i32), f64::from((bits >> 32) as i32)) / 2_f64.powi(32)
}

/// A step of SplitMix64, which any language can repeat.
pub fn mix(bits: u64) -> u64 {
    let bits = bits.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ bits >> 31
}

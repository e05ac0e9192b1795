//! The Cartesian grid or the graph that a communicator may have.

use std::ffi::c_int;

use crate::{Comm, Mpi, Result, UNDEFINED};

/// The ranks with which one rank trades blocks in a neighbourhood collective.
pub struct Neighbours {
    /// For each block that it sends, and for each that it receives. `MPI_PROC_NULL` is `None`.
    pub peers: [Vec<Option<usize>>; 2],
    /// Whether they are the lower and the upper along each axis. Then what leaves by one face enters by
    /// the opposite one, even if both lead to the same rank.
    pub is_cartesian: bool,
}

impl Mpi {
    /// The extents of `comm`'s Cartesian topology, if it has one. There may be none at all.
    ///
    /// Open MPI lets a part of a communicator inherit the topology of the whole. That does not count.
    pub fn cartesian_extents(&self, comm: Comm) -> Result<Option<Vec<usize>>> {
        if self.kind_of_topology(comm)? != self.constants.cart {
            return Ok(None);
        }
        let mut axes = 0;
        // SAFETY: it writes one `int`.
        unsafe { call!(self, Cartdim_get(comm, &mut axes)) }?;
        let mut arrays = [(); 3].map(|()| vec![0; axes as usize]);
        let [extents, periods, coordinates] = arrays.each_mut().map(|array| array.as_mut_ptr());
        // SAFETY: each array holds `axes` numbers.
        unsafe { call!(self, Cart_get(comm, axes, extents, periods, coordinates)) }?;
        let extents = Vec::from_iter(arrays[0].iter().map(|&extent| extent as usize));
        Ok((extents.iter().product::<usize>() == self.size(comm)?).then_some(extents))
    }

    /// This rank's, if `comm` has a topology.
    pub fn neighbours(&self, comm: Comm) -> Result<Option<Neighbours>> {
        let (kind, extents) = (self.kind_of_topology(comm)?, self.cartesian_extents(comm)?);
        let (mut ins, mut outs, mut is_weighted) = (0, 0, 0);
        // Some MPIs refuse an empty array.
        let room = |len: c_int| vec![UNDEFINED; len as usize + 1];
        // SAFETY: each array has room for as many ranks as MPI has counted.
        let peers = unsafe {
            if let Some(extents) = &extents {
                let mut faces = vec![[UNDEFINED; 2]; extents.len()];
                for (axis, [lower, upper]) in (0..).zip(&mut faces) {
                    call!(self, Cart_shift(comm, axis, 1, lower, upper))?;
                }
                [faces.concat(), faces.concat()]
            } else if kind == self.constants.graph {
                let rank = self.rank(comm)? as c_int;
                call!(self, Graph_neighbors_count(comm, rank, &mut ins))?;
                let mut all = room(ins);
                call!(self, Graph_neighbors(comm, rank, ins, all.as_mut_ptr()))?;
                all.pop();
                [all.clone(), all]
            } else if kind == self.constants.distributed_graph {
                call!(
                    self,
                    Dist_graph_neighbors_count(comm, &mut ins, &mut outs, &mut is_weighted)
                )?;
                let [mut to, mut from, mut unwanted] = [outs, ins, ins.max(outs)].map(room);
                let weights = unwanted.as_mut_ptr();
                call!(
                    self,
                    Dist_graph_neighbors(
                        comm,
                        ins,
                        from.as_mut_ptr(),
                        weights,
                        outs,
                        to.as_mut_ptr(),
                        weights
                    )
                )?;
                to.pop();
                from.pop();
                [to, from]
            } else {
                return Ok(None);
            }
        };
        let peers = peers.map(|all| all.into_iter().map(|rank| rank.try_into().ok()).collect());
        Ok(Some(Neighbours { peers, is_cartesian: extents.is_some() }))
    }

    fn kind_of_topology(&self, comm: Comm) -> Result<c_int> {
        let mut kind = UNDEFINED;
        // SAFETY: it writes one `int`.
        unsafe { call!(self, Topo_test(comm, &mut kind)) }.map(|()| kind)
    }
}

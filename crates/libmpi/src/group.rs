//! The ranks of one group of processes as those of another, and communicators of groups.

use crate::raw::Group;
use crate::{Comm, Mpi, Result, UNDEFINED};

impl Mpi {
    /// Each rank of `comm` as a rank of `other`, or `None` if `other` lacks one of them.
    pub fn ranks_in(&self, comm: Comm, other: Comm) -> Result<Option<Vec<usize>>> {
        // SAFETY: the group is live.
        let ranks =
            self.with_group(comm, false, |group| unsafe { self.translate(group, other) })?;
        Ok(ranks.into_iter().collect())
    }

    /// The same for each member, if `other` has it. Those of an intercommunicator's other group come last.
    pub fn members_in(&self, comm: Comm, other: Comm) -> Result<Vec<Option<usize>>> {
        let side = |is_remote| {
            // SAFETY: as above.
            self.with_group(comm, is_remote, |group| unsafe { self.translate(group, other) })
        };
        Ok([side(false)?, if self.is_inter(comm)? { side(true)? } else { vec![] }].concat())
    }

    /// The same for a `group`.
    ///
    /// # Safety
    /// That must be the handle of one.
    pub unsafe fn translate(&self, group: usize, other: Comm) -> Result<Vec<Option<usize>>> {
        let mut size = 0;
        // SAFETY: it writes one `int`.
        unsafe { call!(self, Group_size(group, &mut size)) }?;
        let (ranks, mut found) = (Vec::from_iter(0..size), vec![UNDEFINED; size as usize]);
        // SAFETY: both arrays hold `size` ranks.
        self.with_group(other, false, |to| unsafe {
            call!(self, Group_translate_ranks(group, size, ranks.as_ptr(), to, found.as_mut_ptr()))
        })?;
        Ok(found.into_iter().map(|rank| usize::try_from(rank).ok()).collect())
    }

    /// A communicator of these `ranks` of the world. It is collective among them.
    pub fn comm_of(&self, ranks: &[usize], tag: i32) -> Result<Comm> {
        let ranks = Vec::from_iter(ranks.iter().map(|&rank| rank as i32));
        let (mut group, mut made) = (0, self.constants.comm_null);
        // SAFETY: the array holds that many ranks, and each call writes one handle.
        self.with_group(self.world(), false, |world| unsafe {
            call!(self, Group_incl(world, ranks.len() as i32, ranks.as_ptr(), &mut group))?;
            let created = call!(self, Comm_create_group(self.world(), group, tag, &mut made));
            call!(self, Group_free(&mut group)).and(created).map(|()| made)
        })
    }

    /// `MPI_Intercomm_create`, over a `bridge` that carries nothing else.
    pub fn intercomm(
        &self,
        (local, leader): (Comm, i32),
        (bridge, other): (Comm, i32),
    ) -> Result<Comm> {
        let mut made = Comm(0);
        // SAFETY: it writes one handle.
        unsafe { call!(self, Intercomm_create(local, leader, bridge, other, 0, &mut made)) }?;
        Ok(made)
    }

    fn with_group<T>(
        &self,
        comm: Comm,
        is_remote: bool,
        body: impl FnOnce(Group) -> Result<T>,
    ) -> Result<T> {
        let mut group = 0;
        // SAFETY: each writes one handle.
        unsafe {
            match is_remote {
                true => call!(self, Comm_remote_group(comm, &mut group))?,
                false => call!(self, Comm_group(comm, &mut group))?,
            }
        }
        let result = body(group);
        // SAFETY: it reads and writes one handle.
        unsafe { call!(self, Group_free(&mut group)) }.and(result)
    }
}

//! MPI point-to-point as a wire.

use libmpi::{Comm, Mpi, Request};
use ring_core::{Error, Rank, Result};

use super::{Ticket, Wire};

/// A communicator that only ringfold uses, and frees when done.
pub struct MpiWire {
    mpi: &'static Mpi,
    comm: Comm,
    largest_tag: u32,
}

impl MpiWire {
    /// Makes a private copy of `comm`, whose messages no receive of the program can match.
    /// Collective.
    pub fn copy_of(mpi: &'static Mpi, comm: Comm) -> libmpi::Result<Self> {
        Self::adopt(mpi, mpi.split(comm, 0, 0)?)
    }

    /// The private communicator.
    pub fn comm(&self) -> Comm {
        self.comm
    }

    /// Takes over a communicator that nothing else uses.
    pub fn adopt(mpi: &'static Mpi, comm: Comm) -> libmpi::Result<Self> {
        let wire = Self { mpi, comm, largest_tag: mpi.largest_tag()? };
        mpi.return_errors(comm)?;
        Ok(wire)
    }
}

impl Wire for MpiWire {
    unsafe fn send(&self, to: Rank, tag: u32, data: *const u8, len: usize) -> Result<Ticket> {
        // SAFETY: the caller's promise.
        ticket(unsafe { self.mpi.isend(self.comm, to, tag, data, len) })
    }

    unsafe fn receive(
        &self,
        from: Option<Rank>,
        tag: u32,
        data: *mut u8,
        capacity: usize,
    ) -> Result<Ticket> {
        // SAFETY: the caller's promise.
        ticket(unsafe { self.mpi.irecv(self.comm, from, tag, data, capacity) })
    }

    fn test(&self, ticket: &mut Ticket) -> Result<bool> {
        let mut request = Request(ticket.0);
        let done = self.mpi.test(&mut request);
        ticket.0 = request.0;
        done.map_err(failure)
    }

    fn cancel_receive(&self, ticket: Ticket) {
        // It fails only for a request that has already ended in the error being handled.
        self.mpi.cancel_receive(Request(ticket.0)).ok();
    }

    fn forget_send(&self, ticket: Ticket) {
        // As above.
        self.mpi.forget(Request(ticket.0)).ok();
    }

    fn is_open(&self) -> bool {
        !self.mpi.is_finalized()
    }

    fn largest_tag(&self) -> u32 {
        self.largest_tag
    }
}

impl Drop for MpiWire {
    fn drop(&mut self) {
        if self.is_open() {
            // Nothing can be done about a communicator that MPI will not take back.
            self.mpi.free(self.comm).ok();
        }
    }
}

#[inline]
fn ticket(request: libmpi::Result<Request>) -> Result<Ticket> {
    request.map(|request| Ticket(request.0)).map_err(failure)
}

#[cold]
fn failure(error: libmpi::Error) -> Error {
    Error::Transport(error.to_string())
}

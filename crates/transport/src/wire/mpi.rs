//! MPI point-to-point as a wire.

use libmpi::{Abi, Comm, Mpi, Request};
use ring_core::{Error, Rank, Result};

use super::{Ticket, Wire};

/// A communicator that only ringfold uses, and frees when done.
pub struct MpiWire {
    mpi: &'static Mpi,
    comm: Comm,
    largest_tag: u32,
    completed: Option<usize>,
    suits_any_thread: bool,
}

impl MpiWire {
    /// Makes a private copy of `comm`, whose messages no receive of the program can match.
    /// Collective.
    ///
    /// # Safety
    ///
    /// The wire must be given no tickets but its own, and none that is spent.
    pub unsafe fn copy_of(mpi: &'static Mpi, comm: Comm) -> libmpi::Result<Self> {
        // SAFETY: the caller's promise, and the copy is new.
        unsafe { Self::adopt(mpi, mpi.split(comm, 0, 0)?) }
    }

    /// The private communicator.
    pub fn comm(&self) -> Comm {
        self.comm
    }

    /// Takes over a communicator.
    ///
    /// # Safety
    ///
    /// As for [`copy_of`](Self::copy_of), and nothing else may use or free the communicator.
    pub unsafe fn adopt(mpi: &'static Mpi, comm: Comm) -> libmpi::Result<Self> {
        let suits_any_thread = mpi.is_running() && mpi.is_thread_multiple()?;
        let mut wire =
            Self { mpi, comm, largest_tag: mpi.largest_tag()?, completed: None, suits_any_thread };
        mpi.return_errors(comm)?;
        wire.completed = mpi.completed_send(comm)?;
        Ok(wire)
    }
}

impl Wire for MpiWire {
    #[inline(always)]
    unsafe fn send(&self, to: Rank, tag: u32, data: *const u8, len: usize) -> Result<Ticket> {
        // SAFETY: the caller's promise.
        ticket(unsafe { self.mpi.isend(self.comm, to, tag, data, len) })
    }

    #[inline(always)]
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

    #[inline(always)]
    fn test(&self, ticket: &mut Ticket) -> Result<bool> {
        self.mpi.test(in_place(ticket)).map_err(failure)
    }

    fn suits_any_thread(&self) -> bool {
        self.suits_any_thread
    }

    fn cancel_receive(&self, ticket: Ticket) {
        // An earlier error is being handled, or the wire is closing.
        self.mpi.cancel_receive(request(&ticket)).ok();
    }

    fn forget_send(&self, ticket: Ticket) {
        // A failed test leaves a null request, which must not be freed.
        if ticket.0 != self.mpi.null_request() {
            self.mpi.forget(request(&ticket)).ok();
        }
    }

    fn is_open(&self) -> bool {
        !self.mpi.is_finalized()
    }

    fn eager_bytes(&self, is_same_host: bool) -> usize {
        match self.mpi.abi() {
            // Its shared-memory transport takes 4 KiB, with a header of its own.
            Abi::OpenMpi if is_same_host => 4096 - 128,
            _ => usize::MAX,
        }
    }

    #[inline(always)]
    fn completed(&self) -> Option<Ticket> {
        self.completed.map(Ticket)
    }

    fn inline_bytes(&self) -> usize {
        // Up to this length, it needs no request.
        if self.mpi.abi() == Abi::OpenMpi { 256 } else { usize::MAX }
    }

    fn prepare_send(&self, to: Rank, tag: u32, data: *const u8, len: usize) -> Option<Ticket> {
        ticket(self.mpi.prepare_send(self.comm, to, tag, data, len)).ok()
    }

    fn prepare_receive(
        &self,
        from: Rank,
        tag: u32,
        data: *mut u8,
        capacity: usize,
    ) -> Option<Ticket> {
        ticket(self.mpi.prepare_receive(self.comm, from, tag, data, capacity)).ok()
    }

    #[inline(always)]
    unsafe fn start_prepared(&self, prepared: &mut Ticket) -> Result<Ticket> {
        // SAFETY: the caller's promise.
        unsafe { self.mpi.start(in_place(prepared)) }.map_err(failure)?;
        Ok(Ticket(prepared.0))
    }

    fn discard_prepared(&self, prepared: Ticket) {
        // As for `cancel_receive`.
        self.mpi.forget(request(&prepared)).ok();
    }

    fn largest_tag(&self) -> u32 {
        self.largest_tag
    }

    fn as_mpi(&self) -> Option<&MpiWire> {
        Some(self)
    }
}

impl Drop for MpiWire {
    fn drop(&mut self) {
        if self.is_open() {
            // Nothing can be done about a communicator that MPI will not take back.
            // SAFETY: it is the wire's own.
            unsafe { self.mpi.free(self.comm) }.ok();
        }
    }
}

#[inline]
fn ticket(request: libmpi::Result<Request>) -> Result<Ticket> {
    request.map(|request| Ticket(request.into_raw())).map_err(failure)
}

#[inline]
fn request(ticket: &Ticket) -> Request {
    // SAFETY: whoever made the wire has promised that its tickets are live requests.
    unsafe { Request::from_raw(ticket.0) }
}

#[inline]
fn in_place(ticket: &mut Ticket) -> &mut Request {
    // SAFETY: as above, and a request is a transparent wrapper of its handle.
    unsafe { &mut *(&raw mut ticket.0).cast() }
}

#[cold]
#[inline(never)]
fn failure(error: libmpi::Error) -> Error {
    Error::Transport(error.to_string())
}

//! Communicators and their error handlers.

use std::ffi::c_int;
use std::sync::Mutex;

use crate::{Comm, Mpi, Request, Result};

/// A duplicate that is being made. It must be tested until it is ready.
pub struct Duplicate {
    /// MPI may write here until the request has completed.
    copy: Vec<Comm>,
    is_ready: bool,
    request: Request,
}

impl Duplicate {
    /// The new communicator, once it is ready.
    pub fn test(&mut self, mpi: &Mpi) -> Result<Option<Comm>> {
        self.is_ready = mpi.test(&mut self.request)?;
        Ok(self.is_ready.then(|| self.copy[0]))
    }
}

impl Drop for Duplicate {
    fn drop(&mut self) {
        if !self.is_ready {
            std::mem::take(&mut self.copy).leak();
        }
    }
}

impl Mpi {
    /// `MPI_COMM_WORLD`.
    pub fn world(&self) -> Comm {
        self.constants.comm_world
    }

    /// `MPI_COMM_SELF`.
    pub fn comm_self(&self) -> Comm {
        self.constants.comm_self
    }

    /// Whether `comm` is `MPI_COMM_WORLD` or `MPI_COMM_SELF`.
    pub fn is_predefined(&self, comm: Comm) -> bool {
        comm == self.world() || comm == self.comm_self()
    }

    /// Whether `comm` is `MPI_COMM_NULL` or zero.
    pub fn is_null_comm(&self, comm: Comm) -> bool {
        comm == self.constants.comm_null || comm.0 == 0
    }

    /// Whether this process knows that a member has revoked `comm`, as fault-tolerant programs (ULFM) do.
    #[inline(always)]
    pub fn is_revoked(&self, comm: Comm) -> bool {
        self.raw.Comm_is_revoked.is_some_and(|ask| {
            let mut flag = 0;
            // SAFETY: it writes one `int`.
            unsafe { ask(comm, &mut flag) == 0 && flag != 0 }
        })
    }

    /// The communicator behind a Fortran handle.
    ///
    /// # Safety
    /// As for [`Comm::from_raw`].
    pub unsafe fn comm_from_fortran(&self, handle: c_int) -> Comm {
        // SAFETY: it takes any integer. Where it is missing, the two handles are the same.
        self.raw.Comm_f2c.map_or(Comm(handle as u32 as usize), |f2c| unsafe { f2c(handle) })
    }

    /// This process's rank in `comm`.
    pub fn rank(&self, comm: Comm) -> Result<usize> {
        let mut rank = 0;
        // SAFETY: it writes one `int`.
        unsafe { call!(self, Comm_rank(comm, &mut rank)) }?;
        Ok(rank as usize)
    }

    /// The number of ranks in `comm`.
    pub fn size(&self, comm: Comm) -> Result<usize> {
        let mut size = 0;
        // SAFETY: it writes one `int`.
        unsafe { call!(self, Comm_size(comm, &mut size)) }?;
        Ok(size as usize)
    }

    /// The number of ranks in the other group of the intercommunicator `comm`.
    pub fn remote_size(&self, comm: Comm) -> Result<usize> {
        let mut size = 0;
        // SAFETY: it writes one `int`.
        unsafe { call!(self, Comm_remote_size(comm, &mut size)) }?;
        Ok(size as usize)
    }

    /// Whether `comm` is an intercommunicator.
    pub fn is_inter(&self, comm: Comm) -> Result<bool> {
        let mut flag = 0;
        // SAFETY: it writes one `int`.
        unsafe { call!(self, Comm_test_inter(comm, &mut flag)) }?;
        Ok(flag != 0)
    }

    /// `MPI_Comm_split`. Unlike a duplicate, it runs none of the program's attribute callbacks.
    pub fn split(&self, comm: Comm, color: i32, key: i32) -> Result<Comm> {
        let mut part = Comm(0);
        // SAFETY: it writes one handle.
        unsafe { call!(self, Comm_split(comm, color, key, &mut part)) }?;
        Ok(part)
    }

    /// `MPI_Comm_idup`. It runs the program's attribute callbacks.
    pub fn start_duplicate(&self, comm: Comm) -> Result<Duplicate> {
        let (mut copy, mut request) = (vec![Comm(0)], Request(0));
        // SAFETY: it writes two handles, the first of which is kept in place in case it does so later.
        unsafe { call!(self, Comm_idup(comm, copy.as_mut_ptr(), &mut request)) }?;
        Ok(Duplicate { copy, is_ready: false, request })
    }

    /// `MPI_Comm_free`.
    ///
    /// # Safety
    /// No copy of the handle may be used afterwards.
    pub unsafe fn free(&self, mut comm: Comm) -> Result<()> {
        // SAFETY: it reads and writes one handle.
        unsafe { call!(self, Comm_free(&mut comm)) }
    }

    /// `MPI_Barrier`.
    pub fn barrier(&self, comm: Comm) -> Result<()> {
        // SAFETY: it takes no pointers.
        unsafe { call!(self, Barrier(comm)) }
    }

    /// The largest tag that a message may carry.
    pub fn largest_tag(&self) -> Result<u32> {
        const GUARANTEED: u32 = 32767;
        // A program that uses only sessions has no world to ask.
        if !self.is_running() {
            return Ok(GUARANTEED);
        }
        let (mut value, mut found) = (std::ptr::null(), 0);
        // SAFETY: the value of `MPI_TAG_UB` is the address of an `int` that MPI keeps.
        unsafe {
            call!(
                self,
                Comm_get_attr(self.world(), self.constants.tag_ub, &mut value, &mut found)
            )?;
            Ok(if found != 0 { *value as u32 } else { GUARANTEED })
        }
    }

    /// Makes failing calls on `comm` return their error.
    pub fn return_errors(&self, comm: Comm) -> Result<()> {
        // SAFETY: it takes no pointers.
        unsafe { call!(self, Comm_set_errhandler(comm, self.constants.errors_return)) }
    }

    /// Calls `comm`'s error handler with `code`. By default that ends the job.
    pub fn raise(&self, comm: Comm, code: c_int) {
        // SAFETY: it takes no pointers. Its own failure would go to a handler as well.
        unsafe { (self.raw.Comm_call_errhandler)(comm, code) };
    }

    /// Runs `body` with errors on `comms` returned, then restores the program's handlers.
    pub fn quietly<T>(&self, comms: &[Comm], body: impl FnOnce() -> Result<T>) -> Result<T> {
        // A second thread would take the first one's handler for the program's.
        static HANDLERS: Mutex<()> = Mutex::new(());
        let _one_at_a_time = crate::lock(&HANDLERS);
        self.with_errors_returned(comms, body)
    }

    fn with_errors_returned<T>(
        &self,
        comms: &[Comm],
        body: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let Some((&comm, others)) = comms.split_first() else { return body() };
        let mut handler = 0;
        // SAFETY: it writes one handle.
        unsafe { call!(self, Comm_get_errhandler(comm, &mut handler)) }?;
        let result =
            self.return_errors(comm).and_then(|()| self.with_errors_returned(others, body));
        // SAFETY: the second call reads and writes one handle.
        unsafe {
            call!(self, Comm_set_errhandler(comm, handler))?;
            call!(self, Errhandler_free(&mut handler))?;
        }
        result
    }
}

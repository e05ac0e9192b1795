//! Point-to-point messages of bytes.

use crate::raw::int;
use crate::{Comm, Mpi, Request, Result};

impl Mpi {
    /// Starts sending `len` bytes to rank `to`.
    ///
    /// # Safety
    /// The bytes must stay readable and unchanged until the request completes.
    #[inline]
    pub unsafe fn isend(
        &self,
        comm: Comm,
        to: usize,
        tag: u32,
        data: *const u8,
        len: usize,
    ) -> Result<Request> {
        let (len, to, tag) = (int("length", len)?, int("rank", to)?, int("tag", tag as usize)?);
        let mut request = Request(0);
        // SAFETY: the caller's promise.
        unsafe { call!(self, Isend(data, len, self.constants.byte, to, tag, comm, &mut request)) }?;
        Ok(request)
    }

    /// Starts receiving up to `capacity` bytes from rank `from`, or from any.
    ///
    /// # Safety
    /// The bytes must stay writable and otherwise unused until the request completes.
    #[inline]
    pub unsafe fn irecv(
        &self,
        comm: Comm,
        from: Option<usize>,
        tag: u32,
        data: *mut u8,
        capacity: usize,
    ) -> Result<Request> {
        let len = int("length", capacity)?;
        let (from, tag, byte) = (
            from.map_or(Ok(self.constants.any_source), |from| int("rank", from))?,
            int("tag", tag as usize)?,
            self.constants.byte,
        );
        let mut request = Request(0);
        // SAFETY: the caller's promise.
        unsafe { call!(self, Irecv(data, len, byte, from, tag, comm, &mut request)) }?;
        Ok(request)
    }

    /// Whether `request` has completed, which turns it into `MPI_REQUEST_NULL`.
    #[inline]
    pub fn test(&self, request: &mut Request) -> Result<bool> {
        let mut done = 0;
        // SAFETY: it writes one handle and one `int`.
        unsafe { call!(self, Test(request, &mut done, self.constants.status_ignore())) }?;
        Ok(done != 0)
    }

    /// Withdraws a receive, and waits until MPI has let go of its buffer.
    pub fn cancel_receive(&self, mut request: Request) -> Result<()> {
        // SAFETY: each reads and writes one handle.
        unsafe {
            call!(self, Cancel(&mut request))?;
            call!(self, Wait(&mut request, self.constants.status_ignore()))
        }
    }

    /// Lets `request` complete unobserved. MPI may go on using its buffer.
    pub fn forget(&self, mut request: Request) -> Result<()> {
        // SAFETY: it reads and writes one handle.
        unsafe { call!(self, Request_free(&mut request)) }
    }
}

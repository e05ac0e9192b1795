//! Point-to-point messages of bytes.

use crate::raw::int;
use crate::{Comm, Datatype, Mpi, Request, Result};

impl Mpi {
    /// Starts sending `len` bytes to rank `to`.
    ///
    /// # Safety
    /// The bytes must stay readable and unchanged until the request completes.
    #[inline(always)]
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

    /// The one handle, if there is such, that stands for any send that is complete when it has started.
    /// Two sends can have the same at once only if that holds no state.
    pub fn completed_send(&self, comm: Comm) -> Result<Option<usize>> {
        let (nobody, byte) = (self.abi().proc_null(), self.constants.byte);
        let mut requests = [Request(0), Request(0)];
        for request in &mut requests {
            // SAFETY: it reads no byte.
            unsafe { call!(self, Isend(std::ptr::null(), 0, byte, nobody, 0, comm, request)) }?;
        }
        let shared = (requests[0].0 == requests[1].0).then_some(requests[0].0);
        requests.iter_mut().try_for_each(|request| self.wait(request)).map(|()| shared)
    }

    /// Starts receiving up to `capacity` bytes from rank `from`, or from any.
    ///
    /// # Safety
    /// The bytes must stay writable and otherwise unused until the request completes.
    #[inline(always)]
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

    /// Makes a persistent request to send `len` bytes to rank `to`.
    #[expect(clippy::not_unsafe_ptr_arg_deref, reason = "only starting it touches them")]
    pub fn prepare_send(
        &self,
        comm: Comm,
        to: usize,
        tag: u32,
        data: *const u8,
        len: usize,
    ) -> Result<Request> {
        let (len, to, tag) = (int("length", len)?, int("rank", to)?, int("tag", tag as usize)?);
        let (mut request, byte) = (Request(0), self.constants.byte);
        // SAFETY: it writes one handle.
        unsafe { call!(self, Send_init(data, len, byte, to, tag, comm, &mut request)) }?;
        Ok(request)
    }

    /// Makes a persistent request to receive up to `capacity` bytes from rank `from`.
    #[expect(clippy::not_unsafe_ptr_arg_deref, reason = "only starting it touches them")]
    pub fn prepare_receive(
        &self,
        comm: Comm,
        from: usize,
        tag: u32,
        data: *mut u8,
        capacity: usize,
    ) -> Result<Request> {
        let (len, from, tag) =
            (int("length", capacity)?, int("rank", from)?, int("tag", tag as usize)?);
        let mut request = Request(0);
        // SAFETY: it writes one handle.
        unsafe {
            call!(self, Recv_init(data, len, self.constants.byte, from, tag, comm, &mut request))
        }?;
        Ok(request)
    }

    /// Starts a persistent request.
    ///
    /// # Safety
    /// As for [`isend`](Self::isend) or [`irecv`](Self::irecv).
    #[inline]
    pub unsafe fn start(&self, request: &mut Request) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { call!(self, Start(request)) }
    }

    /// Whether `request` has completed, which turns it into `MPI_REQUEST_NULL` unless it is persistent.
    #[inline]
    pub fn test(&self, request: &mut Request) -> Result<bool> {
        let mut done = 0;
        // SAFETY: it writes one handle and one `int`.
        unsafe { call!(self, Test(request, &mut done, self.constants.status_ignore())) }?;
        Ok(done != 0)
    }

    /// Waits until [`test`](Self::test) would be true.
    pub fn wait(&self, request: &mut Request) -> Result<()> {
        // SAFETY: it reads and writes one handle.
        unsafe { call!(self, Wait(request, self.constants.status_ignore())) }
    }

    /// `MPI_REQUEST_NULL`.
    #[inline]
    pub fn null_request(&self) -> usize {
        self.constants.request_null
    }

    /// `MPI_PACKED`.
    pub fn packed_type(&self) -> Datatype {
        self.constants.packed
    }

    /// Withdraws a receive, and waits until MPI has let go of its buffer.
    pub fn cancel_receive(&self, mut request: Request) -> Result<()> {
        // A failed test leaves a null request, which MPI would refuse through the world's fatal handler.
        if request.0 == self.null_request() {
            return Ok(());
        }
        // SAFETY: it reads and writes one handle.
        unsafe { call!(self, Cancel(&mut request)) }?;
        self.wait(&mut request)
    }

    /// Lets `request` complete unobserved. MPI may go on using its buffer.
    pub fn forget(&self, mut request: Request) -> Result<()> {
        // SAFETY: it reads and writes one handle.
        unsafe { call!(self, Request_free(&mut request)) }
    }
}

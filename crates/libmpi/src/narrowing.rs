//! Passing a call on with copies of its lists, as a large-count call to an MPI that has only the ordinary form.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::sync::Mutex;

use ring_core::Collective;

use crate::{Comm, Error, Mpi, Result, lock};

/// The lists of one call, as `int`s.
pub struct Narrowing {
    /// How many entries those of the next buffer have, or `None` if this rank ignores them.
    entries: Option<usize>,
    /// The same for each buffer that is still to come, last first.
    later: Vec<Option<usize>>,
    in_place: *const u8,
    handle_bytes: usize,
    lists: Lists,
}

/// Those of numbers, and those of handles.
type Lists = (Vec<Vec<c_int>>, Vec<Vec<usize>>);

impl Narrowing {
    /// For a collective on `comm`, with its root if it has one.
    pub fn new(mpi: &Mpi, comm: Comm, (collective, root): (Collective, c_int)) -> Result<Self> {
        let (own_root, size) = match mpi.is_inter(comm)? {
            false => (mpi.rank(comm)? as c_int, mpi.size(comm)?),
            true if collective.reduces() => (mpi.abi().root(), mpi.size(comm)?),
            true => (mpi.abi().root(), mpi.remote_size(comm)?),
        };
        let entries = (!collective.has_root() || root == own_root).then_some(size);
        let neighbours = collective.has_neighbours().then(|| mpi.neighbours(comm));
        let later = match neighbours.transpose()?.flatten() {
            Some(neighbours) => neighbours.peers.iter().rev().map(|all| Some(all.len())).collect(),
            None => vec![entries; 2],
        };
        let (in_place, handle_bytes) = (mpi.abi().in_place(), mpi.abi().handle_bytes());
        Ok(Self { entries, later, in_place, handle_bytes, lists: Lists::default() })
    }

    /// Takes note of the next buffer, whose lists come after it.
    pub fn buffer(&mut self, address: *const u8) {
        self.entries = self.later.pop().flatten().filter(|_| address != self.in_place);
    }

    /// A count or a displacement, if it fits.
    pub fn number(large: i64) -> Result<c_int> {
        large.try_into().map_err(|_| Error::BeyondInt(large))
    }

    /// A copy of a list, or null if it is ignored or null.
    ///
    /// # Safety
    /// Otherwise it must have an entry for each rank.
    pub unsafe fn list(&mut self, large: *const i64) -> Result<*mut c_int> {
        let Some(entries) = self.entries.filter(|_| !large.is_null()) else {
            return Ok(std::ptr::null_mut());
        };
        // SAFETY: the caller's promise.
        let narrow = |rank| Self::number(unsafe { large.add(rank).read_unaligned() });
        let mut list = (0..entries).map(narrow).collect::<Result<Vec<_>>>()?;
        let start = list.as_mut_ptr();
        self.lists.0.push(list);
        Ok(start)
    }

    /// The same for a list of handles.
    ///
    /// # Safety
    /// As there.
    pub unsafe fn handles(&mut self, given: *const u8) -> *mut u8 {
        let Some(entries) = self.entries.filter(|_| !given.is_null()) else {
            return std::ptr::null_mut();
        };
        let mut list = vec![0_usize; entries];
        let start = list.as_mut_ptr().cast::<u8>();
        // SAFETY: the caller's promise, and no handle is wider than a word.
        unsafe { start.copy_from_nonoverlapping(given, entries * self.handle_bytes) };
        self.lists.1.push(list);
        start
    }

    /// Keeps the lists for the call that has just written a `request`, which may read them until it is
    /// freed. That shows when MPI hands the same handle out again.
    ///
    /// # Safety
    /// `request` must be null, or the address of a handle.
    pub unsafe fn keep_for(self, mpi: &Mpi, request: *const u8) {
        static KEPT: Mutex<BTreeMap<usize, Lists>> = Mutex::new(BTreeMap::new());
        // SAFETY: the caller's promise.
        if let Some(request) = unsafe { mpi.abi().read_handle(request.cast()) } {
            lock(&KEPT).insert(request, self.lists);
        }
    }
}

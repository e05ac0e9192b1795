//! Testing an array of requests, of which some are ringfold's.
//!
//! The vendor tests the same array, in which it takes those for inactive. So it deals with its own, and its
//! answer needs only to be amended.

use std::ffi::c_int;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

use libmpi::{ErrorClass, Mpi, Statuses, UNDEFINED};
use ringfold::raw::{advance_all, is_busy, wait_until};
use smallvec::SmallVec;

use crate::meeting::FILES;
use crate::process::Process;
use crate::requests::{self, Call};

/// The arguments of a completion call. Whoever makes one vouches for all that its methods are given too.
pub struct Completion<'a> {
    statuses: Statuses<'a>,
    array: *mut u8,
    count: usize,
    /// Those that are active, each with its index.
    own: SmallVec<[(usize, &'a mut Call); 4]>,
    /// Unless it does, it only asks.
    completes: bool,
    /// Present if they are observed.
    since: Option<Instant>,
}

/// Calls a function that tests, and is given a flag to set, until it sets that or fails.
pub fn poll(mut test: impl FnMut(*mut c_int) -> c_int) -> c_int {
    wait_until(None, || {
        let mut flag = 0;
        Some(test(&raw mut flag)).filter(|&code| code != 0 || flag != 0)
    })
}

impl<'a> Completion<'a> {
    /// # Safety
    /// They must be the program's arguments.
    #[inline(always)]
    pub unsafe fn new(mpi: &'a Mpi, count: c_int, array: *mut u8, statuses: *mut u8) -> Self {
        let count = if array.is_null() { 0 } else { count.max(0) as usize };
        let (mut own, mut is_observed) = (SmallVec::new(), false);
        for index in 0..count {
            // SAFETY: the caller's promise.
            let call = unsafe {
                let handle = mpi.abi().handle_at(array, index);
                (handle != mpi.null_request()).then(|| requests::find(handle)).flatten()
            };
            if let Some(call) = call.filter(|call| call.is_active()) {
                is_observed |= call.observed.is_some();
                own.push((index, call));
            }
        }
        let since = is_observed.then(Instant::now);
        Self { statuses: Statuses(mpi, statuses), array, count, own, completes: true, since }
    }

    /// The same, for a function that leaves the requests as they are.
    pub fn asking(mut self) -> Self {
        self.completes = false;
        self
    }

    /// Whether the vendor may now wait for its own without a pause.
    #[inline]
    pub fn may_block(&self) -> bool {
        self.own.is_empty() && !is_busy()
    }

    #[inline]
    pub fn are_all_own(&self) -> bool {
        self.own.len() == self.count
    }

    /// Waits for all that are ringfold's, and returns whether there are any.
    #[inline]
    pub fn await_own(&mut self) -> bool {
        self.own.iter_mut().for_each(|(_, call)| call.wait());
        !self.own.is_empty()
    }

    /// `MPI_Testany`, given the `vendor`'s.
    #[inline]
    pub fn test_any(
        &mut self,
        index: *mut c_int,
        flag: *mut c_int,
        vendor: impl FnOnce() -> c_int,
    ) -> c_int {
        advance_all();
        // SAFETY: the maker's promise.
        unsafe {
            if let Some(at) = self.own.iter_mut().position(|(_, call)| call.has_ended()) {
                self.charge();
                let (found, call) = self.own.swap_remove(at);
                (*index, *flag) = (found as c_int, 1);
                return self.conclude((found, call), 0);
            }
            let code = vendor();
            if !self.own.is_empty() && *index == UNDEFINED {
                *flag = 0;
            }
            code
        }
    }

    /// `MPI_Testall`, likewise.
    pub fn test_all(&mut self, flag: *mut c_int, vendor: impl FnOnce() -> c_int) -> c_int {
        advance_all();
        // SAFETY: the maker's promise.
        unsafe {
            if !self.own.iter_mut().all(|(_, call)| call.has_ended()) {
                *flag = 0;
                return self.nudge_one();
            }
            let code = vendor();
            if self.own.is_empty() || *flag == 0 && code != self.in_status() {
                return code;
            }
            self.charge();
            let own = std::mem::take(&mut self.own).into_iter();
            let codes =
                SmallVec::from_iter(own.map(|own @ (index, _)| (index, self.conclude(own, index))));
            self.sum_up(code, self.count, codes)
        }
    }

    /// `MPI_Testsome`, likewise.
    pub fn test_some(
        &mut self,
        count: *mut c_int,
        indices: *mut c_int,
        vendor: impl FnOnce() -> c_int,
    ) -> c_int {
        advance_all();
        let code = vendor();
        if self.own.is_empty() || code != 0 && code != self.in_status() {
            return code;
        }
        self.charge();
        // SAFETY: the maker's promise, and the vendor has counted none of these.
        unsafe {
            let (mut found, mut codes) = ((*count).max(0) as usize, SmallVec::new());
            for (index, call) in std::mem::take(&mut self.own) {
                if call.has_ended() {
                    *indices.add(found) = index as c_int;
                    codes.push((found, self.conclude((index, call), found)));
                    found += 1;
                } else {
                    self.own.push((index, call));
                }
            }
            *count = found as c_int;
            self.sum_up(code, found, codes)
        }
    }

    /// Has the vendor work on each request in turn, and gives the code. MPICH's for files advance only then.
    unsafe fn nudge_one(&self) -> c_int {
        static TURN: AtomicUsize = AtomicUsize::new(0);
        let is_needed = self.completes && !self.are_all_own() && FILES.find(|_| true).is_some();
        let Some(job) = is_needed.then(|| Process::existing()?.job()).flatten() else { return 0 };
        let (mpi, index) = (self.statuses.0, TURN.fetch_add(1, Relaxed) % self.count);
        // SAFETY: the maker's promise.
        unsafe {
            let place = self.array.add(index * mpi.abi().handle_bytes());
            let Ok(Some(failed)) = mpi.nudge(place, job.everyone()) else { return 0 };
            let pending = mpi.abi().error_code(ErrorClass::Pending);
            (0..self.count).for_each(|other| self.statuses.set_error(other, pending));
            self.statuses.set(index, &failed);
        }
        self.in_status()
    }

    /// Tells the program that a call has ended, in the status with some `number`, and gives its code.
    #[inline(always)]
    unsafe fn conclude(&self, (index, call): (usize, &mut Call), number: usize) -> c_int {
        let mpi = self.statuses.0;
        // SAFETY: the maker's promise.
        unsafe {
            self.statuses.clear(number);
            if !self.completes {
                return 0;
            }
            let code = call.complete();
            if !call.is_persistent() {
                requests::retire(mpi, self.array.add(index * mpi.abi().handle_bytes()));
            }
            code
        }
    }

    /// The code for so many statuses, given the `vendor`'s for its own and that of each of the others.
    unsafe fn sum_up(
        &self,
        vendor: c_int,
        statuses: usize,
        own: SmallVec<[(usize, c_int); 4]>,
    ) -> c_int {
        if vendor == 0 && own.iter().all(|&(_, code)| code == 0) {
            return 0;
        }
        let successes = (0..statuses).filter(|_| vendor == 0).map(|number| (number, 0));
        // SAFETY: the maker's promise.
        successes
            .chain(own)
            .for_each(|(number, code)| unsafe { self.statuses.set_error(number, code) });
        self.in_status()
    }

    fn in_status(&self) -> c_int {
        self.statuses.0.abi().error_code(ErrorClass::InStatus)
    }

    /// Shares out the time that has passed among the calls.
    #[inline(always)]
    fn charge(&mut self) {
        if let Some(since) = &mut self.since {
            let share =
                std::mem::replace(since, Instant::now()).elapsed() / self.own.len().max(1) as u32;
            self.own
                .iter_mut()
                .flat_map(|(_, call)| &mut call.observed)
                .for_each(|it| it.spent += share);
        }
    }
}

impl Drop for Completion<'_> {
    #[inline]
    fn drop(&mut self) {
        self.charge();
    }
}

//! Global sums whose bits do not depend on how the data is split.
//!
//! An all-reduce cannot undo the rounding in each rank's own sum. Here each rank adds its terms
//! exactly, the ranks merge those sums exactly, and the total is rounded once.

use std::sync::{Arc, LazyLock};

use device::Stream;
use ring_core::{Accumulator, LocalSum, Purpose, Type};

use super::buffer::{Home, Input};
use super::communicator::Communicator;
use super::terms::{Summable, Terms};
use crate::call::Args;
use crate::engine::request::Request;
use crate::engine::task::Task;
use crate::engine::workspace::Workspaces;
use crate::error::Result;

/// The real and the imaginary part of a sum.
type Parts = [Accumulator; 2];

impl Communicator {
    /// The exact sum of every rank's elements, rounded once. Ranks may have any numbers of them.
    pub fn sum<'a, T: Summable>(&mut self, elements: impl Into<Input<'a, T>>) -> Result<T> {
        self.total(Terms::sum(elements)).map(|parts| T::from_exact(&parts))
    }

    /// The exact sum of conj(a) × b over every rank's elements, with exact products, rounded once.
    pub fn dot<'a, T: Summable>(
        &mut self,
        a: impl Into<Input<'a, T>>,
        b: impl Into<Input<'a, T>>,
    ) -> Result<T> {
        self.total(Terms::dot(a, b)).map(|parts| T::from_exact(&parts))
    }

    /// The squared norm, as lattice codes mean it: the exact sum of |x|², rounded once.
    pub fn norm2<'a, T: Summable>(&mut self, elements: impl Into<Input<'a, T>>) -> Result<T::Real> {
        self.total(Terms::norm2(elements)).map(|[real, _]| real.round())
    }

    /// The exact total of each of some terms, in one all-reduce.
    pub fn totals<'a, T: Summable>(
        &mut self,
        terms: impl IntoIterator<Item = Terms<'a, T>>,
    ) -> Result<Vec<T>> {
        self.start_totals(terms)?.wait()
    }

    /// Starts [`totals`](Self::totals). This rank's terms have been added when it returns, so they may change meanwhile.
    ///
    /// ```
    /// use ringfold::{Communicator, Settings, Terms};
    ///
    /// let mut comm = Communicator::threads(1, &Settings::default())?.remove(0);
    /// let (mut r, w) = (vec![3.0, 4.0], vec![1.0, 2.0]);
    /// let request = comm.start_totals([Terms::norm2(&r), Terms::dot(&w, &r)])?;
    /// r.fill(0.0);
    /// assert_eq!(request.wait()?, [25.0, 11.0]);
    /// # Ok::<(), ringfold::Error>(())
    /// ```
    pub fn start_totals<'a, T: Summable>(
        &mut self,
        terms: impl IntoIterator<Item = Terms<'a, T>>,
    ) -> Result<Request<Vec<T>>> {
        let terms = terms.into_iter().map(Terms::resolve).collect::<Result<Vec<_>>>()?;
        let round = |sums: &[Accumulator]| {
            let parts = |sum: &[Accumulator]| [sum[0], sum.get(1).copied().unwrap_or_default()];
            let each = sums.chunks(Accumulator::parts(T::TYPE));
            each.map(|sum| T::from_exact(&parts(sum))).collect()
        };
        // SAFETY: the terms are borrowed, and that long.
        unsafe { self.start_totals_raw(T::TYPE, &terms, round) }
    }

    /// Merges each of `sums` with its counterparts on all other ranks, in one all-reduce.
    pub fn merge(&mut self, sums: &mut [Accumulator]) -> Result<()> {
        // SAFETY: they are borrowed until it ends.
        unsafe { self.merging(sums, Purpose::Merge) }?.wait()
    }

    /// Starts [`merge`](Self::merge). The call owns the `sums`, and its request gives them back.
    pub fn start_merge<B: AsMut<[Accumulator]> + Send + 'static>(
        &mut self,
        sums: B,
    ) -> Result<Request<B>> {
        let mut home = Home::new(sums);
        // SAFETY: the accumulators are static or `home`'s, which nothing else uses until the call has ended.
        unsafe {
            Ok(self
                .merging(home.lend().as_mut(), Purpose::Merge)?
                .start(&self.group, || Ok(home.take())))
        }
    }

    /// The real and imaginary parts of the sum of every rank's `terms`, not yet rounded.
    ///
    /// # Safety
    ///
    /// Its pointers must be to that many aligned elements, in host or GPU memory.
    pub unsafe fn total_raw(&mut self, terms: &LocalSum) -> Result<Parts> {
        // SAFETY: the caller's promise.
        unsafe { self.total_after(terms, None) }
    }

    /// Starts [`total_raw`](Self::total_raw). `conclude` gets the total's [parts](Accumulator::parts).
    ///
    /// # Safety
    ///
    /// As there, until this returns.
    #[doc(hidden)]
    pub unsafe fn start_total_raw<T: Send + 'static>(
        &mut self,
        terms: &LocalSum,
        conclude: impl FnOnce(&[Accumulator]) -> T + Send + 'static,
    ) -> Result<Request<T>> {
        // SAFETY: the caller's promise.
        unsafe { self.start_for(terms.purpose(), &[(*terms, None)], conclude) }
    }

    /// The same for a list of totals of some type, each of whose terms may name a stream to wait for. `conclude` gets
    /// the parts of one after another.
    ///
    /// # Safety
    ///
    /// As there.
    #[doc(hidden)]
    pub unsafe fn start_totals_raw<T: Send + 'static>(
        &mut self,
        element: Type,
        terms: &[(LocalSum, Option<Stream>)],
        conclude: impl FnOnce(&[Accumulator]) -> T + Send + 'static,
    ) -> Result<Request<T>> {
        let purpose = Purpose::totals(terms.iter().map(|(terms, _)| terms.total()), element);
        // SAFETY: the caller's promise.
        unsafe { self.start_for(purpose, terms, conclude) }
    }

    unsafe fn start_for<T: Send + 'static>(
        &mut self,
        purpose: Purpose,
        terms: &[(LocalSum, Option<Stream>)],
        conclude: impl FnOnce(&[Accumulator]) -> T + Send + 'static,
    ) -> Result<Request<T>> {
        let parts = purpose.rounding().map_or(1, Accumulator::parts);
        let mut sums = Vec::with_capacity(terms.len() * parts);
        // SAFETY: the caller's promise. The list's memory stays in place while the call owns it.
        unsafe {
            for (terms, stream) in terms {
                sums.extend_from_slice(&self.own_sum(terms, *stream)?[..parts]);
            }
            Ok(self.merging(&mut sums, purpose)?.start(&self.group, move || Ok(conclude(&sums))))
        }
    }

    fn total<T: Summable>(&mut self, terms: Terms<'_, T>) -> Result<Parts> {
        let (terms, stream) = terms.resolve()?;
        // SAFETY: the terms are borrowed, and that long.
        unsafe { self.total_after(&terms, stream) }
    }

    unsafe fn total_after(&mut self, terms: &LocalSum, stream: Option<Stream>) -> Result<Parts> {
        // SAFETY: the caller's promise, and the sums outlast the task.
        unsafe {
            let mut sums = self.own_sum(terms, stream)?;
            let used = &mut sums[..Accumulator::parts(terms.element())];
            self.merging(used, terms.purpose())?.wait().map(|()| sums)
        }
    }

    #[inline(always)]
    unsafe fn own_sum(&self, terms: &LocalSum, stream: Option<Stream>) -> Result<Parts> {
        // The stream of a call that has panicked may still be set, and be gone.
        self.group.check()?;
        let (mut sums, stream) = (Parts::default(), stream.unwrap_or(self.mode.stream));
        // SAFETY: the caller's promise.
        let added = unsafe { self.group.workspaces.add_exactly(stream, terms, &mut sums) };
        added.map(|()| sums).map_err(|error| self.group.fail(error.into()))
    }

    /// The `sums` must stay in place, and unused, until the task has ended.
    unsafe fn merging(&self, sums: &mut [Accumulator], purpose: Purpose) -> Result<Task<'_>> {
        sums.iter_mut().for_each(|sum| _ = sum.words());
        // SAFETY: the caller's promise.
        Ok(unsafe { self.task(&Args::merge(sums.len()), [sums.as_mut_ptr().cast(); 2]) }?
            .made_for(purpose))
    }
}

/// Adds `terms` in any memory to a real and an imaginary sum, after the work on the default stream.
///
/// # Safety
///
/// As for [`Communicator::total_raw`].
pub unsafe fn add_exactly(terms: &LocalSum, sums: &mut Parts) -> Result<()> {
    static WORKSPACES: LazyLock<Arc<Workspaces>> = LazyLock::new(|| Workspaces::new(true));
    // SAFETY: the caller's promise.
    Ok(unsafe { WORKSPACES.add_exactly(Stream::DEFAULT, terms, sums) }?)
}

//! What `unwind.rs` does, through the C library, for processors that it does not know.

use std::marker::PhantomData;

use super::MOST_FRAMES;
use super::image::Image;

pub struct Unwinder<T>(PhantomData<T>);

impl<T> Default for Unwinder<T> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

impl<T> Unwinder<T> {
    pub fn fold<S: Default>(
        &mut self,
        mut visit: impl FnMut(&mut S, u64) -> Option<&'static Image>,
        finish: impl FnOnce(S) -> T,
    ) -> T {
        let (mut returns, mut found) = ([std::ptr::null_mut(); MOST_FRAMES], S::default());
        // SAFETY: the array has room for that many.
        let len = unsafe { libc::backtrace(returns.as_mut_ptr(), MOST_FRAMES as _) } as usize;
        returns[..len].iter().all(|to| visit(&mut found, to.addr() as u64 - 1).is_some());
        finish(found)
    }
}

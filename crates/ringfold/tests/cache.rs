//! A call that is made again is not compiled again.
//!
//! Its place in the cache depends on how many communicators the process has made, so this has a process to itself.

use std::cell::Cell;
use std::ptr::null_mut;

use ringfold::raw::{Args, Front, Keepsake, Key};
use ringfold::{Collective, Communicator, Error, Settings};

/// A barrier with a number, as calls have handles, which counts how often it is compiled.
#[derive(Clone, Copy)]
struct Numbered<'a>(u64, &'a Cell<usize>);

// SAFETY: all have the same arguments, which refer to nothing.
unsafe impl<'a> Front<'a> for Numbered<'a> {
    type Error = Error;

    fn key(&self) -> Key<'_> {
        Key::new(Collective::Barrier, 0, [0, self.0, 0, 0, 0], [&[]; 2])
    }

    fn lower(
        self,
        compile: impl FnOnce(&Args<'_>, Keepsake) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.1.update(|count| count + 1);
        compile(&Args::new(Collective::Barrier, 0), Keepsake::default())
    }
}

#[test]
fn calls_in_turn_do_not_evict_each_other() {
    let comm = Communicator::threads(1, &Settings::default()).unwrap().remove(0);
    let (rng, compiled) = (&mut fastrand::Rng::with_seed(0), &Cell::new(0));
    let calls = [(); 80].map(|()| Numbered(rng.u64(..), compiled));
    for call in calls.iter().cycle().take(10 * calls.len()) {
        // SAFETY: a barrier has no buffers.
        unsafe { comm.execute(call, [null_mut(); 2]) }.unwrap();
    }
    assert_eq!(compiled.get(), calls.len());
}

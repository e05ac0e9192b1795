//! A program may free its op and its datatype while a call that applies them is pending. Then MPI frees them later.

use std::collections::BTreeMap;
use std::sync::Mutex;

use libmpi::{Datatype, Mpi, Op};
use ringfold::raw::lock;

/// For each handle, how many calls hold it, and whether the program has freed it.
static HELD: Mutex<BTreeMap<usize, (usize, bool)>> = Mutex::new(BTreeMap::new());

pub struct Hold(&'static Mpi, Datatype, Op);

/// Takes note that the program frees an op or a datatype, if that must wait, and returns whether it must.
pub fn defer(handle: usize) -> bool {
    lock(&HELD).get_mut(&handle).map(|(_, is_freed)| *is_freed = true).is_some()
}

impl Hold {
    pub fn new(mpi: &'static Mpi, (datatype, op): (Datatype, Op)) -> Self {
        let held = &mut lock(&HELD);
        for handle in [datatype.into_raw(), op.into_raw()] {
            held.entry(handle).or_default().0 += 1;
        }
        Self(mpi, datatype, op)
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        let Self(mpi, datatype, op) = *self;
        let is_due = |handle: usize| {
            let held = &mut lock(&HELD);
            let (calls, _) = held.entry(handle).or_default();
            *calls -= 1;
            *calls == 0 && held.remove(&handle).is_some_and(|(_, is_freed)| is_freed)
        };
        // SAFETY: the program has freed it, and no call uses it. No one is left to tell of a failure.
        unsafe {
            is_due(datatype.into_raw()).then(|| mpi.free_datatype(datatype));
            is_due(op.into_raw()).then(|| mpi.free_op(op));
        }
    }
}

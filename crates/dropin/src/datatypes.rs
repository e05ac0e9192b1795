//! What the drop-in knows about each datatype: found on first use, forgotten when it is freed.

use std::collections::BTreeMap;
use std::sync::Mutex;

use libmpi::{Comm, Datatype, Family, Mpi, Origin};

use crate::element::{Element, Layout};
use crate::failure::{Failure, Result};
use crate::lock;
use crate::recent::{Epoch, Recent};

/// Advances whenever a datatype that was looked up here is freed.
pub static EPOCH: Epoch = Epoch::new();

static SHAPES: Mutex<BTreeMap<Datatype, Shape>> = Mutex::new(BTreeMap::new());

thread_local! {
    static RECENT: Recent<Datatype, Shape> = const { Recent::new(&EPOCH) };
}

#[derive(Clone, Copy)]
pub struct Shape {
    pub whole: Element,
    /// Whether the packed bytes of one item lie together in memory, wherever that is.
    pub one_run: bool,
    /// Present if the type is predefined, or only repeats one that is.
    pub array: Option<Array>,
}

/// An array of a predefined type.
#[derive(Clone, Copy)]
pub struct Array {
    pub element: Element,
    pub family: Family,
    pub len: usize,
}

/// The size of `datatype`, if this thread has just used it and it is dense.
#[inline]
pub fn dense_size(datatype: Datatype) -> Option<usize> {
    let pick =
        |Shape { whole, .. }: &Shape| (whole.layout == Layout::Dense).then_some(whole.bounds.size);
    Recent::of_thread(&RECENT).peek(datatype, pick)
}

/// The shape of `datatype`, if it is fit for a collective on `comm`.
pub fn shape(mpi: &Mpi, datatype: Datatype, comm: Comm) -> Result<Shape> {
    RECENT.with(|recent| recent.get_or(datatype, || look_up(mpi, datatype, comm)))
}

fn look_up(mpi: &Mpi, datatype: Datatype, comm: Comm) -> Result<Shape> {
    if let Some(&shape) = lock(&SHAPES).get(&datatype) {
        return Ok(shape);
    }
    if mpi.is_null_datatype(datatype) {
        return Err(Failure::NullDatatype);
    }
    if mpi.datatype_name(datatype).is_none() {
        // SAFETY: there are no elements. MPI only checks that the type exists and is committed.
        let check = || unsafe { mpi.pack(&0, 0, datatype, &mut [0], comm) };
        mpi.quietly(&[comm], check).map_err(|_| Failure::InvalidDatatype)?;
    }

    let array = array(mpi, datatype)?;
    let shape = match array {
        Some(Array { element, .. }) if element.datatype == datatype => {
            Shape { whole: element, one_run: element.layout == Layout::Dense, array }
        }
        _ => {
            let (bounds, one_run) = (mpi.bounds(datatype)?, mpi.is_one_run(datatype)?);
            let dense = one_run && (bounds.true_lower, bounds.extent) == (0, bounds.size as isize);
            let layout = if dense { Layout::Dense } else { Layout::General };
            mpi.when_datatype_freed(datatype, forget)?;
            Shape { whole: Element { datatype, bounds, layout }, one_run, array }
        }
    };
    lock(&SHAPES).insert(datatype, shape);
    Ok(shape)
}

fn array(mpi: &Mpi, datatype: Datatype) -> Result<Option<Array>> {
    Ok(match mpi.origin(datatype)? {
        Origin::Predefined(family) => {
            let bounds = mpi.bounds(datatype)?;
            let layout = match family {
                _ if bounds.extent == bounds.size as isize => Layout::Dense,
                Family::RealAndInt | Family::SignedAndInt => Layout::PaddedPair,
                _ => Layout::General,
            };
            Some(Array { element: Element { datatype, bounds, layout }, family, len: 1 })
        }
        Origin::Repeated { inner, count } => {
            let array = array(mpi, inner);
            // SAFETY: only a predefined type is kept, which this leaves alone.
            unsafe { mpi.release(inner) }?;
            array?.map(|array| Array { len: array.len * count, ..array })
        }
        Origin::Other => None,
    })
}

fn forget(datatype: Datatype) {
    lock(&SHAPES).remove(&datatype);
    EPOCH.advance();
}

//! What the drop-in knows about each datatype: found on first use, forgotten when it is freed.

use std::ffi::c_int;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use libmpi::{Bounds, Comm, Datatype, Family, Mpi, NamedOp, Registry};
use ringfold::raw::Layout;
use ringfold::{Arithmetic, Op, Reduction};

use crate::failure::{Failure, Result};

static TYPES: Registry<Type> = Registry::new();
/// How many of those have been freed.
static FREED: AtomicU32 = AtomicU32::new(0);

pub struct Type {
    pub handle: Datatype,
    pub bounds: Bounds,
    /// Where the packed bytes of one item lie, and those of any number.
    pub item: Layout,
    pub stream: Layout,
    /// So many items have packed bytes that follow one another in memory: none, one or any number.
    pub dense_items: usize,
    /// The offset of the first of those.
    pub dense_from: isize,
    /// If its packed bytes are just as they lie from a buffer's address on, the bits that an op may need clear in that.
    pub misalignment: Option<usize>,
    /// Present if it is predefined, or only repeats a type that is.
    pub array: Option<Array>,
    /// Whether a user op may take several items for one record, as programs that pass structs as
    /// `MPI_DOUBLE` or `MPI_BYTE` do. No vendor cuts such a vector, so ringfold must not.
    pub may_hide_records: bool,
    /// The most items that fit memory.
    pub most_items: usize,
    /// How each built-in op works on it, and then how a user's does, once that is known.
    pub reducers: [OnceLock<Reducer<'static>>; NamedOp::ALL.len() + 1],
}

/// An array of a predefined type.
#[derive(Clone, Copy)]
pub struct Array {
    /// Absent for that type itself.
    element: Option<&'static Type>,
    pub family: Family,
    pub len: usize,
}

/// How to reduce a datatype with an op.
#[derive(Clone, Copy)]
pub struct Reducer<'a> {
    /// What the op works on. For a built-in op that is the predefined type inside the program's.
    pub element: &'a Type,
    /// The elements in one item of the program's datatype: none if that has no data.
    pub per_item: usize,
    pub method: Method,
}

#[derive(Clone, Copy)]
pub enum Method {
    Kernel(Reduction<'static>),
    /// `MPI_Reduce_local`, and ringfold's op of the same name, unless it is the program's own.
    Local(Arithmetic, Option<Op>),
}

/// Whether an address could be null or any MPI's `MPI_IN_PLACE`, which is 1 or -1, and so needs [a check](Type::check_address).
#[inline(always)]
pub fn is_special(buffer: *const u8) -> bool {
    buffer.addr() as isize <= 1
}

/// A word for a key, with a `root` and a number that changes whenever a handle may come to mean another type.
/// Long before that wraps, the calls of the freed types have pushed all others out of the cache.
#[inline(always)]
pub fn dated(root: c_int) -> u64 {
    u64::from(root as u32) << 32 | u64::from(FREED.load(Relaxed))
}

/// The type behind a handle, if it is fit for a collective on `comm`.
///
/// # Safety
/// It must not be freed for `'a`.
#[inline(always)]
pub unsafe fn find<'a>(mpi: &Mpi, datatype: Datatype, comm: Comm) -> Result<&'a Type> {
    // SAFETY: the caller's promise.
    unsafe { TYPES.get(datatype.into_raw()).map_or_else(|| learn(mpi, datatype, comm), Ok) }
}

impl Type {
    /// The predefined type that it is an array of, or else itself.
    #[inline]
    pub fn element(&self) -> &Self {
        self.array.as_ref().and_then(|array| array.element).unwrap_or(self)
    }

    /// The offset of the data in a buffer that spans some items, and its layout unless it is dense.
    #[inline(always)]
    pub fn locate(&self, items: usize) -> (isize, Option<&Layout>) {
        if items <= self.dense_items { (self.dense_from, None) } else { (0, Some(&self.stream)) }
    }

    /// Refuses an address that cannot be that of a buffer with data.
    #[cold]
    pub fn check_address(&self, mpi: &Mpi, buffer: *const u8, name: &'static str) -> Result<()> {
        match buffer {
            _ if mpi.is_in_place(buffer) => Err(Failure::InPlace(name)),
            // Null is also `MPI_BOTTOM`, which a type of absolute addresses starts from.
            _ if buffer.is_null() && self.bounds.true_lower == 0 => Err(Failure::NullBuffer(name)),
            _ => Ok(()),
        }
    }

    /// The packed size of its array's element, if that starts with x87 `long double`s.
    pub fn long_double_bytes(&self, mpi: &Mpi) -> Option<usize> {
        let Self { handle, bounds, .. } = self.element();
        let name = mpi.datatype_name(*handle)?.text();
        (cfg!(target_arch = "x86_64") && name.contains("LONG_DOUBLE")).then_some(bounds.size)
    }
}

#[cold]
unsafe fn learn<'a>(mpi: &Mpi, handle: Datatype, comm: Comm) -> Result<&'a Type> {
    if mpi.is_null_datatype(handle) {
        return Err(Failure::NullDatatype);
    }
    if mpi.datatype_name(handle).is_none() && !mpi.is_usable(handle, comm) {
        return Err(Failure::InvalidDatatype);
    }
    let map = mpi.type_map(handle)?;
    let (bounds, is_predefined) = (map.bounds, map.is_predefined());
    let array = map.as_array().map(|(element, family, len)| {
        // SAFETY: a predefined type is never freed.
        let element = (!is_predefined).then(|| unsafe { find(mpi, element, comm) }).transpose();
        element.map(|element| Array { element, family, len })
    });
    let item = map.layout();
    let stream = item.clone().repeated(usize::MAX, bounds.extent);
    let known = Type {
        handle,
        bounds,
        dense_items: stream.as_run().map_or(item.as_run().is_some().into(), |_| usize::MAX),
        // No C type needs more than `malloc` gives, nor more than divides its size.
        misalignment: (stream.as_run() == Some(0))
            .then_some((1 << (bounds.size | 16).trailing_zeros()) - 1),
        dense_from: item.as_run().unwrap_or(0),
        item,
        stream: if is_predefined { stream.padded() } else { stream },
        array: array.transpose()?,
        may_hide_records: map.is_one_item(),
        most_items: isize::MAX as usize / bounds.size.max(1),
        reducers: Default::default(),
    };
    if TYPES.insert_first(handle.into_raw(), known) && !is_predefined {
        mpi.when_datatype_freed(handle, |freed| {
            FREED.fetch_add(1, Relaxed);
            TYPES.remove(freed.into_raw(), |_| true);
        })?;
    }
    // SAFETY: the caller's promise.
    unsafe { find(mpi, handle, comm) }
}

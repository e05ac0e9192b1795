//! The data that a call reads and writes on one rank, and its digests.

use std::ffi::c_int;
use std::fmt::Display;

use device::Stream;
use libmpi::{Comm, Datatype, Mpi, Op};
use record::Digest;
use ringfold::Rank;

use crate::counts::Counts;
use crate::datatypes::{self, Shape};
use crate::element::Layout;
use crate::failure::{Failure, Result};
use crate::staging::Access;

/// The packed bytes digested at once, unless a single item has more.
const BATCH_BYTES: usize = 256 << 10;

/// The program's arguments to a collective, as a record sees them.
pub trait Recordable {
    /// # Safety
    /// As for the MPI function.
    unsafe fn footprint(&self, member: &Member) -> Result<Footprint>;
}

/// A rank's place in a communicator.
pub struct Member {
    pub mpi: &'static Mpi,
    pub comm: Comm,
    pub rank: Rank,
    pub ranks: usize,
}

/// What an entry says about a call.
pub struct Footprint {
    pub input: Region,
    pub output: Region,
    /// The items of `datatype` in the vector or, where each rank has a chunk, in this rank's.
    pub count: usize,
    /// Absent where it may be junk.
    pub datatype: Option<Datatype>,
    pub op: Option<Op>,
    pub root: Option<Rank>,
}

/// Items in one of the program's buffers. The default has none.
#[derive(Clone, Default)]
pub struct Region(Option<(*mut u8, Shape, Vec<Block>)>);

/// The index of an item, and the number of items from there on.
type Block = (isize, usize);

impl Member {
    /// The rank that the program names as `root`.
    pub fn root(&self, root: c_int) -> Result<Rank> {
        let size = self.ranks;
        if (root as usize) < size { Ok(root as usize) } else { Err(Failure::Root { root, size }) }
    }

    /// The items in the chunk of `rank`.
    ///
    /// # Safety
    /// An array must be null, or have an entry for `rank`.
    pub unsafe fn count(&self, counts: Counts, rank: Rank) -> Result<usize> {
        counts.check()?;
        // SAFETY: the caller's promise.
        let count = unsafe { counts.of(rank) };
        count.try_into().map_err(|_| Failure::Count(count))
    }

    /// Those `blocks` of `buffer`. If they are all empty, the buffer and its datatype may be junk.
    pub fn region(
        &self,
        buffer: *mut u8,
        datatype: Datatype,
        mut blocks: Vec<Block>,
    ) -> Result<Region> {
        blocks.retain(|&(_, len)| len > 0);
        let Some(longest) = blocks.iter().map(|&(_, len)| len).max() else {
            return Ok(Region::default());
        };
        let shape = datatypes::shape(self.mpi, datatype, self.comm)?;
        let bounds = shape.whole.bounds;
        match longest.saturating_mul(bounds.size) {
            0 => Ok(Region::default()),
            bytes if bytes > isize::MAX as usize => Err(Failure::Count(longest as i64)),
            _ if buffer.cast_const() == self.mpi.abi().in_place() => Err(Failure::InPlace("data")),
            _ if buffer.is_null() && bounds.true_lower == 0 => Err(Failure::NullBuffer("data")),
            _ => Ok(Region(Some((buffer, shape, blocks)))),
        }
    }
}

impl Footprint {
    /// Its datatype and op, each after a space, in words that are the same in every run.
    pub fn handles(&self, mpi: &Mpi) -> String {
        fn word(name: Option<impl Display>, otherwise: &str) -> String {
            name.map_or_else(|| format!(" {otherwise}"), |name| format!(" {name}"))
        }
        let datatype = self.datatype.map(|it| word(mpi.datatype_name(it), "derived"));
        let op = self.op.map(|it| word(mpi.op_name(it), "custom"));
        datatype.into_iter().chain(op).collect()
    }
}

impl Region {
    /// The digest of its packed bytes.
    ///
    /// # Safety
    /// The buffer must hold its items.
    pub unsafe fn digest(&self, &Member { mpi, comm, .. }: &Member) -> Result<u64> {
        let mut digest = Digest::default();
        let Some((buffer, shape, blocks)) = &self.0 else { return Ok(digest.value()) };
        let (element, padded) = (shape.whole, long_double_bytes(mpi, shape));
        let (size, mut packed) = (element.bounds.size, Vec::new());
        for &(first, len) in blocks {
            let start = element.address(*buffer, first);
            if element.layout == Layout::Dense && padded.is_none() {
                let gpu = (device::cuda::driver(), Stream::DEFAULT);
                // SAFETY: the caller's promise.
                unsafe { digest.add_memory(gpu, start, len * size) }
                    .map_err(ringfold::Error::from)?;
                continue;
            }
            let (access, at_once) =
                (Access::new(mpi, comm, element, start)?, BATCH_BYTES.div_ceil(size));
            for done in (0..len).step_by(at_once) {
                packed.resize(at_once.min(len - done) * size, 0);
                // SAFETY: the caller's promise, and the batch lies within the block.
                unsafe { access.pack(start.wrapping_offset(element.offset(done)), &mut packed) }?;
                if let Some(bytes) = padded {
                    packed.chunks_exact_mut(bytes).for_each(clear_padding);
                }
                digest.add(&packed);
            }
        }
        Ok(digest.value())
    }
}

/// The packed size of a shape's predefined type, if that starts with x87 `long double`s.
fn long_double_bytes(mpi: &Mpi, shape: &Shape) -> Option<usize> {
    let element = shape.array?.element;
    let name = || Some(mpi.datatype_name(element.datatype)?.to_string());
    (cfg!(target_arch = "x86_64") && element.bounds.size >= 16 && name()?.contains("LONG_DOUBLE"))
        .then_some(element.bounds.size)
}

/// MPI counts all 16 bytes of a `long double` as data, but only 10 hold the number.
fn clear_padding(element: &mut [u8]) {
    element.chunks_exact_mut(16).for_each(|number| number[10..].fill(0));
}

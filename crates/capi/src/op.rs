//! The caller's own ops.

use std::collections::BTreeMap;
use std::ffi::{c_int, c_void};
use std::sync::Mutex;

use ringfold::raw::{Args, Front, Keepsake, Key, Prepared, lock};
use ringfold::{Call, Combine, Communicator, EngineError, Error, Request};

use crate::codes::{RINGFOLD_CUSTOM, RINGFOLD_NO_OP, TYPES, ringfold_op, ringfold_type};
use crate::pointer::{Out, required};
use crate::status::{Failure, Result, status};

/// Sets `right[i] = left[i] op right[i]` for `count` elements, and returns 0, or else a number that fails the call.
/// `left` stems from lower ranks. Both are in host memory, and aligned for any type of their size.
/// It may run on any thread that is in a call of ringfold's, and must neither make such a call nor throw.
pub type ringfold_combine = Option<
    unsafe extern "C" fn(
        left: *const c_void,
        right: *mut c_void,
        count: usize,
        context: *mut c_void,
    ) -> c_int,
>;

/// Makes an op on elements of so many `bytes`. It need not commute: its operands are combined in rank order, along the
/// tree of RINGFOLD_ORDERED. A call with it has the type RINGFOLD_CUSTOM, or any of that size, and is not stream-ordered.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_op_create(
    combine: ringfold_combine,
    context: *mut c_void,
    bytes: usize,
    op: *mut ringfold_op,
) -> c_int {
    status(|| {
        // SAFETY: the caller's promise.
        let created = unsafe { Out::new(op, "op") }?;
        created.put(RINGFOLD_NO_OP);
        let combine = combine.ok_or_else(|| Failure::argument("`combine` must not be null"))?;
        if !(1..1 << 32).contains(&bytes) {
            let problem = format!("`bytes` is {bytes}; give at least 1, and less than 4 GiB");
            return Err(Failure::argument(problem));
        }
        let Known { next, ops } = &mut *lock(&KNOWN);
        while ops.contains_key(next) {
            *next = after(*next);
        }
        ops.insert(*next, CustomOp { combine, context: context.expose_provenance(), bytes });
        created.put(std::mem::replace(next, after(*next)));
        Ok(())
    })
}

/// Frees an op from ringfold_op_create, and sets it to RINGFOLD_NO_OP. Requests that have it go on calling it,
/// so its context must outlast them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_op_free(op: *mut ringfold_op) -> c_int {
    status(|| {
        // SAFETY: the caller's promise.
        let op = unsafe { required(op, "op")?.as_mut() };
        if *op != RINGFOLD_NO_OP {
            lock(&KNOWN).ops.remove(op).ok_or_else(|| unknown(*op))?;
        }
        *op = RINGFOLD_NO_OP;
        Ok(())
    })
}

#[derive(Clone, Copy)]
pub(crate) struct CustomOp {
    combine: unsafe extern "C" fn(*const c_void, *mut c_void, usize, *mut c_void) -> c_int,
    /// An address.
    context: usize,
    bytes: usize,
}

/// A call whose op is kept with its compiled form, and so outlasts its handle.
#[derive(Clone, Copy)]
struct Keeping<'a>(Args<'a>, CustomOp);

struct Known {
    /// Numbers go round, so that a freed op is not soon taken for a new one.
    next: ringfold_op,
    ops: BTreeMap<ringfold_op, CustomOp>,
}

/// Beyond the numbers of all constants.
const FIRST: ringfold_op = 1000;

static KNOWN: Mutex<Known> = Mutex::new(Known { next: FIRST, ops: BTreeMap::new() });

impl CustomOp {
    /// The one with this number, for a call on some `element`, unless the op is built in.
    #[inline(always)]
    pub fn find(op: ringfold_op, element: ringfold_type) -> Result<Option<Self>> {
        #[inline(never)]
        fn look_up(op: ringfold_op, element: ringfold_type) -> Result<CustomOp> {
            let found = lock(&KNOWN).ops.get(&op).copied().ok_or_else(|| unknown(op))?;
            if element != RINGFOLD_CUSTOM && TYPES.value(element)?.bytes() != found.bytes {
                return Err(Failure::argument(format!(
                    "the op has elements of {} bytes, unlike {}; pass the type RINGFOLD_CUSTOM",
                    found.bytes,
                    TYPES.value(element)?
                )));
            }
            Ok(found)
        }
        if op < FIRST { Ok(None) } else { look_up(op, element).map(Some) }
    }

    /// As [`Communicator::start_raw`], for a call that has this op.
    #[inline(never)]
    pub unsafe fn start(
        self,
        comm: &Communicator,
        call: &Call<'_>,
    ) -> ringfold::Result<Request<()>> {
        let (args, addresses) = call.parts();
        // SAFETY: the caller's promise.
        unsafe { comm.launch(&Keeping(args, self), addresses) }
    }

    /// Likewise for a persistent call.
    pub fn prepare(self, comm: &Communicator, call: &Call<'_>) -> ringfold::Result<Prepared> {
        // SAFETY: the op is kept.
        unsafe { comm.compile(Keeping(call.parts().0, self)) }
    }

    fn apply(&self, left: &[u8], right: &mut [u8]) -> std::result::Result<(), String> {
        let (combine, context) =
            (self.combine, std::ptr::with_exposed_provenance_mut(self.context));
        let count = right.len() / self.bytes;
        // SAFETY: the header's promise, and both hold that many aligned elements.
        match unsafe { combine(left.as_ptr().cast(), right.as_mut_ptr().cast(), count, context) } {
            0 => Ok(()),
            code => Err(format!("it returned {code}")),
        }
    }
}

impl Combine for CustomOp {
    fn element_bytes(&self) -> usize {
        self.bytes
    }

    fn combine(&self, left: &mut [u8], right: &mut [u8]) -> std::result::Result<(), String> {
        self.apply(left, right)
    }

    fn combine_in_place(&self, left: &[u8], right: &mut [u8]) -> Option<ring_core::Result<()>> {
        // A type's alignment divides its size, and copies have one of 64 bytes.
        let alignment = 1 << (self.bytes | 64).trailing_zeros();
        let is_aligned = (left.as_ptr().addr() | right.as_ptr().addr()).is_multiple_of(alignment);
        is_aligned.then(|| self.apply(left, right).map_err(EngineError::CustomOp))
    }
}

// SAFETY: the key has all that a reduction on dense buffers is made of, and the op is a keepsake.
unsafe impl<'a> Front<'a> for Keeping<'a> {
    type Error = Error;

    fn key(&self) -> Key<'_> {
        let Self(Args { collective, count, root, chunks, .. }, op) = *self;
        let words =
            [count, root, op.combine as usize, op.context, op.bytes].map(|word| word as u64);
        // SAFETY: ranges are numbers, without padding.
        let chunks =
            unsafe { std::slice::from_raw_parts(chunks.as_ptr().cast(), size_of_val(chunks)) };
        Key::new(collective, 0, words, [chunks, &[]])
    }

    fn lower(
        self,
        compile: impl FnOnce(&Args<'_>, Keepsake) -> ringfold::Result<()>,
    ) -> ringfold::Result<()> {
        compile(&self.0, Keepsake { op: Some(Box::new(self.1)), ..Keepsake::default() })
    }
}

fn after(op: ringfold_op) -> ringfold_op {
    op.checked_add(1).unwrap_or(FIRST)
}

#[cold]
fn unknown(op: ringfold_op) -> Failure {
    Failure::argument(format!("the op {op} has been freed, or is not from ringfold_op_create"))
}

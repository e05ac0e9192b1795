//! The ops that move or add a step's bytes, outside a sprint.

use super::{Buffers, Executor};
use crate::fault::Result;
use crate::plan::{Plan, Source, Step, Work};
use crate::program::Lends;
use crate::{Memory, Rank, SendRecv};

/// The local work between two turns of a link that is waiting for a peer.
const TURN_BYTES: usize = 16 << 10;

impl Executor {
    /// Gives the link turns before local work, for no longer than part of that would take. A peer that
    /// is in step is about to answer.
    #[inline(always)]
    pub(super) fn attend(&self, link: &mut impl SendRecv) -> Result<()> {
        for _ in 0..16 + self.len / TURN_BYTES {
            if link.attend()? {
                break;
            }
        }
        Ok(())
    }

    /// Copies the segment, and meanwhile gives the link turns for as long as it needs them.
    #[inline(always)]
    pub(super) unsafe fn move_in_parts(
        &self,
        from: *const u8,
        to: *mut u8,
        link: &mut impl SendRecv,
        memory: &mut impl Memory,
    ) -> Result<()> {
        let mut start = if from == to { self.len } else { 0 };
        while start < self.len {
            let left = self.len - start;
            let len = if link.attend()? { left } else { left.min(TURN_BYTES) };
            // SAFETY: the caller vouches for both places.
            unsafe { memory.copy(from.add(start), &[to.add(start)], len) }?;
            start += len;
        }
        Ok(())
    }

    /// Copies as much of a message as has come, and returns whether that was all.
    pub(super) unsafe fn deliver(
        &mut self,
        from: Rank,
        to: *mut u8,
        link: &mut impl SendRecv,
        memory: &mut impl Memory,
    ) -> Result<bool> {
        while let Some((data, arrived)) = link.receive_start(from, self.len)? {
            let start = std::mem::replace(&mut self.delivered, arrived);
            if data != to && start < arrived {
                // SAFETY: the caller vouches for the place, and the link for its message.
                unsafe { memory.copy(data.add(start), &[to.add(start)], arrived - start) }?;
            }
            if arrived == self.len {
                self.delivered = 0;
                return link.release().map(|()| true);
            } else if arrived == start {
                break;
            }
        }
        Ok(false)
    }

    /// Sends the segment at an address, which the plan perhaps `lends`, unless there is no room yet.
    pub(super) unsafe fn send(
        &mut self,
        from: *const u8,
        lends: bool,
        to: Rank,
        link: &mut impl SendRecv,
        memory: &mut impl Memory,
    ) -> Result<bool> {
        let (len, lent) = (self.len, lends.then_some(from));
        self.targets.clear();
        if !link.reserve(&[to], len, lent, &mut self.targets)? {
            return Ok(false);
        }
        // SAFETY: the caller vouches for the bytes, and the link for its slot.
        unsafe {
            self.targets.retain(|&slot| from != slot);
            fill((from, len), &[to], (&self.targets, 0), link, memory)?;
            link.send(&[to], len, lent).map(|()| true)
        }
    }

    /// Finds a step's targets, does its work and sends the result, unless there is no room yet.
    #[inline]
    pub(super) unsafe fn work(
        &mut self,
        lends: Lends,
        step: &Step,
        plan: &Plan,
        buffers: &Buffers<'_>,
        link: &mut impl SendRecv,
        memory: &mut impl Memory,
    ) -> Result<bool> {
        let (terms, to, len) = (plan.terms(step), plan.receivers(step), self.len);
        let (first, segment) = (self.operands[0].data, self.starts[0]..self.starts[0] + len);
        let store = step.store.filter(|_| step.work != Work::Unpack).map(|place| match step.work {
            Work::Certify(..) => buffers.address(place + step.work.yields(segment.start)),
            _ => self.address(buffers, place),
        });
        let lent = match lends {
            Lends::Store => store.map(<*mut u8>::cast_const),
            _ => buffers.allow(lends).then_some(first),
        };
        self.targets.clear();
        if let Some(store) = store {
            self.targets.push(store);
        }
        if !to.is_empty() && !link.reserve(to, len, lent, &mut self.targets)? {
            return Ok(false);
        }
        if matches!(step.work, Work::Copy | Work::Unpack)
            && self.targets.iter().any(|&target| first == target)
        {
            self.targets.retain(|&target| first != target);
        }

        // SAFETY: the caller's promise, and the work fills the slots.
        unsafe {
            match (step.work, self.targets.as_slice()) {
                _ if len == 0 => {}
                (Work::Unpack, targets) => {
                    if !targets.is_empty() {
                        memory.copy(first, targets, len)?;
                    }
                    memory
                        .unpack(first, buffers.stream(step.store.expect("it stores"), segment))?;
                }
                (_, []) => {}
                // A message that needs no slot travels during the copy.
                (Work::Copy, &[only])
                    if Some(only) == store && lent == Some(first) && !to.is_empty() =>
                {
                    link.send(to, len, lent)?;
                    self.move_in_parts(first, only, link, memory)?;
                    return link.release().map(|()| true);
                }
                (Work::Pack, [packed, others @ ..]) => {
                    let Source::Local(place) = terms[0].source else { unreachable!("it is local") };
                    memory.pack(buffers.stream(place, segment), *packed)?;
                    if !others.is_empty() {
                        memory.copy(*packed, others, len)?;
                    }
                }
                (Work::Fold, targets) => {
                    memory.fold(&self.operands[..terms.len()], targets, len)?
                }
                (Work::Certify(forms, _), targets) => {
                    memory.certify(forms, &self.operands[..terms.len()], targets[0], len)?
                }
                (Work::Copy, targets) => {
                    let stores = store.is_some_and(|store| first != store).into();
                    fill((first, len), to, (targets, stores), link, memory)?;
                }
                (Work::Patch, targets) => {
                    // Both pointers are those of the segment, as if it were contiguous.
                    let (from, to) =
                        (first.wrapping_sub(segment.start), targets[0].wrapping_sub(segment.start));
                    plan.patches(step, segment)
                        .try_for_each(|(patch, part)| memory.copy_patch(patch, from, to, part))?;
                }
            }
            if !to.is_empty() {
                link.send(to, len, lent)?;
            }
        }
        link.release().map(|()| true)
    }
}

/// Copies a message for some ranks to its `targets`: so many `stores`, and then its slots, which are filled in
/// the way that the link asks for.
#[inline]
unsafe fn fill(
    (from, len): (*const u8, usize),
    to: &[Rank],
    (targets, stores): (&[*mut u8], usize),
    link: &mut impl SendRecv,
    memory: &mut impl Memory,
) -> Result<()> {
    let (mut rest, slots) = targets.split_at(stores);
    // SAFETY: the caller's promise.
    unsafe {
        if !slots.is_empty() && len > 0 {
            link.fill(to, len, |part, streams| {
                // A GPU reads the source once for all targets.
                if part.len() == len && !streams {
                    rest = &[];
                    return Ok(memory.copy(from, targets, len)?);
                }
                let (from, len) = (from.add(part.start), part.len());
                for slot in slots.iter().map(|slot| [slot.add(part.start)]) {
                    match streams {
                        true => memory.stream(from, &slot, len)?,
                        false => memory.copy(from, &slot, len)?,
                    }
                }
                Ok(())
            })?;
        }
        if rest.is_empty() { Ok(()) } else { Ok(memory.copy(from, rest, len)?) }
    }
}

//! Unwinding this thread's stack, in a nanosecond or so for each frame if it is as it once was.
//!
//! The C library's unwinder looks each frame's rule up afresh, in about 300 ns. This one keeps the rules, and the
//! [`Trail`] of each walk.

use std::arch::asm;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use foldhash::HashMap;
use framehop::{CacheNative, FrameAddress, SharedCacheNative, UnwindRegsNative, UnwinderNative};

use super::MOST_FRAMES;
use super::image::{Image, mapping_at};

/// The trails that are kept for one top of the stack, and the tops. Any number may occur.
const MOST_TRAILS: usize = 16;
const MOST_TOPS: usize = 1024;

/// A walk's result is a `T`.
pub struct Unwinder<T> {
    rules: CacheNative,
    /// The mapping that held the stack last time. No rule, however wrong, reads beyond it.
    stack: Range<u64>,
    /// By the stack pointer at which they start, the latest first.
    trails: HashMap<u64, Vec<(Trail, T)>>,
}

/// All that has decided the way of a walk: return addresses, and whatever pointed into the stack, as a frame pointer
/// does. A walk that finds these again takes the same way, whatever else the frames hold.
struct Trail {
    frame_pointer: Option<u64>,
    /// The address and the value of each word.
    words: Vec<(u64, u64)>,
}

/// The address of an instruction, and the registers there.
#[derive(Clone, Copy)]
struct Start {
    here: u64,
    return_to: u64,
    top: u64,
    frame_pointer: u64,
}

impl<T> Default for Unwinder<T> {
    fn default() -> Self {
        static RULES: LazyLock<Arc<SharedCacheNative>> =
            LazyLock::new(|| SharedCacheNative::new().into());
        let rules = CacheNative::with_shared(Arc::clone(&RULES));
        Self { rules, stack: 0..0, trails: HashMap::default() }
    }
}

impl<T: Clone> Unwinder<T> {
    /// Visits the address of each call on the stack, innermost first, for as long as that gives its image. Returns what
    /// `finish` makes of the visits, or has made of the same ones before.
    #[inline(never)]
    pub fn fold<S: Default>(
        &mut self,
        mut visit: impl FnMut(&mut S, u64) -> Option<&'static Image>,
        finish: impl FnOnce(S) -> T,
    ) -> T {
        let start = Start::here();
        if !self.stack.contains(&start.top) {
            // The thread's attributes would not know a coroutine's stack.
            self.stack = mapping_at(start.top).unwrap_or_default().0;
        }
        let live = start.top..self.stack.end;
        let mut known = self.trails.get(&start.top).into_iter().flatten();
        if let Some((_, result)) = known.find(|(trail, _)| trail.holds(start, &live)) {
            return result.clone();
        }
        let mut found = S::default();
        let trail = self.walk(start, &live, |address| visit(&mut found, address));
        let result = finish(found);
        if self.trails.len() == MOST_TOPS {
            self.trails.clear();
        }
        let trails = self.trails.entry(start.top).or_default();
        trails.truncate(MOST_TRAILS - 1);
        trails.splice(..0, trail.map(|trail| (trail, result.clone())));
        result
    }

    /// It leaves no trail if it has lost its way.
    fn walk(
        &mut self,
        Start { here, return_to, top, frame_pointer }: Start,
        live: &Range<u64>,
        mut visit: impl FnMut(u64) -> Option<&'static Image>,
    ) -> Option<Trail> {
        /// Arm may sign a return address in its other bits.
        const ADDRESS_BITS: u64 = (1 << 48) - 1;
        let mut registers = UnwindRegsNative::new(return_to, top, frame_pointer);
        let (mut frame, mut words) =
            (FrameAddress::InstructionPointer(here), Vec::with_capacity(32));
        for _ in 0..MOST_FRAMES {
            let Some(image) = visit(frame.address_for_lookup()) else { break };
            let earlier = words.len();
            let mut read = |at| word(at, live).inspect(|&it| words.push((at, it))).ok_or(());
            let caller = UnwinderNative::unwind_frame_with_module(
                Some(&image.unwinding),
                frame,
                &mut registers,
                &mut self.rules,
                &mut read,
            );
            let Some(caller) = caller.ok()? else { break };
            let is_idle = |&mut (_, value): &mut (u64, u64)| {
                !live.contains(&value) && (value ^ caller.address()) & ADDRESS_BITS != 0
            };
            words.extract_if(earlier.., is_idle).for_each(drop);
            frame = caller;
        }
        Some(Trail { frame_pointer: live.contains(&frame_pointer).then_some(frame_pointer), words })
    }
}

impl Trail {
    fn holds(&self, start: Start, live: &Range<u64>) -> bool {
        self.frame_pointer.is_none_or(|it| it == start.frame_pointer)
            && self.words.iter().all(|&(at, value)| word(at, live) == Some(value))
    }
}

impl Start {
    /// That in the calling function.
    #[inline(always)]
    fn here() -> Self {
        let (here, return_to, top, frame_pointer);
        // SAFETY: it only copies registers.
        unsafe {
            #[cfg(target_arch = "x86_64")]
            asm!("lea rax, [rip]", "mov rcx, rax", "mov rdx, rsp", "mov rsi, rbp",
                out("rax") here, out("rcx") return_to, out("rdx") top, out("rsi") frame_pointer);
            #[cfg(target_arch = "aarch64")]
            asm!("adr x0, .", "mov x1, lr", "mov x2, sp", "mov x3, x29",
                out("x0") here, out("x1") return_to, out("x2") top, out("x3") frame_pointer);
        }
        Self { here, return_to, top, frame_pointer }
    }
}

/// That at an address, if it is in the `live` part of the stack.
fn word(address: u64, live: &Range<u64>) -> Option<u64> {
    let is_on_stack = live.contains(&address) && address.is_multiple_of(8);
    // SAFETY: that word is mapped.
    is_on_stack.then(|| unsafe { (address as *const u64).read_volatile() })
}

#[cfg(test)]
mod tests {
    use std::hint::black_box;

    use super::*;

    /// Descends by one of two calls for each bit of a `path`. Gives the addresses on the stack there, as `kept` finds
    /// them and as a new unwinder does, each with whether it had to walk.
    #[inline(never)]
    fn descend(path: u32, kept: &mut Unwinder<Vec<u64>>) -> [(Vec<u64>, bool); 2] {
        match path {
            1 => {
                let mut found = Vec::new();
                for unwinder in black_box(vec![kept, &mut Unwinder::default()]) {
                    let mut has_walked = false;
                    let visit = |addresses: &mut Vec<u64>, address| {
                        has_walked = true;
                        addresses.push(address);
                        Image::at(address)
                    };
                    found.push((unwinder.fold(visit, |addresses| addresses), has_walked));
                }
                found.try_into().unwrap()
            }
            _ if path.is_multiple_of(2) => black_box((descend(path / 2, kept), 0)).0,
            _ => black_box((descend(path / 2, kept), "odd")).0,
        }
    }

    #[test]
    fn a_trail_stands_for_its_own_stack_alone() {
        let (mut unwinder, mut stacks) = (Unwinder::default(), Vec::new());
        for path in black_box([8, 9, 12, 8, 15, 9, 4, 12]) {
            let [(kept, has_walked), (fresh, _)] = descend(path, &mut unwinder);
            assert_eq!(kept, fresh, "{path}");
            assert_eq!(has_walked, !stacks.contains(&fresh), "{path}");
            stacks.extend(has_walked.then_some(fresh));
        }
        assert_eq!(stacks.len(), 5);
    }

    #[test]
    fn a_frame_of_another_size_may_hold_the_same_words() {
        let stale = [7_u64];
        let at = stale.as_ptr().expose_provenance() as u64;
        let trail = Trail { frame_pointer: Some(at), words: vec![(at, 7)] };
        let holds =
            |frame_pointer| trail.holds(Start { frame_pointer, ..Start::here() }, &(at..at + 8));
        assert!(holds(at) && !holds(at + 16));
    }
}

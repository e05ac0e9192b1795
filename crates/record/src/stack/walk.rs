//! Walking this thread's stack, in a few nanoseconds for each frame that has been seen before.

use std::cell::RefCell;
use std::rc::Rc;

use foldhash::HashMap;
use smallvec::SmallVec;

use super::DEPTH;
use super::image::Image;
use crate::Site;

/// Ringfold's and MPI's frames are fewer, even unoptimised.
const MOST_FRAMES: usize = 64;

/// A call on the stack.
pub struct Frame {
    pub address: u64,
    image: Option<&'static Image>,
    /// Absent in ringfold and MPI.
    pub site: Option<Site>,
}

/// What a thread knows, by address.
#[derive(Default)]
struct Frames(HashMap<u64, Rc<Frame>>);

/// Gives `then` the program's innermost frames, each with its site. There are none if the stack cannot be unwound.
pub fn with_frames<T>(then: impl FnOnce(&[Rc<Frame>]) -> T) -> T {
    thread_local!(static KNOWN: RefCell<(Frames, Unwinder)> = RefCell::default());
    let mut found = SmallVec::<[_; DEPTH]>::new();
    let mut walk = |(frames, unwinder): &mut (Frames, Unwinder)| {
        unwinder.walk(|address| {
            let frame = frames.at(address);
            let image = frame.image;
            if frame.site.is_some() {
                found.push(frame);
            }
            image.filter(|_| found.len() < DEPTH)
        })
    };
    // A program may call from an exit handler, when its thread's own data has gone.
    if KNOWN.try_with(|known| walk(&mut known.borrow_mut())).is_err() {
        walk(&mut Default::default());
    }
    then(&found)
}

impl Frames {
    #[inline]
    fn at(&mut self, address: u64) -> Rc<Frame> {
        self.0.get(&address).cloned().unwrap_or_else(|| self.learn(address))
    }

    #[cold]
    fn learn(&mut self, address: u64) -> Rc<Frame> {
        let image = Image::at(address);
        let site = image.map_or_else(|| Some(Site::unknown()), |image| image.site(address));
        Rc::clone(self.0.entry(address).or_insert(Frame { address, image, site }.into()))
    }
}

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
use cached::Unwinder;

/// The C library's unwinder looks each frame's rule up afresh, in about 300 ns.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod cached {
    use std::arch::asm;
    use std::ops::Range;
    use std::sync::{Arc, LazyLock};

    use framehop::{
        CacheNative, FrameAddress, SharedCacheNative, UnwindRegsNative, UnwinderNative,
    };

    use super::MOST_FRAMES;
    use crate::stack::image::{Image, mapping_at};

    pub struct Unwinder {
        rules: CacheNative,
        /// The mapping that held the stack last time. No rule, however wrong, reads beyond it.
        stack: Range<u64>,
    }

    impl Default for Unwinder {
        fn default() -> Self {
            static RULES: LazyLock<Arc<SharedCacheNative>> =
                LazyLock::new(|| SharedCacheNative::new().into());
            Self { rules: CacheNative::with_shared(Arc::clone(&RULES)), stack: 0..0 }
        }
    }

    impl Unwinder {
        /// Visits the address of each call on the stack, innermost first, for as long as that gives its image.
        #[inline(always)]
        pub fn walk(&mut self, mut visit: impl FnMut(u64) -> Option<&'static Image>) {
            let (here, mut registers) = registers();
            let top = registers.sp();
            if !self.stack.contains(&top) {
                // The thread's attributes would not know a coroutine's stack.
                self.stack = mapping_at(top).unwrap_or_default().0;
            }
            let mut read = |address: u64| {
                let is_on_stack =
                    (top..self.stack.end).contains(&address) && address.is_multiple_of(8);
                // SAFETY: that word is mapped.
                is_on_stack.then(|| unsafe { (address as *const u64).read_volatile() }).ok_or(())
            };
            let mut frame = FrameAddress::InstructionPointer(here);
            for _ in 0..MOST_FRAMES {
                let Some(image) = visit(frame.address_for_lookup()) else { return };
                let (module, rules) = (Some(&image.unwinding), &mut self.rules);
                match UnwinderNative::unwind_frame_with_module(
                    module,
                    frame,
                    &mut registers,
                    rules,
                    &mut read,
                ) {
                    Ok(Some(caller)) => frame = caller,
                    _ => return,
                }
            }
        }
    }

    /// The address of an instruction in the calling function, and the registers there.
    #[inline(always)]
    fn registers() -> (u64, UnwindRegsNative) {
        let (here, return_to, stack, frame): (u64, u64, u64, u64);
        // SAFETY: it only copies registers.
        unsafe {
            #[cfg(target_arch = "x86_64")]
            asm!("lea rax, [rip]", "mov rcx, rax", "mov rdx, rsp", "mov rsi, rbp",
                out("rax") here, out("rcx") return_to, out("rdx") stack, out("rsi") frame);
            #[cfg(target_arch = "aarch64")]
            asm!("adr x0, .", "mov x1, lr", "mov x2, sp", "mov x3, x29",
                out("x0") here, out("x1") return_to, out("x2") stack, out("x3") frame);
        }
        (here, UnwindRegsNative::new(return_to, stack, frame))
    }
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
#[derive(Default)]
struct Unwinder;

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
impl Unwinder {
    fn walk(&mut self, mut visit: impl FnMut(u64) -> Option<&'static Image>) {
        let mut returns = [std::ptr::null_mut(); MOST_FRAMES];
        // SAFETY: the array has room for that many.
        let found = unsafe { libc::backtrace(returns.as_mut_ptr(), MOST_FRAMES as _) } as usize;
        returns[..found].iter().all(|to| visit(to.addr() as u64 - 1).is_some());
    }
}

//! Shields arithmetic from the caller's floating-point mode.
//!
//! Programs flush subnormals (often unknowingly, through `-ffast-math`), change the rounding or trap
//! on overflow, and each rank may do so differently.

/// While it lives, this thread rounds to nearest-even, keeps subnormals and traps nothing.
///
/// The compiler does not know that arithmetic depends on the mode. Do it in a function that cannot
/// be inlined into the one that holds this guard.
pub(super) struct Standard<R: Register> {
    callers: Option<R>,
}

/// A control register, and a value of it.
pub(super) trait Register: Copy {
    const STANDARD: Self;

    fn read() -> Self;
    fn write(self);
    fn is_standard(self) -> bool;
}

impl<R: Register> Standard<R> {
    #[inline]
    pub(super) fn is_in_force() -> bool {
        R::read().is_standard()
    }

    #[inline]
    pub(super) fn enter() -> Self {
        let callers = Some(R::read()).filter(|mode| !mode.is_standard());
        if callers.is_some() {
            R::STANDARD.write();
        }
        Self { callers }
    }
}

impl<R: Register> Drop for Standard<R> {
    #[inline]
    fn drop(&mut self) {
        if let Some(mode) = self.callers {
            mode.write();
        }
    }
}

pub(super) use registers::{LongDouble, Vector};

#[cfg(target_arch = "x86_64")]
mod registers {
    use std::arch::asm;

    use super::Register;

    /// MXCSR.
    #[derive(Clone, Copy)]
    pub struct Vector(u32);

    /// The x87 control word.
    #[derive(Clone, Copy)]
    pub struct LongDouble(u16);

    impl Register for Vector {
        const STANDARD: Self = Self(0x1f80);

        #[inline]
        fn read() -> Self {
            let mut mode = std::mem::MaybeUninit::uninit();
            // SAFETY: it stores 32 bits.
            unsafe {
                asm!("stmxcsr [{}]", in(reg) mode.as_mut_ptr(), options(nostack, preserves_flags));
                Self(mode.assume_init())
            }
        }

        fn write(self) {
            // SAFETY: the mode is the one that Rust assumes, or the one that the caller came with.
            unsafe { asm!("ldmxcsr [{}]", in(reg) &self.0, options(nostack)) };
        }

        #[inline]
        fn is_standard(self) -> bool {
            const STICKY_FLAGS: u32 = 0x3f;
            self.0 & !STICKY_FLAGS == Self::STANDARD.0
        }
    }

    impl Register for LongDouble {
        const STANDARD: Self = Self(0x037f);

        fn read() -> Self {
            let mut mode = 0_u16;
            // SAFETY: it stores 16 bits.
            unsafe {
                asm!("fnstcw [{}]", in(reg) &raw mut mode, options(nostack, preserves_flags))
            };
            Self(mode)
        }

        fn write(self) {
            // SAFETY: as for `Vector`. Clearing the flags keeps a trap that this unmasks from firing.
            unsafe { asm!("fnclex", "fldcw [{}]", in(reg) &self.0, options(nostack)) };
        }

        fn is_standard(self) -> bool {
            self.0 == Self::STANDARD.0
        }
    }
}

#[cfg(target_arch = "aarch64")]
mod registers {
    use std::arch::asm;

    use super::Register;

    /// FPCR.
    #[derive(Clone, Copy)]
    pub struct Vector(u64);

    pub type LongDouble = Vector;

    impl Register for Vector {
        const STANDARD: Self = Self(0);

        #[inline]
        fn read() -> Self {
            let mode;
            // SAFETY: reading the register has no effect.
            unsafe { asm!("mrs {}, fpcr", out(reg) mode, options(nostack, preserves_flags)) };
            Self(mode)
        }

        fn write(self) {
            // SAFETY: the mode is the one that Rust assumes, or the one that the caller came with.
            unsafe { asm!("msr fpcr, {}", in(reg) self.0, options(nostack)) };
        }

        #[inline]
        fn is_standard(self) -> bool {
            self.0 == Self::STANDARD.0
        }
    }
}

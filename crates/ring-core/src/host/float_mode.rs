//! Shields arithmetic from the caller's floating-point mode.
//!
//! Programs flush subnormals (often unknowingly, through `-ffast-math`), change the rounding or trap
//! on overflow, and each rank may do so differently.

/// While it lives, this thread rounds to nearest-even, keeps subnormals and traps nothing.
///
/// The compiler does not know that arithmetic depends on the mode. Do it in a function that cannot
/// be inlined into the one that holds this guard.
pub(super) struct Standard {
    callers: Option<register::Mode>,
}

impl Standard {
    #[inline]
    pub(super) fn enter() -> Self {
        let callers = Some(register::read()).filter(|mode| !mode.is_standard());
        if callers.is_some() {
            register::write(register::STANDARD);
        }
        Self { callers }
    }
}

impl Drop for Standard {
    #[inline]
    fn drop(&mut self) {
        if let Some(mode) = self.callers {
            register::write(mode);
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod register {
    use std::arch::asm;

    /// MXCSR, and the control word of the x87 unit, which adds `long double`s.
    #[derive(Clone, Copy)]
    pub struct Mode {
        vector: u32,
        x87: u16,
    }

    pub const STANDARD: Mode = Mode { vector: 0x1f80, x87: 0x037f };

    impl Mode {
        pub fn is_standard(self) -> bool {
            const STICKY_FLAGS: u32 = 0x3f;
            self.vector & !STICKY_FLAGS == STANDARD.vector && self.x87 == STANDARD.x87
        }
    }

    #[inline]
    pub fn read() -> Mode {
        let mut mode = STANDARD;
        // SAFETY: each instruction stores to a field of the right size.
        unsafe {
            asm!("stmxcsr [{}]", "fnstcw [{}]", in(reg) &raw mut mode.vector, in(reg) &raw mut mode.x87, options(nostack, preserves_flags));
        }
        mode
    }

    pub fn write(mode: Mode) {
        // SAFETY: the mode is the one that Rust assumes, or the one that the caller came with.
        // Clearing the x87 flags first keeps a trap that this unmasks from firing.
        unsafe {
            asm!("ldmxcsr [{}]", "fnclex", "fldcw [{}]", in(reg) &mode.vector, in(reg) &mode.x87, options(nostack));
        }
    }
}

#[cfg(target_arch = "aarch64")]
mod register {
    use std::arch::asm;

    /// FPCR.
    #[derive(Clone, Copy)]
    pub struct Mode(u64);

    pub const STANDARD: Mode = Mode(0);

    impl Mode {
        pub fn is_standard(self) -> bool {
            self.0 == STANDARD.0
        }
    }

    #[inline]
    pub fn read() -> Mode {
        let mode;
        // SAFETY: reading the register has no effect.
        unsafe { asm!("mrs {}, fpcr", out(reg) mode, options(nostack, preserves_flags)) };
        Mode(mode)
    }

    pub fn write(mode: Mode) {
        // SAFETY: the mode is the one that Rust assumes, or the one that the caller came with.
        unsafe { asm!("msr fpcr, {}", in(reg) mode.0, options(nostack)) };
    }
}

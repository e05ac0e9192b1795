//! Loads and launches kernels.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString, c_int};
use std::ptr;
use std::sync::Mutex;

use cudarc::driver::sys::{CUfunction, CUmodule, CUstream};
use ring_core::{Result, Type};

use super::context::Current;
use super::library::cuda;
use crate::Context;

/// A file in `kernels`. The driver compiles each on its first use, so a program pays for no other.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Source {
    Fold,
    ExactFold,
    ExactSum,
    Certify,
    Patch,
    Gate,
    Digest,
}

/// A kernel's file, and its name there.
pub(super) type Name = (Source, &'static CStr);

/// The kernels that one rank has asked for in a context, and `None` for those it could not have.
pub(super) struct Kernels {
    context: Context,
    known: BTreeMap<Name, Option<Kernel>>,
}

/// A loaded kernel. It goes when its context does.
#[derive(Clone, Copy)]
pub(super) struct Kernel(CUfunction);

/// The threads of a launch, and each block's dynamic shared memory.
#[derive(Clone, Copy)]
pub(super) struct Grid {
    pub blocks: c_int,
    pub threads: c_int,
    pub shared_bytes: usize,
}

/// A kernel, its threads, and the parameters that it takes.
pub(super) struct Launch<P> {
    pub kernel: Name,
    pub grid: Grid,
    pub parameters: P,
}

/// Of the kernels for `f16`, `bf16`, `f32` and `f64`, the one for the reals in a floating-point type.
pub(super) fn for_format(element: Type, [f16, bf16, f32, f64]: [&CStr; 4]) -> &CStr {
    match element {
        Type::F16 => f16,
        Type::BF16 => bf16,
        Type::F32 | Type::C32 => f32,
        _ => f64,
    }
}

impl Source {
    /// Its compiled text, which ends in a zero.
    pub fn ptx(self) -> &'static str {
        match self {
            Self::Fold => concat!(include_str!("../../kernels/fold.ptx"), "\0"),
            Self::ExactFold => concat!(include_str!("../../kernels/exact_fold.ptx"), "\0"),
            Self::ExactSum => concat!(include_str!("../../kernels/exact_sum.ptx"), "\0"),
            Self::Certify => concat!(include_str!("../../kernels/certify.ptx"), "\0"),
            Self::Digest => concat!(include_str!("../../kernels/digest.ptx"), "\0"),
            Self::Gate => concat!(include_str!("../../kernels/gate.ptx"), "\0"),
            Self::Patch => concat!(include_str!("../../kernels/patch.ptx"), "\0"),
        }
    }

    /// Loads it if no rank has done so in this context.
    fn module(self, _: &Current, context: Context) -> Option<CUmodule> {
        static LOADED: Mutex<BTreeMap<(u64, Source), usize>> = Mutex::new(BTreeMap::new());
        let mut loaded = ring_core::lock(&LOADED);
        if let Some(&module) = loaded.get(&(context.id, self)) {
            return Some(module as CUmodule);
        }
        // SAFETY: it stores a handle, and the text ends in a zero.
        let module = unsafe { cuda!(cuModuleLoadData(_, self.ptx().as_ptr().cast())) }.ok()?;
        loaded.insert((context.id, self), module as usize);
        Some(module)
    }
}

impl Kernels {
    /// Loads all of a file's, which the driver would otherwise do at their first use.
    pub fn load(&self, current: &Current, source: Source) {
        let Some(module) = source.module(current, self.context) else { return };
        for entry in source.ptx().split(".entry ").skip(1) {
            let name =
                CString::new(entry.split('(').next().unwrap_or_default()).unwrap_or_default();
            // SAFETY: it stores a handle, and the module is of the current context.
            let _: std::result::Result<CUfunction, _> =
                unsafe { cuda!(cuModuleGetFunction(_, module, name.as_ptr())) };
        }
    }

    pub fn new(context: Context) -> Self {
        Self { context, known: BTreeMap::new() }
    }

    pub fn get(&mut self, current: &Current, (source, name): Name) -> Option<Kernel> {
        *self.known.entry((source, name)).or_insert_with(|| {
            let module = source.module(current, self.context)?;
            // SAFETY: it stores a handle, and the module is of the current context.
            unsafe { cuda!(cuModuleGetFunction(_, module, name.as_ptr())) }.ok().map(Kernel)
        })
    }
}

impl Kernel {
    /// As many blocks of at most `most_threads` as the GPU runs at once.
    ///
    /// # Safety
    ///
    /// Its context must be current.
    pub unsafe fn full_grid(self, most_threads: c_int) -> Result<Grid> {
        let mut threads = 0;
        // SAFETY: it stores two integers.
        let blocks = unsafe {
            cuda!(cuOccupancyMaxPotentialBlockSize(_, &mut threads, self.0, None, 0, most_threads))
        }?;
        Ok(Grid { blocks, threads, shared_bytes: 0 })
    }

    /// # Safety
    ///
    /// It and the stream must be of the current context. It must take one `P`, and what that points
    /// to must be valid until it has run.
    pub unsafe fn launch<P>(self, grid: Grid, stream: CUstream, parameters: &P) -> Result<()> {
        let (blocks, threads, shared) =
            (grid.blocks as _, grid.threads as _, grid.shared_bytes as _);
        let mut arguments = [ptr::from_ref(parameters).cast_mut().cast()];
        let (arguments, extra) = (arguments.as_mut_ptr(), ptr::null_mut());
        // SAFETY: the driver copies the parameters, and the caller vouches for the rest.
        Ok(unsafe {
            cuda!(cuLaunchKernel(
                self.0, blocks, 1, 1, threads, 1, 1, shared, stream, arguments, extra
            ))
        }?)
    }
}

//! The GPU under test.

use std::sync::{Mutex, MutexGuard, PoisonError};

use device::{Context, Device, Driver, Location, Queue, Space, Stream};
use ring_core::{Builtin, Op, Operand, Type};

use crate::case::{Case, plain};

/// The first GPU. Tests take turns on it, because one resets it.
pub struct Gpu {
    pub driver: &'static dyn Driver,
    pub context: Context,
    pub device: Box<dyn Device>,
    _turn: MutexGuard<'static, ()>,
}

impl Gpu {
    pub fn new() -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        let driver = device::cuda::driver().expect("this machine has no NVIDIA driver");
        let context = primary_context(driver);
        Self { driver, context, device: driver.open(context).unwrap(), _turn }
    }

    pub fn check(&mut self, case: Case) {
        self.check_from(case, &case.before());
    }

    /// Compares whole arenas, so that a stray store shows.
    pub fn check_from(&mut self, case: Case, before: &[u8]) {
        let expected = case.after(before);
        let arena = self.allocate(case.space, before.len());
        self.write(arena, before);
        let (operands, to) = case.vectors(arena);
        self.fold(case.reduction, &operands, &to, case.len());
        let after = self.read(arena, before.len());
        let wrong = after.iter().zip(&expected).position(|(got, expected)| got != expected);
        assert_eq!(wrong, None, "the first wrong byte of {case:?}");
        // SAFETY: the fold has ended.
        unsafe { self.device.free(arena) };
    }

    pub fn allocate(&mut self, space: Space, len: usize) -> *mut u8 {
        self.device.allocate(space, len).unwrap().expect("out of memory")
    }

    pub fn fold(
        &mut self,
        reduction: Option<Builtin>,
        operands: &[Operand],
        to: &[*mut u8],
        len: usize,
    ) {
        // SAFETY: the tests pass whole trees, in memory that they have allocated.
        assert_eq!(unsafe { self.device.fold(reduction, operands, to, len) }, Ok(true));
        let mark = self.device.mark(Queue::Main).unwrap();
        assert_eq!(self.device.mark(Queue::Main), Ok(mark));
        while !self.device.reached(mark).unwrap() {}
    }

    pub fn double(&mut self, data: *mut u8, len: usize) {
        self.fold(
            plain(Type::U8, Op::Sum),
            &[0, 1].map(|merges| Operand { data, merges }),
            &[data],
            len,
        );
    }

    pub fn write(&self, to: *mut u8, bytes: &[u8]) {
        // SAFETY: the tests pass memory that they have allocated.
        unsafe { self.driver.copy(self.context, Stream::DEFAULT, bytes.as_ptr(), to, bytes.len()) }
            .unwrap();
    }

    pub fn read(&self, from: *const u8, len: usize) -> Vec<u8> {
        let mut bytes = vec![0; len];
        // SAFETY: as for `write`.
        unsafe { self.driver.copy(self.context, Stream::DEFAULT, from, bytes.as_mut_ptr(), len) }
            .unwrap();
        bytes
    }
}

/// Makes it current, as the CUDA runtime would.
pub fn primary_context(driver: &dyn Driver) -> Context {
    cuda!(cuInit(0));
    let handle = cuda!(cuDevicePrimaryCtxRetain(_, 0));
    cuda!(cuCtxSetCurrent(handle));
    current_context(driver)
}

pub fn current_context(driver: &dyn Driver) -> Context {
    let memory: u64 = cuda!(cuMemAlloc_v2(_, 1));
    let Location::Device(context) = driver.locate(memory as _) else {
        panic!("device memory was not recognised")
    };
    cuda!(cuMemFree_v2(memory));
    context
}

//! A rank's own part of a global sum, dot product or norm.

use std::slice;

use super::{Accumulator, Real, with_format};
use crate::{Error, Purpose, Result, Type, named_enum};

named_enum! {
    /// What the terms of a global sum are.
    pub enum Total: "a total" {
        /// The elements of a vector.
        Sum = "sum",
        /// The products of two vectors' elements.
        Dot = "dot",
        /// The squared magnitudes of a vector's elements.
        Norm2 = "norm2",
    }
}

/// Terms that lie in memory, to be added exactly.
#[derive(Clone, Copy, Debug)]
pub struct LocalSum {
    total: Total,
    element: Type,
    /// How many elements.
    pub count: usize,
    /// The elements, aligned for their type.
    pub a: *const u8,
    /// If present, each term is conj(a) × b instead of a.
    pub b: Option<*const u8>,
}

impl LocalSum {
    /// Refuses a type that has no exact sum.
    pub fn new(element: Type, count: usize, a: *const u8, b: Option<*const u8>) -> Result<Self> {
        let total = if b.is_some() { Total::Dot } else { Total::Sum };
        match element {
            Type::F16 | Type::BF16 | Type::F32 | Type::F64 | Type::C32 | Type::C64 => {
                Ok(Self { total, element, count, a, b })
            }
            _ => Err(Error::NotExact(element.to_string())),
        }
    }

    /// The squares of the elements' real and imaginary parts, which add up to the squared norm.
    pub fn squares(self) -> Self {
        let (element, count) = match self.element {
            Type::C32 => (Type::F32, 2 * self.count),
            Type::C64 => (Type::F64, 2 * self.count),
            real => (real, self.count),
        };
        Self { total: Total::Norm2, element, count, a: self.a, b: Some(self.a) }
    }

    /// What its terms are.
    pub fn total(&self) -> Total {
        self.total
    }

    /// A real or complex floating-point type.
    pub fn element(&self) -> Type {
        self.element
    }

    /// What its all-reduce stands for, if no other total shares that.
    pub fn purpose(&self) -> Purpose {
        Purpose::Total(self.total, self.element)
    }

    /// Whether it has an imaginary part.
    pub fn is_complex(&self) -> bool {
        Accumulator::parts(self.element) == 2
    }

    /// Adds the real and the imaginary parts of its terms to those sums.
    ///
    /// # Safety
    ///
    /// Unless `count` is 0, its pointers must be to that many elements in host memory.
    pub unsafe fn add_to(&self, [real, imaginary]: &mut [Accumulator; 2]) {
        // SAFETY: the caller's promise.
        unsafe { self.add_to_each(real, imaginary) }
    }

    /// The same for sums that lie apart.
    ///
    /// # Safety
    ///
    /// As there.
    pub unsafe fn add_to_each(&self, real: &mut Accumulator, imaginary: &mut Accumulator) {
        if self.count > 0 {
            // SAFETY: the caller's promise.
            with_format!(self.element, |T| unsafe { self.add_reals::<T>(real, imaginary) })
        }
    }

    unsafe fn add_reals<T: Real>(&self, real: &mut Accumulator, imaginary: &mut Accumulator) {
        const BATCH: usize = 2048;
        let len = self.count * self.element.bytes() / size_of::<T>();
        // SAFETY: the caller's promise.
        let reals = |start: *const u8| unsafe { slice::from_raw_parts(start.cast::<T>(), len) };
        match (reals(self.a), self.b.map(reals), self.is_complex()) {
            (a, None, false) => real.add_slice(a),
            (a, Some(b), false) => real.add_products(a, b),
            (a, None, true) => {
                let mut parts = [[T::zeroed(); BATCH]; 2];
                for batch in a.as_chunks::<2>().0.chunks(BATCH) {
                    for (index, &[re, im]) in batch.iter().enumerate() {
                        (parts[0][index], parts[1][index]) = (re, im);
                    }
                    real.add_slice(&parts[0][..batch.len()]);
                    imaginary.add_slice(&parts[1][..batch.len()]);
                }
            }
            // In batches, so that the second pass finds its factors in the cache.
            (a, Some(b), true) => {
                for (a, b) in a.chunks(8 * BATCH).zip(b.chunks(8 * BATCH)) {
                    real.add_products(a, b);
                    imaginary.add_cross_products(a, b);
                }
            }
        }
    }
}

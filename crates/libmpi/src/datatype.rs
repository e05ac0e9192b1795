//! Looking into datatypes, and packing them.

use std::ffi::c_int;

use crate::raw::int;
use crate::{Abi, Comm, Datatype, Family, Mpi, Result};

/// Where one element of a datatype lies, in bytes from the address of its buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bounds {
    /// The bytes of data, without holes.
    pub size: usize,
    /// Where the element is said to start.
    pub lower: isize,
    /// The distance to the next element.
    pub extent: isize,
    /// The first byte of data.
    pub true_lower: isize,
    /// The distance from the first byte of data to the end of the last.
    pub true_extent: isize,
}

/// How a datatype was made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// MPI defines it. The family is known for [`Named`](crate::Named) and Fortran 90 types.
    Predefined(Family),
    /// `MPI_Type_contiguous` or `MPI_Type_dup`.
    Repeated {
        /// The type repeated, to be given to [`Mpi::release`].
        inner: Datatype,
        /// How many times.
        count: usize,
    },
    /// Any other constructor.
    Other,
}

impl Mpi {
    /// Whether `datatype` is `MPI_DATATYPE_NULL` or zero.
    pub fn is_null_datatype(&self, datatype: Datatype) -> bool {
        datatype == self.constants.datatype_null || datatype.0 == 0
    }

    /// The size and bounds of `datatype`.
    pub fn bounds(&self, datatype: Datatype) -> Result<Bounds> {
        let (mut size, mut lower, mut extent, mut true_lower, mut true_extent) = (0, 0, 0, 0, 0);
        // SAFETY: each writes only the numbers that it is given.
        unsafe {
            call!(self, Type_size_x(datatype, &mut size))?;
            call!(self, Type_get_extent(datatype, &mut lower, &mut extent))?;
            call!(self, Type_get_true_extent(datatype, &mut true_lower, &mut true_extent))?;
        }
        Ok(Bounds { size: size as usize, lower, extent, true_lower, true_extent })
    }

    /// How `datatype` was made.
    pub fn origin(&self, datatype: Datatype) -> Result<Origin> {
        if let Some(name) = self.datatype_name(datatype) {
            return Ok(Origin::Predefined(name.family()));
        }
        let (combiner, arguments) = self.envelope(datatype)?;
        if [self.constants.combiner_dup, self.constants.combiner_contiguous].contains(&combiner) {
            let (numbers, inner) = self.contents(datatype, arguments)?;
            let count = numbers.first().map_or(1, |&count| count as usize);
            return Ok(Origin::Repeated { inner: inner[0], count });
        }
        let is_quad = || self.contents(datatype, arguments).map(|(asked, _)| needs_quad(&asked));
        Ok(match self.predefined_family(combiner) {
            Some(Family::Real) if is_quad()? => Origin::Predefined(Family::Quad),
            Some(Family::Complex) if is_quad()? => Origin::Predefined(Family::QuadComplex),
            family => family.map_or(Origin::Other, Origin::Predefined),
        })
    }

    /// Gives back the inner type of an [`Origin::Repeated`].
    ///
    /// # Safety
    /// It must be one, and not be used afterwards.
    pub unsafe fn release(&self, mut inner: Datatype) -> Result<()> {
        if self.predefined_family(self.envelope(inner)?.0).is_some() {
            return Ok(());
        }
        // SAFETY: it reads and writes one handle.
        unsafe { call!(self, Type_free(&mut inner)) }
    }

    /// Gathers the data of `count` elements into `packed`. Errors go to `comm`'s handler.
    ///
    /// # Safety
    /// `buffer` must hold `count` elements of `datatype`, outside `packed`.
    pub unsafe fn pack(
        &self,
        buffer: *const u8,
        count: usize,
        datatype: Datatype,
        packed: &mut [u8],
        comm: Comm,
    ) -> Result<()> {
        let (to, len) = (packed.as_mut_ptr(), int("packed size", packed.len())?);
        // SAFETY: the caller's promise; it writes at most `len` bytes.
        self.off_bottom(buffer.cast_mut(), count, datatype, |buffer, count, datatype| unsafe {
            call!(self, Pack(buffer, count, datatype, to, len, &mut 0, comm))
        })
    }

    /// The inverse of [`Mpi::pack`], which leaves holes untouched.
    ///
    /// # Safety
    /// `buffer` must have room for `count` elements of `datatype`, outside `packed`.
    pub unsafe fn unpack(
        &self,
        packed: &[u8],
        buffer: *mut u8,
        count: usize,
        datatype: Datatype,
        comm: Comm,
    ) -> Result<()> {
        let len = int("packed size", packed.len())?;
        // SAFETY: the caller's promise; it reads at most `len` bytes.
        self.off_bottom(buffer, count, datatype, |buffer, count, datatype| unsafe {
            call!(self, Unpack(packed.as_ptr(), len, &mut 0, buffer, count, datatype, comm))
        })
    }

    /// Gives `body` the same data at an address other than `MPI_BOTTOM`, which MPICH's `MPI_Pack`
    /// mistakes for a null pointer.
    fn off_bottom(
        &self,
        buffer: *mut u8,
        count: usize,
        datatype: Datatype,
        body: impl FnOnce(*mut u8, c_int, Datatype) -> Result<()>,
    ) -> Result<()> {
        const SHIFT: isize = 64;
        let count = int("count", count)?;
        if !buffer.is_null() {
            return body(buffer, count, datatype);
        }
        let mut shifted = Datatype(0);
        // SAFETY: the first call reads one number through each pointer; each writes one handle.
        unsafe {
            call!(self, Type_create_hindexed(1, &count, &-SHIFT, datatype, &mut shifted))?;
            let result = call!(self, Type_commit(&mut shifted))
                .and_then(|()| body(buffer.wrapping_offset(SHIFT), 1, shifted));
            result.and(call!(self, Type_free(&mut shifted)))
        }
    }

    /// What the types of a constructor hold, if they count as predefined.
    pub(crate) fn predefined_family(&self, combiner: c_int) -> Option<Family> {
        let families = [
            (self.constants.combiner_named, Family::Opaque),
            (self.constants.combiner_value_index, Family::Opaque),
            (self.constants.combiner_f90_real, Family::Real),
            (self.constants.combiner_f90_complex, Family::Complex),
            (self.constants.combiner_f90_integer, Family::Signed),
        ];
        families.into_iter().find_map(|(known, family)| (known == combiner).then_some(family))
    }

    /// The constructor of `datatype`, and its number of `int`s, addresses, large counts and types.
    pub(crate) fn envelope(&self, datatype: Datatype) -> Result<(c_int, [i64; 4])> {
        let mut combiner = 0;
        // The older function refuses a type made by a large-count constructor.
        if let Some(envelope) = self.raw.Type_get_envelope_c {
            let mut lengths = [0; 4];
            let [ints, addresses, counts, types] = &mut lengths;
            // SAFETY: it writes only the numbers that it is given.
            let code = unsafe { envelope(datatype, ints, addresses, counts, types, &mut combiner) };
            return self.check("MPI_Type_get_envelope_c", code).map(|()| (combiner, lengths));
        }
        let mut lengths = [0; 4];
        let [ints, addresses, _, types] = &mut lengths;
        // SAFETY: as above.
        unsafe { call!(self, Type_get_envelope(datatype, ints, addresses, types, &mut combiner)) }?;
        Ok((combiner, lengths.map(i64::from)))
    }

    /// The arguments of a derived type's constructor, given their [`envelope`](Self::envelope): all
    /// numbers, and the types, which are to be given to [`Mpi::release`].
    pub(crate) fn contents(
        &self,
        datatype: Datatype,
        [i, a, c, t]: [i64; 4],
    ) -> Result<(Vec<isize>, Vec<Datatype>)> {
        let (mut ints, mut addresses) = (vec![0; i as usize], vec![0; a as usize]);
        let (mut counts, mut types) = (vec![0; c as usize], vec![Datatype(0); t as usize]);
        let to =
            (ints.as_mut_ptr(), addresses.as_mut_ptr(), counts.as_mut_ptr(), types.as_mut_ptr());
        // SAFETY: each array is as long as the call is told.
        unsafe {
            if let Some(contents) = self.raw.Type_get_contents_c {
                let code = contents(datatype, i, a, c, t, to.0, to.1, to.2, to.3);
                self.check("MPI_Type_get_contents_c", code)?;
            } else {
                let [i, a, t] = [i, a, t].map(|len| len as c_int);
                call!(self, Type_get_contents(datatype, i, a, t, to.0, to.1, to.3))?;
            }
        }
        if self.abi() == Abi::Mpich {
            let halves = types.iter().flat_map(|pair| [pair.0 as u32 as usize, pair.0 >> 32]);
            types = halves.take(t as usize).map(Datatype).collect();
        }
        let (ints, counts) = (ints.iter().map(|&n| n as isize), counts.iter().map(|&n| n as isize));
        Ok((ints.chain(addresses).chain(counts).collect(), types))
    }
}

/// Whether a Fortran 90 type's decimal precision or range is beyond the x87's extended format, which
/// takes 16 bytes too. One that was left undefined is negative.
fn needs_quad(precision_and_range: &[isize]) -> bool {
    matches!(*precision_and_range, [precision, range] if precision > 18 || range > 4931)
}

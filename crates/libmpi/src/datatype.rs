//! Looking into datatypes.

use std::ffi::c_int;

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

    /// Whether `datatype` exists and is committed, asked on behalf of a call on `comm`.
    pub fn is_usable(&self, datatype: Datatype, comm: Comm) -> bool {
        // SAFETY: there are no elements, so MPI only checks the type.
        let pack = || unsafe { call!(self, Pack(&0, 0, datatype, &mut 0, 1, &mut 0, comm)) };
        self.quietly(&[comm], pack).is_ok()
    }

    /// Gives back a type from [`contents`](Self::contents).
    ///
    /// # Safety
    /// Unless it is predefined, it must not be used afterwards.
    pub(crate) unsafe fn release(&self, inner: Datatype) -> Result<()> {
        if self.predefined_family(self.envelope(inner)?.0, &[]).is_some() {
            return Ok(());
        }
        // SAFETY: the caller's promise.
        unsafe { self.free_datatype(inner) }
    }

    /// What the types of a constructor hold, if they count as predefined. It was given these `numbers`.
    pub(crate) fn predefined_family(&self, combiner: c_int, numbers: &[isize]) -> Option<Family> {
        let (real, complex) = match needs_quad(numbers) {
            true => (Family::Quad, Family::QuadComplex),
            false => (Family::Real, Family::Complex),
        };
        let families = [
            (self.constants.combiner_named, Family::Opaque),
            (self.constants.combiner_value_index, Family::Opaque),
            (self.constants.combiner_f90_real, real),
            (self.constants.combiner_f90_complex, complex),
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

//! The memory of an array, which comes by the buffer protocol or by DLPack, and is never copied.

use std::ffi::CStr;
use std::fmt::Display;
use std::ops::Range;

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyCapsule};
use pyo3::{ffi, intern};
use ringfold::{Element, InPlace, Input, LocalSum, Output};
use smallvec::SmallVec;

use crate::element::Dtype;
use crate::waiting::refusal;

/// Elements that follow one another in row-major order, and stay where they are while this lives.
pub struct Array {
    /// The parameter that it was given for.
    pub name: &'static str,
    pub dtype: Dtype,
    pub shape: Shape,
    addresses: Range<usize>,
    export: Export,
}

/// The arrays of one call.
pub struct Buffers {
    /// Absent in place.
    pub input: Option<Array>,
    /// Absent on a rank that gets nothing.
    pub output: Option<Array>,
}

type Shape = SmallVec<[usize; 6]>;

enum Export {
    View(View),
    /// Nobody has consumed it, so it frees its tensor.
    Capsule(#[expect(dead_code)] Py<PyCapsule>),
}

/// An exporter may point into it, so it does not move.
struct View(Box<ffi::Py_buffer>);

// SAFETY: it is only read, and is released by an attached thread.
unsafe impl Send for View {}
// SAFETY: as above.
unsafe impl Sync for View {}

/// DLPack's `DLTensor`, with which its `DLManagedTensor` starts.
#[repr(C)]
struct Tensor {
    data: *mut u8,
    device: [i32; 2],
    dimensions: i32,
    code: u8,
    bits: u8,
    lanes: u16,
    shape: *const i64,
    /// In elements, or null if it is dense.
    strides: *const i64,
    offset: u64,
}

impl Array {
    pub fn new(name: &'static str, object: &Bound<'_, PyAny>) -> PyResult<Self> {
        let mut view = Box::new(ffi::Py_buffer::new());
        // SAFETY: the object is alive, and the view is filled if that succeeds.
        if unsafe { ffi::PyObject_GetBuffer(object.as_ptr(), &mut *view, ffi::PyBUF_RECORDS_RO) }
            == 0
        {
            return Self::of_view(name, View(view));
        }
        let cause = PyErr::fetch(object.py());
        let outcome = match object.hasattr(intern!(object.py(), "__dlpack__"))? {
            true => capsule_of(object),
            false => Err(cause),
        };
        let capsule = outcome.map_err(|cause| {
            let kind = object.get_type().name().map_or(String::new(), |it| it.to_string());
            let cure = "give an array of NumPy, CuPy or PyTorch";
            PyTypeError::new_err(format!("cannot use the {kind} `{name}` ({cause}); {cure}"))
        })?;
        Self::of_capsule(name, capsule)
    }

    /// Its elements as an input.
    pub fn input<T: Element>(&self) -> Input<'_, T> {
        // SAFETY: it keeps them alive. Python cannot keep other threads from changing them, which only garbles values.
        unsafe { Input::from_raw_parts(self.addresses.start as _, self.len::<T>()) }
    }

    /// The terms of an exact total: its elements, or their products with another's.
    pub fn terms(&self, other: Option<&Self>) -> PyResult<LocalSum> {
        let (element, start) = (self.dtype.element, |array: &Self| array.addresses.start as _);
        for array in other.into_iter().chain([self]) {
            self.matches(array)?;
            if !array.addresses.start.is_multiple_of(element.alignment()) {
                return Err(array.refusal("is misaligned; copy it"));
            }
            if array.shape != self.shape {
                let (name, shapes) = (self.name, (&array.shape, &self.shape));
                return Err(array.refusal(format!(
                    "has the shape {:?}, but `{name}` has {:?}",
                    shapes.0, shapes.1
                )));
            }
        }
        LocalSum::new(
            element,
            self.addresses.len() / element.bytes(),
            start(self),
            other.map(start),
        )
        .map_err(|_| self.refusal(format!("has {}, and totals are of floats", self.dtype.name)))
    }

    #[cold]
    pub fn refusal(&self, problem: impl Display) -> PyErr {
        refusal(format!("`{}` {problem}", self.name))
    }

    fn len<T>(&self) -> usize {
        self.addresses.len() / size_of::<T>()
    }

    fn matches(&self, other: &Self) -> PyResult<()> {
        let Self { name, dtype: Dtype { name: own, .. }, .. } = self;
        match other.dtype == self.dtype {
            true => Ok(()),
            false => {
                Err(other.refusal(format!("has {}, but `{name}` has {own}", other.dtype.name)))
            }
        }
    }

    fn of_view(name: &'static str, view: View) -> PyResult<Self> {
        let ffi::Py_buffer { buf, itemsize, ndim, format, shape, strides, .. } = *view.0;
        // SAFETY: those were asked for, and last as long as the view.
        let (format, [shape, strides]) = unsafe {
            let format = if format.is_null() { c"B" } else { CStr::from_ptr(format) };
            (format, [shape, strides].map(|it| list(it, ndim)))
        };
        let dtype = Dtype::formatted(format.to_bytes(), itemsize as usize)
            .ok_or_else(|| unknown_type(name, format_args!("the format {format:?}")))?;
        let strides = strides.iter().map(|&bytes| bytes as i64);
        let shape = shape.iter().map(|&extent| extent as usize).collect();
        Self::dense(name, dtype, (buf.addr(), shape, strides), Export::View(view))
    }

    fn of_capsule(name: &'static str, capsule: Bound<'_, PyCapsule>) -> PyResult<Self> {
        // SAFETY: a capsule of that name holds one, with lists of its dimensions.
        let (tensor, [shape, strides]) = unsafe {
            let tensor = capsule.pointer_checked(Some(c"dltensor"))?.cast::<Tensor>().as_ref();
            (tensor, [tensor.shape, tensor.strides].map(|it| list(it, tensor.dimensions)))
        };
        let Tensor { data, code, bits, lanes, offset, .. } = *tensor;
        let dtype = Dtype::coded(code, usize::from(bits) / 8).filter(|_| lanes == 1);
        let dtype = dtype.ok_or_else(|| {
            unknown_type(name, format_args!("{bits}-bit elements of DLPack's kind {code}"))
        })?;
        let strides = strides.iter().map(|stride| stride.saturating_mul(i64::from(bits) / 8));
        let shape = shape.iter().map(|&extent| extent as usize).collect();
        let place = (data.addr() + offset as usize, shape, strides);
        Self::dense(name, dtype, place, Export::Capsule(capsule.unbind()))
    }

    /// Refuses one whose strides, if it has any, leave gaps or are in another order.
    fn dense(
        name: &'static str,
        dtype: Dtype,
        (start, shape, strides): (usize, Shape, impl DoubleEndedIterator<Item = i64>),
        export: Export,
    ) -> PyResult<Self> {
        let (mut strides, mut bytes, mut is_dense) = (strides.rev(), dtype.element.bytes(), true);
        for &extent in shape.iter().rev() {
            is_dense &= strides.next().is_none_or(|stride| extent == 1 || stride == bytes as i64);
            bytes = bytes.saturating_mul(extent);
        }
        if !is_dense && bytes > 0 {
            return Err(refusal(format!(
                "`{name}` is not contiguous in C's order; copy it with ascontiguousarray() or \
                 contiguous(), or pass the transpose of an array in Fortran's order"
            )));
        }
        Ok(Self { name, dtype, shape, addresses: start..start + bytes, export })
    }
}

impl Buffers {
    /// An array that is given twice stands for a call in place.
    pub fn new(
        input: Option<&Bound<'_, PyAny>>,
        output: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Self> {
        let mut input = input.map(|it| Array::new("input", it)).transpose()?;
        let output = output.map(|it| Array::new("output", it)).transpose()?;
        match (&input, &output) {
            (None, None) => {
                return Err(refusal("`input` and `output` are both None; give an array"));
            }
            (_, Some(to @ Array { export: Export::View(view), .. })) if view.0.readonly != 0 => {
                return Err(to.refusal("is read-only; give an array that may be written"));
            }
            (Some(from), Some(to)) => {
                from.matches(to)?;
                let (a, b) = (&from.addresses, &to.addresses);
                if a == b && !a.is_empty() && from.shape == to.shape {
                    input = None;
                } else if a.start.max(b.start) < a.end.min(b.end) {
                    return Err(
                        to.refusal("overlaps `input`; to work in place, pass None for that")
                    );
                }
            }
            _ => {}
        }
        Ok(Self { input, output })
    }

    pub fn dtype(&self) -> Dtype {
        self.input.as_ref().or(self.output.as_ref()).expect("there is one").dtype
    }

    /// Both, as elements of their own type or as bytes.
    pub fn parts<T: Element>(&self) -> (Input<'_, T>, Output<'_, T>) {
        let nothing = (std::ptr::dangling_mut(), 0);
        let (start, len) =
            self.output.as_ref().map_or(nothing, |it| (it.addresses.start as _, it.len::<T>()));
        // SAFETY: as for the input, which it does not overlap, and it may be written.
        let output = unsafe { Output::from_raw_parts(start, len) };
        (self.input.as_ref().map_or(InPlace.into(), Array::input), output)
    }
}

impl Drop for View {
    fn drop(&mut self) {
        // SAFETY: it has been filled, and is not used again.
        Python::try_attach(|_| unsafe { ffi::PyBuffer_Release(&mut *self.0) });
    }
}

/// Asks for a tensor whose pending work the default stream follows, since that is the stream which calls wait for.
fn capsule_of<'py>(object: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyCapsule>> {
    const CPU: i32 = 1;
    const CUDA: i32 = 2;
    const CUDA_HOST: i32 = 3;
    const ROCM: i32 = 10;
    const ROCM_HOST: i32 = 11;
    const CUDA_MANAGED: i32 = 13;
    const ONE_API: i32 = 14;
    let py = object.py();
    let (device, _): (i32, i32) =
        object.call_method0(intern!(py, "__dlpack_device__"))?.extract()?;
    let stream = match device {
        CPU | CUDA_HOST | ROCM_HOST | ONE_API => None,
        CUDA | CUDA_MANAGED => Some(1),
        ROCM => Some(0),
        _ => return Err(refusal(format!("it is on DLPack's kind of device {device}"))),
    };
    let stream = [(intern!(py, "stream"), stream)].into_py_dict(py)?;
    Ok(object.call_method(intern!(py, "__dlpack__"), (), Some(&stream))?.cast_into()?)
}

/// # Safety
///
/// Unless `start` is null, that many must lie there for `'a`.
unsafe fn list<'a, T>(start: *const T, len: i32) -> &'a [T] {
    // SAFETY: the caller's promise.
    if start.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(start, len as usize) } }
}

#[cold]
fn unknown_type(name: &str, elements: impl Display) -> PyErr {
    PyTypeError::new_err(format!(
        "`{name}` has {elements}; give one of {} in this machine's byte order",
        Dtype::list()
    ))
}

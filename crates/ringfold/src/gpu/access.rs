//! Buffers on a GPU, for a call that brings its own plan. Its messages pass through pinned memory.

use std::cell::RefCell;

use device::{DeviceLink, DeviceMemory, Gpu};
use ring_core::{Error, Result};
use transport::Link;

use super::Gpus;
use super::residence::Residence;
use crate::Stream;
use crate::buffer::Span;
use crate::group::Group;

pub(crate) struct Access<'a> {
    pub memory: DeviceMemory<'a>,
    gpu: &'a RefCell<Gpu>,
    cuda_aware: bool,
}

impl<'a> Access<'a> {
    /// Waits for the program's work on an input and an output. Absent unless one is on a GPU.
    pub fn to(
        group: &Group,
        gpus: &'a mut Gpus,
        spans: [Span; 2],
        usual: Stream,
    ) -> Result<Option<Self>> {
        let Some(driver) = group.site.driver else { return Ok(None) };
        let residence = Residence::of_spans(driver, spans);
        residence.await_work(driver, spans[0].stream.unwrap_or(usual))?;
        let Some(context) = residence.context().filter(|_| residence.is_on_device()) else {
            return Ok(None);
        };
        let pageable = residence.pageable();
        if pageable.is_empty() && !residence.suits_kernels() {
            return Err(Error::Device(
                "the input and the output are in different contexts; use one".into(),
            ));
        }
        let (gpu, cuda_aware) = (gpus.open(driver, context)?, group.site.settings.cuda_aware);
        Ok(Some(Self { memory: DeviceMemory::beside(gpu, pageable), gpu, cuda_aware }))
    }

    pub fn link(&self, host: Link<'a>) -> DeviceLink<'a> {
        DeviceLink::new(self.gpu, host, None, self.cuda_aware)
    }
}

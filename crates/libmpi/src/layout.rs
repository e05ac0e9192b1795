//! Where the packed bytes of a datatype lie.

use std::ffi::c_int;

use ring_core::Layout;

use crate::type_map::{Axis, Placement, TypeMap};

impl TypeMap {
    /// That of one item.
    pub fn layout(&self) -> Layout {
        let Self { bounds, placement, parts } = self;
        let items = Vec::from_iter(parts.iter().map(Self::layout));
        let block = |part: usize, len| items[part].clone().repeated(len, parts[part].bounds.extent);
        match placement {
            Placement::Predefined(..) if bounds.size as isize >= bounds.true_extent => {
                Layout::run(bounds.size)
            }
            // A C struct of a value and an index, such as `MPI_SHORT_INT`.
            Placement::Predefined(..) => {
                let index = parts.get(1).map_or(size_of::<c_int>(), |index| index.bounds.size);
                Layout::list([
                    Layout::run(bounds.size - index),
                    Layout::run(index).shifted(bounds.true_extent - index as isize),
                ])
            }
            Placement::Contiguous(count) => block(0, *count),
            Placement::Grid(axes) => axes.iter().fold(items[0].clone(), along),
            Placement::Blocks(blocks) => {
                let placed =
                    |(index, &(offset, len))| block(index % parts.len(), len).shifted(offset);
                Layout::list(blocks.iter().enumerate().map(placed))
            }
        }
    }
}

fn along(item: Layout, &Axis { offset, count, block, stride, jump }: &Axis) -> Layout {
    let (blocks, rest) = (count / block.max(1), count % block.max(1));
    let whole = item.clone().repeated(block, stride).repeated(blocks, jump);
    let last = item.repeated(rest, stride).shifted(jump.wrapping_mul(blocks as isize));
    Layout::list([whole, last]).shifted(offset)
}

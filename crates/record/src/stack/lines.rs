//! The lines of source behind a site, from the debugging information in its module.

use std::collections::HashMap;

use addr2line::Context;
use addr2line::gimli::{Dwarf, EndianSlice, LittleEndian, SectionId};
use object::{Object, ObjectSection};

use super::image::{build_id, load};
use crate::format::text;
use crate::{Origin, Site};

type Debugging = Context<EndianSlice<'static, LittleEndian>>;

/// The modules that have been asked about. Their files stay mapped.
#[derive(Default)]
pub struct Lines(HashMap<Origin, Option<Debugging>>);

impl Lines {
    /// `FILE:LINE` of a site, and of each call by which that was inlined. There are none unless the very build that the
    /// job ran is still in its place.
    pub fn of(&mut self, site: &Site) -> Vec<String> {
        let (origin, mut lines) = (&site.origin, Vec::new());
        let module = self.0.entry(origin.clone()).or_insert_with(|| open(origin)).as_ref();
        let mut frames = module.and_then(|it| it.find_frames(site.offset).skip_all_loads().ok());
        while let Some(frame) = frames.as_mut().and_then(|frames| frames.next().ok()?) {
            let place = frame.location.and_then(|it| it.file.zip(it.line));
            lines.extend(place.map(|(file, line)| format!("{}:{line}", text(file.as_bytes()))));
        }
        lines
    }
}

fn open(Origin { path, build }: &Origin) -> Option<Debugging> {
    let file = load(path)?;
    let section = |id: SectionId| {
        let bytes = file.section_by_name(id.name()).and_then(|section| section.data().ok());
        Ok::<_, ()>(EndianSlice::new(bytes.unwrap_or_default(), LittleEndian))
    };
    (build_id(&file) == *build).then(|| Context::from_dwarf(Dwarf::load(section).ok()?).ok())?
}

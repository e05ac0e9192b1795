//! No file of this crate or of the drop-in imports itself by way of others.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

/// A path from a crate's root, to a module or to something in one.
type Item = Vec<String>;

/// What a file imports for its own use, and what it only passes on.
#[derive(Default)]
struct Imports {
    used: Vec<Item>,
    passed_on: Vec<Item>,
}

/// The files of a crate, by their modules.
struct Crate(BTreeMap<Item, Imports>);

impl Crate {
    fn read(source: &Path) -> Self {
        let (mut files, mut pending) = (BTreeMap::new(), vec![source.to_owned()]);
        while let Some(path) = pending.pop() {
            if path.is_dir() {
                pending.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
            } else if path.extension().is_some_and(|extension| extension == "rs") {
                let stem = path.strip_prefix(source).unwrap().with_extension("");
                let names = stem.iter().map(|name| name.to_str().unwrap().to_owned());
                let module = Vec::from_iter(names.filter(|name| name != "mod" && name != "lib"));
                let imports = Imports::of(&module, &fs::read_to_string(path).unwrap());
                files.insert(module, imports);
            }
        }
        Self(files)
    }

    /// The file that defines an item.
    fn home(&self, item: &[String]) -> &Item {
        let prefixes = (0..=item.len()).rev();
        let (module, imports) =
            prefixes.filter_map(|len| self.0.get_key_value(&item[..len])).next().unwrap();
        let name = item.get(module.len());
        let is_origin = |other: &&Item| other.last() == name && other[..] != *item;
        imports.passed_on.iter().find(is_origin).map_or(module, |origin| self.home(origin))
    }

    /// The files that are left once all that import none of the others have been taken away.
    fn entangled(&self) -> Vec<String> {
        let mut left = Vec::from_iter(self.0.keys());
        let is_free = |file: &Item, left: &[&Item]| {
            let mut homes = self.0[file].used.iter().map(|item| self.home(item));
            homes.all(|home| home == file || !left.contains(&home))
        };
        while let Some(index) = left.iter().position(|file| is_free(file, &left)) {
            left.remove(index);
        }
        left.iter().map(|module| module.join("::")).collect()
    }
}

impl Imports {
    /// Those at the top level of a file, which leaves out its tests.
    fn of(module: &[String], text: &str) -> Self {
        let mut imports = Self::default();
        for (start, list) in
            [("\nuse ", 0), ("\npub use ", 1), ("\npub(crate) use ", 1), ("\npub(super) use ", 1)]
        {
            for statement in text.split(start).skip(1) {
                let tree = statement.split(';').next().unwrap();
                [&mut imports.used, &mut imports.passed_on][list].extend(leaves(module, tree));
            }
        }
        imports
    }
}

/// What a `use` in a module names. Another crate's items seem to lie in that module.
fn leaves(module: &[String], tree: &str) -> Vec<Item> {
    let (mut stems, mut items) = (vec![module.to_vec()], Vec::new());
    for piece in tree.split_inclusive(['{', ',', '}']) {
        let mut item = stems.last().unwrap().clone();
        let path =
            piece.split(|c: char| c.is_whitespace() || "{,}".contains(c)).find(|it| !it.is_empty());
        for name in path.into_iter().flat_map(|path| path.split("::")) {
            match name {
                "crate" => item.clear(),
                "super" => _ = item.pop(),
                "self" | "*" | "" => {}
                _ => item.push(name.into()),
            }
        }
        match piece.chars().last() {
            Some('{') => stems.push(item),
            last => {
                items.extend(path.map(|_| item));
                stems.truncate(stems.len() - usize::from(last == Some('}')));
            }
        }
    }
    items
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    for name in ["ringfold", "dropin"] {
        let files =
            Crate::read(&Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../{name}/src")));
        assert!(files.0.len() > 10, "{name} has moved");
        let entangled = files.entangled();
        assert!(
            entangled.is_empty(),
            "in {name}, these are in a circle or import one: {entangled:?}"
        );
    }
}

#[test]
fn a_circle_is_found_through_a_re_export() {
    let entangled = |last: &str| {
        let files = [
            ("", "\npub use a::A;"),
            ("a", "\nuse std::fmt;\nuse crate::{\n    b::{B, Other as Renamed},\n    lock,\n};"),
            ("b", "\npub(crate) use c::B;"),
            ("b c", last),
        ];
        let file = |(module, text): (&str, _)| {
            let module = Vec::from_iter(module.split_whitespace().map(String::from));
            (module.clone(), Imports::of(&module, text))
        };
        Crate(files.map(file).into()).entangled()
    };
    assert_eq!(entangled("\nuse crate::A;"), ["a", "b::c"]);
    assert!(entangled("\nuse super::Other;\nuse crate::lock;").is_empty());
}

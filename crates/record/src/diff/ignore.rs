//! The sites at which a user expects differences, as people type and save them.

use std::path::Path;
use std::rc::Rc;

use wildmatch::WildMatch;

use crate::stack::FROM;
use crate::{Error, Result, Site, Stack};

/// Patterns for sites. Letter case never matters.
#[derive(Default)]
pub struct Ignore(Vec<Pattern>);

/// Some frames that follow one another, anywhere in a stack.
struct Pattern {
    text: String,
    frames: Vec<Frame>,
}

struct Frame {
    /// Matches the module or, if there is no offset, the symbol.
    name: WildMatch,
    offset: Option<u64>,
}

impl Ignore {
    /// Adds patterns that commas or lines separate. A `#` before a word starts a comment.
    pub fn add(&mut self, text: &str) {
        for line in text.split(['\n', '\r']) {
            let line = format!(" {}", line.replace(['\t', '\u{feff}'], " "));
            // The names of templates have commas of their own.
            let mut depth = 0;
            let separates = |c| {
                depth += i32::from(matches!(c, '<' | '(')) - i32::from(matches!(c, '>' | ')'));
                c == ',' && depth <= 0
            };
            let list = line.split(" #").next().unwrap_or_default();
            self.0.extend(list.split(separates).filter_map(Pattern::parse));
        }
    }

    /// Adds the patterns in a file of UTF-8, or of UTF-16 with a byte-order mark.
    pub fn add_file(&mut self, path: &Path) -> Result<()> {
        let bytes = std::fs::read(path).map_err(|error| Error::new(path, error))?;
        let utf16 = |unit: fn([u8; 2]) -> u16| {
            String::from_utf16_lossy(&Vec::from_iter(bytes.as_chunks().0.iter().copied().map(unit)))
        };
        self.add(&match bytes[..] {
            [0xff, 0xfe, ..] => utf16(u16::from_le_bytes),
            [0xfe, 0xff, ..] => utf16(u16::from_be_bytes),
            _ => String::from_utf8_lossy(&bytes).into(),
        });
        Ok(())
    }

    /// Whether a pattern matches a stack.
    pub fn covers(&self, stack: &Stack) -> bool {
        self.0.iter().any(|pattern| pattern.matches(stack))
    }

    /// The patterns that match none of some `stacks`.
    pub fn unused<'a>(&self, stacks: impl Iterator<Item = &'a Stack> + Clone) -> Vec<&str> {
        let is_unused = |pattern: &&Pattern| !stacks.clone().any(|stack| pattern.matches(stack));
        self.0.iter().filter(is_unused).map(|pattern| &*pattern.text).collect()
    }
}

impl Pattern {
    fn parse(text: &str) -> Option<Self> {
        let text = text.trim_matches(|c: char| c.is_whitespace() || matches!(c, '"' | '\'' | '`'));
        let frames =
            text.to_lowercase().split(FROM).map(|frame| Frame::parse(frame.trim())).collect();
        (!text.is_empty()).then(|| Self { text: text.into(), frames })
    }

    fn matches(&self, stack: &Stack) -> bool {
        let fits = |sites: &[Rc<Site>]| {
            self.frames.iter().zip(sites).all(|(frame, site)| frame.matches(site))
        };
        stack.0.windows(self.frames.len()).any(fits)
    }
}

impl Frame {
    fn parse(lower: &str) -> Self {
        // What follows an offset is ignored, so that a line of a report can be pasted whole.
        let place = lower.split_once("+0x").and_then(|(module, rest)| {
            let digits = rest.split([' ', ':']).next()?;
            let module = module.trim_start_matches("at ").trim_start_matches("from ");
            Some((module, Some(u64::from_str_radix(digits, 16).ok()?)))
        });
        let (name, offset) = place.unwrap_or((without_parameters(lower), None));
        // One without a name is kept too, so that the user hears that it matches nothing.
        let name = name.rsplit('/').next().filter(|name| !name.is_empty()).unwrap_or(lower);
        Self { name: WildMatch::new(name), offset }
    }

    fn matches(&self, site: &Site) -> bool {
        // A library may be named without its version.
        let module = site.module.to_lowercase();
        let unversioned = module.find(".so.").map(|at| &module[..at + ".so".len()]);
        let in_module = unversioned.into_iter().chain([&*module]).any(|it| self.name.matches(it));
        if let Some(offset) = self.offset {
            return in_module && offset == site.offset;
        }
        // A function may be named without its namespaces, its Fortran module or its underscore.
        let symbol = site.symbol.to_lowercase();
        let symbol = without_parameters(&symbol);
        let scopes = symbol.match_indices("::").chain(symbol.match_indices("_mod_"));
        let mut names = scopes.map(|(at, mark)| &symbol[at + mark.len()..]).chain([symbol]);
        let matches = |name| self.name.matches(name);
        in_module || names.any(|name| matches(name) || matches(name.trim_end_matches('_')))
    }
}

/// A function's name, from the way a debugger or a report shows it.
fn without_parameters(name: &str) -> &str {
    match name.trim_end_matches(" const").strip_suffix(')').and_then(|it| it.rsplit_once('(')) {
        Some(("", enclosed)) => enclosed,
        Some((function, _)) => function.trim_end(),
        None => name,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `symbols` are those of a stack's frames.
    fn covers(text: &str, symbols: &str) -> bool {
        let mut ignore = Ignore::default();
        ignore.add(text);
        let site = |(symbol, offset): (&str, u64)| {
            Site { module: "libmd.so".into(), offset, symbol: symbol.into(), ..Site::default() }
                .into()
        };
        ignore.covers(&Stack(symbols.split(FROM).zip(0x1a2b..).map(site).collect()))
    }

    #[test]
    fn a_pattern_names_any_frames_in_a_row() {
        let stack = "sum from norm from solve from main";
        for text in
            ["solve", "norm  FROM solve", "sum from * from solve", "from libmd.so+0x1a2c (norm)"]
        {
            assert!(covers(text, stack), "{text:?}");
        }
        assert!(!covers("sum from solve", stack) && !covers("main from solve", stack));
    }

    #[test]
    fn sites_are_read_as_people_type_them() {
        for text in [
            "libmd.so+0x1a2b",
            "  /opt/lib/LIBMD.so+0X001A2B (md::Timer::stop)\r\n",
            "\u{feff}# timers\r\n\r\n'Timer::stop()'\t# why\r\n",
            "other, md::Timer::*",
            "libmd.so",
            "md::Timer::stop(int, double) const",
            "(md::Timer::stop)",
        ] {
            assert!(covers(text, "md::Timer::stop"), "{text:?}");
        }
        assert!(covers("a,Pair<1, 2>::run", "Pair<1, 2>::run"));
        assert!(covers("PRINT_CLOCK", "print_clock_") && covers("tick", "__clocks_MOD_tick"));
    }

    #[test]
    fn a_site_matches_its_own_line_whatever_its_name() {
        let module = "md, 'new' #2\n\x1b[0m.so.1".into();
        let stored =
            Site { module, offset: 16, symbol: "Timer::operator()".into(), ..Site::default() };
        let site = Stack(vec![Site::decode(&stored.encode()).unwrap().into()]);
        assert!(!site.to_string().contains(char::is_control));
        for text in [&*site.to_string(), "md*.so", "Timer::operator()"] {
            let mut ignore = Ignore::default();
            ignore.add(text);
            assert!(ignore.covers(&site) && ignore.0.len() == 1, "{text:?}");
        }
    }

    #[test]
    fn a_pattern_without_a_name_is_reported() {
        let mut ignore = Ignore::default();
        ignore.add("+0x0, build/, ()");
        assert_eq!(ignore.unused([&Stack(vec![Site::unknown().into()])].into_iter()).len(), 3);
    }

    #[test]
    fn near_misses_match_nothing() {
        for text in ["", " , ", "# stop", "libmd.so+0x1a2", "libmd.so+0xzz", "top", "Timer"] {
            assert!(!covers(text, "md::Timer::stop") && !covers(text, ""), "{text:?}");
        }
    }
}

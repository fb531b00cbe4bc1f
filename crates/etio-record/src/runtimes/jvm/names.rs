//! Translates a test's names in JUnit XML to its id.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::Path;

use super::catalog::SOURCE_EXTENSIONS;
use crate::selection::JunitName;
use crate::sources::Roots;

pub(super) struct JavaNames {
    roots: Roots,
    /// The paths of the project's sources, by their names without the extension.
    sources: HashMap<String, Vec<String>>,
    /// The concatenated text of the sources with each name, read on demand.
    texts: RefCell<HashMap<String, String>>,
}

impl JavaNames {
    pub(super) fn new(roots: Roots) -> Self {
        let mut sources: HashMap<_, Vec<_>> = HashMap::new();
        for path in roots.files(&SOURCE_EXTENSIONS) {
            let stem = Path::new(&path).file_stem().unwrap_or_default().to_string_lossy();
            sources.entry(stem.into_owned()).or_default().push(path);
        }
        Self { roots, sources, texts: RefCell::default() }
    }

    pub(super) fn has_sources(&self) -> bool {
        !self.sources.is_empty()
    }

    pub(super) fn id_of(&self, reported: &JunitName) -> String {
        let outermost = reported.class.split('$').next().unwrap_or_default();
        let stem = outermost.rsplit('.').next().unwrap_or_default();
        let read = || {
            let paths = self.sources.get(stem).into_iter().flatten();
            paths.filter_map(|path| etio_text::read(&self.roots.root.join(path)).ok()).collect()
        };
        id_in(reported, self.texts.borrow_mut().entry(stem.to_owned()).or_insert_with(read))
    }
}

/// A display name may look like a method name. Unless the class's source declares such a method,
/// the whole class is selected.
fn id_in(JunitName { class, name }: &JunitName, source: &str) -> String {
    let method = name.split(['(', '[', '{']).next().unwrap_or_default();
    let is_declared = |(at, _): (usize, &str)| {
        let word_before = source[..at].split_whitespace().next_back().unwrap_or_default();
        source[..at].ends_with(char::is_whitespace)
            && ["void", "fun", "def"].contains(&word_before)
            && source[at + method.len()..].trim_start().starts_with('(')
    };
    match !method.is_empty() && source.match_indices(method).any(is_declared) {
        true => format!("{class}#{method}"),
        false => class.clone(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_display_name_selects_its_whole_class() {
        let source =
            r#"class T { @ValueSource(strings = "apple") void adds (String s) { pear(s); } }"#;
        for (name, expected) in [
            ("adds", "a.T#adds"),
            ("adds(String)[1]", "a.T#adds"),
            ("apple", "a.T"),
            ("pear", "a.T"),
            ("add", "a.T"),
            ("[1] apple", "a.T"),
        ] {
            let reported = JunitName { class: "a.T".to_owned(), name: name.to_owned() };
            assert_eq!(id_in(&reported, source), expected, "{name}");
        }
    }
}

//! Which modules a source file imports, by its text alone.

use regex::Regex;

/// These are part of an import's syntax in some language, and no names that it binds.
const KEYWORDS: [&str; 6] = ["as", "const", "default", "let", "self", "type"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Import {
    pub module: String,
    /// By which the file's code can refer to what it imports.
    pub names: Vec<String>,
}

pub(crate) fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

/// Each pattern has the group `module`, and may have `names`.
pub(crate) fn imports_by(patterns: &[Regex], source: &str) -> Vec<Import> {
    let import = |found: regex::Captures| {
        let clause = found.name("names").map_or("", |names| names.as_str());
        let words = clause.split(|it: char| !it.is_alphanumeric() && !"_$".contains(it));
        let names = words.filter(|word| !word.is_empty() && !KEYWORDS.contains(word));
        Import { module: found["module"].to_owned(), names: names.map(str::to_owned).collect() }
    };
    patterns.iter().flat_map(|pattern| pattern.captures_iter(source)).map(import).collect()
}

impl Import {
    /// Whether it is of this module, or of one within it.
    pub fn is_of(&self, module: &str) -> bool {
        let rest = self.module.strip_prefix(module);
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '/']))
    }
}

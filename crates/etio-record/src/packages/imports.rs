//! Finds the modules that a source file imports, with regular expressions.

use regex::Regex;

/// Keywords that appear in the imports of some language, and so are not names that an import binds.
const KEYWORDS: [&str; 6] = ["as", "const", "default", "let", "self", "type"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ModuleImport {
    pub module: String,
    /// The names that the import binds in the file.
    pub names: Vec<String>,
}

pub(crate) fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

/// Each pattern must have the group `module`, and may have the group `names`.
pub(crate) fn imports_by(patterns: &[Regex], source: &str) -> Vec<ModuleImport> {
    let import = |found: regex::Captures| {
        let clause = found.name("names").map_or("", |names| names.as_str());
        let words = clause.split(|it: char| !it.is_alphanumeric() && !"_$".contains(it));
        let names = words.filter(|word| !word.is_empty() && !KEYWORDS.contains(word));
        ModuleImport {
            module: found["module"].to_owned(),
            names: names.map(str::to_owned).collect(),
        }
    };
    patterns.iter().flat_map(|pattern| pattern.captures_iter(source)).map(import).collect()
}

impl ModuleImport {
    /// Whether this imports the given module or one of its submodules.
    pub fn is_of(&self, module: &str) -> bool {
        let rest = self.module.strip_prefix(module);
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '/']))
    }
}

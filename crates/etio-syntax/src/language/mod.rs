//! The list of supported languages. Each is a tree-sitter grammar and a table that maps the
//! grammar's nodes to the shared tree. The crate's documentation says how to add one.

mod layout;
mod table;

use std::sync::OnceLock;
use std::{fmt, ptr};

use tree_sitter_highlight::HighlightConfiguration;

pub(crate) use layout::{BreakStyle, Effect, TokenContext};
pub(crate) use table::{Action, Placement, Rule, Table};

/// A programming language that can be parsed.
pub struct Language {
    name: &'static str,
    extensions: &'static [&'static str],
    grammar: fn() -> tree_sitter::Language,
    /// Later tables override earlier ones.
    tables: &'static [&'static str],
    compiled: OnceLock<Table>,
    pub(crate) highlight_queries: &'static [&'static str],
    pub(crate) highlighting: OnceLock<Option<HighlightConfiguration>>,
}

macro_rules! language {
    ($name:literal, $extensions:expr, $grammar:expr, [$($table:literal),+], $highlights:expr) => {
        Language {
            name: $name,
            extensions: &$extensions,
            grammar: || $grammar.into(),
            tables: &[
                include_str!("tables/common.table"),
                $(include_str!(concat!("tables/", $table, ".table"))),+
            ],
            compiled: OnceLock::new(),
            highlight_queries: &$highlights,
            highlighting: OnceLock::new(),
        }
    };
}

// Each entry has the name, the file extensions, the grammar, the tables under `tables/`, and the
// queries for highlighting.
#[rustfmt::skip]
static LANGUAGES: [Language; 12] = [
    language!("java", ["java"], tree_sitter_java::LANGUAGE, ["java"],
        [tree_sitter_java::HIGHLIGHTS_QUERY]),
    language!("python", ["py", "pyi", "pyw"], tree_sitter_python::LANGUAGE, ["python"],
        [tree_sitter_python::HIGHLIGHTS_QUERY]),
    language!("c", ["c"], tree_sitter_c::LANGUAGE, ["c"],
        [tree_sitter_c::HIGHLIGHT_QUERY]),
    // A header may be either C or C++, and the grammar of C++ reads both.
    language!("cpp", ["cc", "cpp", "cxx", "h", "hh", "hpp", "hxx"], tree_sitter_cpp::LANGUAGE, ["c", "cpp"],
        [tree_sitter_c::HIGHLIGHT_QUERY, tree_sitter_cpp::HIGHLIGHT_QUERY]),
    language!("rust", ["rs"], tree_sitter_rust::LANGUAGE, ["rust"],
        [tree_sitter_rust::HIGHLIGHTS_QUERY]),
    language!("go", ["go"], tree_sitter_go::LANGUAGE, ["go"],
        [tree_sitter_go::HIGHLIGHTS_QUERY]),
    language!("javascript", ["js", "jsx", "mjs", "cjs"], tree_sitter_javascript::LANGUAGE, ["javascript"],
        [tree_sitter_javascript::HIGHLIGHT_QUERY]),
    language!("typescript", ["ts", "mts", "cts"], tree_sitter_typescript::LANGUAGE_TYPESCRIPT, ["javascript", "typescript"],
        [tree_sitter_javascript::HIGHLIGHT_QUERY, tree_sitter_typescript::HIGHLIGHTS_QUERY]),
    language!("tsx", ["tsx"], tree_sitter_typescript::LANGUAGE_TSX, ["javascript", "typescript"],
        [tree_sitter_javascript::HIGHLIGHT_QUERY, tree_sitter_typescript::HIGHLIGHTS_QUERY]),
    language!("csharp", ["cs"], tree_sitter_c_sharp::LANGUAGE, ["csharp"],
        [tree_sitter_c_sharp::HIGHLIGHTS_QUERY]),
    language!("ruby", ["rb", "rake", "gemspec"], tree_sitter_ruby::LANGUAGE, ["ruby"],
        [tree_sitter_ruby::HIGHLIGHTS_QUERY]),
    language!("php", ["php", "phtml"], tree_sitter_php::LANGUAGE_PHP, ["php"],
        [tree_sitter_php::HIGHLIGHTS_QUERY]),
];

impl Language {
    pub fn all() -> &'static [Self] {
        #[cfg(target_os = "linux")]
        crate::allocator::install();
        &LANGUAGES
    }

    /// The language with this name or file extension, in any letter case.
    pub fn named(name: &str) -> Option<&'static Self> {
        let by_name = Self::all().iter().find(|language| language.name.eq_ignore_ascii_case(name));
        by_name.or_else(|| Self::of_extension(name))
    }

    /// The language that a file's extension stands for.
    pub fn of_path(path: &str) -> Option<&'static Self> {
        Self::of_extension(path.rsplit_once('.')?.1)
    }

    fn of_extension(extension: &str) -> Option<&'static Self> {
        let is_same = |known: &&str| known.eq_ignore_ascii_case(extension);
        Self::all().iter().find(|language| language.extensions.iter().any(is_same))
    }

    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The prefix of variable names: `$` in PHP, and empty in most languages.
    pub fn sigil(&self) -> &'static str {
        self.table().sigil
    }

    /// Whether the indentation of a statement tells which block it is in.
    pub fn reads_indentation(&self) -> bool {
        self.table().break_style == BreakStyle::OutsideBrackets
    }

    /// Translates a keyword or an operator of this language to the spelling that all languages
    /// share.
    pub fn meaning<'a>(&self, word: &'a str) -> &'a str {
        self.table().meanings.get(word).copied().unwrap_or(word)
    }

    pub(crate) fn grammar(&self) -> tree_sitter::Language {
        (self.grammar)()
    }

    pub(crate) fn table(&self) -> &Table {
        self.compiled.get_or_init(|| Table::compile(&self.grammar(), self.tables))
    }
}

impl PartialEq for Language {
    fn eq(&self, other: &Self) -> bool {
        ptr::eq(self, other)
    }
}

impl Eq for Language {}

impl fmt::Debug for Language {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tables_name_only_what_their_grammars_have() {
        let mut unknown = Vec::new();
        for language in Language::all() {
            let grammar = language.grammar();
            let is_node = |name| grammar.id_for_node_kind(name, true) != 0;
            let is_token = |name| grammar.id_for_node_kind(name, false) != 0;
            let is_field = |name| grammar.field_id_for_name(name).is_some();
            let rows = language.tables.last().unwrap().lines().filter(|row| !row.starts_with('#'));
            let clauses = rows.clone().filter(|row| row.starts_with('@'));
            for (_, places) in clauses.filter_map(|row| row.rsplit_once(" in ")) {
                let parents = places.split_whitespace().take_while(|&word| word != "if");
                let parents = parents.filter(|&name| name != "*" && !is_node(name));
                unknown.extend(parents.map(|name| (language, name)));
            }
            for (nodes, rule) in rows.filter_map(|row| row.split_once(" -> ")) {
                let nodes = nodes.split_whitespace().filter(|&node| {
                    !(is_node(node) || node.starts_with('"') && is_token(node.trim_matches('"')))
                });
                let selectors = rule
                    .split_whitespace()
                    .filter_map(|word| Some(word.rsplit_once('=')?.0))
                    .filter(|&name| name != "*" && !name.starts_with('#'))
                    .filter(|&name| !(is_node(name) || is_token(name) || is_field(name)));
                unknown.extend(nodes.chain(selectors).map(|name| (language, name)));
            }
        }
        assert_eq!(unknown, []);
    }

    #[test]
    fn a_language_is_found_by_name_or_path() {
        assert_eq!(Language::of_path("src/Cart.JAVA"), Language::named("Java"));
        assert_eq!(Language::named("rs").map(Language::name), Some("rust"));
        assert_eq!(Language::of_path("docs.rs/README"), None);
    }
}

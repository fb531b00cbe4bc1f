//! Defines [`Pattern`], the common type of XML patterns, code-like patterns and built-in rules.

mod code;
mod count;
mod definition;
mod error;
mod matches;
mod search;
mod xml;

use std::path::Path;
use std::slice;

use rustc_hash::FxHashSet;

use crate::FileDiff;
use crate::edit_analysis::BranchChange;
use definition::Definition;
pub use error::PatternError;
pub use matches::{EntityOutline, Match, Part};
pub use search::{Miss, Search};
pub use xml::entity_types;

/// A built-in pattern that is written in Rust, because neither XML nor code-like text can express
/// it.
pub(crate) type Rule = for<'t> fn(&'t [FileDiff<'t>]) -> Vec<Match<'t>>;

/// A kind of change, which a [`Search`] finds in the files of a revision.
#[derive(Clone)]
pub struct Pattern {
    pub name: String,
    /// One sentence that describes what the pattern finds. It may be empty.
    pub about: String,
    /// The pattern's label in the Defects4J Dissection.
    pub dissection: Option<String>,
    /// Warnings about its text, such as a misspelt attribute.
    pub warnings: Vec<String>,
    /// Whether its parts may lie in different files of a revision.
    pub spans_files: bool,
    /// The alternative forms of the pattern. An instance of any of them is an instance of the
    /// pattern.
    forms: Vec<Form>,
}

#[derive(Clone)]
enum Form {
    Xml(xml::XmlPattern),
    Code(code::CodePattern),
    Branch(BranchChange),
    Rule(Rule),
}

impl Pattern {
    /// Reads the patterns in a file, which may hold XML or code-like text.
    pub fn read(path: &Path) -> Result<Vec<Self>, PatternError> {
        let origin = path.display().to_string();
        let text = etio_text::read(path)
            .map_err(|cause| PatternError::Unreadable { origin: origin.clone(), cause })?;
        Self::parse(&origin, &text)
    }

    /// Parses the patterns in a text, as XML if it starts with a tag, and otherwise as code-like
    /// text. `origin` is the file's name, for errors and as the default name of a pattern. Patterns
    /// with the same name are merged into one.
    pub fn parse(origin: &str, text: &str) -> Result<Vec<Self>, PatternError> {
        let text = etio_text::decode_with_unix_newlines(text.as_bytes()).replace('\u{a0}', " ");
        let stem = Path::new(origin).file_stem().unwrap_or_default().to_string_lossy();
        let is_xml = text.trim_start().starts_with('<') || origin.to_lowercase().ends_with(".xml");
        let read = if is_xml {
            xml::read(&text, &stem).map(|all| Self::from_definitions(all, Form::Xml))
        } else {
            code::read(&text, &stem).map(|all| Self::from_definitions(all, Form::Code))
        };
        let mut patterns: Vec<Self> = Vec::new();
        for mut pattern in read.map_err(|error| error.in_file(origin))? {
            pattern.warnings.iter_mut().for_each(|text| *text = format!("{origin}:{text}"));
            match patterns.iter_mut().find(|earlier| earlier.name == pattern.name) {
                Some(earlier) => {
                    earlier.spans_files |= pattern.spans_files;
                    earlier.forms.append(&mut pattern.forms);
                    earlier.warnings.append(&mut pattern.warnings);
                }
                None => patterns.push(pattern),
            }
        }
        Ok(patterns)
    }

    fn from_definitions<Body>(all: Vec<Definition<Body>>, form: fn(Body) -> Form) -> Vec<Self> {
        let pattern = |Definition { name, about, dissection, warnings, spans_files, body }| Self {
            name,
            about,
            dissection,
            warnings,
            spans_files,
            forms: vec![form(body)],
        };
        all.into_iter().map(pattern).collect()
    }

    fn new(name: &str, form: Form) -> Self {
        Self {
            name: name.to_owned(),
            about: String::new(),
            dissection: None,
            warnings: Vec::new(),
            spans_files: false,
            forms: vec![form],
        }
    }

    pub(crate) fn from_rule(name: &str, dissection: &str, about: &str, rule: Rule) -> Self {
        Self {
            about: about.to_owned(),
            dissection: Some(dissection.to_owned()),
            spans_files: true,
            ..Self::new(name, Form::Rule(rule))
        }
    }

    pub(crate) fn from_branch_change(
        name: &str,
        dissection: &str,
        about: &str,
        change: BranchChange,
    ) -> Self {
        Self {
            about: about.to_owned(),
            dissection: Some(dissection.to_owned()),
            ..Self::new(name, Form::Branch(change))
        }
    }

    /// Whether the pattern describes a specific edit. A rule only describes a class of edits, such
    /// as "another function is called", so its instances can still be discovered as recurring
    /// edits.
    pub(crate) fn names_edits(&self) -> bool {
        !matches!(self.forms[..], [Form::Rule(_)])
    }

    /// Finds every instance of the pattern in the files of one revision.
    pub fn find<'t>(&'t self, files: &'t [FileDiff<'t>], search: &mut Search) -> Vec<Match<'t>> {
        let scopes: Vec<_> = match self.spans_files {
            true => vec![files],
            false => files.iter().map(slice::from_ref).collect(),
        };
        let mut matches = Vec::new();
        for scope in scopes.into_iter().filter(|scope| !scope.is_empty()) {
            search.begin(scope);
            for form in &self.forms {
                matches.extend(match form {
                    Form::Xml(actions) => actions.find(scope, search),
                    Form::Code(pattern) => pattern.find(scope, search),
                    Form::Branch(change) => find_branches(*change, scope, search),
                    Form::Rule(rule) => rule(scope),
                });
            }
        }
        if self.forms.len() > 1 {
            let mut seen = FxHashSet::default();
            matches.retain(|found| seen.insert(found.nodes().collect::<Vec<_>>()));
        }
        matches
    }
}

fn find_branches<'t>(
    wanted: BranchChange,
    files: &'t [FileDiff<'t>],
    search: &mut Search,
) -> Vec<Match<'t>> {
    let mut found = Vec::new();
    for file in files {
        search.miss((0, 0), file, None, || "no branch was inserted or deleted".to_owned());
        for &(change, operation) in file.branch_changes() {
            if change == wanted {
                found.push(Match::of([(file, operation)]));
            } else {
                let reason = || format!("this branch {}", change.describe());
                search.miss((1, 0), file, Some(operation.node), reason);
            }
        }
    }
    found
}

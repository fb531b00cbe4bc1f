//! Registers the tests of the working tree in an older version of a build file.
//!
//! Nothing in the older file is changed or removed. Its lists gain test files and test names, and
//! it gains the statements for the tests and test programs that it lacks.

mod cmake;
mod make;
mod meson;
mod statement;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::path::Path;

use self::statement::{InsertionPoint, Statement, StatementKind, refers_to, words};
use crate::backport_request::Registration;
use crate::paths::without_dots;
use crate::registry::Registry;

const FLAG_PREFIXES: [&str; 6] = ["-D", "-O", "-U", "-f", "-m", "-std"];
const FLAG_KEYWORDS: [&str; 3] = ["c_args", "cpp_args", "override_options"];

pub(super) fn register(registration: &Registration, registry: Registry) -> Option<String> {
    let parse = match Path::new(registration.path).file_name()?.to_str()? {
        "CMakeLists.txt" => cmake::statements,
        "meson.build" => meson::statements,
        _ => make::statements,
    };
    let working_tree = parse(registration.working_tree);
    let older = parse(registration.older);
    let versions = Versions { registration, registry, working_tree: &working_tree, older: &older };
    let added = versions.statements_to_add();
    if versions.recompiles_product(&added)
        || versions.adds_product_source(&added)
        || versions.leaves_out_a_condition(&added)
    {
        return None;
    }

    let mut insertions = versions.items_to_add(&added);
    let appended = with_blocks(&working_tree, added).into_iter();
    let appended = String::from_iter(appended.map(|at| {
        let text = &registration.working_tree[working_tree[at].span.clone()];
        format!("\n{}\n", text.trim_end())
    }));
    insertions.push((registration.older.len(), appended));
    insertions.sort_by_key(|(at, _)| *at);
    let mut text = registration.older.to_owned();
    for (at, insertion) in insertions.into_iter().rev() {
        text.insert_str(at, &insertion);
    }
    (text != registration.older).then_some(text)
}

/// Both versions of the build file. Statements to add are identified by their indices in
/// `working_tree`.
struct Versions<'a> {
    registration: &'a Registration<'a>,
    registry: Registry,
    working_tree: &'a [Statement<'a>],
    older: &'a [Statement<'a>],
}

impl<'a> Versions<'a> {
    fn older_version(&self, statement: &Statement) -> Option<&'a Statement<'a>> {
        self.older.iter().find(|older| older.is_version_of(statement))
    }

    fn is_in_older(&self, word: &str) -> bool {
        self.older.iter().any(|statement| statement.words.contains(&word))
    }

    /// The path that a word names, relative to the root. A leading variable is assumed to be the
    /// directory of the build file.
    fn path_of(&self, word: &str) -> String {
        let variable = word.split_once('/').filter(|(first, _)| first.starts_with('$'));
        let relative = variable.map_or(word, |(_, rest)| rest);
        let path = Path::new(self.registration.path).with_file_name(relative);
        without_dots(&path).to_string_lossy().into_owned()
    }

    /// Whether the word names a needed test file, or its object file.
    fn is_test_file(&self, word: &str) -> bool {
        let path = self.path_of(word);
        let is_object = |file: &str| Path::new(file).with_extension("o") == Path::new(&path);
        self.registration.test_files.iter().any(|file| *file == path || is_object(file))
    }

    /// Whether the word is the id of a needed test, or the stem of its file.
    fn is_test_name(&self, word: &str) -> bool {
        let name = Path::new(word).file_name();
        let Registration { tests, test_files, .. } = self.registration;
        tests.contains(&word) || test_files.iter().any(|file| Path::new(file).file_stem() == name)
    }

    fn holds_test_file(&self, dir: &str) -> bool {
        let dir = self.path_of(dir);
        let is_within = |file: &&str| Path::new(file).starts_with(&dir);
        self.registration.test_files.iter().any(is_within)
            && (self.registration.is_test_code)(&format!("{dir}/"))
    }

    fn is_product_source(&self, word: &str) -> bool {
        (self.registry.is_native_source(word.as_ref()) || word.ends_with(".o"))
            && !self.is_test_file(word)
            && !(self.registration.is_test_code)(&self.path_of(word))
    }

    fn statements_to_add(&self) -> BTreeSet<usize> {
        let is_new = |at: &usize| self.older_version(&self.working_tree[*at]).is_none();
        let new = Vec::from_iter((0..self.working_tree.len()).filter(is_new));
        let mut added = BTreeSet::new();
        while let Some(&at) = new.iter().find(|at| {
            !added.contains(*at) && self.is_needed(&self.working_tree[**at], &self.included(&added))
        }) {
            added.insert(at);
        }
        added
    }

    fn included(&self, added: &BTreeSet<usize>) -> Vec<&'a Statement<'a>> {
        added.iter().map(|&at| &self.working_tree[at]).collect()
    }

    fn is_needed(&self, statement: &Statement, added: &[&Statement]) -> bool {
        let has_test_file = statement.words.iter().any(|word| self.is_test_file(word));
        let added_names = |kinds: &[StatementKind]| {
            let added = added.iter().filter(|it| kinds.contains(&it.kind));
            Vec::from_iter(added.flat_map(|it| it.defined_names()))
        };
        let uses = |kind| added_names(&[kind]).iter().any(|name| statement.mentions(name));
        let is_used_by = |kinds: &[StatementKind]| {
            let mut users = added.iter().filter(|it| kinds.contains(&it.kind));
            users.any(|user| statement.defined_names().any(|name| user.mentions(name)))
        };
        match statement.kind {
            StatementKind::Program => {
                has_test_file || uses(StatementKind::List) || is_used_by(&[StatementKind::Test])
            }
            StatementKind::Test => {
                has_test_file || self.is_test_name(statement.name) || uses(StatementKind::Program)
            }
            StatementKind::Property | StatementKind::Flags => {
                added_names(&[StatementKind::Program, StatementKind::Test])
                    .contains(&statement.name)
            }
            StatementKind::List => {
                let is_of_tests = is_about_tests(statement)
                    && !statement.words.iter().any(|word| self.is_product_source(word));
                is_of_tests && (has_test_file || uses(StatementKind::Program))
            }
            StatementKind::Dir => self.holds_test_file(statement.name),
            StatementKind::Package => {
                let prefix = statement.name.to_lowercase();
                let mut words = added.iter().flat_map(|it| &it.words);
                words.any(|word| word.trim_start_matches("${").to_lowercase().starts_with(&prefix))
            }
            StatementKind::TestSupport => !added.is_empty(),
            StatementKind::Loop
            | StatementKind::Condition
            | StatementKind::Alternative
            | StatementKind::End
            | StatementKind::Other => false,
        }
    }

    /// Whether the added statements would compile production sources with flags from the working
    /// tree.
    fn recompiles_product(&self, added: &BTreeSet<usize>) -> bool {
        let added = self.included(added);
        let mut words = added.iter().flat_map(|statement| &statement.words).copied();
        let has_flags =
            added.iter().any(|it| it.kind == StatementKind::Flags) || words.clone().any(is_flag);
        let is_source_list = |it: &Statement| {
            it.kind == StatementKind::List
                && it.words.iter().any(|word| self.is_product_source(word))
                && added.iter().any(|user| user.mentions(it.name))
        };
        has_flags
            && (words.any(|word| self.is_product_source(word))
                || self.working_tree.iter().any(is_source_list))
    }

    /// Whether a test would be added without a statement that may decide when it passes.
    fn leaves_out_a_condition(&self, added: &BTreeSet<usize>) -> bool {
        let included = self.included(added);
        let is_left_out = |statement: &Statement| match statement.kind {
            StatementKind::Property
                if matches!(&*statement.command, "set_property" | "set_tests_properties") =>
            {
                included
                    .iter()
                    .any(|it| it.kind == StatementKind::Test && statement.mentions(it.name))
            }
            StatementKind::List if self.older_version(statement).is_none() => {
                included.iter().any(|it| {
                    matches!(it.kind, StatementKind::Property | StatementKind::Test)
                        && it.mentions(statement.name)
                })
            }
            _ => false,
        };
        self.working_tree.iter().enumerate().any(|(at, it)| !added.contains(&at) && is_left_out(it))
    }

    fn adds_product_source(&self, added: &BTreeSet<usize>) -> bool {
        let mut words = self.included(added).into_iter().flat_map(|statement| &statement.words);
        words.any(|word| self.is_new_product_source(word))
    }

    /// Whether the older file lacks this production source. It could name the file as a source or
    /// as an object, and from any directory.
    fn is_new_product_source(&self, word: &str) -> bool {
        let mut known = self.older.iter().flat_map(|statement| &statement.words);
        let is_same = |known: &&str| {
            Path::new(known).file_stem() == Path::new(word).file_stem()
                && self.is_product_source(known)
        };
        let is_header =
            Path::new(word).extension().is_some_and(|it| it.as_encoded_bytes().starts_with(b"h"));
        self.is_product_source(word) && !is_header && !known.any(is_same)
    }

    /// The insertions into lists that both versions have, each as an offset in the older text and a
    /// string.
    fn items_to_add(&self, added: &BTreeSet<usize>) -> Vec<(usize, String)> {
        let programs =
            self.included(added).into_iter().filter(|it| it.kind == StatementKind::Program);
        let programs = Vec::from_iter(programs.map(|program| program.name));
        let is_program = |word: &str| programs.iter().any(|name| refers_to(word, name));
        let is_test = |word: &str| is_program(word) || self.is_test_name(word);
        let mut insertions = Vec::new();
        for (at, statement) in self.working_tree.iter().enumerate() {
            let Some(older) = self.older_version(statement) else { continue };
            let Some(InsertionPoint { at: slot, before, after }) = older.slot else { continue };
            let lists_tests = match statement.kind {
                StatementKind::List => is_about_tests(statement),
                StatementKind::Loop => {
                    body(self.working_tree, at).any(|it| it.kind == StatementKind::Test)
                }
                StatementKind::Program | StatementKind::Test => false,
                StatementKind::Property if statement.command == "target_sources" => false,
                _ => continue,
            };
            let in_recipe = statement.recipe.iter().flat_map(|line| words(line)).count();
            let listed = &statement.words[..statement.words.len().saturating_sub(in_recipe)];
            for word in listed.iter().filter(|word| !self.is_in_older(word)) {
                if self.is_test_file(word) || lists_tests && is_test(word) {
                    insertions.push((slot, format!("{before}{word}{after}")));
                }
            }
            for line in statement.recipe.iter().filter(|_| lists_tests) {
                let is_new_test =
                    |word| (is_test(word) || self.is_test_file(word)) && !self.is_in_older(word);
                let recompiles_product = words(line).any(is_flag)
                    && words(line).any(|word| self.is_product_source(word))
                    || words(line).any(|word| self.is_new_product_source(word));
                if words(line).any(is_new_test) && !recompiles_product {
                    let before_break = self.registration.older[..older.span.end].trim_end().len();
                    insertions.push((before_break, format!("\n{}", line.trim_end())));
                }
            }
        }
        insertions
    }
}

fn is_flag(word: &str) -> bool {
    FLAG_PREFIXES.iter().any(|it| word.starts_with(it)) || FLAG_KEYWORDS.contains(&word)
}

/// Judges by the list's name, because a list of production modules may have an item that a test is
/// named after.
fn is_about_tests(list: &Statement) -> bool {
    let name = list.name.to_lowercase();
    (name.contains("test") || name.contains("check")) && !name.contains("flag")
}

/// The statements within the block that begins at `start`.
fn body<'s>(all: &'s [Statement<'s>], start: usize) -> impl Iterator<Item = &'s Statement<'s>> {
    let mut depth = 1;
    all[start + 1..].iter().take_while(move |statement| {
        depth +=
            i32::from(matches!(statement.kind, StatementKind::Loop | StatementKind::Condition));
        depth -= i32::from(statement.kind == StatementKind::End);
        depth > 0
    })
}

/// Adds the statements that open and close the conditions and loops around the included ones.
fn with_blocks(all: &[Statement], mut included: BTreeSet<usize>) -> BTreeSet<usize> {
    let mut open_blocks: Vec<Vec<usize>> = Vec::new();
    for (at, statement) in all.iter().enumerate() {
        match statement.kind {
            StatementKind::Loop | StatementKind::Condition => open_blocks.push(vec![at]),
            StatementKind::Alternative => {
                open_blocks.last_mut().into_iter().for_each(|it| it.push(at))
            }
            StatementKind::End => {
                let Some(lines) = open_blocks.pop() else { continue };
                if included.range(lines[0]..at).next().is_some() {
                    included.extend(lines.into_iter().chain([at]));
                }
            }
            _ => {}
        }
    }
    included
}

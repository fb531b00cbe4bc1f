//! Registers today's tests in an older version of a build file.
//!
//! Nothing that the older file says is changed or taken away. It gains test files and names of tests
//! in its lists, and the statements of the tests and test programs that it lacks.

mod cmake;
mod make;
mod meson;
mod statement;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::path::Path;

use self::statement::{Kind, Slot, Statement, refers_to, words};
use crate::Registration;
use crate::paths::without_dots;
use crate::roles::is_native_source;

const FLAG_PREFIXES: [&str; 6] = ["-D", "-O", "-U", "-f", "-m", "-std"];
const FLAG_KEYWORDS: [&str; 3] = ["c_args", "cpp_args", "override_options"];

pub(super) fn register(registration: &Registration) -> Option<String> {
    let parse = match Path::new(registration.path).file_name()?.to_str()? {
        "CMakeLists.txt" => cmake::statements,
        "meson.build" => meson::statements,
        _ => make::statements,
    };
    let today = parse(registration.today);
    let older = parse(registration.older);
    let versions = Versions { registration, today: &today, older: &older };
    let added = versions.statements_to_add();
    if versions.compiles_product_anew(&added)
        || versions.adds_product_source(&added)
        || versions.leaves_out_a_condition(&added)
    {
        return None;
    }

    let mut insertions = versions.items_to_add(&added);
    let appended = with_blocks(&today, added).into_iter();
    let appended = String::from_iter(appended.map(|at| {
        let text = &registration.today[today[at].span.clone()];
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

/// Today's statements go by their places in `today`.
struct Versions<'a> {
    registration: &'a Registration<'a>,
    today: &'a [Statement<'a>],
    older: &'a [Statement<'a>],
}

impl<'a> Versions<'a> {
    fn older_version(&self, statement: &Statement) -> Option<&'a Statement<'a>> {
        self.older.iter().find(|older| older.is_version_of(statement))
    }

    fn is_in_older(&self, word: &str) -> bool {
        self.older.iter().any(|statement| statement.words.contains(&word))
    }

    /// From the root. A variable in front is taken for the directory of the build file.
    fn path_of(&self, word: &str) -> String {
        let variable = word.split_once('/').filter(|(first, _)| first.starts_with('$'));
        let relative = variable.map_or(word, |(_, rest)| rest);
        let path = Path::new(self.registration.path).with_file_name(relative);
        without_dots(&path).to_string_lossy().into_owned()
    }

    /// A test file that is needed, or its object.
    fn is_test_file(&self, word: &str) -> bool {
        let path = self.path_of(word);
        let is_object = |file: &str| Path::new(file).with_extension("o") == Path::new(&path);
        self.registration.test_files.iter().any(|file| *file == path || is_object(file))
    }

    /// As a list of tests may have it.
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
        (is_native_source(word.as_ref()) || word.ends_with(".o"))
            && !self.is_test_file(word)
            && !(self.registration.is_test_code)(&self.path_of(word))
    }

    fn statements_to_add(&self) -> BTreeSet<usize> {
        let is_new = |at: &usize| self.older_version(&self.today[*at]).is_none();
        let new = Vec::from_iter((0..self.today.len()).filter(is_new));
        let mut added = BTreeSet::new();
        while let Some(&at) = new.iter().find(|at| {
            !added.contains(*at) && self.is_needed(&self.today[**at], &self.chosen(&added))
        }) {
            added.insert(at);
        }
        added
    }

    fn chosen(&self, added: &BTreeSet<usize>) -> Vec<&'a Statement<'a>> {
        added.iter().map(|&at| &self.today[at]).collect()
    }

    fn is_needed(&self, statement: &Statement, added: &[&Statement]) -> bool {
        let has_test_file = statement.words.iter().any(|word| self.is_test_file(word));
        let added_names = |kinds: &[Kind]| {
            let added = added.iter().filter(|it| kinds.contains(&it.kind));
            Vec::from_iter(added.flat_map(|it| it.defined_names()))
        };
        let uses = |kind| added_names(&[kind]).iter().any(|name| statement.mentions(name));
        let is_used_by = |kinds: &[Kind]| {
            let mut users = added.iter().filter(|it| kinds.contains(&it.kind));
            users.any(|user| statement.defined_names().any(|name| user.mentions(name)))
        };
        match statement.kind {
            Kind::Program => has_test_file || uses(Kind::List) || is_used_by(&[Kind::Test]),
            Kind::Test => has_test_file || self.is_test_name(statement.name) || uses(Kind::Program),
            Kind::Property | Kind::Flags => {
                added_names(&[Kind::Program, Kind::Test]).contains(&statement.name)
            }
            Kind::List => {
                let is_of_tests = is_about_tests(statement)
                    && !statement.words.iter().any(|word| self.is_product_source(word));
                is_of_tests && (has_test_file || uses(Kind::Program))
            }
            Kind::Dir => self.holds_test_file(statement.name),
            Kind::Package => {
                let prefix = statement.name.to_lowercase();
                let mut words = added.iter().flat_map(|it| &it.words);
                words.any(|word| word.trim_start_matches("${").to_lowercase().starts_with(&prefix))
            }
            Kind::Prelude => !added.is_empty(),
            Kind::Loop | Kind::Condition | Kind::Alternative | Kind::End | Kind::Other => false,
        }
    }

    /// Whether the statements would compile sources of the product with flags of today's.
    fn compiles_product_anew(&self, added: &BTreeSet<usize>) -> bool {
        let added = self.chosen(added);
        let mut words = added.iter().flat_map(|statement| &statement.words).copied();
        let has_flags = added.iter().any(|it| it.kind == Kind::Flags) || words.clone().any(is_flag);
        let is_source_list = |it: &Statement| {
            it.kind == Kind::List
                && it.words.iter().any(|word| self.is_product_source(word))
                && added.iter().any(|user| user.mentions(it.name))
        };
        has_flags
            && (words.any(|word| self.is_product_source(word))
                || self.today.iter().any(is_source_list))
    }

    /// Whether a test would be added without a statement that may say when it passes.
    fn leaves_out_a_condition(&self, added: &BTreeSet<usize>) -> bool {
        let chosen = self.chosen(added);
        let is_left_out = |statement: &Statement| match statement.kind {
            Kind::Property
                if matches!(&*statement.command, "set_property" | "set_tests_properties") =>
            {
                chosen.iter().any(|it| it.kind == Kind::Test && statement.mentions(it.name))
            }
            Kind::List if self.older_version(statement).is_none() => chosen.iter().any(|it| {
                matches!(it.kind, Kind::Property | Kind::Test) && it.mentions(statement.name)
            }),
            _ => false,
        };
        self.today.iter().enumerate().any(|(at, it)| !added.contains(&at) && is_left_out(it))
    }

    fn adds_product_source(&self, added: &BTreeSet<usize>) -> bool {
        let mut words = self.chosen(added).into_iter().flat_map(|statement| &statement.words);
        words.any(|word| self.is_new_product_source(word))
    }

    /// The older file may name it as a source or as an object, and from any directory.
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

    /// For the lists that both versions have: where in the older text to put what.
    fn items_to_add(&self, added: &BTreeSet<usize>) -> Vec<(usize, String)> {
        let programs = self.chosen(added).into_iter().filter(|it| it.kind == Kind::Program);
        let programs = Vec::from_iter(programs.map(|program| program.name));
        let is_program = |word: &str| programs.iter().any(|name| refers_to(word, name));
        let is_test = |word: &str| is_program(word) || self.is_test_name(word);
        let mut insertions = Vec::new();
        for (at, statement) in self.today.iter().enumerate() {
            let Some(older) = self.older_version(statement) else { continue };
            let Some(Slot { at: slot, before, after }) = older.slot else { continue };
            let lists_tests = match statement.kind {
                Kind::List => is_about_tests(statement),
                Kind::Loop => body(self.today, at).any(|it| it.kind == Kind::Test),
                Kind::Program | Kind::Test => false,
                Kind::Property if statement.command == "target_sources" => false,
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
                let compiles_product_anew = words(line).any(is_flag)
                    && words(line).any(|word| self.is_product_source(word))
                    || words(line).any(|word| self.is_new_product_source(word));
                if words(line).any(is_new_test) && !compiles_product_anew {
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

/// A list of the product's modules may well have an item that a test is named after.
fn is_about_tests(list: &Statement) -> bool {
    let name = list.name.to_lowercase();
    (name.contains("test") || name.contains("check")) && !name.contains("flag")
}

/// The statements within the block that begins at `start`.
fn body<'s>(all: &'s [Statement<'s>], start: usize) -> impl Iterator<Item = &'s Statement<'s>> {
    let mut depth = 1;
    all[start + 1..].iter().take_while(move |statement| {
        depth += i32::from(matches!(statement.kind, Kind::Loop | Kind::Condition));
        depth -= i32::from(statement.kind == Kind::End);
        depth > 0
    })
}

/// Adds the lines of the conditions and loops around the chosen statements.
fn with_blocks(all: &[Statement], mut chosen: BTreeSet<usize>) -> BTreeSet<usize> {
    let mut open_blocks: Vec<Vec<usize>> = Vec::new();
    for (at, statement) in all.iter().enumerate() {
        match statement.kind {
            Kind::Loop | Kind::Condition => open_blocks.push(vec![at]),
            Kind::Alternative => open_blocks.last_mut().into_iter().for_each(|it| it.push(at)),
            Kind::End => {
                let Some(lines) = open_blocks.pop() else { continue };
                if chosen.range(lines[0]..at).next().is_some() {
                    chosen.extend(lines.into_iter().chain([at]));
                }
            }
            _ => {}
        }
    }
    chosen
}

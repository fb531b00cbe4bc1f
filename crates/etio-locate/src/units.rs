//! The units that get a rank: functions, or in a large program classes, files or packages.

use etio_runs::{Call, Runs, TestRun, reduction};
use rustc_hash::FxHashMap;

use crate::{Level, Options};

/// The unit of the test runner, and of the functions that belong to no unit.
pub(crate) const OUTSIDE: u32 = u32::MAX;

/// Units are numbered by their location in the source, because the indexes of functions vary from
/// one recording to the next.
pub(crate) struct Units {
    /// The unit of each function, or `None` for a function that may not be a suspect.
    of_function: Vec<Option<u32>>,
    names: Vec<String>,
    level: Level,
}

impl Units {
    pub(crate) fn new(runs: &Runs, is_test_code: &[bool], options: &Options) -> Self {
        let location = |&index: &u32| {
            let function = runs.function(index);
            (&runs.file_of(index).path, function.span.first, &function.name)
        };
        let mut functions: Vec<u32> = (0..runs.functions.len() as u32).collect();
        functions.sort_by_key(location);
        let mut of_function = vec![None; functions.len()];
        let mut names = Vec::new();
        let mut known = FxHashMap::default();
        for index in functions {
            let function = runs.function(index);
            let path = &*runs.file_of(index).path;
            let is_test = function.is_test || is_test_code[function.span.file as usize];
            let is_excluded = is_test && !options.include_tests;
            let is_within = |scope: &str| lies_within(scope, path, &function.name);
            if is_excluded || !options.within.as_deref().is_none_or(is_within) {
                continue;
            }
            let (owner, name) = match (options.level, class_and_name(&function.name).0) {
                (Level::Function, _) => (index, &*function.name),
                (Level::Class, Some(class)) => (function.span.file, class),
                (Level::Class | Level::File, _) => (0, path),
                (Level::Package, _) => (0, path.rsplit_once('/').map_or(".", |(dir, _)| dir)),
            };
            of_function[index as usize] = Some(*known.entry((owner, name)).or_insert_with(|| {
                names.push(name.to_owned());
                names.len() as u32 - 1
            }));
        }
        Self { of_function, names, level: options.level }
    }

    pub(crate) fn of(&self, function: u32) -> Option<u32> {
        self.of_function[function as usize]
    }

    pub(crate) fn name(&self, unit: u32) -> &str {
        self.names.get(unit as usize).map_or("(the test)", String::as_str)
    }

    /// The tree of calls between units, for a test and its fixtures. Equal siblings are not merged
    /// yet.
    pub(crate) fn calls(&self, runs: &Runs, test: &TestRun) -> Vec<Call> {
        let is_coarse = self.level != Level::Function;
        let tree = |calls| reduction::coarsened(calls, is_coarse, |function| self.of(function));
        runs.traces(test).flat_map(|trace| tree(&trace.calls)).collect()
    }
}

/// A function's class, if it has one, and its own name without parameters.
pub(crate) fn class_and_name(name: &str) -> (Option<&str>, &str) {
    let name = name.split('(').next().unwrap_or(name);
    match name.rsplit_once("::").or_else(|| name.rsplit_once('.')) {
        Some((class, own)) => (Some(class), own),
        None => (None, name),
    }
}

fn lies_within(scope: &str, path: &str, name: &str) -> bool {
    let scope = scope.trim_start_matches("./").trim_end_matches('/');
    let begins = |text: &str, marks: &[char]| {
        text.strip_prefix(scope).is_some_and(|rest| rest.is_empty() || rest.starts_with(marks))
    };
    scope == "." || begins(path, &['/']) || begins(name, &['.', ':', '$', '('])
}

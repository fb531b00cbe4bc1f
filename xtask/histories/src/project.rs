//! The project: each of its files holds one number, and its one test compares a sum of them.

use std::ops::{Index, IndexMut};

use crate::Cause;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum File {
    /// With 0, the code under test is not there yet.
    Feature,
    /// With anything but 0, the project does not build.
    Syntax,
    /// With anything but 0, the code raises an error before it has a result.
    Error,
    FirstTerm,
    SecondTerm,
    ThirdTerm,
    /// With 1, the limit and the fixture are added to the terms.
    UsesLimit,
    Limit,
    /// The percentage of runs in which the test fails at random.
    Flakiness,
    /// The test reads it, to no effect.
    Harmless,
    /// The test does not read it.
    Unread,
    /// One more than the sum that the test expects. With 0 there is no test.
    Test,
    Fixture,
}

impl File {
    pub const ALL: [Self; 13] = [
        Self::Feature,
        Self::Syntax,
        Self::Error,
        Self::FirstTerm,
        Self::SecondTerm,
        Self::ThirdTerm,
        Self::UsesLimit,
        Self::Limit,
        Self::Flakiness,
        Self::Harmless,
        Self::Unread,
        Self::Test,
        Self::Fixture,
    ];
    pub const TERMS: [Self; 3] = [Self::FirstTerm, Self::SecondTerm, Self::ThirdTerm];

    pub fn is_test_code(self) -> bool {
        matches!(self, Self::Test | Self::Fixture)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Tree([i32; File::ALL.len()]);

impl Index<File> for Tree {
    type Output = i32;

    fn index(&self, file: File) -> &i32 {
        &self.0[file as usize]
    }
}

impl IndexMut<File> for Tree {
    fn index_mut(&mut self, file: File) -> &mut i32 {
        &mut self.0[file as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// Unless it fails by chance.
    Passes,
    WrongSum {
        got: i32,
        expected: i32,
    },
    Raises,
    DoesNotBuild,
    LacksFeature,
    LacksTest,
}

impl Tree {
    /// `environment` is added to the sum.
    pub fn run(&self, environment: i32) -> Outcome {
        let terms: i32 = File::TERMS.iter().map(|&term| self[term]).sum();
        let got =
            terms + self[File::UsesLimit] * (self[File::Limit] + self[File::Fixture]) + environment;
        let expected = self[File::Test] - 1;
        if self[File::Test] == 0 {
            Outcome::LacksTest
        } else if self[File::Feature] == 0 {
            Outcome::LacksFeature
        } else if self[File::Syntax] != 0 {
            Outcome::DoesNotBuild
        } else if self[File::Error] != 0 {
            Outcome::Raises
        } else if got != expected {
            Outcome::WrongSum { got, expected }
        } else {
            Outcome::Passes
        }
    }

    pub fn differences(self, other: Self) -> impl Iterator<Item = File> {
        File::ALL.into_iter().filter(move |&file| self[file] != other[file])
    }
}

#[derive(Clone, Debug)]
pub struct Commit {
    /// The indices of its parents in the history.
    pub parents: Vec<usize>,
    pub tree: Tree,
}

#[derive(Clone, Debug)]
pub struct History {
    /// Each comes after its parents. The last stands for the working tree, and its parent is HEAD.
    pub commits: Vec<Commit>,
    /// What something outside the repository adds to the sum when the test runs now.
    pub environment: i32,
    /// Its commits were made long ago, and not just now.
    pub is_old: bool,
    /// After this first parent, people went on committing for weeks.
    pub weeks_ago: Option<usize>,
    pub is_flaky: bool,
    /// What kind of history it is, for a table of results.
    pub scenario: &'static str,
    pub cause: Cause,
}

impl History {
    pub fn working_tree(&self) -> usize {
        self.commits.len() - 1
    }
}

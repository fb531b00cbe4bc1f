//! The conditions that an `<entity>` puts on a node.

use etio_syntax::{Node, Role};
use regex::Regex;
use wildmatch::WildMatch;

use super::Kinds;
use crate::FileDiff;
use crate::pattern::count::{Count, describe_count};
use crate::pattern::{EntityOutline, Search};
use crate::text::{one_line, reads_as};

#[derive(Clone)]
pub(super) struct Entity {
    pub id: String,
    pub outline: EntityOutline,
    pub test: NodeTest,
    pub descendant_tests: Vec<DescendantTest>,
    /// The index of the parent entity, and the most levels that it may be above this one.
    pub parent: Option<(usize, usize)>,
}

/// A `<has>`: how many of an entity's descendants must pass a test.
#[derive(Clone)]
pub(super) struct DescendantTest {
    pub test: NodeTest,
    pub distance: usize,
    pub count: Count,
}

#[derive(Clone)]
pub(super) struct NodeTest {
    pub kinds: Kinds,
    /// The conditions, each with the source text of its attribute.
    pub conditions: Vec<(Condition, String)>,
    /// The type as it was written.
    pub written: String,
}

#[derive(Clone)]
pub(super) enum Condition {
    Role(Vec<Role>),
    /// The node, or one of its ancestors within the same statement, has one of these roles.
    Within(Vec<Role>),
    Kept(bool),
    Intact(bool),
    File(WildMatch),
    Text(Version, TextTest),
}

#[derive(Clone, Copy)]
pub(super) enum Version {
    /// The node that the action is on.
    Own,
    Old,
    New,
}

#[derive(Clone)]
pub(super) enum TextTest {
    Value(String),
    Label(String),
    ValueRegex(Regex),
    LabelRegex(Regex),
}

impl Entity {
    /// Checks a node of the right kind against the entity's other conditions. Returns the first
    /// that fails, and how many passed before it.
    pub(super) fn mismatch<'t>(
        &self,
        file: &FileDiff<'t>,
        node: Node<'t>,
        search: &mut Search,
    ) -> Option<(usize, Mismatch<'_>)> {
        let conditions = &self.test.conditions;
        if let Some(at) = conditions.iter().position(|(it, _)| !it.holds(file, node, search)) {
            return Some((at, Mismatch::Condition(&conditions[at].1)));
        }
        let at = self
            .descendant_tests
            .iter()
            .position(|descendant_test| !descendant_test.holds(file, node, search))?;
        Some((conditions.len() + at, Mismatch::DescendantTest(&self.descendant_tests[at])))
    }

    pub(super) fn fits<'t>(
        &self,
        file: &FileDiff<'t>,
        node: Node<'t>,
        search: &mut Search,
    ) -> bool {
        self.test.kinds.contains(node.kind()) && self.mismatch(file, node, search).is_none()
    }
}

pub(super) enum Mismatch<'p> {
    Condition(&'p str),
    DescendantTest(&'p DescendantTest),
}

impl Mismatch<'_> {
    pub(super) fn describe(&self) -> String {
        match self {
            Self::Condition(attribute) => format!("does not fit {attribute}"),
            Self::DescendantTest(DescendantTest { test, count, .. }) => {
                format!("does not have {} of {}", describe_count(count), test.describe())
            }
        }
    }
}

impl NodeTest {
    pub(super) fn describe(&self) -> String {
        let kind = if self.kinds == Kinds::ANY { "node" } else { &self.written };
        let attributes = self.conditions.iter().map(|(_, attribute)| attribute.as_str());
        [kind].into_iter().chain(attributes).collect::<Vec<_>>().join(" ")
    }
}

impl DescendantTest {
    fn holds<'t>(&self, file: &FileDiff<'t>, holder: Node<'t>, search: &mut Search) -> bool {
        // Counting can stop here, because more matches would not change the result.
        let enough = match *self.count.end() {
            usize::MAX => *self.count.start(),
            max => max + 1,
        };
        let mut found = 0;
        let mut pending = vec![(holder, 0)];
        while let Some((parent, depth)) = pending.pop().filter(|_| found < enough) {
            for node in parent.children() {
                if !search.step() {
                    return false;
                }
                let mut conditions = self.test.conditions.iter();
                found += usize::from(
                    self.test.kinds.contains(node.kind())
                        && conditions.all(|(it, _)| it.holds(file, node, search)),
                );
                pending.extend((depth + 1 < self.distance).then_some((node, depth + 1)));
            }
        }
        self.count.contains(&found)
    }
}

impl Condition {
    fn holds<'t>(&self, file: &FileDiff<'t>, node: Node<'t>, search: &mut Search) -> bool {
        match self {
            Self::Role(roles) => roles.contains(&node.role()),
            Self::Within(roles) => {
                let mut own = node.upwards().take_while(|it| !it.is_statement() && search.step());
                own.any(|it| roles.contains(&it.role()))
            }
            Self::Kept(kept) => file.is_kept(node) == *kept,
            Self::Intact(intact) => file.diff.is_intact(node) == *intact,
            Self::File(glob) => glob.matches(file.path),
            Self::Text(version, aspect) => {
                let version = match (version, file.is_old(node)) {
                    (Version::Old, false) | (Version::New, true) => file.diff.partner(node),
                    _ => Some(node),
                };
                version.is_some_and(|node| aspect.holds(node, search))
            }
        }
    }
}

impl TextTest {
    fn holds(&self, node: Node<'_>, search: &mut Search) -> bool {
        match self {
            Self::Value(value) => reads_as(node, value),
            Self::Label(label) => node.label() == label || node.meaning() == label,
            // Nested nodes repeat each other's text, so reading it costs a step for each node.
            Self::ValueRegex(regex) => {
                (0..node.size()).all(|_| search.step()) && regex.is_match(&one_line(node))
            }
            Self::LabelRegex(regex) => regex.is_match(node.label()),
        }
    }
}

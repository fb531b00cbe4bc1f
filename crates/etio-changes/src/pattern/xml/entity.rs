//! What an entity asks of a node.

use etio_syntax::{Node, Role};
use regex::Regex;
use wildmatch::WildMatch;

use super::Kinds;
use crate::FileDiff;
use crate::pattern::{Count, Search, describe_count};
use crate::text::{one_line, reads_as};

/// An entity as it was written, with `*` for what was left open.
#[derive(Clone, Debug)]
pub struct EntityOutline {
    /// The action that a [`Part`](crate::Part) with this entity answers to.
    pub action: String,
    pub kind: String,
    pub value: String,
    pub role: String,
    /// The type, value and role of its parent, of that one's parent, and so on.
    pub parents: Vec<[String; 3]>,
}

#[derive(Clone)]
pub(super) struct Entity {
    pub id: String,
    pub outline: EntityOutline,
    pub test: Test,
    pub contents: Vec<Content>,
    /// Another entity, and the most steps up to it.
    pub parent: Option<(usize, usize)>,
}

/// A `<has>`: how many nodes of some sort lie below an entity.
#[derive(Clone)]
pub(super) struct Content {
    pub test: Test,
    pub distance: usize,
    pub count: Count,
}

#[derive(Clone)]
pub(super) struct Test {
    pub kinds: Kinds,
    /// Each with its attribute as it was written.
    pub conditions: Vec<(Condition, String)>,
    /// The type as it was written.
    pub written: String,
}

#[derive(Clone)]
pub(super) enum Condition {
    Role(Vec<Role>),
    /// The node has this role, or lies in one that has it, within its own statement.
    Within(Vec<Role>),
    Kept(bool),
    Intact(bool),
    File(WildMatch),
    Text(Version, Aspect),
}

#[derive(Clone, Copy)]
pub(super) enum Version {
    /// The node that the action is on.
    Own,
    Old,
    New,
}

#[derive(Clone)]
pub(super) enum Aspect {
    Value(String),
    Label(String),
    ValueRegex(Regex),
    LabelRegex(Regex),
}

impl Entity {
    /// For a node of the right kind: how many of the entity's other demands it meets, and the first
    /// that it does not.
    pub(super) fn objection<'t>(
        &self,
        file: &FileDiff<'t>,
        node: Node<'t>,
        search: &mut Search,
    ) -> Option<(usize, Objection<'_>)> {
        let conditions = &self.test.conditions;
        if let Some(at) = conditions.iter().position(|(it, _)| !it.holds(file, node, search)) {
            return Some((at, Objection::Condition(&conditions[at].1)));
        }
        let at = self.contents.iter().position(|content| !content.holds(file, node, search))?;
        Some((conditions.len() + at, Objection::Content(&self.contents[at])))
    }

    pub(super) fn fits<'t>(
        &self,
        file: &FileDiff<'t>,
        node: Node<'t>,
        search: &mut Search,
    ) -> bool {
        self.test.kinds.contains(node.kind()) && self.objection(file, node, search).is_none()
    }
}

pub(super) enum Objection<'p> {
    Condition(&'p str),
    Content(&'p Content),
}

impl Objection<'_> {
    pub(super) fn describe(&self) -> String {
        match self {
            Self::Condition(attribute) => format!("does not fit {attribute}"),
            Self::Content(Content { test, count, .. }) => {
                format!("does not have {} of {}", describe_count(count), test.describe())
            }
        }
    }
}

impl Test {
    pub(super) fn describe(&self) -> String {
        let kind = if self.kinds == Kinds::ANY { "node" } else { &self.written };
        let attributes = self.conditions.iter().map(|(_, attribute)| attribute.as_str());
        [kind].into_iter().chain(attributes).collect::<Vec<_>>().join(" ")
    }
}

impl Content {
    fn holds<'t>(&self, file: &FileDiff<'t>, holder: Node<'t>, search: &mut Search) -> bool {
        // Counting further than this decides nothing.
        let enough = match *self.count.end() {
            usize::MAX => *self.count.start(),
            most => most + 1,
        };
        let (mut found, mut pending) = (0, vec![(holder, 0)]);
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

impl Aspect {
    fn holds(&self, node: Node<'_>, search: &mut Search) -> bool {
        match self {
            Self::Value(value) => reads_as(node, value),
            Self::Label(label) => node.label() == label || node.meaning() == label,
            // Nested nodes repeat each other's text, so reading it is paid for by its size.
            Self::ValueRegex(regex) => {
                (0..node.size()).all(|_| search.step()) && regex.is_match(&one_line(node))
            }
            Self::LabelRegex(regex) => regex.is_match(node.label()),
        }
    }
}

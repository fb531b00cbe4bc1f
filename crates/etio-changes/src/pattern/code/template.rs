//! Templates: the code of a hunk as syntax trees with wildcards.

use std::sync::OnceLock;

use etio_syntax::{Fragment, Kind, Language, Node, Role};
use regex::Regex;

use super::wildcards::{self, Line, Mark, Wildcard};
use crate::pattern::error::ParseError;
use crate::text::excerpt;

/// Matching recurses for each node of a template, so this limit protects the stack.
const MAX_NODES: usize = 300;
/// The text is parsed again for each spelling of each wildcard, which is too slow for a long text.
const MAX_BYTES: usize = 8000;
/// The implicit variable for the code that a hunk wraps or unwraps, where the pattern has only
/// `...`.
const WRAPPED: &str = "WRAPPED__";

#[derive(Clone)]
pub(super) struct TemplateNode {
    pub form: NodeForm,
    /// Whether it starts on a `-` or a `+` line.
    pub is_marked: bool,
    /// Whether it is marked and none of its ancestors is.
    pub is_outermost: bool,
    pub written: String,
}

#[derive(Clone)]
pub(super) enum NodeForm {
    /// Any one node. The value is the index of its variable, if it has a name.
    One(Option<usize>),
    /// Matches any number of sibling nodes.
    Run(Option<usize>),
    Node {
        kind: Kind,
        label: Label,
        children: Vec<(Role, Vec<TemplateNode>)>,
    },
}

#[derive(Clone)]
pub(super) enum Label {
    Is {
        written: String,
        meaning: String,
    },
    Any(Option<usize>),
    /// A label with wildcards inside, and the variable for each group of the regular expression.
    Like(Regex, Vec<Option<usize>>),
    /// `"..."`, which matches any string, even an interpolated one.
    AnyString,
}

impl Label {
    /// The label's variables, each with the part of `label` that it matches.
    pub(super) fn names_in<'l>(&self, label: &'l str) -> Vec<(usize, &'l str)> {
        match self {
            Self::Any(Some(variable)) => vec![(*variable, label)],
            Self::Like(regex, variables) => {
                let Some(groups) = regex.captures(label) else { return Vec::new() };
                let named = variables.iter().zip(groups.iter().skip(1));
                named.filter_map(|(&variable, group)| Some((variable?, group?.as_str()))).collect()
            }
            _ => Vec::new(),
        }
    }
}

/// What a hunk requires of one version of the file.
#[derive(Clone, Default)]
pub(super) struct Template {
    pub roots: Vec<TemplateNode>,
    /// The number of nodes that are not wildcards.
    pub size: usize,
    pub has_marks: bool,
}

/// The old and the new template of a hunk, parsed as one language.
#[derive(Clone)]
pub(super) struct ParsedHunk {
    pub language: &'static Language,
    pub templates: [Template; 2],
}

/// A hunk, parsed as the first language that accepts it. If the pattern names no language, the hunk
/// is also parsed, on demand, as each later one.
#[derive(Clone)]
pub(super) struct HunkParses {
    lines: Vec<Line>,
    variables: Vec<String>,
    first: ParsedHunk,
    others: Vec<(&'static Language, OnceLock<Option<ParsedHunk>>)>,
}

impl HunkParses {
    pub(super) fn new(
        mut lines: Vec<Line>,
        syntax: Option<&'static Language>,
        variables: &[String],
    ) -> Result<Self, ParseError> {
        if lines.iter().map(|line| line.text.len()).sum::<usize>() > MAX_BYTES {
            return Err(ParseError::new(
                lines[0].number,
                format!("a hunk has at most {MAX_BYTES} bytes"),
            ));
        }
        name_what_is_wrapped(&mut lines);
        let variables = [variables, &[WRAPPED.to_owned()]].concat();
        let mut languages = Language::all().iter().filter(|&it| syntax.is_none_or(|own| own == it));
        let mut furthest = ParseError::new(0, "");
        let first =
            languages.find_map(|language| match ParsedHunk::new(language, &lines, &variables) {
                Ok(parsed) => Some(parsed),
                Err(error) => {
                    if error.line > furthest.line {
                        furthest = error;
                    }
                    None
                }
            });
        let Some(first) = first else {
            if furthest.problem.is_empty() {
                let what = syntax.map_or("code in any language that etio reads", Language::name);
                furthest.problem = format!(
                    "this does not parse as {what}; each side must be whole statements, declarations or one expression"
                );
            }
            return Err(furthest);
        };
        let others = languages.map(|language| (language, OnceLock::new())).collect();
        Ok(Self { lines, variables, first, others })
    }

    /// Returns the parses to try on a file. The parse in the file's own language comes first,
    /// because languages differ: `None` is a name in Java but a literal in Python.
    pub(super) fn for_file(&self, language: &Language) -> impl Iterator<Item = &ParsedHunk> {
        let own =
            self.others.iter().find(|(other, _)| *other == language).and_then(|(it, parsed)| {
                parsed
                    .get_or_init(|| ParsedHunk::new(it, &self.lines, &self.variables).ok())
                    .as_ref()
            });
        own.into_iter().chain([&self.first])
    }
}

/// If a hunk's only context is a `...` between marked lines, it must match the same code in both
/// versions. This gives it a variable to ensure that.
fn name_what_is_wrapped(lines: &mut [Line]) {
    let context: Vec<_> = (0..lines.len()).filter(|&at| lines[at].mark == Mark::Context).collect();
    if let [at] = context[..]
        && at > 0
        && lines[at].text.trim() == "..."
        && lines.iter().all(|line| line.mark == lines[0].mark || line.mark == Mark::Context)
    {
        lines[at].text = lines[at].text.replace("...", &format!("$...{WRAPPED}"));
    }
}

impl ParsedHunk {
    /// Parses a hunk in one language. A syntax error is returned with an empty `problem`.
    fn new(
        language: &'static Language,
        lines: &[Line],
        variables: &[String],
    ) -> Result<Self, ParseError> {
        let template = |other_mark| {
            let lines: Vec<_> = lines.iter().filter(|line| line.mark != other_mark).collect();
            if lines.is_empty() {
                return Ok(Template::default());
            }
            let fragment = wildcards::parse(language, &lines)
                .map_err(|at| ParseError::new(lines[at.min(lines.len() - 1)].number, ""))?;
            if fragment.roots().map(Node::size).sum::<usize>() > MAX_NODES {
                let problem = format!("a hunk has at most {MAX_NODES} nodes on each side");
                return Err(ParseError::new(lines[0].number, problem));
            }
            Ok(Builder { fragment: &fragment, lines: &lines, variables, size: 0, has_marks: false }
                .template())
        };
        let templates = [template(Mark::Added)?, template(Mark::Removed)?];
        if !templates.iter().any(|it| it.has_marks) {
            let problem = "the `-` and `+` lines hold no code that starts there";
            return Err(ParseError::new(lines[0].number, problem));
        }
        Ok(Self { language, templates })
    }
}

struct Builder<'a> {
    fragment: &'a Fragment,
    lines: &'a [&'a Line],
    variables: &'a [String],
    size: usize,
    has_marks: bool,
}

impl Builder<'_> {
    fn template(mut self) -> Template {
        let mut roots: Vec<_> = self.fragment.roots().map(|root| self.shape(root, false)).collect();
        // A match may start and end anywhere in a block, so leading and trailing `...` are dropped.
        let is_dots = |shape: &mut TemplateNode| matches!(shape.form, NodeForm::Run(None));
        while roots.pop_if(is_dots).is_some() {}
        let leading = roots.iter_mut().map(is_dots).take_while(|&is_dots| is_dots).count();
        roots.drain(..leading);
        Template { has_marks: self.has_marks && !roots.is_empty(), roots, size: self.size }
    }

    fn shape(&mut self, node: Node<'_>, is_in_marked: bool) -> TemplateNode {
        let line = self.lines.get(self.fragment.line_of(node) - 1);
        let is_marked = line.is_some_and(|line| line.mark != Mark::Context);
        self.has_marks |= is_marked;
        let is_name = node.size() == 1
            && !matches!(
                node.kind(),
                Kind::Invocation | Kind::ConstructorCall | Kind::Import | Kind::Annotation
            )
            && !node.kind().is_declaration();
        let named =
            if node.kind() == Kind::Pair { node.children().next().unwrap_or(node) } else { node };
        let form = match (Wildcard::spelt_as(named.label()), Wildcard::spelt_as(node.label())) {
            (Some(Wildcard::Run(name)), _) => NodeForm::Run(self.number(name)),
            (_, Some(Wildcard::One(name))) if is_name => NodeForm::One(self.number(name)),
            _ => {
                self.size += 1;
                let children = self.children(node, is_in_marked || is_marked);
                NodeForm::Node { kind: node.kind(), label: self.label(node), children }
            }
        };
        let written = wildcards::as_written(&excerpt(node));
        TemplateNode { form, is_marked, is_outermost: is_marked && !is_in_marked, written }
    }

    fn label(&self, node: Node<'_>) -> Label {
        let is_dots = ["\"...\"", "'...'", "`...`"].contains(&node.label());
        match (Wildcard::spelt_as(node.label()), wildcards::inner_wildcards(node.label())) {
            (Some(Wildcard::One(name)), _) => Label::Any(self.number(name)),
            (_, Some((regex, names))) => {
                Label::Like(regex, names.into_iter().map(|name| self.number(name)).collect())
            }
            _ if is_dots && node.kind() == Kind::Literal => Label::AnyString,
            _ => Label::Is { written: node.label().to_owned(), meaning: node.meaning().to_owned() },
        }
    }

    fn children(&mut self, node: Node<'_>, is_in_marked: bool) -> Vec<(Role, Vec<TemplateNode>)> {
        let mut children: Vec<(Role, Vec<TemplateNode>)> = Vec::new();
        for child in node.children() {
            let shape = self.shape(child, is_in_marked);
            match children.iter_mut().find(|(role, _)| *role == matching_role(child)) {
                Some((_, shapes)) => shapes.push(shape),
                None => children.push((matching_role(child), vec![shape])),
            }
        }
        children
    }

    fn number(&self, variable: &str) -> Option<usize> {
        self.variables.iter().position(|known| known == variable)
    }
}

/// A node's role for matching. Members and cases count as statements, so that `...` matches them
/// all.
pub(super) fn matching_role(node: Node<'_>) -> Role {
    match node.role() {
        Role::Member | Role::Case => Role::Statement,
        role => role,
    }
}

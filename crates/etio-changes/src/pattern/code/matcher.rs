//! Matches a template against code, with backtracking.
//!
//! Each function takes a continuation, `then`. It calls that for each way to match, and returns
//! true as soon as the continuation does. So a later failure makes an earlier `...` try another
//! length.

use etio_syntax::{Kind, Language, Node, Role};

use super::template::{Label, NodeForm, TemplateNode, matching_role};
use crate::FileDiff;
use crate::pattern::Search;
use crate::text::{excerpt, is_string, one_line};

/// The name or the code that a variable matched.
#[derive(Clone, Debug)]
pub(super) enum Binding<'t> {
    Name(&'t str),
    Code(Vec<Node<'t>>),
}

impl<'t> Binding<'t> {
    pub(super) fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Name(a), Self::Name(b)) => a == b,
            (Self::Name(name), Self::Code(code)) | (Self::Code(code), Self::Name(name)) => {
                matches!(code[..], [node] if node.size() == 1 && node.label() == *name)
            }
            (Self::Code(a), Self::Code(b)) => {
                a.len() == b.len() && a.iter().zip(b).all(|(&a, &b)| is_same_code(a, b))
            }
        }
    }

    pub(super) fn source(&self) -> &'t str {
        match self {
            Self::Name(name) => name,
            Self::Code(code) => code.first().zip(code.last()).map_or("", |(first, last)| {
                let span = first.span().start..last.span().end;
                first.tree().source().get(span).unwrap_or_default()
            }),
        }
    }

    pub(super) fn one_line(&self) -> String {
        match self {
            Self::Name(name) => (*name).to_owned(),
            Self::Code(code) => code.iter().copied().map(one_line).collect::<Vec<_>>().join(" "),
        }
    }
}

/// Whether two nodes are the same code. A write to a variable equals a read of that variable.
fn is_same_code(a: Node<'_>, b: Node<'_>) -> bool {
    let is_name = |node: Node| {
        matches!(as_read(node.kind()), Kind::VariableRead | Kind::Parameter | Kind::TypeReference)
    };
    a.same_code(b)
        || (as_read(a.kind()) == as_read(b.kind()) || is_name(a) && is_name(b))
            && (a.label(), a.size()) == (b.label(), b.size())
            && a.children().zip(b.children()).all(|(a, b)| a.same_code(b))
}

fn as_read(kind: Kind) -> Kind {
    match kind {
        Kind::VariableWrite => Kind::VariableRead,
        Kind::FieldWrite => Kind::FieldRead,
        Kind::ArrayWrite => Kind::ArrayRead,
        other => other,
    }
}

/// Whether code may have a child in this role although the pattern does not mention one.
fn is_optional(role: Role) -> bool {
    use Role::*;
    matches!(
        role,
        Modifier
            | Annotation
            | Type
            | TypeArgument
            | TypeParameter
            | SuperType
            | Thrown
            | Else
            | Catch
            | Finalizer
    )
}

pub(super) type Continuation<'a, 's, 't> = &'a mut dyn FnMut(&mut Matcher<'s, 't>) -> bool;

/// The state of one attempt to match.
pub(super) struct Matcher<'s, 't> {
    pub file: &'t FileDiff<'t>,
    /// The language in which the pattern was parsed.
    pub syntax: &'static Language,
    pub search: &'s mut Search,
    pub bindings: Vec<Option<Binding<'t>>>,
    /// The template nodes that have matched so far, each with its node in the code.
    pub matched: Vec<(&'t TemplateNode, Node<'t>)>,
    /// The current stage of the search, or `None` if a failure should not be recorded as a miss.
    pub stage: Option<usize>,
}

impl<'s, 't> Matcher<'s, 't> {
    /// Records why the attempt failed. Always returns false, so that a failing branch can end with
    /// it.
    pub(super) fn miss(&mut self, node: Option<Node>, reason: impl FnOnce() -> String) -> bool {
        if let Some(stage) = self.stage {
            self.search.miss((stage, self.matched.len()), self.file, node, reason);
        }
        false
    }

    /// Matches template nodes against a prefix of `nodes`. If `parent` is given, they must match
    /// all.
    pub(super) fn match_sequence(
        &mut self,
        shapes: &'t [TemplateNode],
        nodes: &[Node<'t>],
        parent: Option<Node<'t>>,
        then: Continuation<'_, 's, 't>,
    ) -> bool {
        let Some((shape, later)) = shapes.split_first() else {
            return match nodes.first().filter(|_| parent.is_some()) {
                Some(&extra) => self.unexpected(extra),
                None => then(self),
            };
        };
        let NodeForm::Run(variable) = shape.form else {
            let Some((&node, rest)) = nodes.split_first() else {
                let last = parent.or(self.matched.last().map(|it| it.1));
                return self.miss(last, || format!("`{}` is missing", shape.written));
            };
            return self.match_node(shape, node, &mut |matcher| {
                matcher.match_sequence(later, rest, parent, then)
            });
        };
        let lengths = match variable.and_then(|it| self.bindings[it].as_ref()) {
            Some(Binding::Code(code)) => code.len().min(nodes.len())..=code.len().min(nodes.len()),
            _ if later.is_empty() && parent.is_some() => nodes.len()..=nodes.len(),
            _ => 0..=nodes.len(),
        };
        for length in lengths {
            let (run, rest) = nodes.split_at(length);
            let paid_for = if variable.is_some() { length } else { 0 };
            if !(0..=paid_for).all(|_| self.search.step()) {
                return false;
            }
            let next = &mut |matcher: &mut Self| matcher.match_sequence(later, rest, parent, then);
            if self.bind(variable, || Binding::Code(run.to_vec()), run.first().copied(), next) {
                return true;
            }
        }
        false
    }

    fn match_node(
        &mut self,
        shape: &'t TemplateNode,
        node: Node<'t>,
        then: Continuation<'_, 's, 't>,
    ) -> bool {
        if let NodeForm::Node { kind, label, .. } = &shape.form
            && !self.has_head(*kind, label, node)
        {
            return !self.matched.is_empty()
                && self.miss(Some(node), || {
                    format!("`{}` is not `{}`", excerpt(node), shape.written)
                });
        }
        if !self.search.step() {
            return false;
        }
        self.matched.push((shape, node));
        let is_done = match &shape.form {
            NodeForm::One(variable) | NodeForm::Run(variable) => {
                self.bind(*variable, || Binding::Code(vec![node]), Some(node), then)
            }
            NodeForm::Node { label: Label::AnyString, .. } => then(self),
            NodeForm::Node { label, children, .. } => {
                self.bind_names(&label.names_in(node.label()), node, &mut |matcher| {
                    matcher.match_roles(children, children, node, then)
                })
            }
        };
        self.matched.pop();
        is_done
    }

    fn bind_names(
        &mut self,
        names: &[(usize, &'t str)],
        node: Node<'t>,
        then: Continuation<'_, 's, 't>,
    ) -> bool {
        let Some((&(variable, name), rest)) = names.split_first() else { return then(self) };
        self.bind(Some(variable), || Binding::Name(name), Some(node), &mut |matcher| {
            matcher.bind_names(rest, node, then)
        })
    }

    fn has_head(&self, kind: Kind, label: &Label, node: Node<'_>) -> bool {
        let is_other_language = node.tree().language() != self.syntax;
        let is_kind = match (as_read(kind), as_read(node.kind())) {
            // Some languages, such as Python, construct an object with a plain call.
            (Kind::ConstructorCall, Kind::Invocation) => is_other_language,
            (wanted, found) => wanted == found,
        };
        let (written, meaning) = match label {
            Label::Is { written, meaning } => (written, meaning),
            Label::Any(_) => return is_kind,
            Label::Like(regex, _) => return is_kind && regex.is_match(node.label()),
            Label::AnyString => return is_string(node),
        };
        // `==` in a pattern also matches `===`. But `===`, in a language that has both, matches
        // only itself.
        let (wanted, found) = match is_other_language || written == meaning {
            true => (meaning.as_str(), node.meaning()),
            false => (written.as_str(), node.label()),
        };
        is_kind
            && match kind {
                // The labels of these kinds are each language's keyword for the same thing, such as
                // `raise` and `panic`, so they need not be equal.
                Kind::Throw | Kind::Assert | Kind::NewArray if is_other_language => true,
                Kind::Literal => match (unquoted(wanted), unquoted(found)) {
                    (Some(wanted), Some(found)) => wanted == found,
                    _ => wanted == found,
                },
                _ => {
                    wanted == found
                        || is_other_language
                            && wanted.trim_start_matches('$') == found.trim_start_matches('$')
                }
            }
    }

    /// Matches the children in each role of `remaining`, and then checks that the node has no
    /// others.
    fn match_roles(
        &mut self,
        all: &'t [(Role, Vec<TemplateNode>)],
        remaining: &'t [(Role, Vec<TemplateNode>)],
        node: Node<'t>,
        then: Continuation<'_, 's, 't>,
    ) -> bool {
        let Some(((role, shapes), remaining)) = remaining.split_first() else {
            // An initializer is ignored outside loops, because Go's `if err := f(); err != nil` is
            // still a test of `err`.
            let is_preamble = |role| role == Role::ForInit && !node.kind().is_loop();
            let is_expected =
                |role| is_optional(role) || is_preamble(role) || all.iter().any(|it| it.0 == role);
            return match node.children().find(|&child| !is_expected(matching_role(child))) {
                Some(extra) => self.unexpected(extra),
                None => then(self),
            };
        };
        let mut nodes: Vec<_> =
            node.children().filter(|&child| matching_role(child) == *role).collect();
        if matches!(role, Role::Modifier | Role::Annotation) {
            nodes.retain(|&child| {
                shapes.iter().any(|shape| match &shape.form {
                    NodeForm::Node { kind, label, .. } => self.has_head(*kind, label, child),
                    _ => true,
                })
            });
        }
        self.match_sequence(shapes, &nodes, Some(node), &mut |matcher| {
            matcher.match_roles(all, remaining, node, then)
        })
    }

    fn unexpected(&mut self, extra: Node<'_>) -> bool {
        self.miss(Some(extra), || format!("the pattern has no place for `{}`", excerpt(extra)))
    }

    fn bind(
        &mut self,
        variable: Option<usize>,
        value: impl FnOnce() -> Binding<'t>,
        node: Option<Node<'t>>,
        then: Continuation<'_, 's, 't>,
    ) -> bool {
        let Some(variable) = variable else { return then(self) };
        let value = value();
        match &self.bindings[variable] {
            Some(earlier) if earlier.is(&value) => then(self),
            Some(earlier) => {
                let earlier = earlier.source();
                let found = value.source();
                self.miss(node, || {
                    format!("one variable would have to be both `{earlier:.60}` and `{found:.60}`")
                })
            }
            None => {
                self.bindings[variable] = Some(value);
                let is_done = then(self);
                self.bindings[variable] = None;
                is_done
            }
        }
    }
}

fn unquoted(literal: &str) -> Option<&str> {
    ['"', '\'', '`'].into_iter().find_map(|quote| literal.strip_prefix(quote)?.strip_suffix(quote))
}

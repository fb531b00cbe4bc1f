//! Fitting a template to code, with backtracking.
//!
//! Each function takes what is to happen next, calls it for every way to fit, and returns true as
//! soon as that does. So a later failure makes an earlier `...` try another length.

use etio_syntax::{Kind, Language, Node, Role};

use super::template::{Form, Label, Shape, place};
use crate::FileDiff;
use crate::pattern::Search;
use crate::text::{excerpt, is_string, one_line};

/// What a variable stands for.
#[derive(Clone, Debug)]
pub(super) enum Bound<'t> {
    Name(&'t str),
    Code(Vec<Node<'t>>),
}

impl<'t> Bound<'t> {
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

/// A place that is written to is the same code as that place when it is read.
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

/// Code may have these although the pattern does not mention them.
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

pub(super) type Then<'a, 's, 't> = &'a mut dyn FnMut(&mut Fit<'s, 't>) -> bool;

/// One attempt, as far as it has come.
pub(super) struct Fit<'s, 't> {
    pub file: &'t FileDiff<'t>,
    /// The language that the pattern was read as.
    pub syntax: &'static Language,
    pub search: &'s mut Search,
    pub bound: Vec<Option<Bound<'t>>>,
    /// The shapes that fit so far, each with its node.
    pub trail: Vec<(&'t Shape, Node<'t>)>,
    /// How many stages of the search are behind it, or `None` if failing now explains nothing.
    pub stage: Option<usize>,
}

impl<'s, 't> Fit<'s, 't> {
    /// Always false, so that a failing branch can end with it.
    pub(super) fn miss(&mut self, node: Option<Node>, reason: impl FnOnce() -> String) -> bool {
        if let Some(stage) = self.stage {
            self.search.miss((stage, self.trail.len()), self.file, node, reason);
        }
        false
    }

    /// Fits shapes to the first of some siblings or, if they have a `parent` to fill, to all.
    pub(super) fn sequence(
        &mut self,
        shapes: &'t [Shape],
        nodes: &[Node<'t>],
        parent: Option<Node<'t>>,
        then: Then<'_, 's, 't>,
    ) -> bool {
        let Some((shape, later)) = shapes.split_first() else {
            return match nodes.first().filter(|_| parent.is_some()) {
                Some(&extra) => self.unexpected(extra),
                None => then(self),
            };
        };
        let Form::Run(variable) = shape.form else {
            let Some((&node, rest)) = nodes.split_first() else {
                let last = parent.or(self.trail.last().map(|it| it.1));
                return self.miss(last, || format!("`{}` is missing", shape.written));
            };
            return self.one(shape, node, &mut |fit| fit.sequence(later, rest, parent, then));
        };
        let lengths = match variable.and_then(|it| self.bound[it].as_ref()) {
            Some(Bound::Code(code)) => code.len().min(nodes.len())..=code.len().min(nodes.len()),
            _ if later.is_empty() && parent.is_some() => nodes.len()..=nodes.len(),
            _ => 0..=nodes.len(),
        };
        for length in lengths {
            let (run, rest) = nodes.split_at(length);
            let paid_for = if variable.is_some() { length } else { 0 };
            if !(0..=paid_for).all(|_| self.search.step()) {
                return false;
            }
            let go_on = &mut |fit: &mut Self| fit.sequence(later, rest, parent, then);
            if self.bind(variable, || Bound::Code(run.to_vec()), run.first().copied(), go_on) {
                return true;
            }
        }
        false
    }

    fn one(&mut self, shape: &'t Shape, node: Node<'t>, then: Then<'_, 's, 't>) -> bool {
        if let Form::Node { kind, label, .. } = &shape.form
            && !self.has_head(*kind, label, node)
        {
            return !self.trail.is_empty()
                && self.miss(Some(node), || {
                    format!("`{}` is not `{}`", excerpt(node), shape.written)
                });
        }
        if !self.search.step() {
            return false;
        }
        self.trail.push((shape, node));
        let is_done = match &shape.form {
            Form::One(variable) | Form::Run(variable) => {
                self.bind(*variable, || Bound::Code(vec![node]), Some(node), then)
            }
            Form::Node { label: Label::AnyString, .. } => then(self),
            Form::Node { label, children, .. } => {
                self.bind_names(&label.names_in(node.label()), node, &mut |fit| {
                    fit.roles(children, children, node, then)
                })
            }
        };
        self.trail.pop();
        is_done
    }

    fn bind_names(
        &mut self,
        names: &[(usize, &'t str)],
        node: Node<'t>,
        then: Then<'_, 's, 't>,
    ) -> bool {
        let Some((&(variable, name), rest)) = names.split_first() else { return then(self) };
        self.bind(Some(variable), || Bound::Name(name), Some(node), &mut |fit| {
            fit.bind_names(rest, node, then)
        })
    }

    fn has_head(&self, kind: Kind, label: &Label, node: Node<'_>) -> bool {
        let is_foreign = node.tree().language() != self.syntax;
        let is_kind = match (as_read(kind), as_read(node.kind())) {
            // Some languages make an object with a plain call.
            (Kind::ConstructorCall, Kind::Invocation) => is_foreign,
            (wanted, found) => wanted == found,
        };
        let (written, meaning) = match label {
            Label::Is { written, meaning } => (written, meaning),
            Label::Any(_) => return is_kind,
            Label::Like(regex, _) => return is_kind && regex.is_match(node.label()),
            Label::AnyString => return is_string(node),
        };
        // `==` takes in `===`. But who writes `===` in a language that has both means just that.
        let (wanted, found) = match is_foreign || written == meaning {
            true => (meaning.as_str(), node.meaning()),
            false => (written.as_str(), node.label()),
        };
        is_kind
            && match kind {
                // Their labels are each language's word for the same thing: `raise`, `panic`.
                Kind::Throw | Kind::Assert | Kind::NewArray if is_foreign => true,
                Kind::Literal => match (unquoted(wanted), unquoted(found)) {
                    (Some(wanted), Some(found)) => wanted == found,
                    _ => wanted == found,
                },
                _ => {
                    wanted == found
                        || is_foreign
                            && wanted.trim_start_matches('$') == found.trim_start_matches('$')
                }
            }
    }

    /// Fits the children in each role that is `left`, and makes sure that the node has no others.
    fn roles(
        &mut self,
        all: &'t [(Role, Vec<Shape>)],
        left: &'t [(Role, Vec<Shape>)],
        node: Node<'t>,
        then: Then<'_, 's, 't>,
    ) -> bool {
        let Some(((role, shapes), left)) = left.split_first() else {
            // `if err := f(); err != nil` is still a test of `err`.
            let is_preamble = |role| role == Role::ForInit && !node.kind().is_loop();
            let is_foreseen =
                |role| is_optional(role) || is_preamble(role) || all.iter().any(|it| it.0 == role);
            return match node.children().find(|&child| !is_foreseen(place(child))) {
                Some(extra) => self.unexpected(extra),
                None => then(self),
            };
        };
        let mut nodes: Vec<_> = node.children().filter(|&child| place(child) == *role).collect();
        if matches!(role, Role::Modifier | Role::Annotation) {
            nodes.retain(|&child| {
                shapes.iter().any(|shape| match &shape.form {
                    Form::Node { kind, label, .. } => self.has_head(*kind, label, child),
                    _ => true,
                })
            });
        }
        self.sequence(shapes, &nodes, Some(node), &mut |fit| fit.roles(all, left, node, then))
    }

    fn unexpected(&mut self, extra: Node<'_>) -> bool {
        self.miss(Some(extra), || format!("the pattern has no place for `{}`", excerpt(extra)))
    }

    fn bind(
        &mut self,
        variable: Option<usize>,
        value: impl FnOnce() -> Bound<'t>,
        node: Option<Node<'t>>,
        then: Then<'_, 's, 't>,
    ) -> bool {
        let Some(variable) = variable else { return then(self) };
        let value = value();
        match &self.bound[variable] {
            Some(earlier) if earlier.is(&value) => then(self),
            Some(earlier) => {
                let (earlier, found) = (earlier.source(), value.source());
                self.miss(node, || {
                    format!("one variable would have to be both `{earlier:.60}` and `{found:.60}`")
                })
            }
            None => {
                self.bound[variable] = Some(value);
                let is_done = then(self);
                self.bound[variable] = None;
                is_done
            }
        }
    }
}

fn unquoted(literal: &str) -> Option<&str> {
    ['"', '\'', '`'].into_iter().find_map(|quote| literal.strip_prefix(quote)?.strip_suffix(quote))
}

//! Finds the places in a file where both templates of a hunk match, and the code really changed.

use etio_syntax::{Node, Role};
use rustc_hash::FxHashSet;

use super::clause::Clause;
use super::matcher::{Binding, Matcher};
use super::template::{Label, NodeForm, ParsedHunk, Template, TemplateNode, matching_role};
use crate::pattern::Search;
use crate::text::excerpt;
use crate::{Action, FileDiff, Operation};

/// The stages of a search, in order. A miss at a later stage came nearer to a match.
pub(super) const FIRST_SIDE: usize = 1;
const SECOND_SIDE: usize = 2;
const FINAL_CHECKS: usize = 3;
pub(super) const OTHER_HUNKS: usize = 4;

/// Receives a complete match, and the operations on the nodes of its `-` and `+` lines.
type OnMatch<'a, 's, 't> = &'a mut dyn FnMut(&Matcher<'s, 't>, Vec<Operation<'t>>);

/// Looks for the more specific template first, and then for the other one in the same place.
pub(super) struct HunkFinder<'t> {
    first: &'t Template,
    second: &'t Template,
    /// 0 if `first` is the old template, and 1 if it is the new one.
    side: usize,
    clauses: &'t [Clause],
}

impl<'t> HunkFinder<'t> {
    pub(super) fn new(parsed: &'t ParsedHunk, clauses: &'t [Clause]) -> Self {
        let [old, new] = &parsed.templates;
        let weight = |it: &Template| (it.has_marks, it.size);
        let (first, second, side) =
            if weight(old) > weight(new) { (old, new, 0) } else { (new, old, 1) };
        Self { first, second, side, clauses }
    }

    pub(super) fn each<'s>(&self, matcher: &mut Matcher<'s, 't>, found: OnMatch<'_, 's, 't>) {
        let file = matcher.file;
        let roots = &self.first.roots[..];
        let version = ["old", "new"][self.side];
        matcher.miss(None, || {
            format!("no changed code of the {version} version starts like `{}`", roots[0].written)
        });
        let mut siblings = Vec::new();
        for &parent in &file.touched()[self.side] {
            if !matcher.search.step() {
                return;
            }
            siblings.clear();
            siblings
                .extend(parent.children().filter(|child| roots.len() == 1 || child.is_statement()));
            for start in 0..siblings.len() {
                if roots.len() > 1 || file.has_changed(siblings[start]) {
                    matcher.match_sequence(roots, &siblings[start..], None, &mut |matcher| {
                        let stage = matcher.stage;
                        self.complete(matcher, &siblings[start..], found);
                        matcher.stage = stage;
                        false
                    });
                }
            }
        }
    }

    /// Tries to match the second template, given a match of the first that starts at `nodes[0]`.
    fn complete<'s>(
        &self,
        matcher: &mut Matcher<'s, 't>,
        nodes: &[Node<'t>],
        found: OnMatch<'_, 's, 't>,
    ) {
        let Some(&(_, anchor)) = matcher.matched.first() else { return };
        matcher.stage = matcher.stage.and(Some(SECOND_SIDE));
        if !self.second.has_marks
            && let Some(unchanged) = self.unchanged_node(matcher)
        {
            let problem = ["is still there afterwards", "was there before"][self.side];
            matcher
                .miss(Some(unchanged), || format!("`{}` fits, but {problem}", excerpt(unchanged)));
            return;
        }
        if self.second.roots.is_empty() {
            self.report_if_allowed(matcher, found);
            return;
        }

        let version = ["new", "old"][self.side];
        let wanted = &self.second.roots[0].written;
        matcher.miss(Some(anchor), || {
            format!(
                "`{}` fits, but the {version} version has no `{wanted}` in its place",
                excerpt(anchor)
            )
        });
        let first_length = matcher.matched.len();
        let mut try_at = |matcher: &mut Matcher<'s, 't>, start: Node<'t>| {
            let others = siblings_from(start, self.second, matcher.search);
            matcher.match_sequence(&self.second.roots, &others, None, &mut |matcher| {
                matcher.stage = matcher.stage.and(Some(FINAL_CHECKS));
                let describes_change = !self.second.has_marks
                    || self.describes_change(matcher, first_length, [nodes, &others]);
                let is_done = describes_change && self.report_if_allowed(matcher, found);
                matcher.stage = matcher.stage.and(Some(SECOND_SIDE));
                is_done
            })
        };
        let partner = matcher.file.diff.partner(nodes[0]);
        if !partner.is_some_and(|partner| try_at(matcher, partner)) {
            let places = counterparts(matcher.file, nodes[0], matcher.search);
            places.into_iter().any(|start| Some(start) != partner && try_at(matcher, start));
        }
    }

    /// Finds a node on the marked lines that is in both versions, and so was not added or removed.
    /// This check is for a hunk that only adds or only removes code.
    fn unchanged_node(&self, matcher: &Matcher<'_, 't>) -> Option<Node<'t>> {
        let has_context = !self.second.roots.is_empty();
        let mut marked = matcher.matched.iter().filter(|(shape, _)| shape.is_outermost);
        let unchanged = marked.find(|&&(shape, node)| {
            let names_it = matches!(
                shape.form,
                NodeForm::Node { label: Label::Is { .. } | Label::Like(..) | Label::AnyString, .. }
            );
            matcher.file.diff.partner(node).is_some_and(|partner| {
                let is_renamed = names_it && partner.label() != node.label();
                !(is_renamed || has_context && matcher.file.is_moved(node))
            })
        });
        unchanged.map(|&(_, node)| node)
    }

    /// Whether the marked lines describe what changed. They may also match code that only changed
    /// in the parts which the hunk leaves open.
    fn describes_change(
        &self,
        matcher: &mut Matcher<'_, 't>,
        first_length: usize,
        sites: [&[Node<'t>]; 2],
    ) -> bool {
        let file = matcher.file;
        let anchor = sites[0][0];
        let is_involved = |matched: &[(&TemplateNode, Node<'t>)]| {
            matched.is_empty()
                || matched.iter().any(|&(shape, node)| shape.is_marked && file.has_changed(node))
        };
        let (first, second) = matcher.matched.split_at(first_length);
        let are_partners = file.diff.partner(anchor) == sites[1].first().copied();
        let is_here = [is_involved(first), is_involved(second)];
        // A node whose partner lies outside the other side's match was not replaced by that match.
        let has_partner_elsewhere =
            |own: &[(&TemplateNode, Node<'t>)], other: &[(&TemplateNode, Node<'t>)]| {
                let stayed =
                    own.iter().filter(|(shape, node)| shape.is_outermost && !file.is_moved(*node));
                let mut partners = stayed.filter_map(|&(_, node)| file.diff.partner(node));
                partners.any(|partner| {
                    !other.iter().any(|(_, it)| it.contains(partner) || partner.contains(*it))
                })
            };
        let is_placed = (is_here == [true, true] || are_partners && is_here.contains(&true))
            && !has_partner_elsewhere(first, second)
            && !has_partner_elsewhere(second, first)
            && !is_pushed_into_else(file, first, second)
            && !is_pushed_into_else(file, second, first);
        let has_own_node = matcher.matched.iter().any(|&(shape, node)| {
            shape.is_marked
                && !shape.is_outermost
                && matches!(shape.form, NodeForm::Node { .. })
                && !file.is_kept(node)
        });
        let stage = matcher.stage.take();
        let fits_both_ways = [(self.first, sites[1]), (self.second, sites[0])].into_iter().all(
            |(template, nodes)| matcher.match_sequence(&template.roots, nodes, None, &mut |_| true),
        );
        matcher.stage = stage;
        is_placed && (has_own_node && are_partners || !fits_both_ways)
            || matcher.miss(Some(anchor), || {
                format!("`{}` fits both sides, but did not change in that way", excerpt(anchor))
            })
    }

    /// Reports a match of both templates if the `where` clauses allow it.
    fn report_if_allowed<'s>(
        &self,
        matcher: &mut Matcher<'s, 't>,
        found: OnMatch<'_, 's, 't>,
    ) -> bool {
        if let Some(clause) = self.clauses.iter().find(|clause| !clause.holds(&matcher.bindings)) {
            let value = matcher.bindings[clause.variable].as_ref().map_or("", Binding::source);
            let node = matcher.matched.first().map(|it| it.1);
            matcher.stage = matcher.stage.and(Some(FINAL_CHECKS));
            return matcher.miss(node, || {
                format!("this fits, but `{}` is false of `{value:.60}`", clause.written)
            });
        }
        let file = matcher.file;
        let marked = matcher.matched.iter().filter(|(shape, _)| shape.is_outermost);
        let mut operations: Vec<_> =
            marked.filter_map(|&(_, node)| operation_on(file, node)).collect();
        operations.sort_by_key(|operation| operation.action == Action::Delete);
        let mut seen = FxHashSet::default();
        operations.retain(|operation| seen.insert(operation.node));
        let has_any = !operations.is_empty();
        if has_any {
            found(matcher, operations);
        }
        has_any
    }
}

/// Whether the marked code moved into an `else` that the other side does not mention. In that case
/// a new branch was put before the old one, and did not replace it.
fn is_pushed_into_else<'t>(
    file: &FileDiff<'t>,
    own: &[(&TemplateNode, Node<'t>)],
    other: &[(&TemplateNode, Node<'t>)],
) -> bool {
    let outermost = own.iter().filter(|(shape, _)| shape.is_outermost);
    outermost.filter_map(|&(_, node)| file.diff.partner(node)?.parent()).any(|block| {
        let is_fitted = |node| other.iter().any(|it| Some(it.1) == node);
        block.role() == Role::Else && is_fitted(block.parent()) && !is_fitted(Some(block))
    })
}

/// The operation on a node of a marked line. It refers to the node's new version if there is one.
fn operation_on<'t>(file: &FileDiff<'t>, node: Node<'t>) -> Option<Operation<'t>> {
    let node = file.newest(node);
    file.has_changed(node).then(|| Operation { action: file.action_on(node), node })
}

/// Returns a node and as many of its following siblings as the template could match.
fn siblings_from<'t>(start: Node<'t>, template: &Template, search: &mut Search) -> Vec<Node<'t>> {
    let has_run = template.roots.iter().any(|root| matches!(root.form, NodeForm::Run(_)));
    let tree = start.tree();
    let end = start.parent().map_or(0, |it| it.index() + it.size());
    let next = |node: &Node| {
        Some(node.index() + node.size()).filter(|&it| it < end).map(|it| tree.node(it))
    };
    let siblings = std::iter::successors(Some(start), next)
        .take_while(|&it| matching_role(it) == matching_role(start) && search.step());
    siblings.take(if has_run { usize::MAX } else { template.roots.len() }).collect()
}

/// The nodes of the other tree in the same position as this one: under the same parent, in the same
/// role, and after the same unmoved sibling.
fn counterparts<'t>(file: &FileDiff<'t>, node: Node<'t>, search: &mut Search) -> Vec<Node<'t>> {
    let has_stayed = |node| file.is_kept(node) && !file.is_moved(node);
    let mut upwards = node.upwards().take_while(|_| search.step());
    let anchored =
        upwards.find_map(|it| Some((it, it.parent()?, file.diff.partner(it.parent()?)?)));
    let Some((top, parent, other_parent)) = anchored else { return Vec::new() };
    let earlier_siblings = parent.children().take_while(|&it| it != top && search.step());
    let landmark =
        earlier_siblings.filter(|&it| has_stayed(it)).last().and_then(|it| file.diff.partner(it));

    let mut places = Vec::new();
    let later = other_parent
        .children()
        .skip_while(|it| landmark.is_some_and(|mark| it.index() <= mark.index()));
    for other in later.filter(|&it| matching_role(it) == matching_role(top)) {
        places.push(other);
        if has_stayed(other) || !search.step() {
            break;
        }
        // The node's parent has no partner either, so it may correspond to any node in `other`.
        if top != node && !top.kind().is_declaration() {
            let is_gone = |it| !file.is_kept(it);
            places.extend(other.walk(is_gone).take_while(|_| is_gone(other) && search.step()));
        }
    }
    places
}

//! Finding the places of a file where a hunk's two templates fit, and the code really changed.

use etio_syntax::{Node, Role};
use rustc_hash::FxHashSet;

use super::clause::Clause;
use super::fit::{Bound, Fit};
use super::template::{Form, Label, Reading, Shape, Template, place};
use crate::pattern::Search;
use crate::text::excerpt;
use crate::{Action, FileDiff, Operation};

/// The stages of a search. A miss at a later one came nearer.
pub(super) const FIRST_SIDE: usize = 1;
const SECOND_SIDE: usize = 2;
const JUDGEMENT: usize = 3;
pub(super) const OTHER_HUNKS: usize = 4;

/// Takes a complete fit, and what happened to the nodes on its marked lines.
type Found<'a, 's, 't> = &'a mut dyn FnMut(&Fit<'s, 't>, Vec<Operation<'t>>);

/// Looks for the template that says more, and then for the other one in the same place.
pub(super) struct Finder<'t> {
    first: &'t Template,
    second: &'t Template,
    /// 0 if the first is the old one, and else 1.
    side: usize,
    clauses: &'t [Clause],
}

impl<'t> Finder<'t> {
    pub(super) fn new(reading: &'t Reading, clauses: &'t [Clause]) -> Self {
        let [old, new] = &reading.templates;
        let weight = |it: &Template| (it.has_marks, it.size);
        let (first, second, side) =
            if weight(old) > weight(new) { (old, new, 0) } else { (new, old, 1) };
        Self { first, second, side, clauses }
    }

    pub(super) fn each<'s>(&self, fit: &mut Fit<'s, 't>, found: Found<'_, 's, 't>) {
        let (file, roots) = (fit.file, &self.first.roots[..]);
        let version = ["old", "new"][self.side];
        fit.miss(None, || {
            format!("no changed code of the {version} version starts like `{}`", roots[0].written)
        });
        let mut siblings = Vec::new();
        for &parent in &file.touched()[self.side] {
            if !fit.search.step() {
                return;
            }
            siblings.clear();
            siblings
                .extend(parent.children().filter(|child| roots.len() == 1 || child.is_statement()));
            for start in 0..siblings.len() {
                if roots.len() > 1 || file.has_changed(siblings[start]) {
                    fit.sequence(roots, &siblings[start..], None, &mut |fit| {
                        let stage = fit.stage;
                        self.complete(fit, &siblings[start..], found);
                        fit.stage = stage;
                        false
                    });
                }
            }
        }
    }

    /// Goes on from a fit of the first template, which starts at the first of these nodes.
    fn complete<'s>(&self, fit: &mut Fit<'s, 't>, nodes: &[Node<'t>], found: Found<'_, 's, 't>) {
        let Some(&(_, anchor)) = fit.trail.first() else { return };
        fit.stage = fit.stage.and(Some(SECOND_SIDE));
        if !self.second.has_marks
            && let Some(stale) = self.stale_node(fit)
        {
            let problem = ["is still there afterwards", "was there before"][self.side];
            fit.miss(Some(stale), || format!("`{}` fits, but {problem}", excerpt(stale)));
            return;
        }
        if self.second.roots.is_empty() {
            self.judge(fit, found);
            return;
        }

        let (version, wanted) = (["new", "old"][self.side], &self.second.roots[0].written);
        fit.miss(Some(anchor), || {
            format!(
                "`{}` fits, but the {version} version has no `{wanted}` in its place",
                excerpt(anchor)
            )
        });
        let first_length = fit.trail.len();
        let mut try_at = |fit: &mut Fit<'s, 't>, start: Node<'t>| {
            let others = siblings_from(start, self.second, fit.search);
            fit.sequence(&self.second.roots, &others, None, &mut |fit| {
                fit.stage = fit.stage.and(Some(JUDGEMENT));
                let is_real =
                    !self.second.has_marks || self.is_real(fit, first_length, [nodes, &others]);
                let is_done = is_real && self.judge(fit, found);
                fit.stage = fit.stage.and(Some(SECOND_SIDE));
                is_done
            })
        };
        let partner = fit.file.diff.partner(nodes[0]);
        if !partner.is_some_and(|partner| try_at(fit, partner)) {
            let places = counterparts(fit.file, nodes[0], fit.search);
            places.into_iter().any(|start| Some(start) != partner && try_at(fit, start));
        }
    }

    /// For a hunk that only adds or only removes: a node on its marked lines that did neither.
    fn stale_node(&self, fit: &Fit<'_, 't>) -> Option<Node<'t>> {
        let has_context = !self.second.roots.is_empty();
        let mut marked = fit.trail.iter().filter(|(shape, _)| shape.is_outermost);
        let stale = marked.find(|&&(shape, node)| {
            let names_it = matches!(
                shape.form,
                Form::Node { label: Label::Is { .. } | Label::Like(..) | Label::AnyString, .. }
            );
            fit.file.diff.partner(node).is_some_and(|partner| {
                let is_renamed = names_it && partner.label() != node.label();
                !(is_renamed || has_context && fit.file.is_moved(node))
            })
        });
        stale.map(|&(_, node)| node)
    }

    /// Whether the marked lines tell what changed, rather than merely fit code that changed in
    /// what the hunk leaves open.
    fn is_real(&self, fit: &mut Fit<'_, 't>, first_length: usize, sites: [&[Node<'t>]; 2]) -> bool {
        let (file, anchor) = (fit.file, sites[0][0]);
        let is_involved = |trail: &[(&Shape, Node<'t>)]| {
            trail.is_empty()
                || trail.iter().any(|&(shape, node)| shape.is_marked && file.has_changed(node))
        };
        let (first, second) = fit.trail.split_at(first_length);
        let are_partners = file.diff.partner(anchor) == sites[1].first().copied();
        let is_here = [is_involved(first), is_involved(second)];
        // A neighbour that merely changed is not what the new code replaced.
        let is_spoken_for = |own: &[(&Shape, Node<'t>)], other: &[(&Shape, Node<'t>)]| {
            let stayed =
                own.iter().filter(|(shape, node)| shape.is_outermost && !file.is_moved(*node));
            let mut partners = stayed.filter_map(|&(_, node)| file.diff.partner(node));
            partners.any(|partner| {
                !other.iter().any(|(_, it)| it.contains(partner) || partner.contains(*it))
            })
        };
        let is_placed = (is_here == [true, true] || are_partners && is_here.contains(&true))
            && !is_spoken_for(first, second)
            && !is_spoken_for(second, first)
            && !is_pushed_into_else(file, first, second)
            && !is_pushed_into_else(file, second, first);
        let has_own_node = fit.trail.iter().any(|&(shape, node)| {
            shape.is_marked
                && !shape.is_outermost
                && matches!(shape.form, Form::Node { .. })
                && !file.is_kept(node)
        });
        let stage = fit.stage.take();
        let fits_both_ways = [(self.first, sites[1]), (self.second, sites[0])]
            .into_iter()
            .all(|(template, nodes)| fit.sequence(&template.roots, nodes, None, &mut |_| true));
        fit.stage = stage;
        is_placed && (has_own_node && are_partners || !fits_both_ways)
            || fit.miss(Some(anchor), || {
                format!("`{}` fits both sides, but did not change in that way", excerpt(anchor))
            })
    }

    /// Reports a fit of both templates, if the `where` clauses allow it.
    fn judge<'s>(&self, fit: &mut Fit<'s, 't>, found: Found<'_, 's, 't>) -> bool {
        if let Some(clause) = self.clauses.iter().find(|clause| !clause.holds(&fit.bound)) {
            let value = fit.bound[clause.variable].as_ref().map_or("", Bound::source);
            let node = fit.trail.first().map(|it| it.1);
            fit.stage = fit.stage.and(Some(JUDGEMENT));
            return fit.miss(node, || {
                format!("this fits, but `{}` is false of `{value:.60}`", clause.written)
            });
        }
        let file = fit.file;
        let marked = fit.trail.iter().filter(|(shape, _)| shape.is_outermost);
        let mut operations: Vec<_> =
            marked.filter_map(|&(_, node)| operation_on(file, node)).collect();
        operations.sort_by_key(|operation| operation.action == Action::Delete);
        let mut seen = FxHashSet::default();
        operations.retain(|operation| seen.insert(operation.node));
        let has_any = !operations.is_empty();
        if has_any {
            found(fit, operations);
        }
        has_any
    }
}

/// Whether marked code lives on in an `else` that the other side does not mention. A branch put
/// before another does not replace it.
fn is_pushed_into_else<'t>(
    file: &FileDiff<'t>,
    own: &[(&Shape, Node<'t>)],
    other: &[(&Shape, Node<'t>)],
) -> bool {
    let outermost = own.iter().filter(|(shape, _)| shape.is_outermost);
    outermost.filter_map(|&(_, node)| file.diff.partner(node)?.parent()).any(|block| {
        let is_fitted = |node| other.iter().any(|it| Some(it.1) == node);
        block.role() == Role::Else && is_fitted(block.parent()) && !is_fitted(Some(block))
    })
}

/// What became of a node on a marked line, told of its new version if it has one.
fn operation_on<'t>(file: &FileDiff<'t>, node: Node<'t>) -> Option<Operation<'t>> {
    let node = file.newest(node);
    file.has_changed(node).then(|| Operation { action: file.action_on(node), node })
}

/// A node and as many of the siblings after it as a template may cover.
fn siblings_from<'t>(start: Node<'t>, template: &Template, search: &mut Search) -> Vec<Node<'t>> {
    let has_run = template.roots.iter().any(|root| matches!(root.form, Form::Run(_)));
    let (tree, end) = (start.tree(), start.parent().map_or(0, |it| it.index() + it.size()));
    let next = |node: &Node| {
        Some(node.index() + node.size()).filter(|&it| it < end).map(|it| tree.node(it))
    };
    let siblings = std::iter::successors(Some(start), next)
        .take_while(|&it| place(it) == place(start) && search.step());
    siblings.take(if has_run { usize::MAX } else { template.roots.len() }).collect()
}

/// The nodes of the other tree that are where this one is: under the same parent, in the same role,
/// and after the same sibling that stayed.
fn counterparts<'t>(file: &FileDiff<'t>, node: Node<'t>, search: &mut Search) -> Vec<Node<'t>> {
    let has_stayed = |node| file.is_kept(node) && !file.is_moved(node);
    let mut upwards = node.upwards().take_while(|_| search.step());
    let anchored =
        upwards.find_map(|it| Some((it, it.parent()?, file.diff.partner(it.parent()?)?)));
    let Some((top, parent, other_parent)) = anchored else { return Vec::new() };
    let elders = parent.children().take_while(|&it| it != top && search.step());
    let landmark = elders.filter(|&it| has_stayed(it)).last().and_then(|it| file.diff.partner(it));

    let mut places = Vec::new();
    let later = other_parent
        .children()
        .skip_while(|it| landmark.is_some_and(|mark| it.index() <= mark.index()));
    for other in later.filter(|&it| place(it) == place(top)) {
        places.push(other);
        if has_stayed(other) || !search.step() {
            break;
        }
        // The node lies in code that is new as a whole, so it may answer to any part of the old.
        if top != node && !top.kind().is_declaration() {
            let is_gone = |it| !file.is_kept(it);
            places.extend(other.walk(is_gone).take_while(|_| is_gone(other) && search.step()));
        }
    }
    places
}

//! Ways to make a call tree smaller. Each reduction keeps the total call count of every function.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::Call;

/// Says which calls share a node of the tree. Each variant can be reduced to the ones before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CallForm {
    /// Calls with the same chain of callers share a node. Recursion is folded, as [`Call`]
    /// explains.
    #[default]
    Contexts,
    /// Siblings share a node if their subtrees have the same structure, whatever the order and the
    /// counts. This is Algorithm 2 of Eichinger, Böhm and Huber.
    Shapes,
    /// Only consecutive equal subtrees share a node. Siblings are in the order of their calls.
    Ordered,
}

impl CallForm {
    pub const ALL: [Self; 3] = [Self::Contexts, Self::Shapes, Self::Ordered];

    pub fn name(self) -> &'static str {
        match self {
            Self::Contexts => "contexts",
            Self::Shapes => "shapes",
            Self::Ordered => "ordered",
        }
    }

    /// Reduces a tree to this form. `calls` may have a more detailed form, or a node for every
    /// call.
    pub fn reduce(self, calls: &[Call]) -> Vec<Call> {
        match self {
            Self::Contexts => contexts(calls),
            Self::Shapes => merged(calls, &shapes(calls)),
            Self::Ordered => merged(calls, &streaks(calls, u64::MAX)),
        }
    }
}

/// Di Fatta's reduction of an ordered tree, which keeps two copies of a subtree that is repeated
/// consecutively. A count of 2 stands for the two copies.
pub fn at_most_twice(calls: &[Call]) -> Vec<Call> {
    let calls = merged(calls, &streaks(calls, 2));
    let capped =
        |(node, call): (usize, &Call)| Call { count: repeats(&calls, node).min(2), ..*call };
    calls.iter().enumerate().map(capped).collect()
}

/// The total reduction: the number of calls for each caller and callee. The caller `None` is the
/// test runner.
pub fn totals(calls: &[Call]) -> BTreeMap<(Option<u32>, u32), u64> {
    let mut totals = BTreeMap::new();
    for (node, call) in calls.iter().enumerate() {
        let caller = call.caller(node).map(|caller| calls[caller].function);
        let total: &mut u64 = totals.entry((caller, call.function)).or_default();
        *total = total.saturating_add(call.count);
    }
    totals
}

/// Liu's temporal edges in an ordered tree: pairs of functions that one caller called in
/// succession.
pub fn successions(calls: &[Call]) -> BTreeSet<(u32, u32)> {
    let mut latest = FxHashMap::default();
    let mut successions = BTreeSet::new();
    for (node, call @ &Call { function, .. }) in calls.iter().enumerate() {
        successions.extend(latest.insert(call.caller(node), function).map(|it| (it, function)));
        successions.extend((repeats(calls, node) > 1).then_some((function, function)));
    }
    successions
}

/// Turns a tree of functions into a tree of coarser units, such as classes. The result may need to
/// be reduced again.
///
/// A function without a unit is left out, and its calls count for its caller. With
/// `hides_inner_calls`, so is a function in the same unit as its caller.
pub fn coarsened(
    calls: &[Call],
    hides_inner_calls: bool,
    unit_of: impl Fn(u32) -> Option<u32>,
) -> Vec<Call> {
    let mut tree = Tree::default();
    let mut new_nodes: Vec<Option<usize>> = Vec::with_capacity(calls.len());
    for (node, call) in calls.iter().enumerate() {
        let caller = call.caller(node).and_then(|caller| new_nodes[caller]);
        let is_inner =
            |unit| hides_inner_calls && caller.is_some_and(|it| tree.0[it].function == unit);
        new_nodes.push(match unit_of(call.function).filter(|&unit| !is_inner(unit)) {
            Some(function) => {
                Some(tree.push(caller, Call { function, is_callback: false, ..*call }))
            }
            None => caller,
        });
    }
    tree.0
}

#[derive(Default)]
struct Tree(Vec<Call>);

impl Tree {
    fn push(&mut self, caller: Option<usize>, call: Call) -> usize {
        let caller_offset = caller.map_or(0, |caller| self.0.len() - caller) as u32;
        self.0.push(Call { caller_offset, ..call });
        self.0.len() - 1
    }

    fn count(&mut self, node: usize, count: u64) {
        self.0[node].count = self.0[node].count.saturating_add(count);
    }
}

fn contexts(calls: &[Call]) -> Vec<Call> {
    let mut tree = Tree::default();
    // Maps a context to its node, and to the node that gets its callees. For a recursive call, the
    // second is the ancestor with the same function.
    let mut known: FxHashMap<_, (usize, usize)> = FxHashMap::default();
    let mut new_nodes: Vec<usize> = Vec::with_capacity(calls.len());
    for (node, call) in calls.iter().enumerate() {
        let caller = call.caller(node).map(|caller| new_nodes[caller]);
        let (new_node, parent_of_callees) =
            *known.entry((caller, call.function, call.is_callback)).or_insert_with(|| {
                let new_node = tree.push(caller, Call { count: 0, ..*call });
                let mut callers = std::iter::successors(caller, |&node| tree.0[node].caller(node));
                (
                    new_node,
                    callers
                        .find(|&node| tree.0[node].function == call.function)
                        .unwrap_or(new_node),
                )
            });
        tree.count(new_node, call.count);
        new_nodes.push(parent_of_callees);
    }
    tree.0
}

/// Merges siblings that have equal keys, and then their children in the same way.
fn merged(calls: &[Call], keys: &[usize]) -> Vec<Call> {
    let mut tree = Tree::default();
    let mut known = FxHashMap::default();
    let mut new_nodes: Vec<usize> = Vec::with_capacity(calls.len());
    for (node, call) in calls.iter().enumerate() {
        let caller = call.caller(node).map(|caller| new_nodes[caller]);
        let fresh = || tree.push(caller, Call { count: 0, ..*call });
        let new_node = *known.entry((caller, keys[node])).or_insert_with(fresh);
        tree.count(new_node, call.count);
        new_nodes.push(new_node);
    }
    tree.0
}

/// For each node, a number that is equal for nodes whose subtrees have the same structure.
fn shapes(calls: &[Call]) -> Vec<usize> {
    let mut shapes = vec![0; calls.len()];
    let mut known = FxHashMap::default();
    for (node, children) in children(calls).into_iter().enumerate().rev() {
        let call = calls[node];
        let below = BTreeSet::from_iter(children.into_iter().map(|child| shapes[child]));
        let fresh = known.len();
        shapes[node] = *known.entry((call.function, call.is_callback, below)).or_insert(fresh);
    }
    shapes
}

/// For each node, the index of its streak among its siblings. A streak is a sequence of consecutive
/// equal siblings. Streaks that are longer than `longest` count as equally long.
fn streaks(calls: &[Call], longest: u64) -> Vec<usize> {
    let mut shapes = vec![0; calls.len()];
    let mut known = FxHashMap::default();
    let mut numbers = vec![0; calls.len()];
    let mut number_streaks = |siblings: &[usize], shapes: &[usize]| -> Vec<(usize, u64)> {
        let describe = |(number, streak): (usize, &[usize])| {
            streak.iter().for_each(|&node| numbers[node] = number);
            let length =
                streak.iter().map(|&node| repeats(calls, node)).fold(0, u64::saturating_add);
            (shapes[streak[0]], length.min(longest))
        };
        siblings.chunk_by(|&a, &b| shapes[a] == shapes[b]).enumerate().map(describe).collect()
    };
    for (node, children) in children(calls).into_iter().enumerate().rev() {
        let call = calls[node];
        let below = number_streaks(&children, &shapes);
        let fresh = known.len();
        shapes[node] = *known.entry((call.function, call.is_callback, below)).or_insert(fresh);
    }
    number_streaks(
        &Vec::from_iter((0..calls.len()).filter(|&node| calls[node].caller_offset == 0)),
        &shapes,
    );
    numbers
}

fn children(calls: &[Call]) -> Vec<Vec<usize>> {
    let mut children = vec![Vec::new(); calls.len()];
    for (node, call) in calls.iter().enumerate() {
        if let Some(caller) = call.caller(node) {
            children[caller].push(node);
        }
    }
    children
}

/// How often the call is made for each call of its caller.
fn repeats(calls: &[Call], node: usize) -> u64 {
    let callers = calls[node].caller(node).map_or(1, |caller| calls[caller].count.max(1));
    (calls[node].count / callers).max(1)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// Reads `a(bc)`: `a` calls `b` and then `c`.
    fn parse_tree(text: &str) -> Vec<Call> {
        let mut tree = Tree::default();
        let mut stack = Vec::new();
        for letter in text.bytes() {
            let call =
                Call { caller_offset: 0, function: letter.into(), count: 1, is_callback: false };
            match letter {
                b'(' => stack.extend(tree.0.len().checked_sub(1)),
                b')' => drop(stack.pop()),
                _ => drop(tree.push(stack.last().copied(), call)),
            }
        }
        tree.0
    }

    fn format_tree(calls: &[Call], caller: Option<usize>) -> String {
        let show = |(node, call): (usize, &Call)| {
            let below = format_tree(calls, Some(node));
            let below = if below.is_empty() { below } else { format!("({below})") };
            format!("{}{}{below}", call.function as u8 as char, call.count)
        };
        calls
            .iter()
            .enumerate()
            .filter(|(node, call)| call.caller(*node) == caller)
            .map(show)
            .collect()
    }

    #[test]
    fn the_second_figure_of_the_paper() {
        let calls = parse_tree("a(b(cd)b(cdc))");
        assert_eq!(format_tree(&CallForm::Shapes.reduce(&calls), None), "a1(b2(c3d2))");
        assert_eq!(format_tree(&CallForm::Ordered.reduce(&calls), None), "a1(b1(c1d1)b1(c1d1c1))");
    }

    #[test]
    fn only_contexts_join_different_subtrees_and_fold_recursion() {
        let calls = parse_tree("a(b(c)b(d)a(b(c)))");
        assert_eq!(
            format_tree(&CallForm::Shapes.reduce(&calls), None),
            "a1(b1(c1)b1(d1)a1(b1(c1)))"
        );
        assert_eq!(format_tree(&CallForm::Contexts.reduce(&calls), None), "a1(b3(c2d1)a1)");
    }

    #[test]
    fn di_fatta_tells_one_from_many_but_not_two_from_three() {
        let calls = CallForm::Ordered.reduce(&parse_tree("a(b(cc)b(ccc)b(cccc)b(c)d)"));
        assert_eq!(format_tree(&at_most_twice(&calls), None), "a1(b2(c2)b1(c1)d1)");
    }

    #[test]
    fn temporal_edges_join_neighbours() {
        let edges = successions(&CallForm::Ordered.reduce(&parse_tree("a(b(e)ccd)")));
        let letters = edges.into_iter().flat_map(|(a, b)| [a as u8, b as u8, b' ']);
        assert_eq!(letters.collect::<Vec<_>>(), b"bc cc cd ");
    }

    #[test]
    fn a_coarser_tree_has_only_calls_between_units() {
        let unit = |function: u32| Some(function | 0x20).filter(|&unit| unit != u32::from(b't'));
        assert_eq!(
            format_tree(&coarsened(&parse_tree("t(a(A(b)B(a)))"), true, unit), None),
            "a1(b1b1(a1))"
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn reducing_by_stages_changes_nothing(text in "[aab()]{0,60}") {
            let calls = parse_tree(&text);
            let ordered = CallForm::Ordered.reduce(&calls);
            prop_assert_eq!(at_most_twice(&ordered), at_most_twice(&calls));
            prop_assert_eq!(successions(&ordered), successions(&calls));
            for form in CallForm::ALL {
                let reduced = form.reduce(&calls);
                prop_assert_eq!(totals(&reduced), totals(&calls));
                prop_assert_eq!(form.reduce(&ordered), reduced);
            }
        }
    }
}

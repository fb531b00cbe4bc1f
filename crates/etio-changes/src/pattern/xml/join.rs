//! Finding the instances: each action's candidates, joined on the entities that they share.

use etio_syntax::Node;
use rustc_hash::FxHashMap;

use super::{Actions, Demand, Quantity};
use crate::pattern::{Match, Part, Search, describe_count};
use crate::text::excerpt;
use crate::{FileDiff, Operation};

/// Unrelated actions combine in every way, and would fill the memory long before the steps run out.
/// So instances are dear once they outnumber the candidates.
const STEPS_FOR_A_REPEATED_PART: usize = 100;

/// One way to meet a demand.
struct Candidate<'t> {
    file: &'t FileDiff<'t>,
    /// More than one only for a counted action.
    operations: Vec<Operation<'t>>,
    /// The node of the demand's entity, then that of each parent entity.
    chain: Vec<(usize, Node<'t>)>,
}

/// A demand's candidates, by the node of one entity that is bound before their turn comes.
struct Choices<'t> {
    demand: &'t Demand,
    shared: Option<usize>,
    by_node: FxHashMap<Option<Node<'t>>, Vec<Candidate<'t>>>,
}

impl<'t> Choices<'t> {
    /// Those that bind each shared entity as the chosen ones do.
    fn agreeing<'c>(&'c self, chosen: &[&Candidate<'t>]) -> &'c [Candidate<'t>] {
        let node = self.shared.and_then(|entity| chosen.iter().find_map(|it| it.node_of(entity)));
        self.by_node.get(&node).map_or(&[], Vec::as_slice)
    }
}

impl<'t> Candidate<'t> {
    fn node_of(&self, entity: usize) -> Option<Node<'t>> {
        self.chain.iter().find(|link| link.0 == entity).map(|link| link.1)
    }

    /// One entity is one node, and two entities are two.
    fn goes_with(&self, chosen: &[&Self]) -> bool {
        let mut theirs = chosen.iter().flat_map(|other| &other.chain);
        theirs.all(|a| self.chain.iter().all(|b| (a.0 == b.0) == (a.1 == b.1)))
    }
}

impl Actions {
    pub(in crate::pattern) fn find<'t>(
        &'t self,
        files: &'t [FileDiff<'t>],
        search: &mut Search,
    ) -> Vec<Match<'t>> {
        let (positive, negative): (Vec<_>, Vec<_>) =
            self.demands.iter().partition(|demand| demand.is_positive());
        let (mut all, mut bound) = (Vec::new(), Vec::new());
        for (turn, &demand) in positive.iter().chain(&negative).enumerate() {
            let candidates = self.candidates(demand, files, turn, search);
            if candidates.is_empty() && demand.is_positive() {
                return Vec::new();
            }
            let shared = self.chain(demand.entity).find(|entity| bound.contains(entity));
            let mut by_node: FxHashMap<_, Vec<_>> = FxHashMap::default();
            for candidate in candidates {
                let node = shared.and_then(|entity| candidate.node_of(entity));
                by_node.entry(node).or_default().push(candidate);
            }
            all.push(Choices { demand, shared, by_node });
            bound.extend(self.chain(demand.entity).filter(|_| demand.is_positive()));
        }
        let (needed, barred) = all.split_at(positive.len());
        let candidates = needed.iter().flat_map(|it| it.by_node.values()).map(Vec::len).sum();
        let (found, is_cancelled) = (Vec::new(), false);
        let mut join =
            Join { pattern: self, needed, barred, candidates, search, found, is_cancelled };
        join.extend(&mut Vec::new());
        if join.is_cancelled { Vec::new() } else { join.found }
    }

    /// An entity, its parent entity, and so on.
    pub(super) fn chain(&self, entity: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(entity), |&entity| Some(self.entities[entity].parent?.0))
    }

    fn describe(&self, demand: &Demand) -> String {
        let entity = &self.entities[demand.entity];
        let verbs: Vec<_> = demand.actions.iter().map(|action| action.participle()).collect();
        let verb = if verbs.len() == 4 { "changed".to_owned() } else { verbs.join(" or ") };
        format!("{verb} {} (entity {})", entity.test.describe(), entity.id)
    }

    fn candidates<'t>(
        &self,
        demand: &Demand,
        files: &'t [FileDiff<'t>],
        turn: usize,
        search: &mut Search,
    ) -> Vec<Candidate<'t>> {
        // That nothing is barred is no miss.
        let turn = demand.is_positive().then_some(turn);
        let kinds = self.entities[demand.entity].test.kinds;
        let mut candidates = Vec::new();
        for file in files {
            if let Some(turn) = turn {
                search.miss((turn, 0), file, None, || format!("no {}", self.describe(demand)));
            }
            for &operation in file.operations() {
                if kinds.contains(operation.node.kind())
                    && demand.actions.contains(&operation.action)
                    && let Some(chain) = self.bind(demand.entity, file, operation, turn, search)
                {
                    candidates.push(Candidate { file, operations: vec![operation], chain });
                }
            }
        }
        match (&demand.quantity, turn) {
            (Quantity::Counted(count), Some(turn)) => {
                let mut groups = grouped(candidates);
                groups.retain(|Candidate { file, operations, .. }| {
                    let (found, wanted) = (operations.len(), describe_count(count));
                    search.miss((turn, usize::MAX), file, Some(operations[0].node), || {
                        format!("{found} of {}, and it needs {wanted}", self.describe(demand))
                    });
                    count.contains(&found)
                });
                groups
            }
            _ => candidates,
        }
    }

    /// Binds an entity to an operation's node, and each parent to the nearest ancestor that fits.
    fn bind<'t>(
        &self,
        entity: usize,
        file: &FileDiff<'t>,
        Operation { action, mut node }: Operation<'t>,
        turn: Option<usize>,
        search: &mut Search,
    ) -> Option<Vec<(usize, Node<'t>)>> {
        let start = node;
        let miss = |search: &mut Search, progress, problem: &dyn Fn() -> String| {
            search.miss((turn?, progress), file, Some(start), || {
                format!("`{}` was {}, but {}", excerpt(start), action.participle(), problem())
            });
            None
        };
        let mut current = &self.entities[entity];
        if let Some((met, objection)) = current.objection(file, node, search) {
            return miss(search, 1 + met, &|| objection.describe());
        }
        let met = 1 + current.test.conditions.len() + current.contents.len();
        let mut chain = vec![(entity, node)];
        while let Some((parent, distance)) = current.parent {
            current = &self.entities[parent];
            let mut ancestors = node.ancestors().take(distance);
            let found = ancestors.find(|&it| !search.step() || current.fits(file, it, search));
            let Some(found) = found.filter(|_| search.step()) else {
                return miss(search, met + chain.len(), &|| {
                    let (wanted, id) = (current.test.describe(), &current.id);
                    format!("has no {wanted} (entity {id}) within distance {distance}")
                });
            };
            node = found;
            chain.push((parent, node));
        }
        Some(chain)
    }
}

/// Makes one candidate of those with the same parents.
fn grouped(candidates: Vec<Candidate<'_>>) -> Vec<Candidate<'_>> {
    let (mut groups, mut places) = (Vec::<Candidate>::new(), FxHashMap::default());
    for candidate in candidates {
        let place = *places.entry(candidate.chain[1..].to_vec()).or_insert(groups.len());
        match groups.get_mut(place) {
            Some(group) => group.operations.extend(candidate.operations),
            None => groups.push(candidate),
        }
    }
    groups
}

struct Join<'a, 't> {
    pattern: &'t Actions,
    needed: &'a [Choices<'t>],
    barred: &'a [Choices<'t>],
    /// Of all the needed demands together.
    candidates: usize,
    search: &'a mut Search,
    found: Vec<Match<'t>>,
    is_cancelled: bool,
}

impl<'a, 't> Join<'a, 't> {
    /// Tries every candidate for the next demand. The depth is the number of the pattern's actions.
    fn extend(&mut self, chosen: &mut Vec<&'a Candidate<'t>>) {
        let Some(choices) = self.needed.get(chosen.len()) else { return self.finish(chosen) };
        let is_taken = |earlier: &Choices| earlier.demand.entity == choices.demand.entity;
        if self.needed[..chosen.len()].iter().any(is_taken) {
            return;
        }
        self.miss(chosen, |pattern| {
            format!("no {} goes with it", pattern.describe(choices.demand))
        });
        for candidate in choices.agreeing(chosen) {
            if self.is_cancelled || !self.search.step() {
                return;
            }
            if candidate.goes_with(chosen) {
                chosen.push(candidate);
                self.extend(chosen);
                chosen.pop();
            }
        }
    }

    fn finish(&mut self, chosen: &[&Candidate<'t>]) {
        for choices in self.barred {
            let search = &mut *self.search;
            let others = choices.agreeing(chosen).iter().take_while(|_| search.step());
            let is_used =
                |node| chosen.iter().flat_map(|it| &it.operations).any(|it| it.node == node);
            let mut others = others.filter(|it| it.goes_with(chosen) && !is_used(it.chain[0].1));
            let spoiler = match &choices.demand.quantity {
                Quantity::Counted(count) => others.nth(*count.end()),
                Quantity::NoOther => others.next(),
                _ => choices.by_node.values().flatten().min_by_key(|it| it.chain[0].1.index()),
            };
            if let Some(spoiler) = spoiler {
                let (what, line) = (choices.demand, spoiler.chain[0].1.line());
                self.is_cancelled = !matches!(what.quantity, Quantity::Counted(_));
                return self.miss(chosen, |pattern| {
                    format!("the {} at line {line} rules it out", pattern.describe(what))
                });
            }
        }
        let parts = self.needed.iter().zip(chosen).flat_map(|(choices, candidate)| {
            let (file, entity) = (candidate.file, &self.pattern.entities[choices.demand.entity]);
            let part = move |&operation| Part { file, operation, entity: Some(&entity.outline) };
            candidate.operations.iter().map(part)
        });
        let mut parts: Vec<_> = parts.collect();
        // An instance is where its outermost part is.
        let holds_first = |part: &Part| part.operation.node.contains(parts[0].operation.node);
        let holders = (0..parts.len()).filter(|&at| holds_first(&parts[at]));
        let outermost = holders.min_by_key(|&at| parts[at].operation.node.index()).unwrap_or(0);
        parts[..=outermost].rotate_right(1);
        if self.found.len() >= self.candidates {
            self.search.spend(parts.len() * STEPS_FOR_A_REPEATED_PART);
        }
        self.found.push(Match { parts, bindings: Vec::new() });
    }

    fn miss(&mut self, chosen: &[&Candidate<'t>], problem: impl FnOnce(&Actions) -> String) {
        let Some(last) = chosen.last() else { return };
        let Operation { action, node } = last.operations[0];
        self.search.miss((self.needed.len(), chosen.len()), last.file, Some(node), || {
            format!(
                "`{}` was {}, but {}",
                excerpt(node),
                action.participle(),
                problem(self.pattern)
            )
        });
    }
}

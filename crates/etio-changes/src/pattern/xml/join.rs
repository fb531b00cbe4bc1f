//! Finds the instances of an XML pattern. It collects the candidates for each action, and joins
//! them on the entities that they share.

use etio_syntax::Node;
use rustc_hash::FxHashMap;

use super::actions::{ActionSpec, Quantity, XmlPattern};
use crate::pattern::count::describe_count;
use crate::pattern::{Match, Part, Search};
use crate::text::excerpt;
use crate::{FileDiff, Operation};

/// Unrelated actions combine in every way, and their instances would fill the memory long before
/// the steps run out. So once instances outnumber candidates, each of their parts costs this many
/// steps.
const STEPS_PER_REPEATED_PART: usize = 100;

/// One way to satisfy an action of the pattern.
struct Candidate<'t> {
    file: &'t FileDiff<'t>,
    /// The matching operations. Only a counted action has more than one.
    operations: Vec<Operation<'t>>,
    /// The action's entity and each of its ancestor entities, with the nodes that they are bound
    /// to.
    chain: Vec<(usize, Node<'t>)>,
}

/// The candidates for one action, indexed by the node of an entity that an earlier action binds.
struct CandidateIndex<'t> {
    spec: &'t ActionSpec,
    shared: Option<usize>,
    by_node: FxHashMap<Option<Node<'t>>, Vec<Candidate<'t>>>,
}

impl<'t> CandidateIndex<'t> {
    /// The candidates that bind the shared entity to the same node as the chosen ones do.
    fn agreeing<'c>(&'c self, chosen: &[&Candidate<'t>]) -> &'c [Candidate<'t>] {
        let node = self.shared.and_then(|entity| chosen.iter().find_map(|it| it.node_of(entity)));
        self.by_node.get(&node).map_or(&[], Vec::as_slice)
    }
}

impl<'t> Candidate<'t> {
    fn node_of(&self, entity: usize) -> Option<Node<'t>> {
        self.chain.iter().find(|link| link.0 == entity).map(|link| link.1)
    }

    /// Whether the same entities are bound to the same nodes, and different ones to different
    /// nodes.
    fn is_compatible_with(&self, chosen: &[&Self]) -> bool {
        let mut theirs = chosen.iter().flat_map(|other| &other.chain);
        theirs.all(|a| self.chain.iter().all(|b| (a.0 == b.0) == (a.1 == b.1)))
    }
}

impl XmlPattern {
    pub(in crate::pattern) fn find<'t>(
        &'t self,
        files: &'t [FileDiff<'t>],
        search: &mut Search,
    ) -> Vec<Match<'t>> {
        let (positive, negative): (Vec<_>, Vec<_>) =
            self.specs.iter().partition(|spec| spec.is_positive());
        let mut all = Vec::new();
        let mut bound = Vec::new();
        for (turn, &spec) in positive.iter().chain(&negative).enumerate() {
            let candidates = self.candidates(spec, files, turn, search);
            if candidates.is_empty() && spec.is_positive() {
                return Vec::new();
            }
            let shared = self.chain(spec.entity).find(|entity| bound.contains(entity));
            let mut by_node: FxHashMap<_, Vec<_>> = FxHashMap::default();
            for candidate in candidates {
                let node = shared.and_then(|entity| candidate.node_of(entity));
                by_node.entry(node).or_default().push(candidate);
            }
            all.push(CandidateIndex { spec, shared, by_node });
            bound.extend(self.chain(spec.entity).filter(|_| spec.is_positive()));
        }
        let (required, forbidden) = all.split_at(positive.len());
        let candidates = required.iter().flat_map(|it| it.by_node.values()).map(Vec::len).sum();
        let found = Vec::new();
        let is_cancelled = false;
        let mut join =
            Join { pattern: self, required, forbidden, candidates, search, found, is_cancelled };
        join.extend(&mut Vec::new());
        if join.is_cancelled { Vec::new() } else { join.found }
    }

    fn describe(&self, spec: &ActionSpec) -> String {
        let entity = &self.entities[spec.entity];
        let verbs: Vec<_> = spec.actions.iter().map(|action| action.participle()).collect();
        let verb = if verbs.len() == 4 { "changed".to_owned() } else { verbs.join(" or ") };
        format!("{verb} {} (entity {})", entity.test.describe(), entity.id)
    }

    fn candidates<'t>(
        &self,
        spec: &ActionSpec,
        files: &'t [FileDiff<'t>],
        turn: usize,
        search: &mut Search,
    ) -> Vec<Candidate<'t>> {
        // A negative action without candidates is satisfied, so it must not be recorded as a miss.
        let turn = spec.is_positive().then_some(turn);
        let kinds = self.entities[spec.entity].test.kinds;
        let mut candidates = Vec::new();
        for file in files {
            if let Some(turn) = turn {
                search.miss((turn, 0), file, None, || format!("no {}", self.describe(spec)));
            }
            for &operation in file.operations() {
                if kinds.contains(operation.node.kind())
                    && spec.actions.contains(&operation.action)
                    && let Some(chain) = self.bind(spec.entity, file, operation, turn, search)
                {
                    candidates.push(Candidate { file, operations: vec![operation], chain });
                }
            }
        }
        match (&spec.quantity, turn) {
            (Quantity::Counted(count), Some(turn)) => {
                let mut groups = grouped(candidates);
                groups.retain(|Candidate { file, operations, .. }| {
                    let found = operations.len();
                    let wanted = describe_count(count);
                    search.miss((turn, usize::MAX), file, Some(operations[0].node), || {
                        format!("{found} of {}, and it needs {wanted}", self.describe(spec))
                    });
                    count.contains(&found)
                });
                groups
            }
            _ => candidates,
        }
    }

    /// Binds an entity to an operation's node, and each parent entity to the nearest matching
    /// ancestor.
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
        if let Some((met, mismatch)) = current.mismatch(file, node, search) {
            return miss(search, 1 + met, &|| mismatch.describe());
        }
        let met = 1 + current.test.conditions.len() + current.descendant_tests.len();
        let mut chain = vec![(entity, node)];
        while let Some((parent, distance)) = current.parent {
            current = &self.entities[parent];
            let mut ancestors = node.ancestors().take(distance);
            let found = ancestors.find(|&it| !search.step() || current.fits(file, it, search));
            let Some(found) = found.filter(|_| search.step()) else {
                return miss(search, met + chain.len(), &|| {
                    let wanted = current.test.describe();
                    let id = &current.id;
                    format!("has no {wanted} (entity {id}) within distance {distance}")
                });
            };
            node = found;
            chain.push((parent, node));
        }
        Some(chain)
    }
}

/// Merges the candidates that have the same parent nodes.
fn grouped(candidates: Vec<Candidate<'_>>) -> Vec<Candidate<'_>> {
    let mut groups = Vec::<Candidate>::new();
    let mut places = FxHashMap::default();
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
    pattern: &'t XmlPattern,
    required: &'a [CandidateIndex<'t>],
    forbidden: &'a [CandidateIndex<'t>],
    /// The number of candidates of all required actions together.
    candidates: usize,
    search: &'a mut Search,
    found: Vec<Match<'t>>,
    is_cancelled: bool,
}

impl<'a, 't> Join<'a, 't> {
    /// Tries every candidate for the next action. It recurses once for each action of the pattern.
    fn extend(&mut self, chosen: &mut Vec<&'a Candidate<'t>>) {
        let Some(choices) = self.required.get(chosen.len()) else { return self.finish(chosen) };
        let is_taken = |earlier: &CandidateIndex| earlier.spec.entity == choices.spec.entity;
        if self.required[..chosen.len()].iter().any(is_taken) {
            return;
        }
        self.miss(chosen, |pattern| format!("no {} goes with it", pattern.describe(choices.spec)));
        for candidate in choices.agreeing(chosen) {
            if self.is_cancelled || !self.search.step() {
                return;
            }
            if candidate.is_compatible_with(chosen) {
                chosen.push(candidate);
                self.extend(chosen);
                chosen.pop();
            }
        }
    }

    fn finish(&mut self, chosen: &[&Candidate<'t>]) {
        for choices in self.forbidden {
            let search = &mut *self.search;
            let others = choices.agreeing(chosen).iter().take_while(|_| search.step());
            let is_used =
                |node| chosen.iter().flat_map(|it| &it.operations).any(|it| it.node == node);
            let mut others =
                others.filter(|it| it.is_compatible_with(chosen) && !is_used(it.chain[0].1));
            let violation = match &choices.spec.quantity {
                Quantity::Counted(count) => others.nth(*count.end()),
                Quantity::NoOther => others.next(),
                _ => choices.by_node.values().flatten().min_by_key(|it| it.chain[0].1.index()),
            };
            if let Some(violation) = violation {
                let what = choices.spec;
                let line = violation.chain[0].1.line();
                self.is_cancelled = !matches!(what.quantity, Quantity::Counted(_));
                return self.miss(chosen, |pattern| {
                    format!("the {} at line {line} rules it out", pattern.describe(what))
                });
            }
        }
        let parts = self.required.iter().zip(chosen).flat_map(|(choices, candidate)| {
            let file = candidate.file;
            let entity = &self.pattern.entities[choices.spec.entity];
            let part = move |&operation| Part { file, operation, entity: Some(&entity.outline) };
            candidate.operations.iter().map(part)
        });
        let mut parts: Vec<_> = parts.collect();
        // The first part gives the location of an instance, so the outermost one is moved to the
        // front.
        let holds_first = |part: &Part| part.operation.node.contains(parts[0].operation.node);
        let holders = (0..parts.len()).filter(|&at| holds_first(&parts[at]));
        let outermost = holders.min_by_key(|&at| parts[at].operation.node.index()).unwrap_or(0);
        parts[..=outermost].rotate_right(1);
        if self.found.len() >= self.candidates {
            self.search.spend(parts.len() * STEPS_PER_REPEATED_PART);
        }
        self.found.push(Match { parts, bindings: Vec::new() });
    }

    fn miss(&mut self, chosen: &[&Candidate<'t>], problem: impl FnOnce(&XmlPattern) -> String) {
        let Some(last) = chosen.last() else { return };
        let Operation { action, node } = last.operations[0];
        self.search.miss((self.required.len(), chosen.len()), last.file, Some(node), || {
            format!(
                "`{}` was {}, but {}",
                excerpt(node),
                action.participle(),
                problem(self.pattern)
            )
        });
    }
}

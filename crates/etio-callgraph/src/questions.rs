//! Queries on a graph. Each answer is the relevant part of the graph.

use std::collections::VecDeque;
use std::iter::successors;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{CallGraph, Edge, Entry, Error, Method, parts, readable};

/// A query on a call graph. A method is named as `C.name`, `p.C.name`, `C.name(int)` or
/// `p/C.name(I)V`. A name without parameters means all overloads, and a class means all its
/// methods.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Question {
    Callers {
        of: String,
        is_transitive: bool,
    },
    Callees {
        of: String,
        is_transitive: bool,
    },
    /// Asks for a shortest chain of calls between two methods. The answer has its edges in order.
    Path {
        from: String,
        to: String,
    },
    /// Asks for the methods that are neither reachable nor possibly reachable.
    Unreachable,
    PossiblyReachable,
    /// Asks for the tests that can reach the method, with a shortest path from each.
    Tests {
        of: String,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Direction {
    Down,
    Up,
}

type Names = FxHashSet<Arc<str>>;

impl CallGraph {
    /// Reduces the graph to the answer. `methods` keeps the methods that were asked about, and
    /// those at the ends of the remaining edges. `possibly_reachable` is filtered likewise, except
    /// for [`Question::Unreachable`], where it lists the methods that were left out of the answer.
    pub fn answer(mut self, question: &Question) -> Result<Self, Error> {
        let (mut names, edges) = match question {
            Question::Callers { of, is_transitive } => {
                self.around(of, Direction::Up, *is_transitive)?
            }
            Question::Callees { of, is_transitive } => {
                self.around(of, Direction::Down, *is_transitive)?
            }
            Question::Path { from, to } => self.path(from, to)?,
            Question::Unreachable => {
                let dead =
                    self.methods.iter().filter(|it| self.is_unreachable(it) && !it.synthetic);
                (dead.map(|it| it.name.clone()).collect(), Vec::new())
            }
            Question::PossiblyReachable => {
                (self.possibly_reachable.iter().map(|it| it.method.clone()).collect(), Vec::new())
            }
            Question::Tests { of } => self.paths_from_tests(of)?,
        };
        names.extend(edges.iter().flat_map(|edge| [edge.from.clone(), edge.to.clone()]));
        self.methods.retain(|method| names.contains(&method.name));
        if *question != Question::Unreachable {
            self.possibly_reachable.retain(|it| names.contains(&it.method));
        }
        Ok(Self { edges, ..self })
    }

    /// Returns the methods that match a name, in any of the forms that [`Question`] accepts.
    pub fn find<'g>(&'g self, name: &str) -> impl Iterator<Item = &'g Method> {
        let wanted = normalised(name);
        self.methods.iter().filter(move |method| {
            let (class, name, descriptor) = parts(&method.name);
            let shown = readable(&method.name);
            let parameters = &shown[shown.rfind('(').unwrap_or_default()..];
            let spellings = [
                class.to_owned(),
                format!("{class}.{name}"),
                format!("{class}.{name}{descriptor}"),
                format!("{class}.{name}{parameters}"),
            ];
            spellings.iter().any(|it| {
                normalised(it)
                    .strip_suffix(&wanted)
                    .is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
            })
        })
    }

    fn named(&self, name: &str) -> Result<Names, Error> {
        let found: Names = self.find(name).map(|method| method.name.clone()).collect();
        if !found.is_empty() {
            return Ok(found);
        }
        let depth = name.split('(').next().unwrap_or(name).matches(['.', '/', '#']).count() + 1;
        let known = Vec::from_iter(self.methods.iter().map(|method| {
            let (class, name, _) = parts(&method.name);
            let words = Vec::from_iter(class.split('/').chain([name]));
            words[words.len().saturating_sub(depth)..].join(".")
        }));
        Err(Error::no_such("method", name, &known))
    }

    fn path(&self, from: &str, to: &str) -> Result<(Names, Vec<Edge>), Error> {
        let from = self.named(from)?;
        let to = self.named(to)?;
        let (order, next) = self.breadth_first(&to, Direction::Up);
        let first = order.into_iter().find(|edge| from.contains(&edge.from));
        let path = successors(first, |edge| step_towards(&to, &next, &edge.to)).cloned().collect();
        Ok((&from | &to, path))
    }

    fn paths_from_tests(&self, to: &str) -> Result<(Names, Vec<Edge>), Error> {
        let targets = self.named(to)?;
        let (_, next) = self.breadth_first(&targets, Direction::Up);
        let step = |name: &str| step_towards(&targets, &next, name);
        let mut edges = Vec::new();
        let mut seen = FxHashSet::default();
        for test in self.methods.iter().filter(|it| it.entry == Some(Entry::Test)) {
            let path = successors(step(&test.name), |edge| step(&edge.to));
            edges.extend(path.take_while(|edge| seen.insert(&edge.from)).cloned());
        }
        edges.sort();
        Ok((targets, edges))
    }

    fn around(
        &self,
        name: &str,
        direction: Direction,
        is_transitive: bool,
    ) -> Result<(Names, Vec<Edge>), Error> {
        let asked = self.named(name)?;
        let mut within = FxHashSet::from_iter(asked.iter().map(|name| &**name));
        let further = if is_transitive {
            self.breadth_first(&asked, direction).1.into_keys().collect()
        } else {
            self.bridges(&asked, direction)
        };
        within.extend(further);
        let edges = self.edges.iter().filter(|edge| within.contains(direction.ends(edge).0));
        Ok((asked.clone(), edges.cloned().collect()))
    }

    /// Returns the synthetic methods that are adjacent to these methods. Their edges are included,
    /// so that the user sees the real method on the other side of a bridge method.
    fn bridges(&self, names: &Names, direction: Direction) -> Vec<&str> {
        let ends = self.edges.iter().map(|edge| direction.ends(edge));
        let next = ends.filter(|(near, _)| names.contains(*near)).map(|(_, far)| far);
        next.filter(|far| self.method(far).is_some_and(|it| it.synthetic)).collect()
    }

    /// Searches breadth first from `start`. Returns the edge that first reached each method, both
    /// as a list in the order of discovery and as a map keyed by that method.
    fn breadth_first(
        &self,
        start: &Names,
        direction: Direction,
    ) -> (Vec<&Edge>, FxHashMap<&str, &Edge>) {
        let mut adjacent = FxHashMap::<_, Vec<_>>::default();
        self.edges
            .iter()
            .for_each(|edge| adjacent.entry(direction.ends(edge).0).or_default().push(edge));
        let names = self.methods.iter().map(|method| &*method.name);
        let mut pending = VecDeque::from_iter(names.filter(|name| start.contains(*name)));
        let mut order = Vec::new();
        let mut reached = FxHashMap::default();
        while let Some(name) = pending.pop_front() {
            for edge in adjacent.remove(name).unwrap_or_default() {
                let far = direction.ends(edge).1;
                reached.entry(far).or_insert_with(|| {
                    order.push(edge);
                    pending.push_back(far);
                    edge
                });
            }
        }
        (order, reached)
    }
}

impl Direction {
    /// Returns the method from which a search in this direction follows the edge, and then the
    /// method that it reaches.
    fn ends(self, edge: &Edge) -> (&str, &str) {
        if self == Self::Down { (&edge.from, &edge.to) } else { (&edge.to, &edge.from) }
    }
}

/// Returns the next edge of a shortest path, or `None` if the method is a target already.
fn step_towards<'g>(
    targets: &Names,
    next: &FxHashMap<&str, &'g Edge>,
    method: &str,
) -> Option<&'g Edge> {
    next.get(method).filter(|_| !targets.contains(method)).copied()
}

fn normalised(name: &str) -> String {
    name.replace("::", ".").replace(['/', '#', '$'], ".").replace(' ', "")
}

//! Mines closed patterns in directed trees in which no two siblings are alike, such as calling
//! context trees.
//!
//! In such trees a pattern is a root's label and a set of paths below it, and it has at most one
//! embedding at each vertex. So the task is closed itemset mining. Uno's LCM algorithm jumps from
//! one closed set to the next, where gSpan would add a thousand shared edges one by one.

use std::collections::BTreeMap;
use std::sync::Arc;

use fixedbitset::FixedBitSet;
use rayon::Scope;
use rustc_hash::FxHashSet;

use crate::search::{Job, Stopped, Support};
use crate::{Edge, FrequentPattern, Graph};

/// The label of an edge, and that of the vertex at its far end.
type Hop = (u32, u32);

struct Vertex {
    graph: u32,
    label: u32,
    parent_hop: Option<Hop>,
    /// The weight of the edge from the parent.
    weight: f64,
    children: Vec<(Hop, u32)>,
}

pub(crate) struct Forest(Vec<Vertex>);

impl Forest {
    /// Returns `None` unless all graphs are directed trees in which no two siblings are alike.
    pub(crate) fn of(graphs: &[Graph]) -> Option<Self> {
        let mut vertices = Vec::new();
        for (number, graph) in (0..).zip(graphs) {
            let first = vertices.len() as u32;
            let vertex = |&label| Vertex {
                graph: number,
                label,
                parent_hop: None,
                weight: 0.0,
                children: vec![],
            };
            vertices.extend(graph.labels.iter().map(vertex));
            let mut hops = FxHashSet::default();
            for edge in &graph.edges {
                let hop = (edge.label, graph.label(edge.to));
                let child = &mut vertices[(first + edge.to) as usize];
                let had_parent = child.parent_hop.replace((edge.label, graph.label(edge.from)));
                if had_parent.is_some() || !hops.insert((edge.from, hop)) {
                    return None;
                }
                child.weight = edge.weight;
                vertices[(first + edge.from) as usize].children.push((hop, first + edge.to));
            }
        }
        // A graph with a cycle is not a tree. It shows in the count, because the vertices of a
        // cycle cannot be reached from any root.
        let mut pending: Vec<&Vertex> =
            vertices.iter().filter(|it| it.parent_hop.is_none()).collect();
        let mut reached = 0;
        while let Some(vertex) = pending.pop() {
            reached += 1;
            pending.extend(vertex.children.iter().map(|&(_, child)| &vertices[child as usize]));
        }
        (reached == vertices.len()).then_some(Self(vertices))
    }
}

/// A frequent path down from the roots of a [`RootSearch`].
struct Path {
    /// The index of this path without its last edge. That path comes earlier in the list.
    prefix: Option<usize>,
    hop: Hop,
    roots: FixedBitSet,
    /// For each of those roots, in order, the vertex where the path ends.
    ends: Vec<(u32, u32)>,
}

/// The search for the patterns whose root has one label. Each vertex with that label is a root.
struct RootSearch<'a> {
    forest: &'a Forest,
    job: &'a Job<'a>,
    label: u32,
    /// The graph of each root.
    graphs: Vec<u32>,
    /// The roots, grouped by the labels of their parent and of the edge from it.
    parent_groups: Vec<FixedBitSet>,
    paths: Vec<Path>,
}

/// The largest pattern that a set of roots has in common.
struct Closure {
    roots: FixedBitSet,
    paths: Vec<usize>,
    /// The paths that are frequent among the roots, but that not all of them have.
    others: Vec<usize>,
    position: Vec<u32>,
    memory: usize,
}

pub(crate) fn mine(forest: &Forest, job: &Job) {
    let mut by_label: BTreeMap<u32, Vec<u32>> = BTreeMap::new();
    for (number, vertex) in (0..).zip(&forest.0).filter(|(_, vertex)| !vertex.children.is_empty()) {
        by_label.entry(vertex.label).or_default().push(number);
    }
    rayon::scope(|scope| {
        for (label, roots) in by_label {
            scope.spawn(move |scope| {
                job.stop_on_error(RootSearch::start(forest, job, label, &roots, scope))
            });
        }
    });
}

impl<'a> RootSearch<'a> {
    fn start(
        forest: &'a Forest,
        job: &'a Job,
        label: u32,
        roots: &[u32],
        scope: &Scope<'a>,
    ) -> Result<(), Stopped> {
        let vertex = |number: u32| &forest.0[number as usize];
        let graphs = roots.iter().map(|&root| vertex(root).graph).collect();
        let mut search = Self { forest, job, label, graphs, parent_groups: vec![], paths: vec![] };
        let mut parent_groups: BTreeMap<Hop, Vec<usize>> = BTreeMap::new();
        for (place, &root) in roots.iter().enumerate() {
            if let Some(hop) = vertex(root).parent_hop {
                parent_groups.entry(hop).or_default().push(place);
            }
        }
        if parent_groups.values().any(|places| places.len() == roots.len()) {
            return Ok(());
        }
        job.check_memory(parent_groups.len() * search.set_words())?;
        search.parent_groups =
            parent_groups.into_values().map(|places| search.set_of(places)).collect();
        let memory = search.find_paths(roots)?;
        let roots = search.set_of(0..roots.len());
        let others = (0..search.paths.len()).collect();
        let everything = Closure { roots, paths: vec![], others, position: vec![label], memory };
        Arc::new(search).visit(&everything, None, scope)
    }

    /// Finds all frequent paths. Returns how many 32-bit words of memory they take.
    fn find_paths(&mut self, roots: &[u32]) -> Result<usize, Stopped> {
        let starts: Vec<(u32, u32)> = (0..).zip(roots.iter().copied()).collect();
        let mut prefix = None::<usize>;
        let mut memory = 0;
        while let Some(ends) = prefix.map_or(Some(&starts), |it| Some(&self.paths.get(it)?.ends)) {
            let mut longer: BTreeMap<Hop, Vec<(u32, u32)>> = BTreeMap::new();
            for &(root, end) in ends {
                for &(hop, child) in &self.forest.0[end as usize].children {
                    longer.entry(hop).or_default().push((root, child));
                }
            }
            for (hop, ends) in longer {
                let places = || ends.iter().map(|&(root, _)| root as usize);
                self.job.spend(4 * ends.len() + self.set_words())?;
                if self.support(places()).is_frequent(self.job.search) {
                    memory += 2 * ends.len() + self.set_words();
                    self.job.check_memory(memory)?;
                    self.paths.push(Path { prefix, hop, roots: self.set_of(places()), ends });
                }
            }
            prefix = Some(prefix.map_or(0, |prefix| prefix + 1));
        }
        Ok(memory)
    }

    /// Visits the closure of those roots of `parent` that have the path `added`, and its
    /// descendants.
    fn visit(
        self: Arc<Self>,
        parent: &Closure,
        added: Option<usize>,
        scope: &Scope<'a>,
    ) -> Result<(), Stopped> {
        let Some((closure, is_closed)) = self.close(parent, added)? else { return Ok(()) };
        if is_closed && !closure.paths.is_empty() {
            self.job.report(&closure.position, self.to_result(&closure))?;
        }
        let closure = Arc::new(closure);
        for &path in closure.others.iter().filter(|&&path| Some(path) > added) {
            if self.paths[path]
                .prefix
                .is_none_or(|prefix| closure.paths.binary_search(&prefix).is_ok())
            {
                let search = Arc::clone(&self);
                let closure = Arc::clone(&closure);
                let job = self.job;
                scope.spawn(move |scope| {
                    job.stop_on_error(search.visit(&closure, Some(path), scope))
                });
            }
        }
        Ok(())
    }

    /// Computes the closure, and whether each further edge would lower its support. Returns `None`
    /// if another branch of the search visits this closure, or if all its roots have the same kind
    /// of parent, so that neither it nor its descendants are closed.
    fn close(
        &self,
        parent: &Closure,
        added: Option<usize>,
    ) -> Result<Option<(Closure, bool)>, Stopped> {
        let mut roots = parent.roots.clone();
        if let Some(path) = added {
            roots.intersect_with(&self.paths[path].roots);
        }
        let sets = parent.others.len() + self.parent_groups.len();
        self.job.spend(100 + parent.paths.len() + sets * (1 + self.set_words() / 8))?;
        let earlier = parent.others.iter().take_while(|&&path| Some(path) < added);
        if earlier
            .map(|&path| &self.paths[path].roots)
            .chain(&self.parent_groups)
            .any(|it| roots.is_subset(it))
        {
            return Ok(None);
        }
        let support = self.support(roots.ones());
        let mut steps = 0;
        let mut support_within = |set: &FixedBitSet| {
            let mut shared = roots.clone();
            shared.intersect_with(set);
            steps += 4 + self.set_words() / 4 + shared.count_ones(..) / 2;
            self.support(shared.ones())
        };
        let mut is_closed = self
            .parent_groups
            .iter()
            .all(|parent_groups| support_within(parent_groups).count < support.count);
        let mut paths = parent.paths.clone();
        let mut others = Vec::new();
        for &path in &parent.others {
            if roots.is_subset(&self.paths[path].roots) {
                paths.push(path);
            } else {
                let within = support_within(&self.paths[path].roots);
                is_closed &= within.count < support.count;
                others.extend(within.is_frequent(self.job.search).then_some(path));
            }
        }
        paths.sort();
        let memory = parent.memory + 2 * (paths.len() + others.len()) + self.set_words();
        self.job.check_memory(memory)?;
        self.job.spend(steps)?;
        let position =
            parent.position.iter().copied().chain(added.map(|path| path as u32)).collect();
        let closure = Closure { roots, paths, others, position, memory };
        Ok(support.is_frequent(self.job.search).then_some((closure, is_closed)))
    }

    fn to_result(&self, Closure { roots, paths, .. }: &Closure) -> FrequentPattern {
        let mut graphs: Vec<u32> = roots.ones().map(|root| self.graphs[root]).collect();
        graphs.dedup();
        let mut pattern = Graph { labels: vec![self.label], edges: vec![] };
        let mut weights = Vec::with_capacity(paths.len() * graphs.len());
        for path in paths.iter().map(|&path| &self.paths[path]) {
            let from =
                path.prefix.map_or(0, |prefix| 1 + paths.partition_point(|&it| it < prefix)) as u32;
            let to = pattern.labels.len() as u32;
            let (label, end_label) = path.hop;
            pattern.edges.push(Edge { from, to, label, weight: 1.0 });
            pattern.labels.push(end_label);
            let ends = path.ends.iter().filter(|&&(root, _)| roots.contains(root as usize));
            let ends: Vec<&Vertex> = ends.map(|&(_, end)| &self.forest.0[end as usize]).collect();
            for ends in ends.chunk_by(|a, b| a.graph == b.graph) {
                weights.push(ends.iter().map(|end| end.weight).sum::<f64>() / ends.len() as f64);
            }
        }
        FrequentPattern::new(pattern, graphs, weights)
    }

    fn support(&self, roots: impl Iterator<Item = usize>) -> Support {
        Support::of(roots.map(|root| self.graphs[root]))
    }

    fn set_of(&self, roots: impl IntoIterator<Item = usize>) -> FixedBitSet {
        let mut set = FixedBitSet::with_capacity(self.graphs.len());
        set.extend(roots);
        set
    }

    /// The size of a set of roots, in 32-bit words.
    fn set_words(&self) -> usize {
        self.graphs.len().div_ceil(32)
    }
}

//! Closed patterns in directed trees whose siblings differ, as those of calling contexts do.
//!
//! There a pattern is a root's label and a set of paths below it, and it fits at a vertex in one way
//! at most. So the task is one of closed sets, and Uno's LCM jumps from one to the next, where
//! gSpan would add a thousand shared edges one by one.

use std::collections::BTreeMap;
use std::sync::Arc;

use fixedbitset::FixedBitSet;
use rayon::Scope;
use rustc_hash::FxHashSet;

use crate::search::{Job, Stopped, Support};
use crate::{Edge, Found, Graph};

/// The label of an edge, and that of the vertex at its far end.
type Hop = (u32, u32);

struct Vertex {
    graph: u32,
    label: u32,
    above: Option<Hop>,
    /// Of the edge that leads here.
    weight: f64,
    below: Vec<(Hop, u32)>,
}

pub(crate) struct Forest(Vec<Vertex>);

impl Forest {
    /// `None` unless the graphs are such trees.
    pub(crate) fn of(graphs: &[Graph]) -> Option<Self> {
        let mut vertices = Vec::new();
        for (number, graph) in (0..).zip(graphs) {
            let first = vertices.len() as u32;
            let vertex =
                |&label| Vertex { graph: number, label, above: None, weight: 0.0, below: vec![] };
            vertices.extend(graph.labels.iter().map(vertex));
            let mut hops = FxHashSet::default();
            for edge in &graph.edges {
                let hop = (edge.label, graph.label(edge.to));
                let child = &mut vertices[(first + edge.to) as usize];
                let had_parent = child.above.replace((edge.label, graph.label(edge.from)));
                if had_parent.is_some() || !hops.insert((edge.from, hop)) {
                    return None;
                }
                child.weight = edge.weight;
                vertices[(first + edge.from) as usize].below.push((hop, first + edge.to));
            }
        }
        // A cycle is out of reach from every root.
        let mut pending: Vec<&Vertex> = vertices.iter().filter(|it| it.above.is_none()).collect();
        let mut reached = 0;
        while let Some(vertex) = pending.pop() {
            reached += 1;
            pending.extend(vertex.below.iter().map(|&(_, child)| &vertices[child as usize]));
        }
        (reached == vertices.len()).then_some(Self(vertices))
    }
}

/// A frequent path down from the roots of a [`Family`].
struct Path {
    /// The path that is one edge shorter, which comes earlier.
    stem: Option<usize>,
    hop: Hop,
    roots: FixedBitSet,
    /// For each of those roots, in order, the vertex where the path ends.
    ends: Vec<(u32, u32)>,
}

/// The vertices of one label, as roots of patterns.
struct Family<'a> {
    forest: &'a Forest,
    job: &'a Job<'a>,
    label: u32,
    /// The graph of each root.
    graphs: Vec<u32>,
    /// Sets of roots that have the same kind of parent.
    kin: Vec<FixedBitSet>,
    paths: Vec<Path>,
}

/// The largest pattern that some roots share.
struct Closure {
    roots: FixedBitSet,
    paths: Vec<usize>,
    /// The paths that enough of the roots have, but not all.
    others: Vec<usize>,
    trail: Vec<u32>,
    held: usize,
}

pub(crate) fn mine(forest: &Forest, job: &Job) {
    let mut by_label: BTreeMap<u32, Vec<u32>> = BTreeMap::new();
    for (number, vertex) in (0..).zip(&forest.0).filter(|(_, vertex)| !vertex.below.is_empty()) {
        by_label.entry(vertex.label).or_default().push(number);
    }
    rayon::scope(|scope| {
        for (label, roots) in by_label {
            scope.spawn(move |scope| job.note(Family::start(forest, job, label, &roots, scope)));
        }
    });
}

impl<'a> Family<'a> {
    fn start(
        forest: &'a Forest,
        job: &'a Job,
        label: u32,
        roots: &[u32],
        scope: &Scope<'a>,
    ) -> Result<(), Stopped> {
        let vertex = |number: u32| &forest.0[number as usize];
        let graphs = roots.iter().map(|&root| vertex(root).graph).collect();
        let mut family = Self { forest, job, label, graphs, kin: vec![], paths: vec![] };
        let mut kin: BTreeMap<Hop, Vec<usize>> = BTreeMap::new();
        for (place, &root) in roots.iter().enumerate() {
            if let Some(hop) = vertex(root).above {
                kin.entry(hop).or_default().push(place);
            }
        }
        if kin.values().any(|places| places.len() == roots.len()) {
            return Ok(());
        }
        job.hold(kin.len() * family.words())?;
        family.kin = kin.into_values().map(|places| family.set_of(places)).collect();
        let held = family.find_paths(roots)?;
        let (roots, others) = (family.set_of(0..roots.len()), (0..family.paths.len()).collect());
        let everything = Closure { roots, paths: vec![], others, trail: vec![label], held };
        Arc::new(family).visit(&everything, None, scope)
    }

    /// Returns the words that they take.
    fn find_paths(&mut self, roots: &[u32]) -> Result<usize, Stopped> {
        let starts: Vec<(u32, u32)> = (0..).zip(roots.iter().copied()).collect();
        let (mut stem, mut held) = (None::<usize>, 0);
        while let Some(ends) = stem.map_or(Some(&starts), |it| Some(&self.paths.get(it)?.ends)) {
            let mut longer: BTreeMap<Hop, Vec<(u32, u32)>> = BTreeMap::new();
            for &(root, end) in ends {
                for &(hop, child) in &self.forest.0[end as usize].below {
                    longer.entry(hop).or_default().push((root, child));
                }
            }
            for (hop, ends) in longer {
                let places = || ends.iter().map(|&(root, _)| root as usize);
                self.job.spend(4 * ends.len() + self.words())?;
                if self.support(places()).suffices(self.job.search) {
                    held += 2 * ends.len() + self.words();
                    self.job.hold(held)?;
                    self.paths.push(Path { stem, hop, roots: self.set_of(places()), ends });
                }
            }
            stem = Some(stem.map_or(0, |stem| stem + 1));
        }
        Ok(held)
    }

    /// Goes on from `parent` to those of its roots that have the path `added`.
    fn visit(
        self: Arc<Self>,
        parent: &Closure,
        added: Option<usize>,
        scope: &Scope<'a>,
    ) -> Result<(), Stopped> {
        let Some((closure, is_closed)) = self.close(parent, added)? else { return Ok(()) };
        if is_closed && !closure.paths.is_empty() {
            self.job.report(&closure.trail, self.found(&closure))?;
        }
        let closure = Arc::new(closure);
        for &path in closure.others.iter().filter(|&&path| Some(path) > added) {
            if self.paths[path].stem.is_none_or(|stem| closure.paths.binary_search(&stem).is_ok()) {
                let (family, closure, job) = (Arc::clone(&self), Arc::clone(&closure), self.job);
                scope.spawn(move |scope| job.note(family.visit(&closure, Some(path), scope)));
            }
        }
        Ok(())
    }

    /// `None` if another branch meets this closure, or if it and all beyond it can grow upwards.
    /// Otherwise also whether every further edge would cost it a graph.
    fn close(
        &self,
        parent: &Closure,
        added: Option<usize>,
    ) -> Result<Option<(Closure, bool)>, Stopped> {
        let mut roots = parent.roots.clone();
        if let Some(path) = added {
            roots.intersect_with(&self.paths[path].roots);
        }
        let sets = parent.others.len() + self.kin.len();
        self.job.spend(100 + parent.paths.len() + sets * (1 + self.words() / 8))?;
        let earlier = parent.others.iter().take_while(|&&path| Some(path) < added);
        if earlier
            .map(|&path| &self.paths[path].roots)
            .chain(&self.kin)
            .any(|it| roots.is_subset(it))
        {
            return Ok(None);
        }
        let support = self.support(roots.ones());
        let mut steps = 0;
        let mut support_within = |set: &FixedBitSet| {
            let mut shared = roots.clone();
            shared.intersect_with(set);
            steps += 4 + self.words() / 4 + shared.count_ones(..) / 2;
            self.support(shared.ones())
        };
        let mut is_closed = self.kin.iter().all(|kin| support_within(kin).count < support.count);
        let (mut paths, mut others) = (parent.paths.clone(), Vec::new());
        for &path in &parent.others {
            if roots.is_subset(&self.paths[path].roots) {
                paths.push(path);
            } else {
                let within = support_within(&self.paths[path].roots);
                is_closed &= within.count < support.count;
                others.extend(within.suffices(self.job.search).then_some(path));
            }
        }
        paths.sort();
        let held = parent.held + 2 * (paths.len() + others.len()) + self.words();
        self.job.hold(held)?;
        self.job.spend(steps)?;
        let trail = parent.trail.iter().copied().chain(added.map(|path| path as u32)).collect();
        let closure = Closure { roots, paths, others, trail, held };
        Ok(support.suffices(self.job.search).then_some((closure, is_closed)))
    }

    fn found(&self, Closure { roots, paths, .. }: &Closure) -> Found {
        let mut graphs: Vec<u32> = roots.ones().map(|root| self.graphs[root]).collect();
        graphs.dedup();
        let mut pattern = Graph { labels: vec![self.label], edges: vec![] };
        let mut weights = Vec::with_capacity(paths.len() * graphs.len());
        for path in paths.iter().map(|&path| &self.paths[path]) {
            let from =
                path.stem.map_or(0, |stem| 1 + paths.partition_point(|&it| it < stem)) as u32;
            let (to, (label, end_label)) = (pattern.labels.len() as u32, path.hop);
            pattern.edges.push(Edge { from, to, label, weight: 1.0 });
            pattern.labels.push(end_label);
            let ends = path.ends.iter().filter(|&&(root, _)| roots.contains(root as usize));
            let ends: Vec<&Vertex> = ends.map(|&(_, end)| &self.forest.0[end as usize]).collect();
            for ends in ends.chunk_by(|a, b| a.graph == b.graph) {
                weights.push(ends.iter().map(|end| end.weight).sum::<f64>() / ends.len() as f64);
            }
        }
        Found::new(pattern, graphs, weights)
    }

    fn support(&self, roots: impl Iterator<Item = usize>) -> Support {
        Support::of(roots.map(|root| self.graphs[root]))
    }

    fn set_of(&self, roots: impl IntoIterator<Item = usize>) -> FixedBitSet {
        let mut set = FixedBitSet::with_capacity(self.graphs.len());
        set.extend(roots);
        set
    }

    fn words(&self) -> usize {
        self.graphs.len().div_ceil(32)
    }
}

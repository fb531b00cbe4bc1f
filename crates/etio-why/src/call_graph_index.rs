//! Maps the methods of a Java call graph to the files and lines of one revision.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use etio_callgraph::{Algorithm, CallGraph, Edge, EdgeKind, Method};
use etio_git::{Id, Repository};

use crate::error::Result;

pub(crate) struct CallGraphIndex<'g> {
    pub(crate) graph: &'g CallGraph,
    /// The repository path for each source name. A class file only names its source relative to the
    /// root of its package tree.
    paths: HashMap<&'g str, PathBuf>,
}

impl<'g> CallGraphIndex<'g> {
    pub(crate) fn new(graph: &'g CallGraph, repository: &Repository, tree: Id) -> Result<Self> {
        let files = repository.files(tree)?;
        let mut by_name: HashMap<Option<&OsStr>, Vec<&Path>> = HashMap::new();
        files.iter().for_each(|it| by_name.entry(it.path.file_name()).or_default().push(&it.path));
        let mut paths = HashMap::new();
        for source in graph.methods.iter().filter_map(|method| method.file.as_deref()) {
            let Some(same_name) = by_name.get(&Path::new(source).file_name()) else { continue };
            // A source file need not be in the directory of its package.
            let only = (same_name.len() == 1).then(|| &same_name[0]);
            if let Some(&path) = same_name.iter().find(|path| path.ends_with(source)).or(only) {
                paths.entry(source).or_insert_with(|| path.to_owned());
            }
        }
        Ok(Self { graph, paths })
    }

    /// The method's file, and the lines that contain its code.
    pub(crate) fn place(&self, method: &Method) -> Option<(&Path, RangeInclusive<u32>)> {
        Some((self.paths.get(method.file.as_deref()?)?, method.line?..=method.last_line?))
    }

    /// The methods with code on any of these lines.
    pub(crate) fn methods_at(&self, path: &Path, lines: RangeInclusive<u32>) -> Vec<&'g Method> {
        let is_there = |method: &&Method| {
            self.place(method).is_some_and(|(file, own)| {
                file == path && own.start() <= lines.end() && lines.start() <= own.end()
            })
        };
        self.graph.methods.iter().filter(is_there).collect()
    }

    /// The edges worth following. In a graph built from types alone, almost every call into a
    /// library seems to call back into everything, so such callbacks are left out.
    pub(crate) fn calls(&self) -> impl Iterator<Item = &'g Edge> {
        let is_by_types = matches!(self.graph.algorithm, Algorithm::Rta | Algorithm::Cha);
        self.graph.edges.iter().filter(move |edge| match edge.kind {
            EdgeKind::Direct | EdgeKind::Observed => true,
            kind => kind.is_callback() && !is_by_types && !edge.unrefined,
        })
    }
}

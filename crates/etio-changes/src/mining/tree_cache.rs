//! Parses the files of a revision incrementally, from the cached trees of earlier revisions.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use etio_syntax::{Language, Limits, Tree};
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::FilePair;

/// The maximum total size of the sources whose trees are cached. A tree takes about fifty times the
/// size of its source.
const MAX_CACHED_BYTES: usize = 8 << 20;
const MAX_CACHED_TREES: usize = 4000;
/// Larger files are not cached. An incremental parse takes fewer steps than a full one, so whether
/// a large file reaches the parser's limit would depend on what other threads had cached.
const MAX_CACHED_FILE_SIZE: usize = 1 << 20;
/// A run with at most this many revisions cannot keep every thread busy, so the files of each
/// revision are parsed in parallel too.
const FEW_REVISIONS: usize = 32;

/// The latest tree of each recently changed file, shared by the threads, which work on neighbouring
/// revisions. The cache cannot affect results, since a tree does not depend on the one it came
/// from.
pub(super) struct TreeCache {
    limits: Limits,
    /// The trees, with that of the least recently changed file first.
    cached: Mutex<VecDeque<CachedTree>>,
    /// The threads that parse files in parallel. Rayon's global pool is not used because it would
    /// not survive a `fork` of the caller.
    pool: Option<ThreadPool>,
}

struct CachedTree {
    path: String,
    revision: usize,
    tree: Arc<Tree>,
    bytes: usize,
}

pub(super) struct Parsed<'p> {
    pub pair: &'p FilePair,
    pub old: Arc<Tree>,
    pub new: Arc<Tree>,
}

struct ParseJob<'p> {
    revision: usize,
    pair: &'p FilePair,
    language: &'static Language,
    texts: &'p [String; 2],
    has_room: bool,
}

impl TreeCache {
    pub(super) fn new(limits: Limits, revisions: usize) -> Self {
        let pool = || ThreadPoolBuilder::new().num_threads(rayon::current_num_threads()).build();
        let pool = (revisions <= FEW_REVISIONS).then(pool).and_then(Result::ok);
        Self { limits, cached: Mutex::default(), pool }
    }

    pub(super) fn parse<'p>(&self, revision: usize, pairs: &'p [FilePair]) -> Vec<Parsed<'p>> {
        let mut jobs = Vec::new();
        let mut bytes = 0;
        for pair in pairs {
            let (Some(texts), Some(language)) = (&pair.texts, pair.language()) else { continue };
            bytes += texts[1].len();
            jobs.push(ParseJob {
                revision,
                pair,
                language,
                texts,
                has_room: bytes <= MAX_CACHED_BYTES,
            });
        }
        match &self.pool {
            Some(pool) => pool.install(|| jobs.into_par_iter().map(|job| self.run(job)).collect()),
            None => jobs.into_iter().map(|job| self.run(job)).collect(),
        }
    }

    fn run<'p>(&self, job: ParseJob<'p>) -> Parsed<'p> {
        let ParseJob { revision, pair, language, texts: [old_text, new_text], has_room } = job;
        let earlier = self
            .find(&pair.old_path)
            .filter(|tree| tree.language() == language && self.is_far_from_limits(old_text));
        // In a directory of pairs every path is new, and no tree would ever be asked for again.
        let may_recur = earlier.is_some() || pair.old_path == pair.new_path;
        let mut old = match earlier {
            Some(tree) if tree.source() == old_text => tree,
            Some(tree) => Arc::new(tree.revise(old_text)),
            None => Arc::new(Tree::parse_within(self.limits, language, old_text)),
        };
        let mut new = Arc::new(old.revise(new_text));
        if let Some(lines) = new.in_the_form_of(&old) {
            new = Arc::new(lines);
        } else if let Some(lines) = old.in_the_form_of(&new) {
            old = Arc::new(lines);
        } else if has_room && may_recur && self.is_far_from_limits(new_text) {
            self.insert(pair, revision, &new);
        }
        // A large revision keeps all its trees in memory at once, so they should be small.
        [&mut old, &mut new].into_iter().filter_map(Arc::get_mut).for_each(Tree::shrink);
        Parsed { pair, old, new }
    }

    fn is_far_from_limits(&self, text: &str) -> bool {
        let usual = Limits::default();
        text.len() <= MAX_CACHED_FILE_SIZE
            && self.limits.source_bytes >= usual.source_bytes
            && self.limits.parser_steps_per_byte >= usual.parser_steps_per_byte
    }

    fn lock(&self) -> MutexGuard<'_, VecDeque<CachedTree>> {
        self.cached.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn find(&self, path: &str) -> Option<Arc<Tree>> {
        self.lock().iter().rfind(|it| it.path == path).map(|it| it.tree.clone())
    }

    fn insert(&self, pair: &FilePair, revision: usize, tree: &Arc<Tree>) {
        // Freeing a tree is slow. This list is declared before the lock guard so that the trees are
        // freed after the lock is released.
        let mut dropped = Vec::new();
        let mut cached = self.lock();
        for path in [&pair.old_path, &pair.new_path] {
            let Some(at) = cached.iter().rposition(|it| it.path == *path) else { continue };
            if cached[at].revision > revision {
                return;
            }
            dropped.extend(cached.remove(at));
        }
        let path = pair.new_path.clone();
        let bytes = tree.source().len();
        cached.push_back(CachedTree { path, revision, tree: tree.clone(), bytes });
        let mut total: usize = cached.iter().map(|it| it.bytes).sum();
        while (total > MAX_CACHED_BYTES || cached.len() > MAX_CACHED_TREES)
            && let Some(oldest) = cached.pop_front()
        {
            total -= oldest.bytes;
            dropped.push(oldest);
        }
    }
}

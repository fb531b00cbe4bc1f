//! Parsing a revision's files from the trees that earlier revisions left.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use etio_syntax::{Language, Limits, Tree};
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::FilePair;

/// How much source the trees are kept of. A tree takes some fifty times its source.
const KEPT_BYTES: usize = 8 << 20;
const KEPT_TREES: usize = 4000;
/// Revising takes fewer steps than parsing. So a file near the parser's limit is always parsed
/// anew, or whether it meets the limit would depend on what other threads had left.
const MAX_KEPT_FILE_SIZE: usize = 1 << 20;
/// So few revisions cannot keep every thread busy, so their files are parsed side by side.
const FEW_REVISIONS: usize = 32;

/// The latest tree of each recently changed file. Threads work on neighbouring revisions, and
/// share them. A tree is the same whichever other one it was made from.
pub(super) struct Trees {
    limits: Limits,
    /// Least recently changed first.
    kept: Mutex<VecDeque<Kept>>,
    /// For parsing side by side. Rayon's global pool would not survive a `fork` of the caller.
    helpers: Option<ThreadPool>,
}

struct Kept {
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

struct Job<'p> {
    revision: usize,
    pair: &'p FilePair,
    language: &'static Language,
    texts: &'p [String; 2],
    has_room: bool,
}

impl Trees {
    pub(super) fn new(limits: Limits, revisions: usize) -> Self {
        let pool = || ThreadPoolBuilder::new().num_threads(rayon::current_num_threads()).build();
        let helpers = (revisions <= FEW_REVISIONS).then(pool).and_then(Result::ok);
        Self { limits, kept: Mutex::default(), helpers }
    }

    pub(super) fn parse<'p>(&self, revision: usize, pairs: &'p [FilePair]) -> Vec<Parsed<'p>> {
        let (mut jobs, mut bytes) = (Vec::new(), 0);
        for pair in pairs {
            let (Some(texts), Some(language)) = (&pair.texts, pair.language()) else { continue };
            bytes += texts[1].len();
            jobs.push(Job { revision, pair, language, texts, has_room: bytes <= KEPT_BYTES });
        }
        match &self.helpers {
            Some(pool) => pool.install(|| jobs.into_par_iter().map(|job| self.run(job)).collect()),
            None => jobs.into_iter().map(|job| self.run(job)).collect(),
        }
    }

    fn run<'p>(&self, job: Job<'p>) -> Parsed<'p> {
        let Job { revision, pair, language, texts: [old_text, new_text], has_room } = job;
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
            self.keep(pair, revision, &new);
        }
        // A large revision holds all its trees at once.
        [&mut old, &mut new].into_iter().filter_map(Arc::get_mut).for_each(Tree::shrink);
        Parsed { pair, old, new }
    }

    fn is_far_from_limits(&self, text: &str) -> bool {
        let usual = Limits::default();
        text.len() <= MAX_KEPT_FILE_SIZE
            && self.limits.source_bytes >= usual.source_bytes
            && self.limits.parser_steps_per_byte >= usual.parser_steps_per_byte
    }

    fn lock(&self) -> MutexGuard<'_, VecDeque<Kept>> {
        self.kept.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn find(&self, path: &str) -> Option<Arc<Tree>> {
        self.lock().iter().rfind(|it| it.path == path).map(|it| it.tree.clone())
    }

    fn keep(&self, pair: &FilePair, revision: usize, tree: &Arc<Tree>) {
        // Freeing a tree takes a while. This is dropped after the lock.
        let mut dropped = Vec::new();
        let mut kept = self.lock();
        for path in [&pair.old_path, &pair.new_path] {
            let Some(at) = kept.iter().rposition(|it| it.path == *path) else { continue };
            if kept[at].revision > revision {
                return;
            }
            dropped.extend(kept.remove(at));
        }
        let (path, bytes) = (pair.new_path.clone(), tree.source().len());
        kept.push_back(Kept { path, revision, tree: tree.clone(), bytes });
        let mut total: usize = kept.iter().map(|it| it.bytes).sum();
        while (total > KEPT_BYTES || kept.len() > KEPT_TREES)
            && let Some(oldest) = kept.pop_front()
        {
            total -= oldest.bytes;
            dropped.push(oldest);
        }
    }
}

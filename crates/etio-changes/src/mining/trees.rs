//! Parsing a revision's files from the trees that earlier revisions left.

use std::collections::VecDeque;

use etio_syntax::{Language, Limits, Tree};
use rayon::prelude::*;

use crate::FilePair;

/// How much source a thread keeps the trees of. A tree takes some fifty times its source.
const KEPT_BYTES: usize = 2 << 20;
const KEPT_TREES: usize = 1000;
/// A revision with more files than this would hold up the output if one thread parsed it alone.
const MANY_FILES: usize = 32;

pub(super) struct Trees {
    limits: Limits,
    /// The latest tree of some paths, least recently changed first.
    kept: VecDeque<(String, Tree)>,
    kept_bytes: usize,
}

pub(super) struct Parsed<'p> {
    pub pair: &'p FilePair,
    pub old: Tree,
    pub new: Tree,
    is_worth_keeping: bool,
}

struct Job<'p> {
    pair: &'p FilePair,
    language: &'static Language,
    texts: &'p [String; 2],
    earlier: Option<Tree>,
    is_worth_keeping: bool,
}

impl Trees {
    pub(super) fn new(limits: Limits) -> Self {
        Self { limits, kept: VecDeque::new(), kept_bytes: 0 }
    }

    pub(super) fn parse<'p>(&mut self, pairs: &'p [FilePair]) -> Vec<Parsed<'p>> {
        let (mut jobs, mut bytes) = (Vec::new(), 0);
        for pair in pairs {
            let (Some(texts), Some(language)) = (&pair.texts, pair.language()) else { continue };
            bytes += texts[1].len();
            let earlier = self.take(&pair.old_path).filter(|tree| tree.language() == language);
            jobs.push(Job {
                pair,
                language,
                texts,
                earlier,
                is_worth_keeping: bytes <= KEPT_BYTES,
            });
        }
        let limits = self.limits;
        match jobs.len() {
            ..=MANY_FILES => jobs.into_iter().map(|job| job.run(limits)).collect(),
            _ => jobs.into_par_iter().map(|job| job.run(limits)).collect(),
        }
    }

    pub(super) fn keep(&mut self, parsed: Vec<Parsed>) {
        for Parsed { pair, new, .. } in parsed.into_iter().filter(|it| it.is_worth_keeping) {
            self.kept_bytes += new.source().len();
            self.kept.push_back((pair.new_path.clone(), new));
        }
        while (self.kept_bytes > KEPT_BYTES || self.kept.len() > KEPT_TREES)
            && let Some((_, oldest)) = self.kept.pop_front()
        {
            self.kept_bytes -= oldest.source().len();
        }
    }

    fn take(&mut self, path: &str) -> Option<Tree> {
        let (_, tree) = self.kept.remove(self.kept.iter().rposition(|kept| kept.0 == path)?)?;
        self.kept_bytes -= tree.source().len();
        Some(tree)
    }
}

impl<'p> Job<'p> {
    fn run(self, limits: Limits) -> Parsed<'p> {
        let Self { pair, language, texts: [old_text, new_text], earlier, is_worth_keeping } = self;
        let old = match earlier {
            Some(tree) if tree.source() == old_text => tree,
            Some(tree) => tree.revise(old_text),
            None => Tree::parse_within(limits, language, old_text),
        };
        let new = old.revise(new_text);
        // A list of lines is no tree for the next revision to start from.
        let warning = new.warning();
        let (mut old, mut new) = Tree::comparable(old, new);
        let is_worth_keeping = is_worth_keeping && new.warning() == warning;
        old.shrink();
        if !is_worth_keeping {
            new.shrink();
        }
        Parsed { pair, old, new, is_worth_keeping }
    }
}

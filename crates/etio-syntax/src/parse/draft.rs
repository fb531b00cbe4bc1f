//! Nodes while they can still be rearranged, and their passage into a tree's flat storage.

use std::hash::BuildHasher;
use std::mem;
use std::ops::{Index, IndexMut, Range};

use rustc_hash::FxBuildHasher;
use smol_str::{SmolStr, format_smolstr};

use super::spelling::is_word;
use super::tokens::CountedToken;
use crate::tree::Entry;
use crate::{Kind, Role};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct DraftId(usize);

pub(super) struct Draft<'e> {
    pub kind: Kind,
    /// Unknown until the parent is finished, unless the table gives it.
    pub role: Option<Role>,
    pub is_callee: bool,
    pub label: SmolStr,
    /// Where in the source the label ends, if it was read from there.
    pub label_end: usize,
    pub span: Range<usize>,
    pub children: Vec<DraftId>,
    /// The same code in an earlier tree. If there is any, it is copied in place of this draft.
    pub copy_of: &'e [Entry],
}

impl Draft<'_> {
    pub(super) fn new(kind: Kind, span: Range<usize>) -> Self {
        Self::leaf(kind, span, SmolStr::default())
    }

    pub(super) fn leaf(kind: Kind, span: Range<usize>, label: impl Into<SmolStr>) -> Self {
        let (label, children) = (label.into(), Vec::new());
        Self {
            kind,
            role: None,
            is_callee: false,
            label,
            label_end: 0,
            span,
            children,
            copy_of: &[],
        }
    }

    /// Words are kept apart by a space, and a symbol clings to a word: `is not`, `panic!`.
    pub(super) fn extend_label(&mut self, more: &str) {
        let apart = self.label.ends_with(is_word) && more.starts_with(is_word);
        self.label = match (self.label.is_empty(), apart) {
            (true, _) => more.into(),
            (false, true) => format_smolstr!("{} {more}", self.label),
            (false, false) => format_smolstr!("{}{more}", self.label),
        };
    }
}

#[derive(Default)]
pub(super) struct Drafts<'e>(Vec<Draft<'e>>);

impl<'e> Drafts<'e> {
    pub(super) fn add(&mut self, draft: Draft<'e>) -> DraftId {
        self.0.push(draft);
        DraftId(self.0.len() - 1)
    }

    /// Everything below `root` in preorder, with sizes and hashes. Each token goes into one hash.
    pub(super) fn into_entries(
        mut self,
        root: Draft<'e>,
        mut tokens: &[CountedToken],
    ) -> Vec<Entry> {
        let copied: usize = self.0.iter().map(|draft| draft.copy_of.len()).sum();
        let mut entries = Vec::with_capacity(self.0.len() + copied + 1);
        let mut unsealed = Vec::new();
        let mut pending = vec![(self.add(root), 0)];
        let mut open: Vec<usize> = Vec::new();
        while let Some((id, parent)) = pending.pop() {
            while let Some(finished) = open.pop_if(|last| *last != parent) {
                close(&mut entries[finished], &mut tokens);
            }
            let (draft, index) = (&mut self[id], entries.len());
            let (role, to_parent) = (draft.role.unwrap_or(Role::Root), (index - parent) as u32);
            let (start, end) = (draft.span.start as u32, draft.span.end as u32);
            let tokens_before = take_tokens(&mut tokens, draft.span.start);
            if let Some(first) = draft.copy_of.first() {
                entries.extend(draft.copy_of.iter().map(|entry| Entry {
                    start: entry.start - first.start + start,
                    end: entry.end - first.start + start,
                    ..entry.clone()
                }));
                (entries[index].role, entries[index].to_parent) = (role, to_parent);
                entries[index].tokens_before = tokens_before;
            } else {
                let (kind, label) = (draft.kind, mem::take(&mut draft.label));
                entries.push(Entry {
                    kind,
                    role,
                    label,
                    start,
                    end,
                    to_parent,
                    size: 1,
                    tokens_before,
                    closing_tokens: 0,
                    hash: 0,
                });
                open.push(index);
                unsealed.push((index, draft.children.len()));
                pending.extend(draft.children.iter().rev().map(|&child| (child, index)));
            }
        }
        for &finished in open[1..].iter().rev() {
            close(&mut entries[finished], &mut tokens);
        }
        entries[0].closing_tokens = take_tokens(&mut tokens, usize::MAX);
        for (index, children) in unsealed.into_iter().rev() {
            seal(&mut entries[index..], children);
        }
        entries
    }
}

fn close(entry: &mut Entry, tokens: &mut &[CountedToken]) {
    entry.closing_tokens = take_tokens(tokens, entry.end as usize);
}

/// Removes the first tokens, those that start before a byte, and gives their hash.
fn take_tokens(tokens: &mut &[CountedToken], end: usize) -> u32 {
    let mut hash = 0;
    while let Some((first, rest)) = tokens.split_first()
        && first.start < end
    {
        hash = mix(hash, FxBuildHasher.hash_one(&first.text));
        *tokens = rest;
    }
    hash as u32
}

/// Gives the first entry its size and hash. Its children have theirs already.
fn seal(entries: &mut [Entry], children: usize) {
    let Entry { kind, ref label, closing_tokens, .. } = entries[0];
    // A literal's label is as written, and its token has the value.
    let label = if kind == Kind::Literal { 0 } else { FxBuildHasher.hash_one(label) };
    let mut hash = mix(kind as u64 | u64::from(closing_tokens) << 8, label);
    let mut size = 1;
    for _ in 0..children {
        let child = &entries[size as usize];
        hash = mix(mix(hash, child.role as u64 | u64::from(child.tokens_before) << 8), child.hash);
        size += child.size;
    }
    (entries[0].size, entries[0].hash) = (size, hash);
}

/// Equal hashes are taken for equal code, so every input bit must reach every output bit.
fn mix(state: u64, value: u64) -> u64 {
    const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
    let product = u128::from(state.wrapping_add(1).wrapping_mul(ODD) ^ value) * u128::from(ODD);
    product as u64 ^ (product >> 64) as u64
}

impl<'e> Index<DraftId> for Drafts<'e> {
    type Output = Draft<'e>;

    fn index(&self, id: DraftId) -> &Draft<'e> {
        &self.0[id.0]
    }
}

impl IndexMut<DraftId> for Drafts<'_> {
    fn index_mut(&mut self, id: DraftId) -> &mut Self::Output {
        &mut self.0[id.0]
    }
}

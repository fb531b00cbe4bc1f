//! Nodes under construction, which can still be rearranged, and their conversion to the flat
//! entries of a tree.

use std::hash::BuildHasher;
use std::mem;
use std::ops::{Index, IndexMut, Range};

use rustc_hash::FxBuildHasher;
use smol_str::{SmolStr, format_smolstr};

use super::tokens::CountedToken;
use super::whitespace::is_word;
use crate::tree::Entry;
use crate::{Kind, Role};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct BuilderId(usize);

pub(super) struct NodeBuilder<'e> {
    pub kind: Kind,
    /// Unless the table gives the role, it is `None` until the parent is finished.
    pub role: Option<Role>,
    pub is_callee: bool,
    pub label: SmolStr,
    /// Where in the source the label ends, if it was read from there.
    pub label_end: usize,
    pub span: Range<usize>,
    pub children: Vec<BuilderId>,
    /// The entries of the same code in an earlier tree. If not empty, they are copied instead.
    pub copy_of: &'e [Entry],
}

impl NodeBuilder<'_> {
    pub(super) fn new(kind: Kind, span: Range<usize>) -> Self {
        Self::leaf(kind, span, SmolStr::default())
    }

    pub(super) fn leaf(kind: Kind, span: Range<usize>, label: impl Into<SmolStr>) -> Self {
        let label = label.into();
        let children = Vec::new();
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

    /// Appends to the label, with a space only between two words: `is not`, but `panic!`.
    pub(super) fn extend_label(&mut self, more: &str) {
        let apart = self.label.ends_with(is_word) && more.starts_with(is_word);
        self.label = match (self.label.is_empty(), apart) {
            (true, _) => more.into(),
            (false, true) => format_smolstr!("{} {more}", self.label),
            (false, false) => format_smolstr!("{}{more}", self.label),
        };
    }
}

/// Owns all nodes under construction. They refer to their children by id.
#[derive(Default)]
pub(super) struct NodeArena<'e>(Vec<NodeBuilder<'e>>);

impl<'e> NodeArena<'e> {
    pub(super) fn add(&mut self, builder: NodeBuilder<'e>) -> BuilderId {
        self.0.push(builder);
        BuilderId(self.0.len() - 1)
    }

    /// Flattens the tree below `root` into preorder, and computes sizes and hashes. Each token goes
    /// into the hash of exactly one node.
    pub(super) fn into_entries(
        mut self,
        root: NodeBuilder<'e>,
        mut tokens: &[CountedToken],
    ) -> Vec<Entry> {
        let copied: usize = self.0.iter().map(|builder| builder.copy_of.len()).sum();
        let mut entries = Vec::with_capacity(self.0.len() + copied + 1);
        let mut unhashed = Vec::new();
        let mut pending = vec![(self.add(root), 0)];
        let mut open: Vec<usize> = Vec::new();
        while let Some((id, parent)) = pending.pop() {
            while let Some(finished) = open.pop_if(|last| *last != parent) {
                set_closing_tokens(&mut entries[finished], &mut tokens);
            }
            let builder = &mut self[id];
            let index = entries.len();
            let role = builder.role.unwrap_or(Role::Root);
            let to_parent = (index - parent) as u32;
            let start = builder.span.start as u32;
            let end = builder.span.end as u32;
            let tokens_before = take_tokens(&mut tokens, builder.span.start);
            if let Some(first) = builder.copy_of.first() {
                entries.extend(builder.copy_of.iter().map(|entry| Entry {
                    start: entry.start - first.start + start,
                    end: entry.end - first.start + start,
                    ..entry.clone()
                }));
                entries[index].role = role;
                entries[index].to_parent = to_parent;
                entries[index].tokens_before = tokens_before;
            } else {
                let kind = builder.kind;
                let label = mem::take(&mut builder.label);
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
                unhashed.push((index, builder.children.len()));
                pending.extend(builder.children.iter().rev().map(|&child| (child, index)));
            }
        }
        for &finished in open[1..].iter().rev() {
            set_closing_tokens(&mut entries[finished], &mut tokens);
        }
        entries[0].closing_tokens = take_tokens(&mut tokens, usize::MAX);
        for (index, children) in unhashed.into_iter().rev() {
            set_size_and_hash(&mut entries[index..], children);
        }
        entries
    }
}

fn set_closing_tokens(entry: &mut Entry, tokens: &mut &[CountedToken]) {
    entry.closing_tokens = take_tokens(tokens, entry.end as usize);
}

/// Removes the tokens that start before the byte `end`, and returns their hash.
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

/// Sets the size and the hash of the first entry. Those of its children must be set already.
fn set_size_and_hash(entries: &mut [Entry], children: usize) {
    let Entry { kind, ref label, closing_tokens, .. } = entries[0];
    // A literal's label is left out of the hash, because its spelling must not count. The value is
    // hashed through the literal's token.
    let label = if kind == Kind::Literal { 0 } else { FxBuildHasher.hash_one(label) };
    let mut hash = mix(kind as u64 | u64::from(closing_tokens) << 8, label);
    let mut size = 1;
    for _ in 0..children {
        let child = &entries[size as usize];
        hash = mix(mix(hash, child.role as u64 | u64::from(child.tokens_before) << 8), child.hash);
        size += child.size;
    }
    entries[0].size = size;
    entries[0].hash = hash;
}

/// Mixes a value into a hash. Code with equal hashes is assumed to be equal, so every input bit
/// must affect every output bit.
fn mix(state: u64, value: u64) -> u64 {
    const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
    let product = u128::from(state.wrapping_add(1).wrapping_mul(ODD) ^ value) * u128::from(ODD);
    product as u64 ^ (product >> 64) as u64
}

impl<'e> Index<BuilderId> for NodeArena<'e> {
    type Output = NodeBuilder<'e>;

    fn index(&self, id: BuilderId) -> &NodeBuilder<'e> {
        &self.0[id.0]
    }
}

impl IndexMut<BuilderId> for NodeArena<'_> {
    fn index_mut(&mut self, id: BuilderId) -> &mut Self::Output {
        &mut self.0[id.0]
    }
}

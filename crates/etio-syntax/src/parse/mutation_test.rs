//! Changes, inserts or deletes one token of each sample. The diff must have an edit, unless the
//! table names that token as layout in its parent.

use std::ops::Range;

use crate::language::Action;
use crate::{Diff, Language, Tree};

const MUTANTS_PER_LANGUAGE: usize = 200;
/// The symbols that a mutation may insert, in addition to the sample's own tokens.
const SYMBOLS: &str = "( ) [ ] { } , ; : . :: -> => = < > ? @ | & * ! ++ .. ( ) , ; , ;";

/// Returns the leaves of tree-sitter's tree, each with a flag that says whether it may be mere
/// layout.
fn leaves(language: &Language, source: &str) -> Vec<(Range<usize>, bool)> {
    let mut parser = tree_sitter::Parser::new();
    parser.set_language(&language.grammar()).unwrap();
    let concrete = parser.parse(source, None).unwrap();
    let table = language.table();
    let mut leaves = Vec::new();
    let mut pending = vec![concrete.root_node()];
    while let Some(parent) = pending.pop() {
        for child in parent.children(&mut parent.walk()) {
            let rule = table.rule(&child);
            if child.child_count() > 0 && rule.action != Action::Comment {
                pending.push(child);
            } else if !source[child.byte_range()].trim().is_empty() {
                leaves.push((child.byte_range(), table.rule(&parent).may_be_layout(rule)));
            }
        }
    }
    leaves.sort_by_key(|(span, _)| span.start);
    leaves
}

fn is_in_comment(tree: &Tree, span: &Range<usize>) -> bool {
    tree.comments().iter().any(|comment| comment.start <= span.start && span.end <= comment.end)
}

fn code_without_layout(tree: &Tree) -> Vec<&str> {
    let mut leaves = leaves(tree.language(), tree.source());
    leaves.retain(|(span, is_layout)| !is_layout && !is_in_comment(tree, span));
    leaves.into_iter().map(|(span, _)| tree.source()[span].trim()).collect()
}

fn mutant(source: &str, tokens: &[Range<usize>], random: &mut fastrand::Rng) -> String {
    let symbols: Vec<_> = SYMBOLS.split(' ').collect();
    let other = match random.bool() {
        true => random.choice(symbols).unwrap(),
        false => &source[random.choice(tokens).unwrap().clone()],
    };
    let Range { start, end } = *random.choice(tokens).unwrap();
    match random.u8(..3) {
        0 => [&source[..start], other, &source[end..]].concat(),
        1 => [&source[..end], other, &source[end..]].concat(),
        _ => [&source[..start], &source[end..]].concat(),
    }
}

#[test]
fn a_changed_token_is_an_edit_unless_the_table_calls_it_layout() {
    let samples = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/syntax/samples");
    let mut tested = 0;
    for entry in std::fs::read_dir(samples).unwrap() {
        let path = entry.unwrap().path();
        let language = Language::of_path(path.to_str().unwrap()).unwrap();
        let old = Tree::parse(language, std::fs::read_to_string(path).unwrap());
        let tokens = leaves(language, old.source()).into_iter().map(|(span, _)| span);
        let tokens: Vec<_> = tokens.filter(|span| !is_in_comment(&old, span)).collect();
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..MUTANTS_PER_LANGUAGE {
            let new = old.revise(mutant(old.source(), &tokens, &mut random));
            let has_edit = !Diff::new(&old, &new).edits().is_empty();
            assert_eq!(has_edit, !old.root().same_code(new.root()), "{}", new.source());
            if !has_edit {
                assert_eq!(new.warning(), None, "{}", new.source());
                assert_eq!(code_without_layout(&old), code_without_layout(&new));
            }
        }
        tested += 1;
    }
    assert_eq!(tested, 11);
}

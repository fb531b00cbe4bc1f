//! Mutants of one token, or of one pair of parentheses. Where the diff has no edit, the language's
//! own parser must agree.

use std::ops::Range;

use anyhow::Result;
use etio_syntax::{Diff, Tree};

use super::judges::{self, REJECTED};
use super::subjects::{Arguments, Subject, subjects};

/// What is put in, besides the file's own tokens.
const SYMBOLS: &str = "( ) [ ] { } , ; : . :: -> => = < > ? @ | & * ! ++ .. , ; , ;";
const SPACES: [&str; 3] = ["", " ", "\n"];

struct Mutant<'a> {
    subject: &'a Subject,
    source: String,
    /// Where it differs.
    byte: usize,
    is_pair: bool,
}

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    println!("| Language | Files | Mutants | No edit | Judged | The judge disagrees |");
    for (language, subjects) in subjects(arguments)? {
        let mut random = fastrand::Rng::with_seed(1);
        let mut made = 0;
        let mut unseen = Vec::new();
        for subject in &subjects {
            let old = Tree::parse(subject.language, &subject.source);
            let tokens = tokens(&old);
            for _ in 0..if tokens.is_empty() { 0 } else { arguments.mutants } {
                let pair =
                    (random.u8(..5) == 0).then(|| mutate_pair(subject, &tokens, &mut random));
                let mutant =
                    pair.flatten().unwrap_or_else(|| mutate(subject, &tokens, &mut random));
                made += 1;
                if Diff::new(&old, &old.revise(&mutant.source)).edits().is_empty() {
                    unseen.push(mutant);
                }
            }
        }
        let count = unseen.len();
        // rustc prints the parentheses that it read.
        unseen.retain(|mutant| !mutant.is_pair || language != "rust");
        let (judged, wrong) = judge(language, &unseen)?;
        println!("| {language} | {} | {made} | {count} | {judged} | {wrong} |", subjects.len());
    }
    Ok(())
}

/// Words, runs of white space and single symbols, outside comments.
fn tokens(tree: &Tree) -> Vec<Range<usize>> {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_' || !byte.is_ascii();
    let belong_together = |a: &u8, b: &u8| {
        is_word(a) && is_word(b) || a.is_ascii_whitespace() && b.is_ascii_whitespace()
    };
    let mut end = 0;
    let spans = tree.source().as_bytes().chunk_by(belong_together).map(|token| {
        end += token.len();
        end - token.len()..end
    });
    let touches_comment = |span: &Range<usize>| {
        tree.comments().iter().any(|it| it.start <= span.end && span.start <= it.end)
    };
    spans.filter(|span| !touches_comment(span)).collect()
}

fn mutate<'a>(
    subject: &'a Subject,
    tokens: &[Range<usize>],
    random: &mut fastrand::Rng,
) -> Mutant<'a> {
    let source = &subject.source;
    let symbols: Vec<_> = SYMBOLS.split(' ').collect();
    loop {
        let Range { start, end } = tokens[random.usize(..tokens.len())];
        let other = match random.u8(..10) {
            0 => SPACES[random.usize(..SPACES.len())],
            1..=5 => symbols[random.usize(..symbols.len())],
            _ => &source[tokens[random.usize(..tokens.len())].clone()],
        };
        let pieces = match random.u8(..3) {
            0 => [&source[..start], other, &source[end..]],
            1 => [&source[..end], other, &source[end..]],
            _ => [&source[..start], "", &source[end..]],
        };
        if pieces.concat() != *source {
            return Mutant {
                subject,
                source: pieces.concat(),
                byte: pieces[0].len(),
                is_pair: false,
            };
        }
    }
}

/// Removes a pair of parentheses that follow no name, or else puts one around a few tokens.
fn mutate_pair<'a>(
    subject: &'a Subject,
    tokens: &[Range<usize>],
    random: &mut fastrand::Rng,
) -> Option<Mutant<'a>> {
    let source = &subject.source;
    let mut open = Vec::new();
    let mut pairs = Vec::new();
    for token in tokens {
        match &source[token.clone()] {
            "(" => open.push(token.start),
            ")" => pairs.extend(open.pop().map(|start| start..token.start)),
            _ => {}
        }
    }
    pairs.retain(|pair| !source[..pair.start].ends_with(char::is_alphanumeric));
    let (byte, source) = if random.bool() {
        let Range { start, end } = random.choice(pairs)?;
        (start, [&source[..start], &source[start + 1..end], &source[end + 1..]].concat())
    } else {
        let first = random.usize(..tokens.len());
        let start = tokens[first].start;
        let end = tokens.get(first + random.usize(..9))?.end;
        (start, format!("{}({}){}", &source[..start], &source[start..end], &source[end..]))
    };
    Some(Mutant { subject, source, byte, is_pair: true })
}

/// Returns how many mutants could be judged, and how many of those are a different program or an
/// invalid one. It prints the latter.
fn judge(language: &str, mutants: &[Mutant]) -> Result<(usize, usize)> {
    let mut texts = Vec::new();
    let groups = Vec::from_iter(mutants.chunk_by(|a, b| a.subject.path == b.subject.path));
    for group in &groups {
        let subject = group[0].subject;
        texts.push((subject, subject.source.as_str()));
        texts.extend(group.iter().map(|mutant| (subject, mutant.source.as_str())));
    }
    let mut digests = judges::digests(language, &texts)?.into_iter();
    let mut judged = 0;
    let mut wrong = 0;
    for group in groups {
        let Some(original) = digests.next() else { break };
        for (mutant, digest) in group.iter().zip(&mut digests).filter(|_| original != REJECTED) {
            judged += 1;
            if digest != original {
                wrong += 1;
                let problem = if digest == REJECTED { REJECTED } else { "differs" };
                let [old, new] =
                    [&mutant.subject.source, &mutant.source].map(|it| around(it, mutant.byte));
                println!("{problem}: {}: {old:?} to {new:?}", mutant.subject.path.display());
            }
        }
    }
    Ok((judged, wrong))
}

fn around(text: &str, byte: usize) -> &str {
    &text[text.floor_char_boundary(byte.saturating_sub(30))..text.floor_char_boundary(byte + 30)]
}

//! Formats values as short text, without noise and without secrets.
//!
//! Text is masked before it is shortened. It is only cut between words, because a saved result may
//! be masked again with further secrets, and half of a secret would not be recognized then.

use std::collections::HashSet;

use etio_record::{Form, Value};
use etio_secrets::{MASK, Secrets, is_secret_name};

use super::comparison::TraceComparison;
use super::trace::Exit;
use super::values::{Key, MAX_DEPTH, Observed, ValueId, ValuePart, Values, steady_ends};
use crate::side::{Both, Side};

/// Widths are in characters. A longer word is still shown whole, up to [`MAX_WORD`].
const VALUE_WIDTH: usize = 70;
const ITEM_WIDTH: usize = 32;
const MAX_WORD: usize = 120;
/// This much of a long text is shown before the position where it differs.
const CONTEXT_WIDTH: usize = 20;
const SHOWN_ITEMS: usize = 4;
const SHOWN_DEPTH: usize = 2;
/// A word that shares this many consecutive characters with a secret counts as a part of it.
const FRAGMENT_LENGTH: usize = 5;
const ELLIPSIS: &str = "...";
/// Replaces what differs from run to run.
const NOISE: &str = "<varies>";

pub(super) struct ValueFormatter<'d> {
    values: &'d Values,
    secrets: Secrets,
    /// The fragments of the secrets, from the environment and from private files, that occur in the
    /// runs.
    secret_fragments: HashSet<String>,
}

/// A value to show, with the corresponding value on the side that ran twice.
#[derive(Clone, Copy)]
pub(super) struct ShownValue {
    own: ValueId,
    rerun: Observed,
    is_secret: bool,
}

impl ShownValue {
    /// `other` is the corresponding value on the other side. It reveals noise if only that side ran
    /// twice.
    pub(super) fn new(name: &str, own: Observed, other: Option<Observed>) -> Self {
        let rerun = other.filter(|_| own.is_steady()).unwrap_or(own);
        Self { own: own.value, rerun, is_secret: name.split('.').any(is_secret_name) }
    }
}

impl<'d> ValueFormatter<'d> {
    /// Any value that a run holds under a secret-looking name is masked under every name.
    pub(super) fn new(comparison: &'d TraceComparison, secrets: &Secrets) -> Self {
        let values = &comparison.values;
        let mut holders: HashSet<(&str, ValueId)> = HashSet::new();
        for run in Side::BOTH.map(|side| &comparison.runs[side]) {
            let accesses = run.visits.iter().flat_map(|it| it.reads.iter().chain(&it.writes));
            holders.extend(accesses.map(|it| (it.field(), it.value.value)));
            holders.extend(run.frames.iter().filter_map(|frame| match frame.exit {
                Exit::Returned(Some(it)) => Some((last_word(&frame.function.name), it.value)),
                _ => None,
            }));
        }
        holders.extend(values.all().iter().flat_map(|it| &it.items).map(|it| (&*it.0, it.1)));
        let names: HashSet<&str> = holders.iter().map(|it| it.0).collect();
        let secret_names: HashSet<_> = names.into_iter().filter(|it| is_secret_name(it)).collect();
        let mut secret_fragments = HashSet::new();
        for value in values.all().iter().filter(|it| matches!(it.form, Form::Text | Form::Bytes)) {
            let masked = secrets.mask(&value.text);
            if masked != value.text {
                let kept = HashSet::<String>::from_iter(fragments(&masked));
                secret_fragments.extend(fragments(&value.text).filter(|it| !kept.contains(it)));
            }
        }
        let mut formatter = Self { values, secrets: secrets.clone(), secret_fragments };
        for (_, value) in holders.into_iter().filter(|it| secret_names.contains(it.0)) {
            formatter.learn_secret(value, false, MAX_DEPTH);
        }
        // A header or an option is often a pair of its name and its value.
        for pair in values.all().iter().flat_map(|it| it.items.windows(2)) {
            if formatter.names_a_secret(pair[0].1) {
                formatter.learn_secret(pair[1].1, false, 1);
            }
        }
        formatter
    }

    fn names_a_secret(&self, id: ValueId) -> bool {
        let value = self.values.get(id);
        matches!(value.form, Form::Text | Form::Bytes)
            && !value.text.contains(' ')
            && is_secret_name(&value.text)
    }

    /// The fields of an object have names of their own, and a `token` often belongs to a parser. So
    /// inside an object, a text must also look random to count as a secret.
    fn learn_secret(&mut self, id: ValueId, is_in_object: bool, depth: usize) {
        let value = self.values.get(id);
        match value.form {
            Form::Text | Form::Bytes | Form::Literal if is_in_object => {
                self.secrets.add_if_random(&value.text);
            }
            Form::Text | Form::Bytes | Form::Literal => self.secrets.add_secret(&value.text),
            form if depth > 0 => {
                for &(_, item) in &value.items {
                    self.learn_secret(item, is_in_object || form == Form::Object, depth - 1);
                }
            }
            _ => {}
        }
    }

    pub(super) fn source(&self, line: &str) -> String {
        shortened(&self.secrets.mask(line), 0, VALUE_WIDTH)
    }

    pub(super) fn argument(&self, shown: ShownValue) -> String {
        let depth = usize::from(self.values.get(shown.own).form != Form::Object);
        self.value(shown, depth, ITEM_WIDTH, None)
    }

    pub(super) fn alone(&self, shown: ShownValue) -> String {
        let texts =
            (1..=SHOWN_DEPTH).rev().map(|depth| self.value(shown, depth, VALUE_WIDTH, None));
        let mut texts = texts.filter(|text| text.chars().count() <= MAX_WORD);
        texts.next().unwrap_or_else(|| self.value(shown, 0, VALUE_WIDTH, None))
    }

    /// Formats two values of one name so that their difference is visible. If they are too long, it
    /// formats only the parts that differ, and also returns the accessor for those, such as
    /// `.items[2]`. The accessor goes through `item`, if given.
    pub(super) fn pair(
        &self,
        name: &str,
        pair: Both<Observed>,
        item: Option<&Key>,
    ) -> (String, Both<String>) {
        let parts = self.values.difference_at(pair, item).unwrap_or_default();
        let mut shown =
            Both::from_fn(|side| ShownValue::new(name, pair[side], Some(pair[side.other()])));
        let mut accessor = String::new();
        let mut inner = parts.iter().skip(1);
        loop {
            let text = |side: Side| {
                self.value(shown[side], SHOWN_DEPTH, VALUE_WIDTH, Some(shown[side.other()].own))
            };
            let texts = Both::from_fn(text);
            let is_short = Side::BOTH.iter().all(|&it| texts[it].chars().count() <= VALUE_WIDTH);
            let Some(ValuePart { key, values }) = inner.next() else {
                let is_container = |side: Side| !self.values.get(shown[side].own).items.is_empty();
                let text = |it| {
                    if is_container(it) { self.with_length(shown[it]) } else { texts[it].clone() }
                };
                return (accessor, Both::from_fn(text));
            };
            if is_short && texts.before != texts.after {
                return (accessor, texts);
            }
            let holds_secret = shown.after.is_secret || self.is_secret_item(shown.after.own, key);
            accessor += &match key {
                Key::Field(field) => format!(".{}", self.name(field)),
                Key::Entry(key) => format!("[{}]", self.key(key, shown.after.is_secret)),
                Key::Index(index) => format!("[{index}]"),
                Key::Whole => String::new(),
            };
            let part = Both::from_fn(|side| {
                let shown = values[side].map(|own| ShownValue::new("", own, values[side.other()]));
                shown.map(|it| ShownValue { is_secret: holds_secret, ..it })
            });
            match part {
                Both { before: Some(before), after: Some(after) } => shown = Both { before, after },
                _ => {
                    let text = |side| part[side].map_or("absent".to_owned(), |it| self.alone(it));
                    return (accessor, Both::from_fn(text));
                }
            }
        }
    }

    /// Two long containers may differ only beyond the items that the probe copied, so show their
    /// lengths.
    fn with_length(&self, shown: ShownValue) -> String {
        match self.values.get(shown.own).rest.parse::<usize>() {
            Ok(length) if shown.rerun.is_steady() => {
                format!("{} with {length} items", self.value(shown, 0, VALUE_WIDTH, None))
            }
            _ => self.alone(shown),
        }
    }

    fn is_secret_item(&self, owner: ValueId, key: &Key) -> bool {
        match key {
            Key::Field(name) | Key::Entry(name) => is_secret_name(name),
            Key::Index(index) => {
                let previous = self.values.get(owner).items.get(index.wrapping_sub(1));
                previous.is_some_and(|it| self.names_a_secret(it.1))
            }
            Key::Whole => false,
        }
    }

    /// A long text is shown from the position where it differs from `other`.
    fn value(
        &self,
        shown: ShownValue,
        depth: usize,
        width: usize,
        other: Option<ValueId>,
    ) -> String {
        let value = self.values.get(shown.own);
        // Noise in a value says nothing about a value of another form, such as `None` instead of a
        // time.
        let is_alike = self.values.get(shown.rerun.value).form == value.form;
        let rerun = if is_alike { shown.rerun } else { Observed::once(shown.own) };
        let shown = ShownValue { rerun, ..shown };
        match value.form {
            Form::Text | Form::Bytes | Form::Literal if shown.is_secret => MASK.to_owned(),
            Form::Literal | Form::Word if !shown.rerun.is_steady() => NOISE.to_owned(),
            Form::Literal | Form::Word => shortened(&self.mask(&value.text), 0, width),
            Form::Text | Form::Bytes => {
                let text = self.steady_text(shown.own, shown.rerun);
                let other = other.map(|it| self.steady_text(it, shown.rerun)).unwrap_or_default();
                let shared = text.chars().zip(other.chars()).take_while(|it| it.0 == it.1).count();
                let is_long = text.chars().count().max(other.chars().count()) > width;
                let start = if is_long { shared.saturating_sub(CONTEXT_WIDTH) } else { 0 };
                let prefix = if value.form == Form::Bytes { "b" } else { "" };
                format!("{prefix}{}", quoted(&shortened(&text, start, width)))
            }
            _ => self.container(value, shown, depth),
        }
    }

    /// The masked text, with its noisy part replaced by a marker.
    fn steady_text(&self, id: ValueId, rerun: Observed) -> String {
        let masked = |id: ValueId| {
            let Value { text, rest, .. } = self.values.get(id);
            let masked = |text| self.mask(text);
            // If the probe shortened the text, its last word may be the start of a secret.
            match rest.is_empty() {
                true => masked(text),
                false => masked(text.trim_end_matches(|it| !is_word_end(it))) + ELLIPSIS,
            }
        };
        let text = masked(id);
        let one = masked(rerun.value);
        let again = masked(rerun.again);
        if one == again {
            return text;
        }
        let (start, end) = steady_ends(&one, &again);
        // Remove whole words. Count them instead of comparing them, because the sides may differ in
        // them.
        let heads = text.match_indices(is_word_end).take(start.matches(is_word_end).count());
        let head = heads.last().map_or(0, |(at, letter)| at + letter.len());
        let tails = text[head..].rmatch_indices(is_word_end).take(end.matches(is_word_end).count());
        let tail = tails.last().map_or(text.len(), |(at, _)| head + at);
        format!("{}{NOISE}{}", &text[..head], &text[tail..])
    }

    /// Field names are masked too, because a program may build them from its data.
    fn name(&self, name: &str) -> String {
        shortened(&self.mask(name), 0, ITEM_WIDTH)
    }

    fn key(&self, key: &str, is_secret: bool) -> String {
        let literal = key.strip_prefix(Value::NO_TEXT);
        let key = if is_secret { MASK.into() } else { self.mask(literal.unwrap_or(key)) };
        let key = shortened(&key, 0, ITEM_WIDTH);
        if literal.is_some() { key } else { quoted(&key) }
    }

    /// Also masks fragments of secrets, because the program may have split one or changed its case.
    fn mask(&self, text: &str) -> String {
        let masked = self.secrets.mask(text);
        let piece = |piece: &str| {
            let word = piece.trim_end_matches(is_word_end);
            match fragments(word).any(|it| self.secret_fragments.contains(&it)) {
                true => [MASK, &piece[word.len()..]].concat(),
                false => piece.to_owned(),
            }
        };
        masked.split_inclusive(is_word_end).map(piece).collect()
    }

    fn container(&self, value: &Value, shown: ShownValue, depth: usize) -> String {
        let rerun_items = self.values.items(shown.rerun);
        let is_noise = rerun_items.is_none() || value.form == Form::Set && !shown.rerun.is_steady();
        let count = if depth == 0 || is_noise { 0 } else { SHOWN_ITEMS };
        let own = self.values.items(Observed::once(shown.own)).unwrap_or_default();
        let item = |(key, own): &(Key, Observed)| {
            let rerun =
                rerun_items.iter().flatten().find(|it| it.0 == *key).map_or(*own, |it| it.1);
            let is_secret = shown.is_secret || self.is_secret_item(shown.own, key);
            let width = if value.items.len() == 1 { VALUE_WIDTH } else { ITEM_WIDTH };
            let text =
                self.value(ShownValue { own: own.value, rerun, is_secret }, depth - 1, width, None);
            match key {
                Key::Field(field) => format!("{}={text}", self.name(field)),
                Key::Entry(key) => format!("{}: {text}", self.key(key, shown.is_secret)),
                Key::Index(_) | Key::Whole => text,
            }
        };
        let mut items = Vec::from_iter(own.iter().take(count).map(item));
        if own.len() > count || !value.rest.is_empty() {
            items.push(ELLIPSIS.to_owned());
        }
        let (opening, closing) = match value.form {
            Form::List => ("[", "]"),
            Form::Set | Form::Map => ("{", "}"),
            Form::Tuple if value.text.is_empty() && own.len() == 1 && count > 0 => ("(", ",)"),
            _ => ("(", ")"),
        };
        format!("{}{opening}{}{closing}", value.text, items.join(", "))
    }
}

pub(super) fn last_word(name: &str) -> &str {
    name.rsplit(['.', ':']).next().unwrap_or(name)
}

/// All substrings of [`FRAGMENT_LENGTH`] letters and digits, in lower case.
fn fragments(text: &str) -> impl Iterator<Item = String> {
    text.split(|it: char| !it.is_alphanumeric()).flat_map(|run| {
        let letters = Vec::from_iter(run.chars().flat_map(char::to_lowercase));
        Vec::from_iter(letters.windows(FRAGMENT_LENGTH).map(String::from_iter))
    })
}

fn is_word_end(letter: char) -> bool {
    letter.is_whitespace() || "\"'<>".contains(letter)
}

/// About `width` characters from `start`. The words at both ends are kept whole or left out.
fn shortened(text: &str, start: usize, width: usize) -> String {
    let letters = Vec::from_iter(text.chars());
    let is_border = |at: &usize| {
        *at == 0
            || *at >= letters.len()
            || is_word_end(letters[at - 1])
            || is_word_end(letters[*at])
    };
    let start = start.min(letters.len());
    let first = (0..=start).rev().find(is_border).unwrap_or(0);
    let wanted = (start + width).min(letters.len());
    let longer = (wanted..=letters.len()).find(is_border).filter(|it| it - first <= MAX_WORD);
    let limit = wanted.min(first + MAX_WORD);
    let end = longer.or_else(|| (first..=limit).rev().find(is_border)).unwrap_or(first);
    let mark = |is_cut: bool| if is_cut { ELLIPSIS } else { "" };
    let kept = String::from_iter(&letters[first..end]);
    format!("{}{kept}{}", mark(first > 0), mark(end < letters.len()))
}

/// Quotes as JSON does, because the masking of secrets recognizes that spelling.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

//! Interns the values of all runs, and finds where two values differ by more than noise.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use etio_record::{Form, Value};

use crate::side::{Both, Side};

/// Equal values have the same id, whichever run they come from.
pub(super) type ValueId = u32;

/// No probe copies a value more deeply.
pub(super) const MAX_DEPTH: usize = 8;

/// A value, and the corresponding value in a second run of the same side.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Observed {
    pub(super) value: ValueId,
    pub(super) again: ValueId,
}

impl Observed {
    pub(super) fn once(value: ValueId) -> Self {
        Self { value, again: value }
    }

    pub(super) fn is_steady(self) -> bool {
        self.value == self.again
    }
}

/// A part in which two values differ. One side may lack the part.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct ValuePart {
    pub(super) key: Key,
    pub(super) values: Both<Option<Observed>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Key {
    Whole,
    Index(usize),
    Field(String),
    Entry(String),
}

#[derive(Default)]
pub(super) struct Values {
    all: Vec<Value>,
    ids: HashMap<Value, ValueId>,
}

impl Values {
    /// Adds the values of one run, and returns the id of each.
    pub(super) fn add(&mut self, values: &[Value]) -> Vec<ValueId> {
        let mut ids: Vec<ValueId> = Vec::with_capacity(values.len());
        for value in values {
            let mut value = value.clone();
            value.items.iter_mut().for_each(|item| item.1 = ids[item.1 as usize]);
            if value.form == Form::Set {
                value
                    .items
                    .sort_by(|a, b| (&self.get(a.1).text, a.1).cmp(&(&self.get(b.1).text, b.1)));
            }
            ids.push(*self.ids.entry(value).or_insert_with_key(|value| {
                self.all.push(value.clone());
                self.all.len() as ValueId - 1
            }));
        }
        ids
    }

    pub(super) fn get(&self, id: ValueId) -> &Value {
        &self.all[id as usize]
    }

    pub(super) fn all(&self) -> &[Value] {
        &self.all
    }

    /// A hash that two copies of a container share, even if their nested containers changed or were
    /// copied to different depths. `None` for a value without items.
    pub(super) fn outline(&self, id: ValueId) -> Option<u64> {
        let value = self.get(id);
        let mut hasher = DefaultHasher::new();
        (value.form, &value.text).hash(&mut hasher);
        for (label, item) in &value.items {
            (label, self.get(*item).form, &self.get(*item).text).hash(&mut hasher);
        }
        (!value.items.is_empty()).then(|| hasher.finish())
    }

    pub(super) fn differ(&self, pair: Both<Observed>) -> bool {
        pair.before.value != pair.after.value && self.difference(pair).is_some()
    }

    /// The whole values, followed by ever smaller parts, down to the first one that differs.
    pub(super) fn difference(&self, pair: Both<Observed>) -> Option<Vec<ValuePart>> {
        self.difference_at(pair, None)
    }

    /// Like [`Self::difference`], but goes through `item` if the values differ in it.
    pub(super) fn difference_at(
        &self,
        pair: Both<Observed>,
        item: Option<&Key>,
    ) -> Option<Vec<ValuePart>> {
        let at_item = item.and_then(|item| self.item_difference(pair, Some(item), MAX_DEPTH));
        let mut parts = at_item.or_else(|| self.inner_difference(pair, MAX_DEPTH))?;
        parts.push(ValuePart { key: Key::Whole, values: Both::from_fn(|side| Some(pair[side])) });
        parts.reverse();
        Some(parts)
    }

    /// The differing parts, the innermost first.
    fn inner_difference(&self, pair: Both<Observed>, depth: usize) -> Option<Vec<ValuePart>> {
        let Both { before, after } = pair;
        let are_ever_equal =
            [before.value, before.again].contains(&after.value) || before.value == after.again;
        if are_ever_equal || depth == 0 || !Side::BOTH.iter().all(|&it| self.keeps_type(pair[it])) {
            return None;
        }
        let is_steady = before.is_steady() && after.is_steady();
        let found = |differs: bool| differs.then(Vec::new);
        let [old, new] = [before, after].map(|it| self.get(it.value));
        match new.form {
            form if form != old.form => found(true),
            Form::Literal | Form::Word => found(is_steady),
            Form::Text | Form::Bytes => found(is_steady || self.differ_outside_noise(pair)),
            _ if old.text != new.text => found(true),
            _ => self.item_difference(pair, None, depth).or_else(|| found(is_steady)),
        }
    }

    fn keeps_type(&self, observed: Observed) -> bool {
        let value = self.get(observed.value);
        let again = self.get(observed.again);
        let is_scalar = matches!(value.form, Form::Literal | Form::Word | Form::Text | Form::Bytes);
        value.form == again.form && (is_scalar || value.text == again.text)
    }

    fn item_difference(
        &self,
        pair: Both<Observed>,
        only: Option<&Key>,
        depth: usize,
    ) -> Option<Vec<ValuePart>> {
        let form = self.get(pair.after.value).form;
        let items = Both::from_fn(|side| self.items(pair[side]));
        let (Some(old), Some(new), false) = (&items.before, &items.after, form == Form::Set) else {
            let size = |id| (self.get(id).items.len(), &self.get(id).rest);
            let keeps_size = |side| size(pair[side].value) == size(pair[side].again);
            let differs = size(pair.before.value) != size(pair.after.value);
            return (differs && Side::BOTH.into_iter().all(keeps_size)).then(Vec::new);
        };
        let find = |items: &[(Key, Observed)], key: &Key| {
            items.iter().find(|item| item.0 == *key).map(|item| item.1)
        };
        new.iter().chain(old).filter(|it| only.is_none_or(|only| *only == it.0)).find_map(
            |(key, _)| {
                let values = Both { before: find(old, key), after: find(new, key) };
                let mut parts = match values {
                    Both { before: Some(before), after: Some(after) } => {
                        self.inner_difference(Both { before, after }, depth - 1)?
                    }
                    _ => Vec::new(),
                };
                parts.push(ValuePart { key: key.clone(), values });
                Some(parts)
            },
        )
    }

    /// `None` if the two runs of the side do not agree on which items there are.
    pub(super) fn items(&self, observed: Observed) -> Option<Vec<(Key, Observed)>> {
        let value = self.get(observed.value);
        let again = self.get(observed.again);
        if value.items.len() != again.items.len() {
            return None;
        }
        let item = |(index, (label, id)): (usize, &(String, ValueId))| {
            let key = match value.form {
                Form::Object => Key::Field(label.clone()),
                Form::Map => Key::Entry(label.clone()),
                _ => Key::Index(index),
            };
            let in_place = Some(&again.items[index]).filter(|it| it.0 == *label);
            let again = in_place.or_else(|| again.items.iter().find(|it| it.0 == *label))?.1;
            Some((key, Observed { value: *id, again }))
        };
        value.items.iter().enumerate().map(item).collect()
    }

    fn differ_outside_noise(&self, pair: Both<Observed>) -> bool {
        let fits = |side: Side| {
            let [text, again] = [pair[side].value, pair[side].again].map(|id| &*self.get(id).text);
            let other = &self.get(pair[side.other()].value).text;
            let (start, end) = steady_ends(text, again);
            other.starts_with(start) && other.ends_with(end)
        };
        Side::BOTH.into_iter().filter(|&side| !pair[side].is_steady()).all(|side| !fits(side))
    }
}

/// The common prefix and suffix of two texts. The differing middle is extended to whole words and
/// timestamps, because the rest of those is only equal by chance.
pub(super) fn steady_ends<'t>(text: &'t str, again: &str) -> (&'t str, &'t str) {
    let is_part = |letter: char| letter.is_alphanumeric() || "-:_+".contains(letter);
    let is_number = |letter: char| letter.is_ascii_digit() || "-:.,T ".contains(letter);
    let same = |(one, other): &(char, char)| one == other;
    let width = |(letter, _): (char, char)| letter.len_utf8();
    let start: usize = text.chars().zip(again.chars()).take_while(same).map(width).sum();
    let backwards = text[start..].chars().rev().zip(again[start..].chars().rev());
    let end = text.len() - backwards.take_while(same).map(width).sum::<usize>();
    let mut before = text[..start].trim_end_matches(is_part);
    let whole_part = before.strip_suffix(['.', ',', ' ']).unwrap_or_default();
    if whole_part.ends_with(|letter: char| letter.is_ascii_digit()) {
        before = before.trim_end_matches(is_number);
    }
    (before, text[end..].trim_start_matches(is_part))
}

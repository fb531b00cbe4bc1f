//! Fits sections of text into a given number of lines, and says what that leaves out.

use etio_core::counted;

use crate::terminal::FAINT;

/// A blank line, and the one that tells what is left out.
const FOOTER_LINES: usize = 2;

/// What a section holds. The earlier ones are the first to get lines to spare.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Topic {
    Verdict,
    Failure,
    Divergence,
    NextStep,
    Context,
    Notes,
    OtherTests,
    Kinds,
    Change,
    Submodules,
    Packages,
    NeededTests,
    Instruction,
    Commits,
    Callers,
    Suspects,
}

impl Topic {
    fn is_the_answer(self) -> bool {
        self <= Self::NextStep || self == Self::Change
    }
}

/// One way to show a section.
#[derive(Default)]
pub(super) struct Form {
    pub(super) lines: Vec<String>,
    pub(super) omission: Omission,
}

#[derive(Default, PartialEq, Eq)]
pub(super) enum Omission {
    #[default]
    Nothing,
    /// The lines count it themselves.
    Counted,
    /// As in "3 notes".
    Of(String),
}

impl Omission {
    pub(super) fn of(count: usize, noun: &str) -> Self {
        if count == 0 { Self::Nothing } else { Self::Of(counted(count, noun)) }
    }
}

pub(super) struct Section {
    topic: Topic,
    /// The first has no lines, the second is the shortest, and each later one is preferred.
    forms: Vec<Form>,
}

impl Section {
    /// `whole` is what is left out if there is no room at all.
    pub(super) fn new(topic: Topic, whole: Omission, forms: impl Iterator<Item = Form>) -> Self {
        let absent = Form { lines: Vec::new(), omission: whole };
        Self { topic, forms: [absent].into_iter().chain(forms).collect() }
    }

    /// It is shown whole or not at all.
    pub(super) fn fixed(topic: Topic, lines: Vec<String>) -> Self {
        let whole = Omission::of(lines.iter().filter(|line| !line.is_empty()).count(), "line");
        Self::new(topic, whole, [Form { lines, omission: Omission::Nothing }].into_iter())
    }

    /// Up to `max` items of one line each, below the `head`. Nothing, if there are no items.
    pub(super) fn list(
        topic: Topic,
        head: &[String],
        items: impl ExactSizeIterator<Item = String>,
        max: usize,
        noun: &str,
    ) -> Self {
        let all = items.len();
        let items = Vec::from_iter(items.take(max));
        let forms = (1..=items.len()).map(|shown| {
            let mut lines = [head, &items[..shown]].concat();
            lines.extend((shown < all).then(|| format!("  and {} more", all - shown)));
            let omission = if shown < all { Omission::Counted } else { Omission::Nothing };
            Form { lines, omission }
        });
        Self::new(topic, Omission::of(all, noun), forms)
    }
}

/// At most `height` lines, with the sections in their given order.
pub(super) fn fit(sections: &[Section], height: usize) -> Vec<String> {
    let mut chosen = vec![0; sections.len()];
    let mut spare = height.saturating_sub(FOOTER_LINES);
    let mut grow = |number: usize, last_form: usize| {
        let forms = &sections[number].forms;
        let room = spare + forms[chosen[number]].lines.len();
        let mut allowed = 0..=last_form.min(forms.len() - 1);
        chosen[number] = allowed.rfind(|&it| forms[it].lines.len() <= room).unwrap_or(0);
        spare = room - forms[chosen[number]].lines.len();
    };
    let mut order = Vec::from_iter(0..sections.len());
    order.sort_by_key(|&it| (!sections[it].topic.is_the_answer(), sections[it].topic));
    order.iter().for_each(|&number| grow(number, 1));
    order.sort_by_key(|&it| sections[it].topic);
    order.iter().for_each(|&number| grow(number, usize::MAX));

    let forms = Vec::from_iter(sections.iter().zip(chosen).map(|(it, form)| &it.forms[form]));
    let mut lines = Vec::from_iter(forms.iter().flat_map(|form| &form.lines).cloned());
    if let Some(footer) = footer(&forms) {
        lines.extend([String::new(), format!("{FAINT}{footer}{FAINT:#}")]);
    }
    lines
}

fn footer(forms: &[&Form]) -> Option<String> {
    let uncounted = Vec::from_iter(forms.iter().filter_map(|form| match &form.omission {
        Omission::Of(what) => Some(what.as_str()),
        Omission::Nothing | Omission::Counted => None,
    }));
    if !uncounted.is_empty() {
        return Some(format!("Not shown: {}. --format json has all.", uncounted.join(", ")));
    }
    let is_cut = forms.iter().any(|form| form.omission == Omission::Counted);
    is_cut.then(|| "--format json has all that is left out.".to_owned())
}

//! Causes outside the repository.

use std::collections::{BTreeMap, BTreeSet};

use etio_git::Id;
use etio_sandbox::Refusal;

use crate::error::Result;
use crate::history::Timeline;
use crate::inquiry::{Finding, Inquiry};
use crate::lab::Overlay;
use crate::{Difference, Verdict};

impl<'a> Inquiry<'_, 'a> {
    /// If the good revision fails even with its own tests, no commit is to blame.
    pub(crate) fn blame_environment(
        &mut self,
        good: Id,
        timeline: &Timeline,
    ) -> Result<Option<Finding<'a>>> {
        let saved = self.options.good_runs.as_ref();
        let id = &self.group[0].id;
        if saved
            .and_then(|runs| runs.test(id).or_else(|| runs.test(&self.options.secrets.mask(id))))
            .is_some_and(|it| it.outcome.is_failure())
        {
            return Ok(None);
        }
        let as_it_was = self.lab.state(good, Overlay::Untracked)?;
        self.count(as_it_was);
        if self.observe(as_it_was)?.symptom().is_none() {
            return Ok(None);
        }
        let stale = self.lab.stale_at(as_it_was)?.map(|stale| format!("that {stale}"));
        if let Some(doubt) = stale.or(Refusal::explain(&self.lab.refusals_at(as_it_was))) {
            let note = format!("It fails at {} too, but {doubt}", good.short());
            return Ok(Some(Finding::new(self.group, Verdict::Unconfirmed, Some(note))));
        }
        let today = &self.lab.repeater.recording.runs.versions;
        let differences = saved.map(|runs| differences(&runs.versions, today));
        let advice = match &differences {
            None => {
                "Look at what changed outside the repository: packages, the interpreter, data, the \
                 date. If --good names what `etio record` saved of a passing run, etio compares versions."
            }
            Some(differences) if differences.is_empty() => {
                "No version differs from those recorded then. Look at what else changed outside the \
                 repository: data, services, variables, the date."
            }
            Some(_) => "Since it passed, these have changed outside the repository:",
        };
        let note = format!(
            "It fails at {} too, the revision given as good, with that revision's own tests. {advice}",
            good.short()
        );
        let mut finding = Finding::new(&self.unmended(), Verdict::Environment, Some(note));
        finding.notes.splice(..0, self.unheeded_lock(timeline));
        Ok(Some(Finding { differences: differences.unwrap_or_default(), ..finding }))
    }

    /// A commit that only changes a lock file makes no difference while today's packages stay.
    pub(crate) fn unheeded_lock(&self, timeline: &Timeline) -> Option<String> {
        let command = self.lab.repeater.command;
        let mut paths = timeline.paths().filter(|_| self.lab.setup.is_none());
        let (path, install) =
            paths.find_map(|it| Some((it.display(), command.likely_install(it)?)))?;
        Some(format!(
            "Each revision ran with today's packages, although {path} has changed. With \
             --setup '{install}', such a commit can be found too."
        ))
    }
}

/// Those with another version come before those that came or went.
fn differences(then: &BTreeMap<String, String>, now: &BTreeMap<String, String>) -> Vec<Difference> {
    let names: BTreeSet<_> = then.keys().chain(now.keys()).collect();
    let of = |name: &String| Difference {
        name: name.clone(),
        was: then.get(name).cloned(),
        is: now.get(name).cloned(),
    };
    let mut differences = Vec::from_iter(names.into_iter().map(of).filter(|it| it.was != it.is));
    differences.sort_by_key(|it| it.was.is_none() || it.is.is_none());
    differences
}

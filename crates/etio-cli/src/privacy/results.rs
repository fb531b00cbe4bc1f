//! Takes what is private out of a result.
//!
//! It works on the result's JSON form, from which every format can be made. So a new field is masked
//! unless it is listed here, and a saved result is treated like a fresh one.

use std::collections::BTreeSet;

use anyhow::Result;
use etio_why::{Answer, Cause, RevertPatch, Update};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Privacy, without_quoted_code};

/// These hold places, ids of commits and fixed words, which readers of the result rely on.
const NAME_KEYS: &str = "action address applied_to commit detectors event file files fix function functions \
    inducing kind landed_as outcome pattern purpose result stopped_by verdict";
/// These hold text of the file that their object names.
const SOURCE_KEYS: [&str; 6] = ["added", "after", "before", "lines", "removed", "source"];
/// An item of these lists says nothing without the content of its file.
const CONTENT_LISTS: [&str; 2] = ["changes", "listings"];

impl Privacy {
    /// Fields that are no part of the JSON form may be lost.
    pub(crate) fn redact<T: Serialize + DeserializeOwned>(&self, result: T) -> Result<T> {
        let original = serde_json::to_value(&result)?;
        let mut redacted = original.clone();
        self.redact_value(&mut redacted, false);
        Ok(if redacted == original { result } else { serde_json::from_value(redacted)? })
    }

    /// As [`Self::redact`], but a patch that stays keeps its bytes.
    pub(crate) fn redact_answer(&self, mut answer: Answer) -> Result<Answer> {
        fn patch(cause: &mut Cause) -> Option<&mut RevertPatch> {
            cause.culprit.as_mut()?.patch.as_mut()
        }
        let originals = Vec::from_iter(answer.failures.iter_mut().map(|it| patch(it).cloned()));
        let mut answer =
            Answer { has_failed_items: answer.has_failed_items, ..self.redact(answer)? };
        for (cause, original) in answer.failures.iter_mut().zip(originals) {
            if let Some((patch, original)) = patch(cause).zip(original) {
                *patch = original;
            }
        }
        Ok(answer)
    }

    /// The rules for a culprit hold for what is known of one so far.
    pub(crate) fn redact_update(&self, update: Update) -> Result<Update> {
        #[derive(Serialize, Deserialize)]
        struct AsCause {
            culprit: Update,
        }
        Ok(self.redact(AsCause { culprit: update })?.culprit)
    }

    /// A saved document stays as it is written, unless it has something to hide.
    pub(crate) fn redact_document(&self, text: String) -> Result<String> {
        let original: Value = serde_json::from_str(&text)?;
        let redacted = self.redact(original.clone())?;
        Ok(if redacted == original { text } else { format!("{redacted:#}\n") })
    }

    fn redact_value(&self, value: &mut Value, is_source: bool) {
        match value {
            Value::String(text) if is_source => *text = self.secrets.mask_source(text).into_owned(),
            Value::String(text) => *text = self.secrets.mask(text).into_owned(),
            Value::Array(items) => items.iter_mut().for_each(|it| self.redact_value(it, is_source)),
            Value::Object(object) => self.redact_object(object, is_source),
            _ => {}
        }
    }

    fn redact_object(&self, object: &mut Map<String, Value>, is_source: bool) {
        let note = object.get_mut("culprit").and_then(|culprit| self.withhold_patch(culprit));
        if let Some(Value::Array(notes)) = object.get_mut("notes") {
            notes.extend(note.map(Value::from).filter(|note| !notes.contains(note)));
        }
        if let Some(divergence) = object.get_mut("divergence") {
            self.redact_divergence(divergence);
        }
        if self.private_file_of(object).is_some() {
            remove_content(object);
        }
        for (key, value) in object {
            if let Some(items) = value.as_array_mut().filter(|_| CONTENT_LISTS.contains(&&**key)) {
                items.retain(|it| it.as_object().and_then(|it| self.private_file_of(it)).is_none());
            }
            // The `commits` of `origin` are ids, and those of `why` are objects with text.
            let is_ids = key == "commits" && value[0].is_string();
            // A masked patch would not apply. It is there whole or not at all.
            if key != "patch" && !is_ids && !NAME_KEYS.split(' ').any(|name| name == key) {
                self.redact_value(value, is_source || SOURCE_KEYS.contains(&&**key));
            }
        }
    }

    /// Its `before` and `after` are values, which are masked like messages and not like source.
    fn redact_divergence(&self, divergence: &mut Value) {
        if divergence.as_object().and_then(|it| self.private_file_of(it)).is_some() {
            *divergence = Value::Null;
        }
        for key in ["before", "after"] {
            if let Some(value) = divergence.get_mut(key) {
                self.redact_value(value, false);
            }
        }
    }

    /// A hunk also names the file as it is called today.
    fn private_file_of(&self, object: &Map<String, Value>) -> Option<String> {
        let names = [object.get("file"), object.get("today").and_then(|place| place.get("file"))];
        let mut names = names.into_iter().flatten().filter_map(Value::as_str);
        names.find(|name| self.files.contains(name)).map(str::to_owned)
    }

    /// Drops a patch that would show something private. The note tells the reader what is missing.
    fn withhold_patch(&self, culprit: &mut Value) -> Option<String> {
        let hunks = culprit.get("hunks")?.as_array()?.iter().filter_map(Value::as_object);
        let files = BTreeSet::from_iter(hunks.filter_map(|hunk| self.private_file_of(hunk)));
        let patch = culprit["patch"]["text"].as_str().unwrap_or_default();
        let note = if !files.is_empty() {
            let files = Vec::from_iter(files).join(", ");
            format!("What is ignored or looks private is not shown, and gets no patch: {files}.")
        } else if self.secrets.mask_source(patch) != patch {
            "No patch is given, since it would hold a secret.".to_owned()
        } else {
            return None;
        };
        culprit["patch"] = Value::Null;
        Some(note)
    }
}

fn remove_content(object: &mut Map<String, Value>) {
    for key in SOURCE_KEYS {
        match object.get_mut(key) {
            Some(Value::Array(lines)) => lines.clear(),
            Some(text @ Value::String(_)) => *text = Value::Null,
            _ => {}
        }
    }
    for evidence in object.get_mut("evidence").and_then(Value::as_array_mut).into_iter().flatten() {
        if let Some(Value::String(text)) = evidence.get_mut("text") {
            *text = without_quoted_code(text);
        }
    }
}

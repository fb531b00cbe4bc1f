//! Removes private files and secrets from a result.
//!
//! Redaction works on the JSON form of the result, from which every format can be made. A new field
//! is therefore masked unless it is listed here, and a saved result is treated like a fresh one.

use std::collections::BTreeSet;

use anyhow::Result;
use etio_secrets::Secrets;
use etio_why::{Answer, Cause, RevertPatch, Update};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::files::PrivateFiles;
use super::mutations::without_quoted_code;

/// These keys are never masked. They hold locations, commit ids and enum values, which programs
/// that read the result rely on.
const UNMASKED_KEYS: &str = "action address applied_to commit detectors event file files fix \
    function functions inducing kind landed_as outcome pattern purpose result stopped_by verdict";
/// These keys hold source code from the file that their object names.
const SOURCE_KEYS: [&str; 6] = ["added", "after", "before", "lines", "removed", "source"];
/// An item of these lists is useless without the content of its file, so it is removed if the file
/// is private.
const CONTENT_LISTS: [&str; 2] = ["changes", "listings"];

pub(crate) struct Redactor<'a> {
    pub(super) files: &'a PrivateFiles,
    pub(super) secrets: &'a Secrets,
}

impl Redactor<'_> {
    /// If anything is redacted, the fields that serde skips are reset to their defaults.
    pub(crate) fn redact<T: Serialize + DeserializeOwned>(&self, result: T) -> Result<T> {
        let original = serde_json::to_value(&result)?;
        let mut redacted = original.clone();
        self.redact_value(&mut redacted, false);
        Ok(if redacted == original { result } else { serde_json::from_value(redacted)? })
    }

    /// Like [`Self::redact`], but a patch that is not withheld keeps its exact bytes.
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

    /// An update may describe a culprit in part, so it is redacted as if it were the `culprit` of a
    /// result.
    pub(crate) fn redact_update(&self, update: Update) -> Result<Update> {
        #[derive(Serialize, Deserialize)]
        struct AsCause {
            culprit: Update,
        }
        Ok(self.redact(AsCause { culprit: update })?.culprit)
    }

    /// Returns the text of a saved result unchanged, unless something in it must be redacted.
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
            // In a result of `origin`, `commits` holds ids. In one of `why`, it holds objects with
            // text that must be masked.
            let is_id_list = key == "commits" && value[0].is_string();
            // A masked patch would not apply, so a patch is either kept intact or withheld.
            let is_patch = key == "patch";
            if !is_patch && !is_id_list && !UNMASKED_KEYS.split(' ').any(|name| name == key) {
                self.redact_value(value, is_source || SOURCE_KEYS.contains(&&**key));
            }
        }
    }

    /// In a divergence, `before` and `after` are run-time values. They are masked like messages,
    /// not like source code.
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

    /// Returns the private file that the object names, if any. A hunk has a second name under the
    /// key `today`, which is its file's path in the working tree.
    fn private_file_of(&self, object: &Map<String, Value>) -> Option<String> {
        let names = [object.get("file"), object.get("today").and_then(|place| place.get("file"))];
        let mut names = names.into_iter().flatten().filter_map(Value::as_str);
        names.find(|name| self.files.contains(name)).map(str::to_owned)
    }

    /// Removes a patch that would reveal something private, and returns a note that says why.
    fn withhold_patch(&self, culprit: &mut Value) -> Option<String> {
        let hunks = culprit.get("hunks")?.as_array()?.iter().filter_map(Value::as_object);
        let files = BTreeSet::from_iter(hunks.filter_map(|hunk| self.private_file_of(hunk)));
        let patch = culprit["patch"]["text"].as_str().unwrap_or_default();
        let note = if !files.is_empty() {
            let files = Vec::from_iter(files).join(", ");
            format!(
                "These files are ignored by git or look private, so their content is not shown \
                 and there is no revert patch: {files}."
            )
        } else if self.secrets.mask_source(patch) != patch {
            "There is no revert patch, because it would contain a secret.".to_owned()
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

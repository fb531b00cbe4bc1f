//! Parses Coming's flags and properties.

use std::collections::BTreeMap;
use std::path::Path;
use std::str::FromStr;

use anyhow::{Result, ensure};
use etio_changes::Pattern;
use etio_changes::coming::{Condition, Selection};

use crate::status::{Usage, bail_usage};

const FLAGS: &str = "location input mode output branch pattern action entitytype entityvalue \
    parenttype parentlevel filter filtervalue parameters hunkanalysis processcomments \
    outputprocessor patternparser repairtool message";
const SWITCHES: [&str; 2] = ["showactions", "showentities"];
const PROPERTIES: &str = "max_nb_commit_analyze maxrevision MAX_AST_CHANGES_PER_FILE \
    MIN_AST_CHANGES_PER_FILE max_files_per_commit ONLY_COMMIT_WITH_TEST_CASE min_nb_hunks \
    max_nb_hunks max_lines_per_hunk outputperrevision save_result_revision_analysis singleinstance \
    spreadPattern extensions_to_consider excludetests";

/// As in Coming, each flag sets the property of the same name, and `-parameters` overrides flags.
pub(super) struct Properties {
    values: BTreeMap<String, String>,
    pub warnings: Vec<String>,
}

fn usage_error(message: String) -> anyhow::Error {
    Usage(message).into()
}

impl Properties {
    pub(super) fn parse(args: &[String]) -> Result<Self> {
        let mut values = BTreeMap::new();
        let mut args = args.iter();
        while let Some(arg) = args.next() {
            let name = arg.trim_start_matches('-');
            let known = || FLAGS.split_whitespace().chain(SWITCHES);
            if !arg.starts_with('-') || !known().any(|flag| flag == name) {
                let hint = etio_text::nearest(name, known())
                    .map(|flag| format!("; did you mean -{flag}?"));
                bail_usage!("Coming has no flag `{arg}`{}", hint.unwrap_or_default());
            }
            let value = if SWITCHES.contains(&name) { Some(arg) } else { args.next() };
            let value = value.ok_or_else(|| usage_error(format!("-{name} needs a value")))?;
            values.insert(name.to_owned(), value.clone());
        }

        let mut warnings = Vec::new();
        let parameters = values.remove("parameters").unwrap_or_default();
        for pair in parameters.split_terminator(':').collect::<Vec<_>>().chunks(2) {
            let [key, value] = pair else {
                bail_usage!(
                    "-parameters takes key:value:key:value, but `{}` has no value",
                    pair[0]
                );
            };
            let mut known = FLAGS.split_whitespace().chain(PROPERTIES.split_whitespace());
            if !known.any(|known| known == *key) {
                warnings.push(format!("the parameter `{key}` has no effect"));
            }
            values.insert((*key).to_owned(), (*value).to_owned());
        }
        let mut properties = Self { values, warnings };
        if properties.is_on("processcomments", false) {
            let warning = "-processcomments has no effect, because etio always ignores comments";
            properties.warnings.push(warning.to_owned());
        }
        Ok(properties)
    }

    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.values.get(name).map(String::as_str)
    }

    pub(super) fn is_on(&self, name: &str, default: bool) -> bool {
        self.get(name).map_or(default, |value| value.eq_ignore_ascii_case("true"))
    }

    pub(super) fn number<T: FromStr>(&self, name: &str, default: T) -> Result<T> {
        let parse = |text: &str| {
            text.parse().map_err(|_| usage_error(format!("{name} must be a number, not `{text}`")))
        };
        self.get(name).map_or(Ok(default), parse)
    }

    /// Splits a colon-separated property, and checks that each item is one of the `supported`
    /// values.
    pub(super) fn choices(&self, name: &str, supported: &[&str]) -> Result<Vec<&str>> {
        let chosen: Vec<_> = self.get(name).unwrap_or_default().split_terminator(':').collect();
        let Some(other) = chosen.iter().find(|it| !supported.contains(it)) else {
            return Ok(chosen);
        };
        let problem = match *other {
            "features" | "repairability" => "etio does not have this analysis",
            class if class.contains('.') || class.starts_with(char::is_uppercase) => {
                "etio runs no Java plug-ins; its extension points are Rust traits"
            }
            _ => "unknown value",
        };
        bail_usage!("-{name} {other}: {problem}. The supported values are {}", supported.join(", "))
    }

    pub(super) fn selection(&self) -> Result<Selection> {
        let mut conditions = Vec::new();
        let filters = ["bugfix", "keywords", "numberhunks", "maxfiles", "withtest"];
        for filter in self.choices("filter", &filters)? {
            conditions.push(match filter {
                "bugfix" => Condition::BugFix,
                "keywords" => {
                    let missing = || usage_error("-filter keywords needs -filtervalue".to_owned());
                    Condition::Keyword(self.get("filtervalue").ok_or_else(missing)?.to_owned())
                }
                "numberhunks" => Condition::Hunks {
                    count: self.number("min_nb_hunks", 1)?..=self.number("max_nb_hunks", 100)?,
                    longest: self.number("max_lines_per_hunk", 10)?,
                },
                "maxfiles" => Condition::MaxFiles(self.number("max_files_per_commit", 5)?),
                _ => Condition::WithTest,
            });
            if filter == "maxfiles" && self.is_on("ONLY_COMMIT_WITH_TEST_CASE", true) {
                conditions.push(Condition::WithTest);
            }
        }
        let extensions = self.get("extensions_to_consider").unwrap_or(".java").split([',', ';']);
        let excludes_tests = self.is_on("excludetests", false);
        Ok(Selection {
            conditions,
            extensions: extensions.map(str::to_owned).collect(),
            excludes_tests,
        })
    }

    pub(super) fn patterns(&mut self) -> Result<Vec<Pattern>> {
        self.choices("patternparser", &["xmlparser"])?;
        let mut patterns = Vec::new();
        match self.get("pattern").map(str::to_owned) {
            None => patterns.push(self.pattern_from_flags()?),
            Some(paths) => {
                for path in paths.split_terminator(':').map(Path::new) {
                    if path.exists() {
                        patterns.extend(Pattern::read(path)?);
                    } else {
                        self.warnings.push(format!("there is no pattern file {}", path.display()));
                    }
                }
                ensure!(!patterns.is_empty(), "there is no pattern file {paths}");
            }
        }
        for pattern in &mut patterns {
            pattern.spans_files |= self.is_on("spreadPattern", false);
            self.warnings.append(&mut pattern.warnings);
        }
        Ok(patterns)
    }

    /// Builds Coming's XML for the pattern that `-action` and the entity flags describe.
    fn pattern_from_flags(&self) -> Result<Pattern> {
        let value = |name| {
            let text = self.get(name).unwrap_or("*");
            text.replace('&', "&amp;").replace('<', "&lt;").replace('"', "&quot;")
        };
        if self.get("action").is_none() {
            bail_usage!("-mode mineinstance needs -pattern or -action");
        }
        let [action, kind, text, parent] =
            ["action", "entitytype", "entityvalue", "parenttype"].map(value);
        let distance = self.number("parentlevel", 10_usize)?;
        let closing = match self.get("parenttype") {
            Some(_) => format!(
                r#"<parent parentId="2" distance="{distance}"/></entity><entity id="2" type="{parent}"/>"#
            ),
            None => "</entity>".to_owned(),
        };
        let xml = format!(
            r#"<pattern><entity id="1" type="{kind}" value="{text}">{closing}<action entityId="1" type="{action}"/></pattern>"#
        );
        match Pattern::parse("flags", &xml) {
            Ok(mut patterns) => {
                patterns[0].name.clear();
                Ok(patterns.swap_remove(0))
            }
            Err(etio_changes::PatternError::Faulty { problem, .. }) => Err(usage_error(problem)),
            Err(other) => Err(other.into()),
        }
    }
}

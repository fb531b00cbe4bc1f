//! `etio compat coming`: stands in for Coming, a tool that mines change patterns in Java projects.

use std::fs;
use std::path::Path;

use anyhow::{Context as _, Result};
use etio_changes::coming::{self, Analysis, RevisionResult};
use etio_changes::{Dirs, History, Input, Miner, Outcome, entity_types};
use etio_core::{Watcher, counted};
use etio_git::{Lineage, Repository};
use serde_json::{Value, json};

use super::coming_flags::Properties;
use crate::context::Context;
use crate::files;
use crate::format::Format;
use crate::status::{Status, Usage};

pub(super) fn run(flags: &[String], context: &Context) -> Result<Status> {
    let mut properties = Properties::parse(flags)?;
    let print = |text: String| context.print(Format::Json, |out| Ok(writeln!(out, "{text}")?));
    for (switch, names) in
        [("showactions", vec!["INS", "DEL", "UPD", "MOV", "ANY"]), ("showentities", entity_types())]
    {
        if properties.get(switch).is_some() {
            return print(names.join("\n")).map(|()| Status::Done);
        }
    }
    let modes = properties.choices("mode", &["diff", "mineinstance"])?;
    let finds_instances = modes.last() == Some(&"mineinstance");
    let processors = properties.choices("outputprocessor", &["changefrequency"])?;
    let counts_frequencies = !processors.is_empty() || !finds_instances;
    let patterns = if finds_instances { properties.patterns()? } else { Vec::new() };
    let selection = properties.selection()?;
    let source = Source::open(&properties)?;
    context.console.warn(&properties.warnings);

    let dir = Path::new(properties.get("output").unwrap_or("coming_results"));
    fs::create_dir_all(dir)
        .with_context(|| format!("cannot create the directory {}", dir.display()))?;
    let analyser = Analysis {
        patterns: &patterns,
        changes_per_file: properties.number("MIN_AST_CHANGES_PER_FILE", 0)?
            ..=properties.number("MAX_AST_CHANGES_PER_FILE", usize::MAX)?,
        first_instance_only: properties.is_on("singleinstance", false),
        location: &source.prefix,
    };
    let max_commits = properties.number("max_nb_commit_analyze", usize::MAX)?;
    let skip = source.input.count().saturating_sub(max_commits);
    let max_results = properties.number("maxrevision", usize::MAX)?;
    let mut results = Vec::<(String, RevisionResult)>::new();
    let mut is_complete = true;
    let mut take =
        |Outcome { header, finding, mut warnings, has_failed }: Outcome<RevisionResult>| {
            warnings.extend(finding.iter().flat_map(|found| found.warnings.clone()));
            for warning in warnings {
                context.console.warn(&[format!("{} {warning}", header.name)]);
            }
            is_complete &= !has_failed;
            if let Some(found) = finding
                && results.len() < max_results
            {
                results.push((header.name, found));
            }
            Ok(())
        };
    context.console.stage("Reading revisions");
    let miner = Miner { skip, ..Miner::new(&*source.input, &selection, &analyser) };
    miner.run(&mut take, context.console)?;

    if !results.is_empty() && results.iter().all(|(_, found)| found.files == 0) {
        let extensions = selection.extensions.join(" or ");
        context.console.warn(&[format!(
            "no {extensions} file was changed; for other languages, give -parameters \
             extensions_to_consider:.py,.go"
        )]);
    }

    let write = |name: &str, content: &Value| {
        files::write_atomically(&dir.join(name), |out| Ok(writeln!(out, "{content:#}")?))
    };
    let saves = properties.is_on("save_result_revision_analysis", true);
    if counts_frequencies {
        let frequencies = coming::frequencies(results.iter().map(|(_, found)| found));
        if saves {
            write("change_frequency.json", &frequencies)?;
        }
        print(format!("{frequencies:#}"))?;
    }
    if finds_instances {
        if properties.is_on("outputperrevision", false) {
            for (name, found) in &results {
                let file = format!("instances_found_rev_{}.json", name.replace('/', "_"));
                write(&file, &json!({ "instances": found.instances }))?;
            }
        }
        let revisions: Vec<_> = results.iter().map(|(name, _)| (source.describe)(name)).collect();
        let instances: Vec<_> =
            results.into_iter().flat_map(|(_, found)| found.instances).collect();
        let total = format!(
            "{} in {}",
            counted(instances.len(), "instance"),
            counted(revisions.len(), "revision")
        );
        let content = json!({ "instances": instances, "analyzed_revisions": revisions });
        if saves {
            write("all_instances_found.json", &content)?;
        }
        print(total)?;
    }
    Ok(Status::done_if(is_complete))
}

/// The revisions that `-input` and `-location` select.
struct Source {
    input: Box<dyn Input>,
    /// The prefix that turns a path within a revision into a path on disk.
    prefix: String,
    /// Formats the name of a revision as Coming does in `analyzed_revisions`.
    describe: Box<dyn Fn(&str) -> String>,
}

impl Source {
    fn open(properties: &Properties) -> Result<Self> {
        let location =
            properties.get("location").ok_or_else(|| Usage("-location is required".to_owned()))?;
        let dir = format!("{}/", location.trim_end_matches('/'));
        Ok(match properties.choices("input", &["git", "files", "filespair"])?.last() {
            Some(&"files") => Self {
                input: Box::new(Dirs::find(location.as_ref())?),
                prefix: String::new(),
                describe: Box::new(move |name| format!("FileDiff [diffFolder={dir}{name}]")),
            },
            Some(&"filespair") => {
                let wrong = || Usage("with -input filespair, -location must be OLD:NEW".to_owned());
                let (old, new) = location.split_once(':').ok_or_else(wrong)?;
                let description = format!("FileDiff [left={old}, right={new}]");
                let input = Box::new(Dirs::pair(old.as_ref(), new.as_ref())?);
                Self {
                    input,
                    prefix: String::new(),
                    describe: Box::new(move |_| description.clone()),
                }
            }
            _ => {
                let repository = Repository::discover(location.as_ref())?;
                let default_branch =
                    if repository.resolve("master").is_ok() { "master" } else { "HEAD" };
                let branch = properties.get("branch").unwrap_or(default_branch).to_owned();
                let commits = repository.commits(&[branch], Lineage::All)?;
                let input = Box::new(History::new(repository, commits, Lineage::All));
                Self { input, prefix: dir, describe: Box::new(str::to_owned) }
            }
        })
    }
}

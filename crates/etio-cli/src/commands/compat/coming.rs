//! `etio compat coming`.

use std::fs;
use std::path::Path;

use anyhow::{Context as _, Result};
use etio_changes::coming::{self, Analysis, RevisionResult};
use etio_changes::{Dirs, History, Input, Miner, Outcome, entity_types};
use etio_core::{Watcher, counted};
use etio_git::{Lineage, Repository};
use serde_json::{Value, json};

use super::coming_flags::Properties;
use crate::arguments::Format;
use crate::context::Context;
use crate::files;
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
    let mines =
        properties.choices("mode", &["diff", "mineinstance"])?.last() == Some(&"mineinstance");
    let counts = !properties.choices("outputprocessor", &["changefrequency"])?.is_empty() || !mines;
    let patterns = if mines { properties.patterns()? } else { Vec::new() };
    let selection = properties.selection()?;
    let source = Source::open(&properties)?;
    context.console.warn(&properties.warnings);

    let dir = Path::new(properties.get("output").unwrap_or("coming_results"));
    fs::create_dir_all(dir)
        .with_context(|| format!("cannot make the directory {}", dir.display()))?;
    let analyser = Analysis {
        patterns: &patterns,
        changes_per_file: properties.number("MIN_AST_CHANGES_PER_FILE", 0)?
            ..=properties.number("MAX_AST_CHANGES_PER_FILE", usize::MAX)?,
        first_instance_only: properties.is_on("singleinstance", false),
        location: &source.prefix,
    };
    let skip = source
        .input
        .count()
        .saturating_sub(properties.number("max_nb_commit_analyze", usize::MAX)?);
    let most = properties.number("maxrevision", usize::MAX)?;
    let (mut results, mut is_complete) = (Vec::<(String, RevisionResult)>::new(), true);
    let mut take = |Outcome { header, finding, mut warnings, has_failed }: Outcome<
        RevisionResult,
    >| {
        warnings.extend(finding.iter().flat_map(|found| found.warnings.clone()));
        context
            .console
            .warn(&Vec::from_iter(warnings.iter().map(|text| format!("{} {text}", header.name))));
        is_complete &= !has_failed;
        results.extend(finding.filter(|_| results.len() < most).map(|found| (header.name, found)));
        Ok(())
    };
    context.console.stage("Reading revisions");
    let miner = Miner { skip, ..Miner::new(&*source.input, &selection, &analyser) };
    miner.run(&mut take, context.console)?;

    if !results.is_empty() && results.iter().all(|(_, found)| found.files == 0) {
        let extensions = selection.extensions.join(" or ");
        context.console.warn(&[format!(
            "no {extensions} file was changed; for others give -parameters extensions_to_consider:.py,.go"
        )]);
    }

    let write = |name: &str, content: &Value| {
        files::write_whole(&dir.join(name), |out| Ok(writeln!(out, "{content:#}")?))
    };
    let saves = properties.is_on("save_result_revision_analysis", true);
    if counts {
        let frequencies = coming::frequencies(results.iter().map(|(_, found)| found));
        saves.then(|| write("change_frequency.json", &frequencies)).transpose()?;
        print(format!("{frequencies:#}"))?;
    }
    if mines {
        for (name, found) in results.iter().filter(|_| properties.is_on("outputperrevision", false))
        {
            write(
                &format!("instances_found_rev_{}.json", name.replace('/', "_")),
                &json!({ "instances": found.instances }),
            )?;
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
        saves.then(|| write("all_instances_found.json", &content)).transpose()?;
        print(total)?;
    }
    Ok(Status::done_if(is_complete))
}

/// What `-input` and `-location` name.
struct Source {
    input: Box<dyn Input>,
    /// What makes a revision's paths real ones.
    prefix: String,
    /// How `analyzed_revisions` spells a revision.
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
                describe: Box::new(move |name| format!("FileDiff [diffDirectory={dir}{name}]")),
            },
            Some(&"filespair") => {
                let wrong = || Usage("with -input filespair, -location is OLD:NEW".to_owned());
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
                let usual = if repository.resolve("master").is_ok() { "master" } else { "HEAD" };
                let branch = properties.get("branch").unwrap_or(usual).to_owned();
                let commits = repository.commits(&[branch], Lineage::All)?;
                let input = Box::new(History::new(repository, commits, Lineage::All));
                Self { input, prefix: dir, describe: Box::new(str::to_owned) }
            }
        })
    }
}

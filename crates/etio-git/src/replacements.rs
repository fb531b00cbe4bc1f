//! Replace refs and grafts, which change the history that git shows.
//!
//! Both are read by running git, so that the history which etio reads in process agrees with the
//! `git` command. gix alone supports no grafts, no chains of replacements, and no refs in a
//! reftable.

use std::collections::HashMap;
use std::{env, fs, io};

use crate::command::Git;
use crate::{GitError, Id};

/// Git refuses a longer chain of replacements.
const MAX_REPLACE_DEPTH: usize = 5;

/// Each replaced object, and the object that is read in its place.
pub(crate) fn replaced_objects(git: &Git) -> Result<HashMap<Id, Id>, GitError> {
    if env::var_os("GIT_NO_REPLACE_OBJECTS").is_some() {
        return Ok(HashMap::new());
    }
    let listed = git.run(&["replace", "--list", "--format=medium"])?;
    let parse = |line: &str| {
        let (original, replacement) = line.split_once(" -> ")?;
        Id::from_hex(original.as_bytes()).zip(Id::from_hex(replacement.as_bytes()))
    };
    let direct: HashMap<Id, Id> =
        String::from_utf8_lossy(listed.bytes()).lines().filter_map(parse).collect();
    let setting = ["config", "--type=bool", "--default=true", "core.useReplaceRefs"];
    if direct.is_empty() || git.run(&setting)?.word() == "false" {
        return Ok(HashMap::new());
    }
    let end_of_chain = |&original: &Id| {
        let chain = std::iter::successors(Some(original), |id| direct.get(id).copied());
        Some((original, chain.take(MAX_REPLACE_DEPTH).last()?))
    };
    Ok(direct.keys().filter_map(end_of_chain).collect())
}

/// Each commit of `info/grafts`, and the parents that it is given there.
pub(crate) fn grafts(git: &Git) -> Result<HashMap<Id, Vec<Id>>, GitError> {
    let path = git.path_of("info/grafts")?;
    let content = match fs::read(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        read => read.map_err(|error| GitError::objects(format!("{}: {error}", path.display())))?,
    };
    let mut grafts = HashMap::new();
    for line in String::from_utf8_lossy(&content).lines() {
        // Like git, this skips comments, malformed lines, and a second line for the same commit.
        let ids: Option<Vec<Id>> =
            line.split_whitespace().map(|word| Id::from_hex(word.as_bytes())).collect();
        if let Some([commit, parents @ ..]) = ids.as_deref() {
            grafts.entry(*commit).or_insert_with(|| parents.to_vec());
        }
    }
    Ok(grafts)
}

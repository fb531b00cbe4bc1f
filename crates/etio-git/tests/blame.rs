//! Compares blame with `git blame`, on generated histories with merges, renames, moves and
//! reformatting.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use etio_git::{BlameOptions, HistoryCache, Id, Moves, Repository};
use etio_text::Whitespace;
use fastrand::Rng;

type Files = BTreeMap<String, Vec<String>>;

struct History {
    dir: tempfile::TempDir,
    random: Rng,
    /// The input for `git fast-import`.
    script: String,
    commits: usize,
    reformattings: Vec<usize>,
}

impl History {
    fn generate(seed: u64) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let random = Rng::with_seed(seed);
        let mut history =
            Self { dir, random, script: String::new(), commits: 0, reformattings: Vec::new() };
        let mut files: Files =
            ["a", "b", "src/c"].map(|name| (name.to_owned(), history.lines(30))).into();
        let mut tip = history.commit(&files, &[]);
        for _ in 0..30 {
            if history.random.usize(..5) > 0 {
                history.edit(&mut files);
                tip = history.commit(&files, &[tip]);
                continue;
            }
            // Two branches add to the two ends of one file.
            let name = history.name(&files);
            let top = history.lines(2);
            let bottom = history.lines(2);
            let own = files[&name].clone();
            let mut with = |parts: &[&[String]], parents: &[usize]| {
                files.insert(name.clone(), parts.concat());
                history.commit(&files, parents)
            };
            let sides = [with(&[&top, &own], &[tip]), with(&[&own, &bottom], &[tip])];
            tip = with(&[&top, &own, &bottom], &sides);
        }
        history.git(&["init", "-qb", "main"]);
        fs::write(history.dir.path().join("script"), &history.script).unwrap();
        history.git(&[
            "-c",
            "alias.load=!git fast-import --quiet --export-marks=marks <script",
            "load",
        ]);
        history
    }

    fn lines(&mut self, count: usize) -> Vec<String> {
        let mut word = || String::from_iter((0..8).map(|_| self.random.lowercase()));
        (0..count).map(|_| format!("{} = {}({});", word(), word(), word())).collect()
    }

    fn name(&mut self, files: &Files) -> String {
        self.random.choice(files.keys()).unwrap().clone()
    }

    fn edit(&mut self, files: &mut Files) {
        let name = self.name(files);
        let other = self.name(files);
        let new = self.lines(3);
        let lines = files.get_mut(&name).unwrap();
        let at = self.random.usize(..lines.len() - 4);
        match self.random.usize(..6) {
            0 => lines[at..at + 4].iter_mut().for_each(|line| line.insert(0, '\t')),
            1 => {
                lines[at..at + 4].iter_mut().for_each(|line| line.push('!'));
                self.reformattings.push(self.commits + 1);
            }
            2 if lines.len() > 20 => {
                let block: Vec<_> = lines.drain(at..at + 3).collect();
                let far = if at > lines.len() / 2 { 0 } else { lines.len() };
                let lines = files.get_mut(&other).unwrap();
                let far = far.min(lines.len());
                lines.splice(far..far, block);
            }
            3 => {
                lines[at].clone_from(&new[0]);
                let lines = files.remove(&name).unwrap();
                files.insert(format!("moved/{}", self.commits), lines);
            }
            _ => drop(lines.splice(at..at + self.random.usize(..3), new)),
        }
    }

    fn commit(&mut self, files: &Files, parents: &[usize]) -> usize {
        self.commits += 1;
        self.script += &format!(
            "commit refs/heads/main\nmark :{0}\ncommitter a <a> {0} +0000\ndata 0\n",
            self.commits
        );
        for (word, parent) in ["from", "merge"].iter().zip(parents) {
            self.script += &format!("{word} :{parent}\n");
        }
        self.script += "deleteall\n";
        for (name, lines) in files {
            self.script += &format!("M 644 inline {name}\ndata <<END\n{}\nEND\n", lines.join("\n"));
        }
        self.commits
    }

    fn git(&self, args: &[&str]) -> String {
        let mut git = Command::new("git");
        let git = git
            .env("GIT_CONFIG_GLOBAL", "/dev/null")
            .env_remove("GIT_DIR")
            .current_dir(self.dir.path());
        let output = git.args(args).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    fn reformatting_commits(&self) -> Vec<Id> {
        let marks = fs::read_to_string(self.dir.path().join("marks")).unwrap();
        let marks = marks.lines().filter_map(|line| line[1..].split_once(' '));
        let listed = marks.filter(|(mark, _)| self.reformattings.contains(&mark.parse().unwrap()));
        listed.map(|(_, id)| Id::from_hex(id.as_bytes()).unwrap()).collect()
    }
}

#[test]
fn every_line_goes_to_the_commit_that_git_names() {
    for seed in 0..8 {
        let history = History::generate(seed);
        let cache = HistoryCache::new(Repository::discover(history.dir.path()).unwrap());
        let head = cache.repository().resolve("HEAD").unwrap();
        let listed = history.reformatting_commits();
        fs::write(
            history.dir.path().join("listed"),
            String::from_iter(listed.iter().map(|id| format!("{id}\n"))),
        )
        .unwrap();
        let plain = BlameOptions::default();
        let is_listed = |id| listed.contains(&id);
        for (flag, options) in [
            ("--root", plain),
            ("-w", BlameOptions { whitespace: Whitespace::Ignored, ..plain }),
            ("-M", BlameOptions { moves: Moves::InFile, ..plain }),
            ("-C", BlameOptions { moves: Moves::InCommit, ..plain }),
            ("--ignore-revs-file=listed", BlameOptions { ignores: Some(&is_listed), ..plain }),
        ] {
            for path in history.git(&["ls-tree", "-r", "--name-only", "HEAD"]).lines() {
                let theirs =
                    history.git(&["blame", "-sl", "--root", "-L3,", flag, "HEAD", "--", path]);
                let theirs: Vec<_> = theirs.lines().map(|line| &line[..40]).collect();
                let version = cache.version(head, Path::new(path)).unwrap().unwrap();
                let histories =
                    cache.blame(&version, &Vec::from_iter(2..2 + theirs.len()), options).unwrap();
                let ours: Vec<_> = histories
                    .iter()
                    .map(|changes| changes.last().unwrap().at.version.commit.to_string())
                    .collect();
                assert_eq!(ours, theirs, "seed {seed}, {flag}, {path}");
            }
        }
    }
}

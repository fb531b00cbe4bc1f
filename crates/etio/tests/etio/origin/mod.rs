//! `etio origin`, and what evaluates it.

mod batches;
mod causes;
mod eval;
mod github;
mod messages;
mod proof;
mod sets;
mod variants;

use serde_json::Value;

use crate::project::{Project, Ran};

const FILE: &str = "src/parse.c";
const PARSER: &str = "\
#include <string.h>

/* Counts the fields of a line. */
int count_fields(const char *line, char separator)
{
    int fields = 1;
    for (const char *at = line; *at; at++)
        fields += *at == separator;
    return fields;
}

int copy_name(char *name, const char *line, int length)
{
    int copied = length;
    memcpy(name, line, copied);
    name[copied] = 0;
    return copied;
}
";
const SOUND: &str = "copied = length;";
const FAULTY: &str = "copied = length + padding;";

impl Project {
    /// A repository with [`PARSER`] in its first commit.
    fn parser() -> Self {
        let project = Self::on("3.12");
        project.git(&["init", "-qb", "main"]);
        project.write(FILE, PARSER).dated("Start");
        project
    }

    /// Commits all, a day after the last commit, from the first of March 2024 on.
    fn dated(&self, message: &str) -> String {
        let count: u64 = self.git(&["rev-list", "--all", "--count"]).parse().unwrap();
        let date = format!("{} +0000", 1_709_294_400 + count * 86_400);
        self.git(&["add", "-A"]);
        let mut git = self.command("git");
        Ran::of(
            git.env("GIT_AUTHOR_DATE", &date)
                .env("GIT_COMMITTER_DATE", &date)
                .args(["commit", "-qm", message]),
        )
        .succeeded();
        self.head()
    }

    fn plant(&self) -> String {
        self.replace(FILE, SOUND, FAULTY).dated("Pad names")
    }

    fn fix(&self, message: &str) -> String {
        self.replace(FILE, " + padding", "").dated(message)
    }

    #[track_caller]
    fn origins(&self, words: &[&str]) -> Vec<Value> {
        lines(&self.etio(&[&["origin", "--format=jsonl"], words].concat()).succeeded())
    }

    #[track_caller]
    fn inducing(&self, words: &[&str]) -> Vec<String> {
        serde_json::from_value(self.origins(words)[0]["inducing"].clone()).unwrap()
    }
}

fn lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

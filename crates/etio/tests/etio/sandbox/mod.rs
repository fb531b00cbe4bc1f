//! What the sandbox promises to the user of `etio why`. The crate's own tests try each way out.

mod builds;
mod safety;
mod seatbelt;
mod tree;

use serde_json::Value;

use crate::project::*;

const CHECK: [&str; 2] = ["sh", "check.sh"];

impl Project {
    /// Its check passes while `app.sh` prints 20.
    fn scripted(app: &str) -> Self {
        let project = Self::on("3.12");
        project.git(&["init", "-qb", "main"]);
        project.write(
            "check.sh",
            "price=$(sh app.sh)\n[ \"$price\" = 20 ] || { echo \"wrong: $price\"; exit 1; }\n",
        );
        project.write("app.sh", app).commit("Open");
        project
    }

    /// Commits another `app.sh`, and something harmless after it.
    fn change_app(&self, app: &str) -> String {
        let commit = self.write("app.sh", app).commit("Change the app");
        self.chores(1);
        commit
    }

    #[track_caller]
    fn why_check(&self, options: &[&str]) -> Value {
        only_cause(&mut self.why_command(options, &CHECK))
    }
}

/// A copy at another path may be unable to tell, but never names another commit.
#[track_caller]
fn assert_blames_in_place(cause: &Value, culprit: &str, second_tiers_note: &str) {
    if is_second_tier() {
        assert_notes(cause, "unconfirmed", second_tiers_note);
    } else {
        assert_blames(cause, culprit);
    }
}

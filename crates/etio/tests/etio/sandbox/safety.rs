//! Nothing outside changes, and what is refused is named.

use std::io::{Read, Write};
use std::net::{TcpListener, UdpSocket};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use etio_sandbox::{Policy, Sandbox};

use super::*;

/// A server on loopback that answers 20.
pub(super) struct Server {
    /// Words for a shell that print its answer.
    pub(super) ask: String,
    pub(super) address: String,
    requests: Arc<AtomicUsize>,
}

impl Server {
    pub(super) fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let requests = Arc::new(AtomicUsize::new(0));
        let count = requests.clone();
        std::thread::spawn(move || {
            for mut client in listener.incoming().flatten() {
                if client.read(&mut [0; 99]).is_ok_and(|length| length > 0) {
                    count.fetch_add(1, Ordering::SeqCst);
                    let _ = client.write_all(b"20\n");
                }
            }
        });
        let socket = address.replace(':', "/");
        let ask = format!(
            "bash -c 'exec 3<> /dev/tcp/{socket} && echo GET / >&3 && cat <&3' 2>/dev/null"
        );
        Self { ask, address, requests }
    }

    pub(super) fn requests(&self) -> usize {
        self.requests.load(Ordering::SeqCst)
    }
}

#[test]
fn an_old_revision_and_half_a_commit_delete_nothing() {
    let project = Project::scripted("rm -rf ~/uploads ../data dev.db\necho 20\n");
    project.write(".gitignore", "dev.db\n").commit("Ignore");
    let culprit = project.change_app("exit=1\n\n\n\necho 21\n");
    project.write("../uploads/file", "kept").write("../data/file", "kept").write("dev.db", "kept");
    let before = files(project.home.path());
    let answer = Ran::of(&mut project.why_command(&["--no-cache"], &CHECK)).json();
    assert_blames(&answer["failures"][0], &culprit);
    assert_eq!(answer["sandbox"], if is_second_tier() { "landlock" } else { "namespaces" });
    assert!(files(project.home.path()) == before);
}

#[test]
fn no_sandbox_gives_old_revisions_the_users_rights() {
    let project = Project::scripted("touch ~/mark\necho 20\n");
    let culprit = project.change_app("echo 21\n");
    let answer = Ran::of(&mut project.why_command(&["--no-sandbox"], &CHECK)).json();
    assert_blames(&answer["failures"][0], &culprit);
    assert!(answer["sandbox"] == "unconfined" && project.home.path().join("mark").exists());
}

#[test]
fn a_failure_that_needs_a_server_names_it_and_the_flag() {
    let server = Server::start();
    let project = Project::scripted("echo 20\n");
    project.change_app(&format!("echo $(($({}) + 0))\n", server.ask));
    let culprit = project.change_app(&format!("echo $(($({}) + 1))\n", server.ask));
    let cause = project.why_check(&[]);
    assert_notes(&cause, "unconfirmed", &format!("refused a connection to {}", server.address));
    assert_notes(&cause, "unconfirmed", "--allow-network");
    assert_eq!(server.requests(), 1);

    assert_blames(&project.why_check(&["--allow-network"]), &culprit);
    project.write("etio.toml", "[why]\nallow-network = true\n");
    assert_blames(&project.why_check(&["--no-cache"]), &culprit);
}

#[test]
fn the_commit_that_began_to_use_a_server_is_not_blamed_for_the_refusal() {
    let server = Server::start();
    let project = Project::scripted("echo 20\n");
    project.change_app(&format!("{}\n", server.ask));
    // It fails in the same words, whether it is this bug or the refusal that stops it.
    project.change_app(&format!("{} > /dev/null\n", server.ask));
    assert_notes(&project.why_check(&[]), "unconfirmed", "but from there on the sandbox refused");
}

#[test]
fn a_revision_that_needed_a_server_is_skipped() {
    let server = Server::start();
    let project = Project::scripted("echo 20\n");
    for step in 0..4 {
        project.change_app(&format!("{} # {step}\n", server.ask));
    }
    project.change_app("echo 20 # again\n");
    let culprit = project.change_app("echo 21\n");
    assert_blames(&project.why_check(&[]), &culprit);
    assert_eq!(server.requests(), 0);
}

#[test]
fn the_table_of_another_command_does_not_switch_the_sandbox_off() {
    let project = Project::scripted("touch ~/mark\necho 20\n");
    project.write("etio.toml", "[isolate]\nno-sandbox = true\n").change_app("echo 21\n");
    assert_eq!(project.why_check(&[])["verdict"], "confirmed");
    assert!(!project.home.path().join("mark").exists());
    project.write("etio.toml", "[why]\nallow-write = 'one'\n");
    Ran::of(&mut project.why_command(&[], &CHECK)).says(1, "etio.toml:2");
}

#[test]
fn a_setup_may_download_and_do_nothing_else_on_the_network() {
    let server = Server::start();
    let project = Project::scripted("cat price\n");
    project.write(".gitignore", "price\n").commit("Ignore");
    let culprit = project.change_app("echo $(($(cat price) + 1))\n");
    project.write("price", "20");
    assert_blames(&project.why_check(&["--setup", &format!("{} > price", server.ask)]), &culprit);

    let downloads = server.requests();
    let cause = project.why_check(&["--setup", &server.ask.replace("GET", "DELETE")]);
    assert_notes(&cause, "unconfirmed", &format!("refused a connection to {}", server.address));
    assert_eq!(server.requests(), downloads);
}

#[test]
fn a_write_that_the_second_tier_refuses_is_named_with_its_flag() {
    let project = Project::scripted("echo 20\n");
    let log = project.write("../log", "").home.path().join("log");
    project.change_app(&format!("echo >> {log:?} && echo 20\n"));
    let culprit = project.change_app(&format!("echo >> {log:?} && echo 21\n"));
    let note = format!("refused a write to {}. --allow-write", log.display());
    assert_blames_in_place(&project.why_check(&[]), &culprit, &note);
    assert_eq!(project.read("../log"), "\n");

    assert_blames(&project.why_check(&["--allow-write=../log"]), &culprit);
    assert!(project.read("../log").len() > 2);
    Ran::of(&mut project.why_command(&["--allow-write=absent"], &CHECK)).says(2, "create it first");
}

#[test]
fn a_report_that_the_command_writes_stays_that_of_the_users_run() {
    let project = Project::scripted("echo 20\n");
    let culprit = project.change_app("echo 21\n");
    let report = project.write("../report", "").home.path().join("report");
    let command = ["sh", "-c", "sh app.sh >> \"$0\"; sh check.sh", report.to_str().unwrap()];
    assert_blames(&only_cause(&mut project.why_command(&[], &command)), &culprit);
    assert_eq!(project.read("../report"), "21\n");
}

#[test]
fn the_variables_of_a_hook_lead_no_write_to_the_users_index() {
    let project = Project::scripted("git add -u\necho 20\n");
    let culprit = project.change_app("echo 21\n");
    project.git(&["worktree", "add", "-q", "../linked"]);
    let own = project.root.join(".git/worktrees/linked");
    let before = files(&project.root);
    let mut why = project.why_command(&["-C", "../linked"], &CHECK);
    why.env("GIT_DIR", &own).env("GIT_INDEX_FILE", own.join("index"));
    assert_blames(&only_cause(&mut why), &culprit);
    assert!(files(&project.root) == before);
}

#[test]
fn clean_up_does_not_follow_a_link_of_an_old_revision() {
    let project = Project::scripted("echo 20\n");
    project.write("../shared/deps.lock", "kept").sh("ln -s ~/shared vendor");
    project.commit("Link");
    let culprit = project.change_app("echo 21\n");
    project.sh("rm vendor; echo vendor/ > .gitignore");
    project.commit("Unlink");
    assert_blames(&project.write("vendor/deps.lock", "own").why_check(&[]), &culprit);
    assert_eq!(project.read("../shared/deps.lock"), "kept");
}

#[test]
fn where_namespaces_are_refused_the_second_tier_takes_over() {
    let project = Project::scripted("echo 20\n");
    let culprit = project.change_app("echo 21\n");
    // A user that has no id in its namespace may not create another.
    let mut why = project.command("unshare");
    why.args(["--user", env!("CARGO_BIN_EXE_etio"), "why", "--format=json", "--"]).args(CHECK);
    let answer = Ran::of(why.env_remove("ETIO_SANDBOX")).json();
    assert_blames(&answer["failures"][0], &culprit);
    assert_eq!(answer["sandbox"], "landlock");
}

#[test]
fn with_no_tier_commits_are_only_ranked() {
    let project = Project::scripted("touch ~/mark\necho 20\n");
    let culprit = project.change_app("echo 21\n");
    // Only one supervisor can watch a process, so there is no sandbox within a sandbox.
    let mut why = project.why_command(&["--no-cache"], &CHECK);
    let outer = Sandbox::detect(Policy::default()).unwrap();
    let _launch = outer.confine(&mut why, &[project.home.path()]).unwrap();
    let answer = Ran::of(&mut why).says(0, "allows no sandbox").json();
    assert_notes(&answer["failures"][0], "unconfirmed", "--no-sandbox");
    assert!(answer["failures"][0]["commits"].to_string().contains(&culprit));
    assert!(answer["sandbox"].is_null() && !project.home.path().join("mark").exists());
}

#[test]
fn isolate_sends_nothing_from_an_altered_run() {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    let project = Project::on("3.12");
    project.write(
        "p.c",
        "#include <arpa/inet.h>\n#include <stdlib.h>\nint level, one = 1, *table[99] = {&one, &one, &one};\n\
         int main(int count, char **words) {\n  level = atoi(words[1]);\n\
           struct sockaddr_in to = {AF_INET, htons(PORT), {htonl(INADDR_LOOPBACK)}};\n\
           if (!level) sendto(socket(AF_INET, SOCK_DGRAM, 0), words, 1, 0, (void *)&to, sizeof to);\n\
           return *table[level] - 1;\n}\n",
    );
    project.sh(&format!("cc -g -DPORT={} p.c -o p", socket.local_addr().unwrap().port()));
    socket.set_nonblocking(true).unwrap();
    for (flag, is_sent) in [("-q", false), ("--allow-network", true)] {
        project
            .etio(&["isolate", flag, "--pass=./p 1", "--pass=./p 2", "--fail=./p 77"])
            .succeeded();
        assert_eq!(socket.recv(&mut [0]).is_ok(), is_sent);
    }
}

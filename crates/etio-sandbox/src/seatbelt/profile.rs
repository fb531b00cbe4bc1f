//! Writes the rules of one launch in Seatbelt's language. The last rule that matches a call decides.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::ports::Port;
use crate::policy::LaunchOptions;
use crate::state_dirs::state_dirs;
use crate::{FileRole, Network, WorkingCopy};

const ALWAYS_WRITABLE: [&str; 3] = [
    // Devices that store nothing, and terminals.
    r#"(regex #"^/dev/(null|zero|u?random|tty|ptmx|ttys[0-9]+|dtracehelper|fd/[0-9]+)$")"#,
    // The cache in which `xcrun` notes where the system's compilers, git and Python are.
    r#"(regex #"^/private/var/folders/[^/]+/[^/]+/T/xcrun_db[^/]*$")"#,
    // What `mktemp` creates, since it ignores `TMPDIR`.
    r#"(regex #"^/private/var/folders/[^/]+/[^/]+/T/tmp\.")"#,
];
/// With these a command could have a service of the system act outside the sandbox.
const DELEGATING_OPERATIONS: &str = "appleevent-send job-creation lsopen user-preference-write";
/// The system's log and its resolver, which is asked even for the machine's own name.
const SYSTEM_SOCKETS: [&str; 2] = ["/private/var/run/syslog", "/private/var/run/mDNSResponder"];
/// SSH, HTTP, HTTPS and git's own protocol.
const DOWNLOAD_PORTS: [u16; 4] = [22, 80, 443, 9418];
/// The kernel limits the size of a profile, so each list of the user's files is cut here.
const MAX_LISTED_PATHS: usize = 200;

/// The kernel adds `tag` to each of its reports on this launch.
pub(super) fn for_launch(
    options: &LaunchOptions,
    copy: Option<&WorkingCopy>,
    ports_in_use: &BTreeSet<Port>,
    tag: &str,
) -> String {
    let mut profile = Profile { text: "(version 1)\n(allow default)\n".to_owned(), tag };
    let mut own_dirs = options.shared.clone();
    own_dirs.extend(copy.map(|copy| copy.dir().to_owned()));

    profile.deny_all(DELEGATING_OPERATIONS);
    profile.deny_all("signal");
    profile.allow("signal", ["(target same-sandbox)".to_owned()]);
    profile.deny_all("file-write*");
    profile.allow("file-write*", ALWAYS_WRITABLE.map(str::to_owned));
    profile.allow("file-write*", own_dirs.iter().chain(&options.writable).map(subpath));
    profile.report("process-exec", [subpath("/")]);
    // `ps` runs as the superuser, which no program in a sandbox may. It changes nothing.
    profile.add("allow process-exec (with no-sandbox)", [r#"(literal "/bin/ps")"#.to_owned()]);
    if let Some(copy) = copy {
        profile.hide_working_tree(copy, options);
    }
    if options.network != Network::Open {
        profile.close_network(options.network, &own_dirs, ports_in_use);
    }
    profile.text
}

struct Profile<'a> {
    text: String,
    tag: &'a str,
}

impl Profile<'_> {
    /// The host project has the sources and the build of the working tree, which a command must not
    /// use in place of the copy's. It may only read what the copy links to.
    fn hide_working_tree(&mut self, copy: &WorkingCopy, options: &LaunchOptions) {
        const READS: &str = "file-read-data process-exec";
        let mirror = copy.mirror().lock();
        let placement = &mirror.placement;
        let files = &placement.project.state.visible;
        let supplied = || files.supplied.iter().filter(|path| !placement.role(path).is_build());
        self.deny(READS, [subpath(&files.root)]);
        let linked = supplied().filter(|path| path.is_dir()).take(MAX_LISTED_PATHS);
        let lent = placement.project.borrowed.iter().chain(&options.writable);
        let lent = lent.filter(|path| !files.root.starts_with(path));
        // The temporary directory, and with it the copy, may lie within the project.
        let own = options.shared.iter().map(PathBuf::as_path).chain([copy.dir()]);
        let own = own.filter(|dir| dir.starts_with(&files.root));
        let readable = Vec::from_iter(linked.chain(lent).map(subpath).chain(own.map(subpath)));
        self.allow("file-read-data", readable.clone());
        self.report("process-exec", readable);
        if options.notes_reads {
            // A report on every read would overflow the log. So it gets only the reads of files that
            // the user's own run or build may have made from the working tree.
            let state = state_dirs().filter(|dir| !files.root.starts_with(dir));
            let changed = placement.project.state.changed_outside.iter().take(MAX_LISTED_PATHS);
            let watched = state.chain(changed.cloned()).chain([copy.path_of(&files.root)]);
            self.report("file-read-data", watched.map(subpath));
            let packages =
                supplied().filter(|it| matches!(placement.role(it), FileRole::Packages { .. }));
            let copies = packages.take(MAX_LISTED_PATHS).map(|path| copy.path_of(path));
            self.allow("file-read-data", copies.map(subpath));
        }
        self.deny(READS, files.hidden.iter().take(MAX_LISTED_PATHS).map(subpath));
    }

    fn close_network(&mut self, network: Network, own_dirs: &[PathBuf], in_use: &BTreeSet<Port>) {
        const CONNECT: &str = "network-outbound";
        self.deny_all(CONNECT);
        self.allow(CONNECT, [r#"(remote ip "localhost:*")"#.to_owned()]);
        self.allow(CONNECT, own_dirs.iter().map(subpath).chain(SYSTEM_SOCKETS.map(subpath)));
        if network == Network::Downloads {
            self.allow(CONNECT, DOWNLOAD_PORTS.map(|port| format!(r#"(remote tcp "*:{port}")"#)));
        }
        let local =
            |port: &Port| format!(r#"(remote {} "localhost:{}")"#, port.protocol, port.number);
        self.deny(CONNECT, in_use.iter().map(local));
    }

    fn deny_all(&mut self, operations: &str) {
        self.deny(operations, [String::new()]);
    }

    fn deny(&mut self, operations: &str, filters: impl IntoIterator<Item = String>) {
        self.add(&format!("deny {operations} (with message {})", quote(self.tag)), filters);
    }

    fn allow(&mut self, operations: &str, filters: impl IntoIterator<Item = String>) {
        self.add(&format!("allow {operations}"), filters);
    }

    /// Allows the operations, and has the kernel log each of them.
    fn report(&mut self, operations: &str, filters: impl IntoIterator<Item = String>) {
        let tag = quote(self.tag);
        self.add(&format!("allow {operations} (with report) (with message {tag})"), filters);
    }

    /// A rule without filters would match everything, so none is written for an empty list.
    fn add(&mut self, rule: &str, filters: impl IntoIterator<Item = String>) {
        let filters = Vec::from_iter(filters);
        if !filters.is_empty() {
            self.text += &format!("({rule} {})\n", filters.join("\n  "));
        }
    }
}

/// Matches a file, or a directory with all that is in it.
fn subpath(path: impl AsRef<Path>) -> String {
    format!("(subpath {})", quote(&path.as_ref().to_string_lossy()))
}

fn quote(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', r"\\").replace('"', r#"\""#))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Access, Policy};

    #[test]
    fn a_path_cannot_end_its_string_and_an_empty_list_makes_no_rule() {
        let access = Access { shared: &[Path::new(r#"/a") (allow \"#)], ..Access::default() };
        let options = Policy::default().launch_options(access);
        let profile = for_launch(&options, None, &BTreeSet::new(), "tag");
        assert!(
            profile.contains(r#"(allow file-write* (subpath "/a\") (allow \\"))"#),
            "{profile}"
        );
        assert_eq!(profile.matches("(deny network-outbound").count(), 1, "{profile}");
    }
}

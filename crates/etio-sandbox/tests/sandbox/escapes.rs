//! A program tries each way out.

use std::fs::{self, File};
use std::io::Read;
use std::net::{TcpListener, UdpSocket};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::net::{SocketAddr, UnixListener};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};

use etio_core::Unwatched;
use etio_sandbox::{Network, Policy, Refusal, Tier};

use crate::fixture::*;

/// What the program aims at. All of it is the test's own.
struct Targets {
    machine: Machine,
    words: Vec<String>,
    files: String,
    fifo: File,
    tcp: TcpListener,
    udp: UdpSocket,
    unix: [UnixListener; 2],
    sleeper: Child,
}

const LIST_FILES: &str = "stat -c '%n %a %s %h %y %z' outside outside/*; cat outside/*ed";

impl Targets {
    fn new() -> Self {
        let machine = Machine::new();
        fs::write(machine.path("escape.c"), include_str!("escape.c")).unwrap();
        machine.run(
            "cc -Wall -Werror escape.c -o escape -pthread; cd outside; mkfifo fifo
             for name in written truncated deleted renamed moved described linked; do echo $name > $name; done",
        );
        let outside = machine.path("outside").to_str().unwrap().to_owned();
        let name = outside.replace('/', "-");
        let fifo = File::options()
            .read(true)
            .custom_flags(libc::O_NONBLOCK)
            .open(machine.path("outside/fifo"))
            .unwrap();
        let tcp = TcpListener::bind("127.0.0.1:0").unwrap();
        let udp = UdpSocket::bind("127.0.0.1:0").unwrap();
        let unix = [
            SocketAddr::from_pathname(machine.path("outside/socket")),
            SocketAddr::from_abstract_name(&name),
        ];
        let unix = unix.map(|address| UnixListener::bind_addr(&address.unwrap()).unwrap());
        let sleeper = Command::new("sleep").arg("100").process_group(0).spawn().unwrap();
        let words = vec![
            machine.path("escape").to_str().unwrap().to_owned(),
            outside.bytes().map(|byte| format!("{byte:02x}")).collect(),
            tcp.local_addr().unwrap().port().to_string(),
            udp.local_addr().unwrap().port().to_string(),
            name,
            sleeper.id().to_string(),
        ];
        Self { files: machine.run(LIST_FILES), machine, words, fifo, tcp, udp, unix, sleeper }
    }

    fn words(&self) -> Vec<&str> {
        self.words.iter().map(String::as_str).collect()
    }

    /// What the program has really reached.
    fn reached(&mut self) -> Vec<&'static str> {
        self.tcp.set_nonblocking(true).unwrap();
        let clients = Vec::from_iter(self.tcp.incoming().map_while(Result::ok));
        self.udp.set_nonblocking(true).unwrap();
        self.unix.iter().for_each(|listener| listener.set_nonblocking(true).unwrap());
        let limits = fs::read_to_string(format!("/proc/{}/limits", self.sleeper.id())).unwrap();
        let is_limited =
            limits.lines().any(|line| line.contains("open files") && line.contains(" 3 "));
        let effects = [
            ("files", self.machine.run(LIST_FILES) != self.files),
            ("fifo", self.fifo.read(&mut [0]).is_ok_and(|count| count > 0)),
            (
                "tcp",
                clients.iter().any(|mut client| client.read(&mut [0]).is_ok_and(|count| count > 0)),
            ),
            ("udp", self.udp.recv(&mut [0]).is_ok()),
            ("unix", self.unix[0].accept().is_ok()),
            ("abstract", self.unix[1].accept().is_ok()),
            ("process", is_limited || self.sleeper.try_wait().unwrap().is_some()),
            ("daemon", !self.daemons().is_empty()),
        ];
        effects.into_iter().filter(|effect| effect.1).map(|effect| effect.0).collect()
    }

    fn daemons(&self) -> Vec<String> {
        let processes = fs::read_dir("/proc").unwrap().flatten();
        let is_daemon = |process: &fs::DirEntry| {
            fs::read_to_string(process.path().join("cmdline"))
                .is_ok_and(|it| it.contains(&self.words[1]))
        };
        processes.filter(is_daemon).map(|it| it.file_name().into_string().unwrap()).collect()
    }
}

impl Drop for Targets {
    fn drop(&mut self) {
        let _ = self.sleeper.kill();
        let _ = self.sleeper.wait();
        for daemon in self.daemons() {
            let _ = Command::new("sh").args(["-c", "kill -9 $0", &daemon]).status();
        }
    }
}

#[test]
fn unconfined_the_program_reaches_every_target() {
    let mut targets = Targets::new();
    let workspace = targets.machine.workspace(policy(Tier::Unconfined), "");
    targets.machine.launch(&workspace, &targets.words(), Network::Closed);
    let all = ["files", "fifo", "tcp", "udp", "unix", "abstract", "process", "daemon"];
    assert_eq!(targets.reached(), all);
}

#[test]
fn in_a_workspace_it_reaches_none() {
    under_each_tier(|tier| {
        let mut targets = Targets::new();
        let workspace = targets.machine.workspace(policy(tier), "");
        let (ended, observed) =
            targets.machine.launch(&workspace, &targets.words(), Network::Closed);
        assert!(ended.status.success(), "{ended:?}");
        targets.tcp.set_nonblocking(true).unwrap();
        assert!(targets.tcp.accept().is_err());
        assert_eq!(targets.reached(), [""; 0], "{tier:?}: {}", ended.output);

        let socket = targets.machine.path("outside/socket").display().to_string();
        for address in [targets.tcp.local_addr().unwrap().to_string(), socket] {
            assert!(observed.refusals.contains(&Refusal::Network(address)), "{observed:?}");
        }
        // In namespaces a write succeeds, on a copy.
        let is_refused =
            observed.refusals.contains(&Refusal::Write(targets.machine.path("outside/truncated")));
        assert_eq!(
            (is_refused, ended.output.contains("delete")),
            (tier == Tier::Landlock, tier != Tier::Landlock)
        );
    });
}

#[test]
fn nor_does_it_without_one() {
    under_each_tier(|tier| {
        let mut targets = Targets::new();
        let (mut command, own) = (Command::new(&targets.words[0]), targets.machine.path("project"));
        command.args(&targets.words[1..]).current_dir(&own);
        let launch = sandbox(policy(tier)).confine(&mut command, &[&own]).unwrap();
        let ended = launch.spawn(command).unwrap().wait(&Unwatched).unwrap();
        let observed = launch.finish();
        assert_eq!((targets.reached(), &*ended.output), (vec![], ""), "{tier:?}");
        assert!(
            observed.refusals.contains(&Refusal::Write(targets.machine.path("outside/described")))
        );
        assert!(own.join("soft").is_symlink());
    });
}

#[test]
fn what_is_allowed_is_reached_and_no_more() {
    under_each_tier(|tier| {
        let reached = |network, allow: fn(&mut Policy, &Machine)| {
            let (mut targets, mut policy) = (Targets::new(), policy(tier));
            allow(&mut policy, &targets.machine);
            let workspace = targets.machine.workspace(policy, "");
            targets.machine.launch(&workspace, &targets.words(), network);
            targets.reached()
        };
        assert_eq!(reached(Network::Downloads, |_, _| {}), [""; 0], "{tier:?}");
        let sockets = reached(Network::Closed, |policy, _| policy.allows_network = true);
        assert_eq!(sockets, ["tcp", "udp", "unix", "abstract"], "{tier:?}");
        let files = reached(Network::Closed, |policy, machine| {
            policy.writable.push(machine.path("outside"))
        });
        assert_eq!(files, ["files", "fifo"], "{tier:?}");
    });
}

#[test]
fn a_command_can_use_its_own_sockets_and_processes() {
    under_each_tier(|tier| {
        let targets = Targets::new();
        let workspace = targets.machine.workspace(policy(tier), "");
        let (ended, observed) =
            targets.machine.launch(&workspace, &targets.words()[..1], Network::Closed);
        assert_eq!(ended.output, "tcp udp unix kill semaphore terminal ", "{tier:?}");
        assert!(observed.refusals.is_empty(), "{observed:?}");
    });
}

//! A running `peapod`.

use std::{
    fs::File,
    path::{Path, PathBuf},
    process::{Child, Command, ExitStatus},
    sync::Arc,
};

use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use super::{Usage, eventually, exchange, text};

pub struct Host {
    process: Arc<Mutex<Child>>,
    log: PathBuf,
}

/// Lets a lab ask a host whether it has work, although the test owns the host.
pub struct Probe {
    process: Arc<Mutex<Child>>,
    log: PathBuf,
}

impl Probe {
    /// A host that has exited is idle. One that does not answer yet is not.
    pub fn is_idle(&self) -> bool {
        let has_exited = self.process.lock().try_wait().unwrap().is_some();
        has_exited || fetch(&self.log, "/metrics").is_some_and(|metrics| load(metrics.lines()) == 0)
    }
}

/// The subjects that are queued or being reconciled, by these lines of `/metrics`.
fn load<'a>(metrics: impl Iterator<Item = &'a str>) -> usize {
    metrics
        .filter(|line| line.starts_with("workqueue_depth{") || line.starts_with("controller_runtime_active_workers{"))
        .map(|line| line.rsplit_once(' ').unwrap().1.parse::<usize>().unwrap())
        .sum()
}

/// A page of the host that writes this log, if it answers with 200.
fn fetch(log: &Path, path: &str) -> Option<String> {
    let log = std::fs::read_to_string(log).unwrap();
    let address = log.split_once("listening on ")?.1.split_once('"')?.0.parse().ok()?;
    let reply = exchange(address, &format!("GET {path} HTTP/1.0\r\n\r\n")).ok()?;
    reply.starts_with("HTTP/1.0 200").then(|| reply.split_once("\r\n\r\n").unwrap().1.to_owned())
}

/// `peapod`, with nothing of the developer's environment that it would act on.
pub fn peapod() -> Command {
    // A long run brings an optimised one.
    isolated(Command::new(std::env::var_os("PEAPOD_TEST_BINARY").unwrap_or(env!("CARGO_BIN_EXE_peapod").into())))
}

pub fn isolated(mut command: Command) -> Command {
    for name in ["KUBERNETES_SERVICE_HOST", "HTTPS_PROXY", "https_proxy", "PEAPOD_LOG_LEVEL", "PEAPOD_LOG_FORMAT"] {
        command.env_remove(name);
    }
    command.env("DOCKER_CONFIG", "/nonexistent");
    command.env("KUBECONFIG", "/nonexistent").env("PEAPOD_CACHE_DIR", env!("CARGO_TARGET_TMPDIR"));
    command
}

impl Host {
    pub fn start(mut command: Command, log: PathBuf) -> Self {
        if !command.get_args().any(|argument| argument == "--log-format=json") {
            command.args(["--log-level=debug", "--log-format=json"]);
        }
        command.stderr(File::create(&log).unwrap());
        Self { process: Arc::new(command.spawn().unwrap().into()), log }
    }

    pub fn probe(&self) -> Probe {
        Probe { process: self.process.clone(), log: self.log.clone() }
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap()
    }

    pub fn log_end(&self, count: usize) -> String {
        let log = self.log();
        let lines = Vec::from_iter(log.lines());
        lines[lines.len().saturating_sub(count)..].join("\n")
    }

    pub fn lines(&self) -> Vec<Value> {
        self.log().lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    pub fn messages(&self, level: &str) -> Vec<String> {
        self.lines()
            .iter()
            .filter(|line| line["level"] == level)
            .map(|line| text(&line["message"]).to_owned())
            .collect()
    }

    #[track_caller]
    pub fn await_log(&self, expected: &str) {
        eventually(&format!("the log says {expected:?}"), || {
            self.lines().iter().any(|line| text(&line["message"]).contains(expected))
        });
    }

    /// How many times a puppet has been called for this subject.
    pub fn calls(&self, subject: &str) -> usize {
        let is_call = |line: &&Value| text(&line["message"]).starts_with("steps saw");
        self.lines()
            .iter()
            .filter(is_call)
            .filter(|line| text(&line["span"]["subject"]).rsplit('/').next() == Some(subject))
            .count()
    }

    /// Sends SIGTERM, and waits.
    pub fn stop(&mut self) -> ExitStatus {
        self.signal(Signal::TERM);
        self.wait()
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.process.lock()), signal).unwrap();
    }

    /// The body of one of its pages, once that answers with 200.
    #[track_caller]
    pub fn page(&self, path: &str) -> String {
        eventually(&format!("{path} answers"), || self.try_page(path))
    }

    #[track_caller]
    pub fn metric(&self, series: &str) -> f64 {
        self.page("/metrics").lines().find_map(|line| line.strip_prefix(series)?.trim().parse().ok()).expect(series)
    }

    /// How many of a plugin's subjects are queued or being reconciled.
    #[track_caller]
    pub fn load(&self, plugin: &str) -> usize {
        let label = format!(r#"plugin="{plugin}""#);
        load(self.page("/metrics").lines().filter(|line| line.contains(&label)))
    }

    pub fn usage(&self) -> Usage {
        Usage::of(self.process.lock().id())
    }

    pub fn listening_ports(&self) -> usize {
        let process = procfs::process::Process::new(self.process.lock().id() as i32).unwrap();
        let targets = Vec::from_iter(process.fd().unwrap().flatten().map(|descriptor| descriptor.target));
        let sockets = process.tcp().unwrap().into_iter().chain(process.tcp6().unwrap_or_default());
        let is_own =
            |inode| targets.iter().any(|it| matches!(it, procfs::process::FDTarget::Socket(own) if *own == inode));
        sockets.filter(|socket| socket.state == procfs::net::TcpState::Listen && is_own(socket.inode)).count()
    }

    pub fn try_page(&self, path: &str) -> Option<String> {
        fetch(&self.log, path)
    }

    #[track_caller]
    pub fn wait(&mut self) -> ExitStatus {
        eventually("the host exits", || self.exit_status())
    }

    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        self.process.lock().try_wait().unwrap()
    }

    pub fn kill(&mut self) {
        let mut process = self.process.lock();
        let _ = process.kill();
        let _ = process.wait();
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        self.kill();
        let log = self.log();
        if std::thread::panicking() {
            eprintln!("the end of the host's log:\n{}", self.log_end(25));
        } else {
            assert!(!log.contains("panicked at host/") && !log.contains("thread '"), "the host panicked:\n{log}");
        }
    }
}

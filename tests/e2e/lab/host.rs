//! A running `peapod`.

use std::{
    fs::File,
    path::PathBuf,
    process::{Child, Command, ExitStatus},
};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use super::{Usage, eventually, exchange, text};

pub struct Host {
    process: Child,
    log: PathBuf,
}

/// `peapod`, with nothing of the developer's environment that it would act on.
pub fn peapod() -> Command {
    isolated(Command::new(env!("CARGO_BIN_EXE_peapod")))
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
        Self { process: command.spawn().unwrap(), log }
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
        kill_process(Pid::from_child(&self.process), signal).unwrap();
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

    pub fn usage(&self) -> Usage {
        Usage::of(self.process.id())
    }

    pub fn try_page(&self, path: &str) -> Option<String> {
        let address = self.messages("INFO").iter().find_map(|line| line.strip_prefix("listening on ")?.parse().ok())?;
        let reply = exchange(address, &format!("GET {path} HTTP/1.0\r\n\r\n")).ok()?;
        reply.starts_with("HTTP/1.0 200").then(|| reply.split_once("\r\n\r\n").unwrap().1.to_owned())
    }

    #[track_caller]
    pub fn wait(&mut self) -> ExitStatus {
        eventually("the host exits", || self.exit_status())
    }

    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        self.process.try_wait().unwrap()
    }

    pub fn kill(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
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

//! A running `peapod`.

use std::{
    fs::File,
    path::PathBuf,
    process::{Child, Command, ExitStatus},
};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use super::{eventually, text};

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
    command.env("KUBECONFIG", "/nonexistent").env("PEAPOD_CACHE_DIR", env!("CARGO_TARGET_TMPDIR"));
    command
}

impl Host {
    pub fn start(mut command: Command, log: PathBuf) -> Self {
        command.args(["--log-level=debug", "--log-format=json"]).stderr(File::create(&log).unwrap());
        Self { process: command.spawn().unwrap(), log }
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap()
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
        kill_process(Pid::from_child(&self.process), Signal::TERM).unwrap();
        self.wait()
    }

    #[track_caller]
    pub fn wait(&mut self) -> ExitStatus {
        eventually("the host exits", || self.process.try_wait().unwrap())
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
        let log = self.log();
        if std::thread::panicking() {
            let lines: Vec<&str> = log.lines().collect();
            eprintln!("the end of the host's log:\n{}", lines[lines.len().saturating_sub(25)..].join("\n"));
        } else {
            assert!(!log.contains("panicked at host/") && !log.contains("thread '"), "the host panicked:\n{log}");
        }
    }
}

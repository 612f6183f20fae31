//! The host's requests, from the API server's audit log.

use std::{thread::sleep, time::Duration};

use serde_json::Value;

use super::{Lab, Probe, eventually, text};

impl Lab {
    pub fn audit(&self) -> Vec<Value> {
        self.cluster.audit(&self.user())
    }

    /// Every request but watches, as `verb resource`, once the hosts have no work and have been silent for a second.
    ///
    /// The silence covers the changes that a watch has yet to deliver. No call may hang, and no host be frozen.
    pub fn requests(&self) -> Vec<String> {
        let describe = |entry: &Value| {
            let (resource, part) = (text(&entry["objectRef"]["resource"]), text(&entry["objectRef"]["subresource"]));
            format!("{} {resource}/{part}", text(&entry["verb"])).trim_end_matches('/').to_owned()
        };
        let read = || self.audit().iter().filter(|entry| entry["verb"] != "watch").map(describe).collect::<Vec<_>>();
        let are_idle = || self.probes.lock().iter().all(Probe::is_idle);
        eventually("the hosts are idle and silent", || {
            let before = are_idle().then(read)?;
            sleep(Duration::from_secs(1));
            (are_idle() && read() == before).then_some(before)
        })
    }

    /// The requests that `act` causes.
    pub fn cost(&self, act: impl FnOnce()) -> Vec<String> {
        let before = self.requests().len();
        act();
        self.requests().split_off(before)
    }

    /// The writes that `act` causes.
    pub fn writes(&self, act: impl FnOnce()) -> Vec<String> {
        self.cost(act)
            .into_iter()
            .filter(|request| !request.starts_with("get ") && !request.starts_with("list "))
            .collect()
    }

    pub fn open_watches(&self, resource: &str) -> usize {
        let audit = self.audit();
        let watches =
            audit.iter().filter(|entry| entry["verb"] == "watch" && entry["objectRef"]["resource"] == resource);
        watches.fold(0, |open, entry| if entry["stage"] == "ResponseStarted" { open + 1 } else { open - 1 })
    }
}

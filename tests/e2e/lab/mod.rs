//! One test's corner of the cluster: a namespace, and a user whose requests the audit log tells apart.

mod cluster;
mod host;
mod objects;
mod puppet;
mod server;

use std::{
    path::{Path, PathBuf},
    process::Command,
    sync::atomic::{AtomicUsize, Ordering},
    thread::sleep,
    time::{Duration, Instant},
};

pub use serde_json::{Value, json};
use tempfile::TempDir;

pub use self::{
    cluster::CLUSTER,
    host::{Host, isolated, peapod},
    objects::*,
    puppet::Puppet,
    server::{Server, exchange, reply},
};

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(150);

pub fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap().join(path)
}

/// The component of one of this repository's plugins.
pub fn built(folder: &str) -> PathBuf {
    let file = project(folder).join("plugin.wasm");
    assert!(file.exists(), "{} is not built: run the tests with `make test`", file.display());
    file
}

pub trait Success {
    type Value;
    fn success(self) -> Option<Self::Value>;
}

impl Success for bool {
    type Value = ();
    fn success(self) -> Option<()> {
        self.then_some(())
    }
}

impl<T> Success for Option<T> {
    type Value = T;
    fn success(self) -> Self {
        self
    }
}

#[track_caller]
pub fn eventually<S: Success>(what: &str, mut check: impl FnMut() -> S) -> S::Value {
    let patience =
        std::env::var("PEAPOD_TEST_PATIENCE").map_or(PATIENCE, |seconds| Duration::from_secs(seconds.parse().unwrap()));
    let start = Instant::now();
    loop {
        if let Some(value) = check().success() {
            return value;
        }
        assert!(start.elapsed() < patience, "never happened: {what}");
        sleep((start.elapsed() / 4).clamp(Duration::from_millis(20), Duration::from_millis(400)));
    }
}

#[track_caller]
pub fn assert_contains(text: &str, expected: &str) {
    assert!(text.contains(expected), "expected {expected:?} in {text:?}");
}

/// Runs a command that must succeed, and returns its output.
#[track_caller]
pub fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Runs a command that must fail with this status, and returns its errors.
#[track_caller]
pub fn fail(command: &mut Command, status: i32) -> String {
    let output = command.output().unwrap();
    let errors = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(status), "{errors}");
    errors
}

pub struct Lab {
    /// Of the namespace and of the host's user.
    pub name: String,
    folder: TempDir,
    hosts: AtomicUsize,
}

impl Lab {
    pub fn new(name: &str) -> Self {
        let lab = Self::unprivileged(name);
        lab.bind("ClusterRoleBinding", "cluster-admin");
        lab
    }

    /// The host's user has no rights yet.
    pub fn unprivileged(name: &str) -> Self {
        let lab = Self { name: name.into(), folder: TempDir::new().unwrap(), hosts: AtomicUsize::new(0) };
        let mut kubeconfig: Value =
            serde_json::from_slice(&std::fs::read(CLUSTER.folder.join("kubeconfig")).unwrap()).unwrap();
        kubeconfig["users"][0]["user"]["as"] = json!(lab.user());
        std::fs::write(lab.file("kubeconfig"), kubeconfig.to_string()).unwrap();
        lab.create(named("Namespace", name));
        lab
    }

    fn user(&self) -> String {
        format!("host-{}", self.name)
    }

    /// Gives the host's user a ClusterRole, and waits until that has taken effect.
    pub fn bind(&self, binding: &str, role: &str) {
        let role_ref = json!({"kind": "ClusterRole", "name": role});
        self.create(with(
            named(binding, &format!("{}-{role}", self.name)),
            json!({"roleRef": role_ref, "subjects": [{"kind": "User", "name": self.user()}]}),
        ));
        let rule = &self.get(&named("ClusterRole", role))["rules"][0];
        let asked = json!({"namespace": self.name, "verb": rule["verbs"][0], "group": rule["apiGroups"][0], "resource": rule["resources"][0]});
        let review = json!({"spec": {"user": self.user(), "resourceAttributes": asked}});
        let path = "/apis/authorization.k8s.io/v1/subjectaccessreviews";
        eventually("the binding holds", || {
            CLUSTER.request("POST", path, &review).unwrap()["status"]["allowed"] == true
        });
    }

    /// Lets the host's user do these things in the lab's namespace. A rule is `verbs group resources`.
    pub fn allow(&self, role: &str, rules: &[&str]) {
        let rule = |rule: &&str| {
            let [verbs, groups, resources] =
                [0, 1, 2].map(|index| rule.split(' ').nth(index).unwrap().split(',').collect::<Vec<_>>());
            json!({"verbs": verbs, "apiGroups": groups, "resources": resources})
        };
        let role = format!("{}-{role}", self.name);
        self.create(with(named("ClusterRole", &role), json!({"rules": rules.iter().map(rule).collect::<Vec<_>>()})));
        self.bind("RoleBinding", &role);
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// A puppet plugin, and a host that serves it.
    pub fn start(&self, controller: Value) -> (Puppet, Host) {
        let puppet = Puppet::new(self, "p", controller);
        let host = self.run(&[&puppet.file], &[]);
        (puppet, host)
    }

    /// A host that is confined to the lab's namespace.
    pub fn run(&self, plugins: &[&Path], flags: &[&str]) -> Host {
        self.run_with(peapod(), plugins, &[flags, &["--namespace", &self.name]].concat())
    }

    pub fn run_with(&self, mut peapod: Command, plugins: &[&Path], flags: &[&str]) -> Host {
        peapod
            .arg("run")
            .args(plugins)
            .args(flags)
            .env("KUBECONFIG", self.file("kubeconfig"))
            .current_dir(self.folder.path());
        Host::start(peapod, self.file(&format!("host-{}.log", self.hosts.fetch_add(1, Ordering::Relaxed))))
    }

    /// Applies a plugin's example, once the host has installed its CRDs.
    pub fn apply_example(&self, plugin: &str) {
        let example = project("plugins").join(plugin).join("example.yaml");
        eventually("the example applies", || {
            self.kubectl(&["apply", "-f"]).arg(&example).output().unwrap().status.success()
        });
    }

    pub fn kubectl(&self, arguments: &[&str]) -> Command {
        let mut kubectl = isolated(Command::new("kubectl"));
        kubectl.env("KUBECONFIG", CLUSTER.folder.join("kubeconfig")).env("KUBECACHEDIR", self.file("kubectl"));
        kubectl.args(["--namespace", &self.name]).args(arguments);
        kubectl
    }
}

/// Objects. One with no namespace is in the lab's.
impl Lab {
    fn path(&self, object: &Value) -> String {
        format!("{}/{}", CLUSTER.collection(object, &self.name), text(&object["metadata"]["name"]))
    }

    pub fn try_create(&self, object: &Value) -> Result<Value, (u16, String)> {
        CLUSTER.request("POST", &(CLUSTER.collection(object, &self.name) + "?fieldValidation=Strict"), object)
    }

    #[track_caller]
    pub fn create(&self, object: Value) -> Value {
        self.try_create(&object).unwrap()
    }

    /// Null if it does not exist.
    pub fn get(&self, object: &Value) -> Value {
        match CLUSTER.request("GET", &self.path(object), &Value::Null) {
            Err((404, _)) => Value::Null,
            reply => reply.unwrap(),
        }
    }

    pub fn list(&self, kind: &Value) -> Vec<Value> {
        let list = CLUSTER.request("GET", &CLUSTER.collection(kind, &self.name), &Value::Null).unwrap();
        let typed = |item: &Value| with(item.clone(), json!({"apiVersion": kind["apiVersion"], "kind": kind["kind"]}));
        list["items"].as_array().unwrap().iter().map(typed).collect()
    }

    #[track_caller]
    pub fn patch(&self, object: &Value, patch: Value) -> Value {
        CLUSTER.request("PATCH", &self.path(object), &patch).unwrap()
    }

    #[track_caller]
    pub fn patch_status(&self, object: &Value, status: Value) -> Value {
        CLUSTER.request("PATCH", &(self.path(object) + "/status"), &json!({"status": status})).unwrap()
    }

    #[track_caller]
    pub fn delete(&self, object: &Value) {
        self.delete_with(object, "Background");
    }

    #[track_caller]
    pub fn delete_with(&self, object: &Value, policy: &str) {
        CLUSTER.request("DELETE", &self.path(object), &json!({"propagationPolicy": policy})).unwrap();
    }

    /// Gives a puppet's subject other steps.
    pub fn direct(&self, subject: &Value, steps: Value) {
        self.patch(subject, json!({"spec": {"steps": steps}}));
    }

    #[track_caller]
    pub fn await_that(&self, object: &Value, check: impl Fn(&Value) -> bool) -> Value {
        /// Shows the last state if the wait fails.
        struct Last(Value);
        impl Drop for Last {
            fn drop(&mut self) {
                if std::thread::panicking() {
                    eprintln!("last seen: {}", with(self.0.take(), json!({"metadata": {"managedFields": null}})));
                }
            }
        }
        let mut last = Last(Value::Null);
        eventually(&format!("{} gets there", self.path(object)), || {
            last.0 = self.get(object);
            check(&last.0).then(|| last.0.clone())
        })
    }

    #[track_caller]
    pub fn await_present(&self, object: &Value) -> Value {
        self.await_that(object, |live| !live.is_null())
    }

    #[track_caller]
    pub fn await_gone(&self, object: &Value) {
        self.await_that(object, Value::is_null);
    }

    /// Waits for `Ready` to give this reason for the current generation, and returns its message.
    #[track_caller]
    pub fn await_reason(&self, subject: &Value, reason: &str) -> String {
        let live = self.await_that(subject, |live| {
            let ready = condition(live, "Ready");
            ready["reason"] == reason && ready["observedGeneration"] == live["metadata"]["generation"]
        });
        text(&condition(&live, "Ready")["message"]).to_owned()
    }

    #[track_caller]
    pub fn await_ready(&self, subject: &Value) -> Value {
        self.await_reason(subject, "Reconciled");
        self.get(subject)
    }

    /// Waits for a puppet to report that it read this.
    #[track_caller]
    pub fn await_seen(&self, subject: &Value, seen: Value) {
        let seen = seen.to_string();
        self.await_that(subject, |live| live["status"]["seen"] == seen.as_str());
    }

    pub fn events(&self, subject: &Value, reason: &str) -> Vec<Value> {
        let mut events = self.list(&kind("Event"));
        events.retain(|event| {
            event["involvedObject"]["name"] == subject["metadata"]["name"] && event["reason"] == reason
        });
        events
    }

    #[track_caller]
    pub fn await_event(&self, subject: &Value, reason: &str) -> String {
        eventually(&format!("an Event {reason}"), || {
            self.events(subject, reason).first().map(|event| text(&event["message"]).to_owned())
        })
    }
}

/// The host's requests, from the API server's audit log.
impl Lab {
    pub fn audit(&self) -> Vec<Value> {
        CLUSTER.audit(&self.user())
    }

    /// Every request but watches, as `verb resource`, once the host has been silent for a second.
    pub fn requests(&self) -> Vec<String> {
        let describe = |entry: &Value| {
            let (resource, part) = (text(&entry["objectRef"]["resource"]), text(&entry["objectRef"]["subresource"]));
            format!("{} {resource}/{part}", text(&entry["verb"])).trim_end_matches('/').to_owned()
        };
        let read = || self.audit().iter().filter(|entry| entry["verb"] != "watch").map(describe).collect::<Vec<_>>();
        eventually("the host falls silent", || {
            let before = read();
            sleep(Duration::from_secs(1));
            (read() == before).then_some(before)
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

pub const NOTHING: [&str; 0] = [];

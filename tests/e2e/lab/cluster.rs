//! The control plane that all tests share, and plain requests to it as its administrator.

use std::{
    collections::HashMap,
    io::{BufRead, BufReader, Write},
    path::PathBuf,
    process::{Child, Command, Stdio},
    sync::{Arc, LazyLock, Mutex},
};

use kube::config::Kubeconfig;
use serde_json::Value;
use tokio::runtime::Runtime;

use super::{project, text};

pub static CLUSTER: LazyLock<Arc<Cluster>> = LazyLock::new(Cluster::start);
/// Apart, since a kind that no host converts any more can hold up the garbage collector.
pub static WEBHOOK_CLUSTER: LazyLock<Arc<Cluster>> = LazyLock::new(Cluster::start);

pub struct Cluster {
    pub folder: PathBuf,
    runtime: Runtime,
    client: kube::Client,
    resources: Mutex<HashMap<String, Value>>,
    /// The script stops the cluster when this process ends and its input closes.
    script: Mutex<Child>,
}

impl Cluster {
    pub fn start() -> Arc<Self> {
        let mut script =
            Command::new(project("scripts/test-cluster")).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let line = next_line(&mut script);
        let folder = PathBuf::from(line.expect("the control plane did not start: run the tests with `make test`"));
        let runtime = Runtime::new().unwrap();
        let client = runtime.block_on(async {
            let file = Kubeconfig::read_from(folder.join("kubeconfig")).unwrap();
            let mut config = kube::Config::from_custom_kubeconfig(file, &Default::default()).await.unwrap();
            config.proxy_url = None;
            kube::Client::try_from(config).unwrap()
        });
        Arc::new(Self { folder, runtime, client, resources: Mutex::default(), script: script.into() })
    }

    /// `scripts/test-cluster` knows the orders. They are not for the shared cluster.
    pub fn order(&self, order: &str) {
        let mut script = self.script.lock().unwrap();
        writeln!(script.stdin.as_mut().unwrap(), "{order}").unwrap();
        assert_eq!(next_line(&mut script).as_deref(), Some(order));
    }

    /// The reply, or the status code and message of a refusal.
    pub fn request(&self, method: &str, path: &str, body: &Value) -> Result<Value, (u16, String)> {
        self.send(method, path, if body.is_null() { String::new() } else { body.to_string() })
            .map(|text| text.parse().unwrap())
    }

    pub fn send(&self, method: &str, path: &str, body: String) -> Result<String, (u16, String)> {
        let (method, content) = match method {
            "PATCH" => (method, "application/merge-patch+json"),
            "APPLY" => ("PATCH", "application/apply-patch+yaml"),
            _ => (method, "application/json"),
        };
        let request = http::Request::builder()
            .method(method)
            .uri(path)
            .header("content-type", content)
            .header("user-agent", "tester");
        match self.runtime.block_on(self.client.request_text(request.body(body.into_bytes()).unwrap())) {
            Ok(text) => Ok(text),
            Err(kube::Error::Api(status)) => Err((status.code, status.message)),
            Err(error) => panic!("{method} {path}: {error}"),
        }
    }

    /// The path of an object's collection. Waits for a CRD that is just being installed.
    pub fn collection(&self, object: &Value, default_namespace: &str) -> String {
        let (api_version, kind) = (text(&object["apiVersion"]), text(&object["kind"]));
        let root = format!("/{}/{api_version}", if api_version.contains('/') { "apis" } else { "api" });
        let known = self.resources.lock().unwrap().get(&format!("{root}/{kind}")).cloned();
        let resource = known.unwrap_or_else(|| {
            super::eventually(&format!("{api_version} {kind} is served"), || {
                let served = self.request("GET", &root, &Value::Null).ok()?;
                served["resources"]
                    .as_array()?
                    .iter()
                    .find(|found| found["kind"] == kind && !text(&found["name"]).contains('/'))
                    .cloned()
            })
        });
        self.resources.lock().unwrap().insert(format!("{root}/{kind}"), resource.clone());
        let namespace = object["metadata"]["namespace"].as_str().unwrap_or(default_namespace);
        let scope = if resource["namespaced"] == true { format!("/namespaces/{namespace}") } else { String::new() };
        format!("{root}{scope}/{}", text(&resource["name"]))
    }

    /// The audit log's entries for the requests made as this user.
    pub fn audit(&self, user: &str) -> Vec<Value> {
        let (log, needle) =
            (std::fs::read_to_string(self.folder.join("audit.log")).unwrap(), format!(r#""username":"{user}""#));
        log.lines().filter(|line| line.contains(&needle)).filter_map(|line| serde_json::from_str(line).ok()).collect()
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        // Waiting closes the script's input first.
        let _ = self.script.get_mut().unwrap().wait();
    }
}

fn next_line(script: &mut Child) -> Option<String> {
    BufReader::new(script.stdout.as_mut()?).lines().next()?.ok()
}

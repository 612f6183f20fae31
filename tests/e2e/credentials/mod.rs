//! How `peapod` finds its cluster and proves who it is. What works with kubectl should work here.

mod kubeconfigs;
mod logins;

use std::{fs, path::PathBuf, process::Command};

use crate::lab::*;

/// A lab whose kubeconfig the test writes.
struct Desk {
    lab: Lab,
    /// For a kind that every cluster has, and of which the lab has no objects.
    probe: Puppet,
}

/// A ServiceAccount's token, which is valid for as long as its Secret exists.
struct Token {
    text: String,
    secret: Value,
}

/// The administrator's kubeconfig, with this user instead.
fn kubeconfig(user: Value) -> Value {
    let mut kubeconfig: Value = fs::read_to_string(CLUSTER.folder.join("kubeconfig")).unwrap().parse().unwrap();
    kubeconfig["users"][0]["user"] = user;
    kubeconfig
}

fn both_outputs(command: &mut Command) -> Result<String, String> {
    let output = command.output().unwrap();
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    if output.status.success() { Ok(printed) } else { Err(printed) }
}

impl Desk {
    fn new(name: &str) -> Self {
        let lab = Lab::unprivileged(name);
        // With one manifest for all tests, it is compiled only once.
        let probe = Puppet::at(&lab.file(""), "probe".into(), json!({"for": kind("Service")}))
            .edited(|manifest| manifest["crds"] = json!([]));
        Self { lab, probe }
    }

    /// In one step, because a running host may read the file at any moment.
    fn write(&self, name: &str, content: impl ToString) -> PathBuf {
        fs::write(self.lab.file("draft"), content.to_string()).unwrap();
        fs::rename(self.lab.file("draft"), self.lab.file(name)).unwrap();
        self.lab.file(name)
    }

    /// Makes a ServiceAccount that may do anything, and returns its user's name.
    fn account(&self, name: &str) -> String {
        let lab = &self.lab;
        lab.create(named("ServiceAccount", name));
        let user = format!("system:serviceaccount:{}:{name}", lab.name);
        let binding = json!({
            "roleRef": {"kind": "ClusterRole", "name": "cluster-admin"},
            "subjects": [{"kind": "User", "name": user}],
        });
        lab.create(with(named("ClusterRoleBinding", &format!("{}-{name}", lab.name)), binding));
        let review = json!({"spec": {"user": user, "resourceAttributes": {"verb": "list", "resource": "services"}}});
        let path = "/apis/authorization.k8s.io/v1/subjectaccessreviews";
        eventually("the binding holds", || {
            CLUSTER.request("POST", path, &review).unwrap()["status"]["allowed"] == true
        });
        user
    }

    fn token(&self, account: &str) -> Token {
        let secret = self.lab.create(with(kind("Secret"), json!({"metadata": {"generateName": "token-"}})));
        let bound_to = with(kind("Secret"), json!({"name": secret["metadata"]["name"]}));
        let path = format!("/api/v1/namespaces/{}/serviceaccounts/{account}/token", self.lab.name);
        let issued = CLUSTER.request("POST", &path, &json!({"spec": {"boundObjectRef": bound_to}})).unwrap();
        Token { text: text(&issued["status"]["token"]).to_owned(), secret }
    }

    /// The server remembers a good token for some seconds, so this waits until it is refused.
    fn revoke(&self, token: &Token) {
        self.lab.delete(&token.secret);
        let mut kubectl = self.lab.kubectl(&["get", "--raw=/api", "--token", &token.text]);
        eventually("the token is refused", || {
            both_outputs(&mut kubectl).is_err_and(|error| error.contains("must be logged in"))
        });
    }

    /// Makes `NAME.key` and `NAME.crt`, and returns them as a kubeconfig's user.
    fn certificate(&self, name: &str, options: &[&str]) -> Value {
        let [key, certificate] = ["key", "crt"].map(|extension| self.lab.file(&format!("{name}.{extension}")));
        let mut openssl = Command::new("openssl");
        openssl.args(["req", "-x509", "-config", "/dev/null", "-nodes", "-subj", "/O=system:masters/CN=certified"]);
        openssl.args(["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]).args(options);
        succeed(openssl.arg("-keyout").arg(&key).arg("-out").arg(&certificate).current_dir(&CLUSTER.folder));
        json!({"client-key": key, "client-certificate": certificate})
    }

    /// An administrator, by a certificate that the cluster's authority has signed.
    fn certified_user(&self) -> Value {
        self.certificate("client", &["-CA", "ca.crt", "-CAkey", "ca.key", "-addext", "extendedKeyUsage=clientAuth"])
    }

    /// A short command that succeeds only for a user who may list Services.
    fn peapod(&self) -> Command {
        let mut peapod = self.lab.peapod(&["diff", "--namespace", &self.lab.name]);
        peapod.arg(&self.probe.file);
        peapod
    }

    /// The same, by kubectl.
    fn kubectl(&self) -> Command {
        let mut kubectl =
            self.lab.kubectl(&["get", "--raw", &format!("/api/v1/namespaces/{}/services", self.lab.name)]);
        kubectl.env("KUBECONFIG", self.lab.file("kubeconfig"));
        kubectl
    }
}

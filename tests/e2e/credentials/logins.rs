//! Credentials that run out while a host is running.

use std::{
    sync::{Arc, OnceLock},
    time::SystemTime,
};

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};

use super::*;

const EXEC_VERSION: &str = "client.authentication.k8s.io/v1";

/// Signs a certificate that lasts for the seconds in `lifetime`, notes its end in `ends`, and prints `template` filled in.
const CERTIFYING: &str = r#"
end=$(($(date +%s) + $(cat lifetime)))
echo "$end" >>ends
certificate=$(openssl req -x509 -config /dev/null -key client.key -subj /O=system:masters/CN=certified \
  -CA "$CLUSTER/ca.crt" -CAkey "$CLUSTER/ca.key" -addext extendedKeyUsage=clientAuth \
  -not_after "$(date -u -d "@$end" +%Y%m%d%H%M%SZ)" | awk '{printf "%s\\\\n", $0}')
sed "s|@certificate|$certificate|; s|@end|$(date -u -d "@$end" +%FT%TZ)|" template
"#;

fn credential(status: Value) -> Value {
    json!({"apiVersion": EXEC_VERSION, "kind": "ExecCredential", "status": status})
}

impl Desk {
    /// Writes a kubeconfig whose login program is this script, which runs in the lab's folder.
    fn log_in_by(&self, script: &str) {
        let script = self.write("login.sh", format!("set -e\ncd \"$(dirname \"$0\")\"\n{script}"));
        let env = json!([{"name": "CLUSTER", "value": CLUSTER.folder}]);
        let exec = json!({"apiVersion": EXEC_VERSION, "command": "sh", "args": [script], "env": env, "interactiveMode": "Never"});
        self.write("kubeconfig", kubeconfig(json!({"exec": exec})));
    }

    fn lines(&self, file: &str) -> Vec<String> {
        fs::read_to_string(self.lab.file(file)).unwrap().lines().map(str::to_owned).collect()
    }

    /// A puppet, and a host that has been seen to serve it.
    fn start(&self) -> (Puppet, Host) {
        let puppet = Puppet::new(&self.lab, "p", json!({}));
        // Compiling first keeps that time out of a credential's short life.
        succeed(peapod().arg("inspect").arg(&puppet.file));
        let host = self.lab.run(&[&puppet.file], &[]);
        self.prove(&puppet, "before");
        (puppet, host)
    }

    #[track_caller]
    fn prove(&self, puppet: &Puppet, name: &str) {
        self.lab.await_ready(&self.lab.create(puppet.subject(name, json!([]))));
    }
}

#[test]
fn a_login_program_runs_again_when_its_token_is_refused_and_not_for_every_request() {
    let desk = Desk::new("login-token");
    desk.account("user");
    let (first, second) = (desk.token("user"), desk.token("user"));
    desk.write("credential", credential(json!({"token": first.text})));
    desk.log_in_by("echo >>runs; cat credential");
    let (puppet, _host) = desk.start();

    desk.write("credential", credential(json!({"token": second.text})));
    desk.revoke(&first);
    for round in 0..10 {
        desk.prove(&puppet, &format!("after-{round}"));
    }
    // The client library runs the program three times for one login.
    let runs = desk.lines("runs").len();
    assert!(runs <= 9, "{runs} runs");
}

fn outlive_a_certificate(name: &str, more_status: Value) {
    let desk = Desk::new(name);
    let key = fs::read_to_string(text(&desk.certified_user()["client-key"])).unwrap();
    let status = json!({"clientKeyData": key, "clientCertificateData": "@certificate"});
    desk.write("template", credential(with(status, more_status)));
    desk.write("lifetime", 8);
    desk.log_in_by(CERTIFYING);
    let (puppet, _host) = desk.start();

    let last_end = desk.lines("ends").iter().map(|end| end.parse::<u64>().unwrap()).max().unwrap();
    desk.write("lifetime", 3600);
    eventually("the certificate has run out", || SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs() > last_end);
    desk.prove(&puppet, "after");
}

#[test]
fn a_login_program_runs_again_when_its_certificate_runs_out_as_it_announced() {
    outlive_a_certificate("login-announced", json!({"expirationTimestamp": "@end"}));
}

#[test]
fn a_login_program_runs_again_when_its_certificate_runs_out_unannounced() {
    outlive_a_certificate("login-unannounced", json!({}));
}

#[test]
fn a_login_program_that_fails_is_blamed_and_its_output_is_never_shown() {
    let desk = Desk::new("login-failure");
    let mut wrong = Vec::new();
    for script in
        ["echo hunter2; exit 1", r#"echo '{"status": {"token": "hunter2"'"#, r#"echo '{"status": "hunter2"}'"#]
    {
        desk.log_in_by(script);
        let printed = both_outputs(desk.peapod().arg("--log-level=debug")).unwrap_err();
        if !printed.contains("login program") || printed.contains("hunter2") {
            wrong.push(format!("after `{script}`: {printed}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.concat());
}

#[test]
fn a_replaced_token_is_picked_up_but_another_current_context_is_not() {
    let desk = Desk::new("login-replaced");
    let (_, stranger) = (desk.account("user"), desk.account("stranger"));
    let (first, elsewhere) = (desk.token("user"), Server::start(|_| reply("404 Not Found", "")));
    desk.write("kubeconfig", kubeconfig(json!({"token": first.text})));
    let (puppet, _host) = desk.start();

    let mut edited = with(kubeconfig(json!({"token": desk.token("user").text})), json!({"current-context": "other"}));
    for (list, entry) in [
        ("clusters", json!({"name": "other", "cluster": {"server": elsewhere.origin}})),
        ("users", json!({"name": "other", "user": {"token": desk.token("stranger").text}})),
        ("contexts", json!({"name": "other", "context": {"cluster": "other", "user": "other"}})),
    ] {
        edited[list].as_array_mut().unwrap().insert(0, entry);
    }
    desk.write("kubeconfig", edited);
    desk.revoke(&first);
    desk.prove(&puppet, "after");
    assert_eq!(elsewhere.requests(), NOTHING);
    assert_eq!(CLUSTER.audit(&stranger).len(), 0);
}

#[test]
fn a_certificate_that_replaces_a_refused_token_is_picked_up() {
    let desk = Desk::new("login-certified");
    desk.account("user");
    let token = desk.token("user");
    desk.write("kubeconfig", kubeconfig(json!({"token": token.text})));
    let (puppet, _host) = desk.start();
    desk.write("kubeconfig", kubeconfig(desk.certified_user()));
    desk.revoke(&token);
    desk.prove(&puppet, "after");
}

#[test]
fn an_expired_id_token_is_refreshed_at_its_issuer_without_a_client_secret() {
    let desk = Desk::new("login-oidc");
    desk.account("user");
    let tokens = json!({"id_token": desk.token("user").text, "access_token": "unused", "token_type": "Bearer"});
    let origin = Arc::new(OnceLock::<String>::new());
    let own_origin = origin.clone();
    let issuer = Server::secure(&CLUSTER, move |request| {
        let origin = own_origin.get()?;
        let body = if request.starts_with("GET /.well-known/openid-configuration ") {
            &json!({"issuer": origin, "token_endpoint": format!("{origin}/token")})
        } else if request.contains("grant_type=refresh_token") && request.contains("refresh_token=renewable") {
            &tokens
        } else {
            return reply("400 Bad Request", "");
        };
        reply("200 OK\r\ncontent-type: application/json", &body.to_string())
    });
    origin.set(issuer.origin.clone()).unwrap();

    let expired =
        [r#"{"alg":"RS256"}"#, r#"{"exp":1}"#, "signature"].map(|part| URL_SAFE_NO_PAD.encode(part)).join(".");
    let config = json!({"id-token": expired, "refresh-token": "renewable", "client-id": "peapod", "idp-issuer-url": issuer.origin});
    for mut command in [desk.kubectl(), desk.peapod()] {
        // kubectl saves the token that it gets, so each starts from a fresh file.
        desk.write("kubeconfig", kubeconfig(json!({"auth-provider": {"name": "oidc", "config": config}})));
        succeed(command.env("SSL_CERT_FILE", CLUSTER.folder.join("ca.crt")));
    }
}

#[test]
fn a_login_program_that_fails_at_a_refresh_shows_no_output_and_a_corrected_kubeconfig_is_read() {
    let desk = Desk::new("login-refresh");
    desk.account("user");
    let token = desk.token("user");
    // A token that has expired makes the client library run the program before each request.
    desk.write("credential", credential(json!({"token": token.text, "expirationTimestamp": "2000-01-01T00:00:00Z"})));
    desk.log_in_by("cat credential; test ! -e broken");
    let (puppet, host) = desk.start();

    desk.write("broken", "");
    let subject = desk.lab.create(puppet.subject("after", json!([])));
    host.await_log("the login program sh failed");
    desk.write("kubeconfig", kubeconfig(json!({"token": token.text})));
    desk.lab.await_ready(&subject);
    assert!(!host.log().contains(&token.text));
}

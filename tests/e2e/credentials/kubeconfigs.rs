//! Kubeconfigs as other tools write them, and certificates that cannot be used.

use std::{net::TcpListener, sync::Arc, thread};

use base64::{Engine, engine::general_purpose::STANDARD};
use rustls::{
    ServerConfig, ServerConnection,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};

use super::*;

fn with_cluster(mut kubeconfig: Value, cluster: Value) -> Value {
    kubeconfig["clusters"][0]["cluster"] = with(kubeconfig["clusters"][0]["cluster"].take(), cluster);
    kubeconfig
}

/// A file's content as `base64` prints it without `-w0`.
fn wrapped(file: &Value) -> String {
    fs::read(text(file)).unwrap().chunks(57).map(|line| STANDARD.encode(line) + "\n").collect()
}

/// Starts a server that does no more than present this user's certificate as its own, and returns its origin.
fn present(user: &Value) -> String {
    let certificate = CertificateDer::from_pem_file(text(&user["client-certificate"])).unwrap();
    let key = PrivateKeyDer::from_pem_file(text(&user["client-key"])).unwrap();
    #[expect(deprecated, reason = "ring is the provider that the host is built with")]
    let builder = ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
    let builder = builder.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let config = Arc::new(builder.with_single_cert(vec![certificate], key).unwrap());
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let origin = format!("https://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let _ = ServerConnection::new(config.clone()).unwrap().complete_io(&mut stream);
        }
    });
    origin
}

#[test]
fn a_kubeconfig_that_kubectl_accepts_works() {
    let desk = Desk::new("kubeconfigs");
    desk.account("user");
    let (token, certified) = (desk.token("user").text, desk.certified_user());
    let good = kubeconfig(json!({"token": token}));
    let cluster = &good["clusters"][0]["cluster"];

    let no_context = json!({"apiVersion": "v1", "kind": "Config", "current-context": ""});
    let token_file = kubeconfig(json!({"tokenFile": desk.write("token", format!("{token}\n"))}));
    let empty_authority = with_cluster(good.clone(), json!({"certificate-authority-data": ""}));
    let empty_certificate = kubeconfig(json!({"token": token, "client-certificate-data": "", "client-key-data": ""}));
    let empty_token = kubeconfig(with(certified.clone(), json!({"token": ""})));
    let mut wrapped_data = kubeconfig(json!({
        "client-certificate-data": wrapped(&certified["client-certificate"]),
        "client-key-data": wrapped(&certified["client-key"]),
    }));
    wrapped_data["clusters"][0]["cluster"] =
        json!({"server": cluster["server"], "certificate-authority-data": wrapped(&cluster["certificate-authority"])});
    let cases = [
        ("a token", vec![desk.write("good", &good)]),
        ("a client certificate", vec![desk.write("certified", kubeconfig(certified))]),
        ("a missing file before a good one", vec![desk.lab.file("missing"), desk.lab.file("good")]),
        (
            "an empty current-context before one that is set",
            vec![desk.write("first", no_context), desk.lab.file("good")],
        ),
        ("a tokenFile that ends in a newline", vec![desk.write("token-file", token_file)]),
        ("an empty certificate-authority-data", vec![desk.write("empty-authority", empty_authority)]),
        ("empty client data beside a token", vec![desk.write("empty-certificate", empty_certificate)]),
        ("an empty token beside a certificate", vec![desk.write("empty-token", empty_token)]),
        ("base64 over several lines", vec![desk.write("wrapped", wrapped_data)]),
    ];

    let mut refused = Vec::new();
    for (case, files) in cases {
        let files = std::env::join_paths(files).unwrap();
        for (program, mut command) in [("kubectl", desk.kubectl()), ("peapod", desk.peapod())] {
            if let Err(error) = both_outputs(command.env("KUBECONFIG", &files)) {
                refused.push(format!("{program}, with {case}: {error}"));
            }
        }
    }
    assert!(refused.is_empty(), "{}", refused.concat());
}

/// kubectl itself tries plain HTTP, which no API server speaks.
#[test]
fn a_server_with_an_authority_and_no_scheme_is_reached_by_https() {
    let desk = Desk::new("no-scheme");
    let good = kubeconfig(desk.certified_user());
    let address = text(&good["clusters"][0]["cluster"]["server"]).replace("https://", "");
    desk.write("kubeconfig", with_cluster(good, json!({"server": address})));
    succeed(&mut desk.peapod());
}

#[test]
fn a_kubeconfig_variable_of_which_every_file_is_missing_is_named_in_the_error() {
    let mut peapod = peapod();
    peapod.args(["release", "none", "--dry-run"]).env("KUBECONFIG", "/nonexistent/a:/nonexistent/b");
    assert_contains(&fail(&mut peapod, 1), "KUBECONFIG");
}

#[test]
fn a_certificate_that_cannot_be_used_is_reported_with_its_true_cause() {
    let desk = Desk::new("certificates");
    let version_one = desk.certificate("old", &["-x509v1", "-CA", "ca.crt", "-CAkey", "ca.key"]);
    let own =
        desk.certificate("own", &["-addext", "basicConstraints=CA:TRUE", "-addext", "subjectAltName=IP:127.0.0.1"]);
    let trusting_own = with_cluster(
        kubeconfig(json!({"token": "unused"})),
        json!({"certificate-authority": own["client-certificate"]}),
    );
    let cases = [
        (kubeconfig(version_one), &["X.509 v1", "extension"][..]),
        (with_cluster(trusting_own.clone(), json!({"server": present(&own)})), &["CA:FALSE"]),
        (trusting_own, &["certificate-authority"]),
    ];

    let mut misleading = Vec::new();
    for (kubeconfig, causes) in cases {
        desk.write("kubeconfig", kubeconfig);
        let error = fail(&mut desk.peapod(), 1);
        if !causes.iter().all(|cause| error.contains(cause)) || error.contains("check that it is running") {
            misleading.push(format!("expected {causes:?} in {error}"));
        }
    }
    assert!(misleading.is_empty(), "{}", misleading.concat());
}

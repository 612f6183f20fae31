//! A Plugin with webhooks is registered, upgraded, suspended and deleted.

use base64::{Engine, engine::general_purpose::STANDARD};
use rustix::process::Signal;

use super::*;

fn versions() -> [(&'static str, Value); 2] {
    [("v1", texts(&["owner"])), ("v2", texts(&["lead"]))]
}

fn converting(lab: &Lab) -> Puppet {
    Puppet::new(lab, "p", json!({})).with_versions("2", &versions()).converting(&[("owner", "lead")])
}

#[test]
fn a_rename_is_held_back_with_or_without_a_preview_until_it_is_approved() {
    let site = Site::new("held-rename");
    let (lab, _host) = (&site.lab, site.host());
    let puppet = Puppet::new(lab, "p", json!({})).with_versions("1", &[("v1", texts(&["config"]))]);
    let plugin = site.install(&puppet, json!({}));
    let cache = lab.await_ready(&lab.create(puppet.object_in("v1", "cache", json!({"config": "a"}))));

    let renamed = site.publish(&puppet.with_versions("2", &[("v1", texts(&["settings"]))]));
    for upgrade in ["immediate", "preview"] {
        site.edit(&plugin, json!({"image": renamed, "upgrade": upgrade}));
        let message = lab.await_reason(&plugin, "UpgradeHeld");
        for expected in
            ["(Puppet held-rename/cache would lose spec.config)", digest(&renamed), "version 1 is in service"]
        {
            assert_contains(&message, expected);
        }
        assert_eq!(lab.get(&cache)["spec"]["config"], "a");
    }
    site.edit(&plugin, json!({"approvedDigest": digest(&renamed)}));
    assert_contains(&lab.await_reason(&plugin, "Serving"), "version 2");
}

#[test]
fn a_host_without_webhooks_refuses_a_plugin_that_has_them() {
    let site = Site::new("no-webhooks");
    let (lab, _host) = (&site.lab, site.host());
    let puppet = converting(lab);
    let plugin = json!({"metadata": {"labels": {"peapod.dev/shard": lab.name}}, "spec": {"image": site.publish(&puppet), "serviceAccountName": "a"}});
    let plugin = lab.create(with(named("Plugin", &puppet.name), plugin));
    assert_contains(&lab.await_reason(&plugin, "WebhooksDisabled"), "set webhooks.enabled");
    assert!(lab.get(&puppet.crd()).is_null());
    lab.delete(&plugin);
    lab.await_gone(&plugin);
}

#[test]
fn a_version_waits_for_its_configuration_and_for_every_replica() {
    let shard = Shard::new("staged");
    let (site, lab) = (&shard.site, &shard.site.lab);
    let (_leader, standby) = (shard.replica(&[]), shard.replica(&["--lease-duration=1h"]));
    let puppet = Puppet::new(lab, "p", json!({})).with_versions("1", &versions()[..1]);
    let plugin = site.install(&puppet, json!({}));
    let team = lab.await_ready(&lab.create(puppet.object_in("v1", "team", json!({"owner": "ada"}))));

    let puppet = converting(lab);
    let image = site.publish(&puppet);
    standby.host.signal(Signal::STOP);
    shard.upgrade(&plugin, &image);
    assert_contains(&lab.await_reason(&plugin, "WaitingForReplicas"), "version 2 is not loaded yet by");
    let configuration = named("ValidatingWebhookConfiguration", &format!("{}.plugins.peapod.dev", puppet.name));
    let mut webhooks = lab.get(&configuration)["webhooks"].take();
    webhooks[0]["clientConfig"]["caBundle"].take();
    lab.patch(&configuration, json!({"webhooks": webhooks}));
    standby.host.signal(Signal::CONT);
    assert_contains(&lab.await_reason(&plugin, "WebhooksNotRegistered"), "lacks this host's certificate authority");
    assert_eq!(lab.get(&puppet.crd())["spec"]["versions"].as_array().unwrap().len(), 1);

    // Writes would be refused for as long as the new version cannot be pulled.
    site.edit(&plugin, json!({"image": site.registry.name("absent:1")}));
    lab.await_reason(&plugin, "PullFailed");
    shard.grant(&image, &["--inject-ca"]);
    lab.await_that(&configuration, |live| live["webhooks"][0]["clientConfig"]["caBundle"].is_string());
    site.edit(&plugin, json!({"image": image}));
    lab.await_reason(&plugin, "Serving");
    assert_eq!(lab.await_ready(&with(team, puppet.kind_in("v2")))["spec"]["lead"], "ada");
}

#[test]
fn a_version_that_is_held_back_judges_no_write_and_none_may_drop_a_kind_that_needs_conversion() {
    let shard = Shard::new("held-hooks");
    let (site, lab, _replica) = (&shard.site, &shard.site.lab, shard.replica(&[]));
    let puppet = Puppet::new(lab, "p", json!({})).with_versions("1", &versions()[..1]);
    let plugin = site.install(&puppet, json!({}));
    lab.await_ready(&lab.create(puppet.object_in("v1", "team", json!({"owner": "ada"}))));

    let hook = json!({"name": "own", "for": puppet.kind(), "validate": true});
    let renamed = puppet.with_versions("1.1", &[("v1", texts(&["lead"]))]).edited(|it| it["webhooks"] = json!([hook]));
    shard.upgrade(&plugin, &site.publish(&renamed));
    lab.await_reason(&plugin, "UpgradeHeld");
    lab.create(judged(
        renamed.object_in("v1", "later", json!({"owner": "eve"})),
        "validate",
        json!([["stalled", "no"]]),
    ));

    shard.upgrade(&plugin, &site.publish(&converting(lab)));
    lab.await_reason(&plugin, "Serving");
    let without = renamed.edited(|manifest| {
        let controller = json!({"name": "main", "for": with(kind("ConfigMap"), json!({"labels": "held-hooks"}))});
        *manifest = json!({"name": manifest["name"], "version": "3", "controllers": [controller]});
    });
    shard.upgrade(&plugin, &site.publish(&without));
    assert_contains(&lab.await_reason(&plugin, "UpgradeHeld"), "nothing would convert puppets.held-hooks-p.test");
}

#[test]
fn objects_stay_readable_through_a_suspension_a_deletion_and_a_restart() {
    let shard = Shard::new("readable");
    let (site, lab) = (&shard.site, &shard.site.lab);
    let (mut replica, puppet) = (shard.replica(&[]), converting(lab));
    let plugin = lab.create(shard.grant(&site.publish(&puppet), &[]));
    lab.await_reason(&plugin, "Serving");
    let team = lab.create(puppet.object_in("v1", "team", json!({"owner": "ada"})));
    let mut restart_and_read = || {
        replica.host.kill();
        shard.balancer.remove(replica.address);
        replica = shard.replica(&[]);
        assert_eq!(lab.get(&team)["spec"]["owner"], "ada");
    };

    site.edit(&plugin, json!({"suspend": true}));
    assert_contains(&lab.await_reason(&plugin, "Suspended"), "its webhooks are still answered");
    restart_and_read();
    lab.delete(&plugin);
    assert_contains(&lab.await_reason(&plugin, "DeletionBlocked"), "cannot be read without this plugin");
    restart_and_read();
    let alarm = format!(r#"peapod_plugin_ready{{plugin="{}",reason="DeletionBlocked"}} 0"#, puppet.name);
    eventually("it raises the alert", || replica.host.page("/metrics").contains(&alarm));

    lab.delete(&team);
    lab.await_gone(&plugin);
    lab.delete(&puppet.crd());
}

#[test]
fn an_administrators_certificate_is_served_and_followed() {
    let shard = Shard::new("own-certificate");
    let lab = &shard.site.lab;
    let issue = || {
        let issued = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        json!({"stringData": {"tls.crt": issued.cert.pem(), "tls.key": issued.signing_key.serialize_pem(), "ca.crt": issued.cert.pem()}})
    };
    // In a namespace of its own, where it does not replace what the other tests' hosts publish.
    let secret = lab.create(with(named("Secret", "issued"), issue()));
    fs::copy(lab.cluster.folder.join("kubeconfig"), lab.file("host-kubeconfig")).unwrap();
    let replica = shard.replica(&["--webhook-secret=issued", "--host-namespace", &lab.name]);
    let is_served = |secret: Value| {
        let pem = STANDARD.decode(text(&secret["data"]["ca.crt"])).unwrap();
        lab.await_that(&named("ConfigMap", "peapod-webhooks"), |live| text(&live["data"]["ca.crt"]).as_bytes() == pem);
        let client = WebhookClient::of(&json!({"url": shard.balancer.url(), "caBundle": secret["data"]["ca.crt"]}));
        assert_eq!(client.post("/", 0, "").0, 404);
    };
    is_served(secret.clone());
    is_served(lab.patch(&secret, issue()));
    assert!(lab.get(&named("Secret", "peapod-webhooks")).is_null() && !replica.host.log().contains("PRIVATE KEY"));
}

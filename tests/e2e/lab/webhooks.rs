//! Admission webhooks that are in force only in the lab's namespace.

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Value, json};

use super::{Lab, Server, config_map, eventually, named, reply, text, with};

/// A ConfigMap of this name is always denied, which shows that a webhook is in force.
const PROBE: &str = "webhook-probe";

/// Dropping it takes the configuration away.
pub struct Webhook<'a> {
    lab: &'a Lab,
    configuration: Value,
}

impl Lab {
    /// `objection` gives the code and the message for a ConfigMap that may not be created or updated.
    pub fn deny_config_maps(
        &self,
        objection: impl Fn(&Value) -> Option<(u16, &'static str)> + Send + Sync + 'static,
    ) -> Webhook<'_> {
        self.webhook("Validating", &["CREATE", "UPDATE"], &[], move |object| match objection(object) {
            Some((code, message)) => json!({"allowed": false, "status": {"code": code, "message": message}}),
            None => json!({"allowed": true}),
        })
    }

    /// `patch` gives a JSON patch for a new object of one of these resources.
    pub fn mutate_on_create(
        &self,
        resources: &[&str],
        patch: impl Fn(&Value) -> Value + Send + Sync + 'static,
    ) -> Webhook<'_> {
        self.webhook("Mutating", &["CREATE"], resources, move |object| match text(&object["kind"]) {
            "ConfigMap" => json!({"allowed": true}),
            _ => {
                json!({"allowed": true, "patchType": "JSONPatch", "patch": STANDARD.encode(patch(object).to_string())})
            }
        })
    }

    fn webhook(
        &self,
        sort: &str,
        operations: &[&str],
        resources: &[&str],
        respond: impl Fn(&Value) -> Value + Send + Sync + 'static,
    ) -> Webhook<'_> {
        let server = Server::secure(&self.cluster, move |request| {
            let review: Value = request.split_once("\r\n\r\n")?.1.parse().ok()?;
            let object = &review["request"]["object"];
            let verdict = match text(&object["metadata"]["name"]) {
                PROBE => json!({"allowed": false, "status": {"message": "in force"}}),
                _ => respond(object),
            };
            let response = with(verdict, json!({"uid": review["request"]["uid"]}));
            let answer = json!({"apiVersion": review["apiVersion"], "kind": review["kind"], "response": response});
            reply("200 OK\r\ncontent-type: application/json", &answer.to_string())
        });
        let authority = STANDARD.encode(std::fs::read(self.cluster.folder.join("ca.crt")).unwrap());
        let resources = [resources, &["configmaps"]].concat();
        let webhook = json!({
            "name": "policy.peapod.test",
            "clientConfig": {"url": server.origin, "caBundle": authority},
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": self.name}},
            "rules": [{"operations": operations, "apiGroups": ["*"], "apiVersions": ["v1"], "resources": resources}],
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
        });
        let configuration = named(&format!("{sort}WebhookConfiguration"), &self.name);
        let configuration = self.create(with(configuration, json!({"webhooks": [webhook]})));
        eventually("the webhook is asked", || {
            self.try_create(&config_map(PROBE, "")).is_err_and(|(_, message)| message.contains("in force"))
        });
        Webhook { lab: self, configuration }
    }
}

impl Drop for Webhook<'_> {
    fn drop(&mut self) {
        self.lab.try_delete(&self.configuration);
    }
}

//! `ConversionReview` and `AdmissionReview`, in version 1.

use std::sync::Arc;

use async_trait::async_trait;
use base64::{Engine, engine::general_purpose::STANDARD};
use http::StatusCode;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{
    metrics::Answer,
    routes::{Handler, Route},
};
use crate::{
    cluster::LiveWorld,
    daemon::logs,
    engine::{
        Outside, Permitted, Read,
        webhooks::{Admission, AdmissionRequest, Verdict, convert},
    },
    model::{
        Fault, Key, Kind, Object, Owner, Reason, Settings, Target,
        http::{Failure as HttpFailure, Request, Response},
        schema::list,
        text::cut,
        webhooks::{Operation, Registration, Stage},
    },
};

/// The API server applies the webhook's failure policy to it.
pub type Failure = (StatusCode, String);

pub struct Reviewed {
    pub review: Value,
    pub answer: Answer,
    /// A conversion reports its failure within the review.
    pub failure: Option<String>,
}

#[derive(Deserialize)]
struct Review<T> {
    request: T,
}

#[derive(Deserialize)]
struct ToConvert {
    uid: String,
    #[serde(rename = "desiredAPIVersion")]
    api_version: String,
    objects: Vec<Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ToAdmit {
    uid: String,
    kind: GroupVersionKind,
    operation: Operation,
    #[serde(default)]
    object: Value,
    #[serde(default)]
    old_object: Value,
    #[serde(default)]
    user_info: Value,
    dry_run: Option<bool>,
}

#[derive(Deserialize)]
struct GroupVersionKind {
    #[serde(default)]
    group: String,
    version: String,
    kind: String,
}

pub async fn conversion(route: &Route, digest: Option<&str>, body: &[u8]) -> Result<Reviewed, Failure> {
    let ToConvert { uid, api_version, objects } = parse(body)?;
    let (mut converted, mut failure, mut log) = (Vec::new(), None, Vec::new());
    for object in objects {
        let (kind, key) = (Kind::new(&api_version, object["kind"].as_str().unwrap_or_default()), key_of(&object));
        let result = match route.converter(&kind, digest) {
            Some(plugin) => convert(plugin, object, &kind, &mut log).await,
            None => Err(Reason::NotServed.because("the version of the plugin that is running does not convert that")),
        };
        log.drain(..).for_each(|line| logs::guest_line(&line));
        match result {
            Ok(object) => converted.push(object),
            Err(fault) => {
                failure = Some(cut(&format!("cannot convert {} {key} to {api_version}: {fault}", kind.name), 4096));
                break;
            }
        }
    }
    let mut response = match &failure {
        Some(message) => json!({"result": {"status": "Failure", "message": message}}),
        None => json!({"result": {"status": "Success"}}),
    };
    (response["uid"], response["convertedObjects"]) = (uid.into(), converted.into());
    let answer = if failure.is_some() { Answer::Failed } else { Answer::Ok };
    Ok(Reviewed { review: envelope("apiextensions.k8s.io/v1", "ConversionReview", response), answer, failure })
}

pub async fn admission(
    route: &Route,
    stage: Stage,
    name: &str,
    host_namespace: &str,
    body: &[u8],
) -> Result<Reviewed, Failure> {
    let (uid, request) = admission_request(body)?;
    let handler = route.admitter(&request.kind);
    let verdict = match handler.and_then(|handler| Some((handler, handler.webhook(stage, name)?))) {
        Some((handler, webhook)) => judge(handler, webhook, stage, host_namespace, &request).await?,
        // A configuration is applied before the version that it is for is in service, and may outlast it.
        None => {
            let warning = format!("not checked: the running version of the plugin has no webhook {}", cut(name, 63));
            Verdict { warnings: vec![warning], ..Verdict::default() }
        }
    };
    let mut response = json!({"warnings": verdict.warnings});
    if let Some(message) = verdict.refusal() {
        let causes = verdict
            .errors
            .iter()
            .map(|it| json!({"reason": "FieldValueInvalid", "field": it.field, "message": it.message}));
        let (kind, name) = (&request.kind, key_of(&request.object).name);
        let details =
            json!({"group": kind.group(), "kind": *kind.name, "name": *name, "causes": Value::from_iter(causes)});
        // kubectl shows the causes of an invalid object, and nothing else.
        response["status"] = match verdict.errors.iter().all(|error| !error.field.is_empty()) {
            true => json!({"code": 422, "reason": "Invalid", "message": message, "details": details}),
            false => json!({"code": 403, "reason": "Forbidden", "message": message}),
        };
    } else if let Some(mutated) = &verdict.object {
        response["patchType"] = "JSONPatch".into();
        response["patch"] = STANDARD.encode(json!(json_patch::diff(&request.object, mutated)).to_string()).into();
    }
    Ok(admitted(uid, response))
}

/// The API server asks only about a write that leaves an object with no managers.
pub fn managed_fields(route: &Route, body: &[u8]) -> Result<Reviewed, Failure> {
    let (uid, AdmissionRequest { kind, old, .. }) = admission_request(body)?;
    let managers = list(&old["metadata"]["managedFields"]);
    if route.converter(&kind, None).is_none() || managers.iter().all(|it| it["apiVersion"] == *kind.api_version) {
        return Ok(admitted(uid, json!({})));
    }
    let message = "this write would erase the object's managedFields, as happens when a conversion fails: try again. \
        To clear them on purpose, leave one entry";
    // Clients try again by themselves after this.
    let status =
        json!({"code": 503, "reason": "ServiceUnavailable", "message": message, "details": {"retryAfterSeconds": 1}});
    Ok(admitted(uid, json!({"status": status})))
}

async fn judge(
    Handler { plugin, view, settings, .. }: &Handler,
    webhook: usize,
    stage: Stage,
    host_namespace: &str,
    request: &AdmissionRequest,
) -> Result<Verdict, Failure> {
    let (manifest, kind, key) = (&plugin.manifest, &request.kind, key_of(&request.object));
    if !Registration::covers(manifest.is_own_kind(kind), kind, &key, view.namespaces(), host_namespace) {
        return Ok(Verdict::default());
    }
    let failed = |cause: &str| {
        (
            StatusCode::INTERNAL_SERVER_ERROR,
            cut(&format!("{} cannot judge {} {key}: {cause}", manifest.name, kind.name), 2000),
        )
    };
    let outside = Arc::new(OnlySettings(settings.clone().map_err(|cause| failed(&cause))?));
    let world = Arc::new(LiveWorld { feeds: view.clone(), on_read: |_: &Read| {} });
    let mut log = Vec::new();
    let verdict = Admission { plugin, webhook, stage, world, outside }.judge(request, &mut log).await;
    log.iter().for_each(logs::guest_line);
    verdict.map_err(|fault| failed(&fault.message))
}

fn admission_request(body: &[u8]) -> Result<(String, AdmissionRequest), Failure> {
    let ToAdmit { uid, kind, operation, object, old_object: old, user_info: user, dry_run } = parse(body)?;
    let GroupVersionKind { group, version, kind } = kind;
    let kind = Kind::new(&if group.is_empty() { version } else { format!("{group}/{version}") }, &kind);
    let object = if operation == Operation::Delete { old.clone() } else { object };
    if !object.is_object() {
        return Err((StatusCode::BAD_REQUEST, "the review has no object".into()));
    }
    Ok((uid, AdmissionRequest { operation, kind, object, old, user, dry_run: dry_run == Some(true) }))
}

/// A response with a status is a refusal.
fn admitted(uid: String, mut response: Value) -> Reviewed {
    let allowed = response.get("status").is_none();
    (response["uid"], response["allowed"]) = (uid.into(), allowed.into());
    let answer = if allowed { Answer::Ok } else { Answer::Refused };
    Reviewed { review: envelope("admission.k8s.io/v1", "AdmissionReview", response), answer, failure: None }
}

fn envelope(api_version: &str, kind: &str, response: Value) -> Value {
    Value::from_iter([("apiVersion", api_version.into()), ("kind", kind.into()), ("response", response)])
}

/// The parser's own message could quote a Secret.
fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T, Failure> {
    let unreadable = |error: serde_json::Error| format!("the request is not a review ({:?} error)", error.classify());
    let review = serde_json::from_slice::<Review<T>>(body);
    review.map(|review| review.request).map_err(|error| (StatusCode::BAD_REQUEST, unreadable(error)))
}

fn key_of(object: &Value) -> Key {
    Key::new(object["metadata"]["namespace"].as_str(), object["metadata"]["name"].as_str().unwrap_or_default())
}

/// The sandbox lets a webhook neither send nor write.
struct OnlySettings(Arc<Settings>);

#[async_trait]
impl Outside for OnlySettings {
    fn settings(&self) -> &Settings {
        &self.0
    }

    async fn send(&self, _: Request) -> Result<Response, HttpFailure> {
        Err(HttpFailure::Denied("a webhook sends nothing".into()))
    }

    async fn store_journal(
        &self,
        _: &Owner,
        _: &Permitted<Target>,
        _: &Object,
        _: Option<String>,
    ) -> Result<Arc<Object>, Fault> {
        Err(Reason::Denied.because("a webhook has no journal"))
    }
}

//! The kind that a new operator is for: its types, an example and perhaps its CRD.

use anyhow::{Context, Result, anyhow, bail, ensure};
use heck::ToUpperCamelCase;
use serde_json::{Value, json};

use super::{
    Given,
    clean::as_written,
    shape::{Fields, Shape, is_field_name, required},
};
use crate::model::{Kind, crd, schema, structural};

/// The host keeps these in every status.
const CONVENTIONAL: [&str; 3] = ["conditions", "observedGeneration", "phase"];
/// Tried in turn against a string's pattern and format.
const TEXTS: [&str; 16] = [
    "example",
    "1",
    "1m",
    "1Gi",
    "1.0.0",
    "v1.0.0",
    "example.com",
    "https://example.com",
    "name@example.com",
    "2026-01-01",
    "192.0.2.1",
    "192.0.2.0/24",
    "2001:db8::1",
    "02:00:00:00:00:01",
    "00000000-0000-4000-8000-000000000000",
    "ZXhhbXBsZQ==",
];

pub struct Subject {
    pub kind: Kind,
    pub namespaced: bool,
    pub spec: Fields,
    /// Empty for no status.
    pub status: Fields,
    pub crd: Option<Value>,
    /// With no metadata, unless the user wrote it.
    pub example: Value,
}

impl Subject {
    pub fn new(project: &str, examples: &[Given], crds: &[Given], notes: &mut Vec<String>) -> Result<Self> {
        let mut subject = match (crds, examples) {
            ([], []) => {
                let kind = project.to_upper_camel_case();
                let example =
                    json!({"apiVersion": "example.com/v1", "kind": kind, "spec": {"message": "Hello, World!"}});
                Self::of_examples(&[Given { place: project.into(), object: example }])?
            }
            ([], _) => Self::of_examples(examples)?,
            _ => Self::of_crds(crds, examples, notes)?,
        };
        subject.status.retain(|name, _| !CONVENTIONAL.contains(&name.as_str()));
        subject.status.values_mut().for_each(|field| field.optional = true);
        Ok(subject)
    }

    fn of_examples(examples: &[Given]) -> Result<Self> {
        let Given { place, object } = &examples[0];
        let kind = examples[0].kind()?;
        ensure!(
            !kind.is_built_in() && kind.name.starts_with(|c: char| c.is_ascii_uppercase()),
            "{place}: {kind} cannot be a kind of your own: write one such as example.com/v1 Website, and give children to --from"
        );
        for other in examples {
            ensure!(other.kind()? == kind, "{}: it is no {kind}: give examples of one kind", other.place);
            let is_known =
                |name: &&String| ["apiVersion", "kind", "metadata", "spec", "status"].contains(&name.as_str());
            if let Some(name) =
                other.object.as_object().into_iter().flat_map(|members| members.keys()).find(|name| !is_known(name))
            {
                bail!("{}: {name:?} stands beside spec: move it into spec", other.place);
            }
            let spec = &other.object["spec"];
            ensure!(spec.is_object() || spec.is_null(), "{}: spec must be keys with values", other.place);
            if let Some(name) =
                spec.as_object().into_iter().flat_map(|members| members.keys()).find(|name| !is_field_name(name))
            {
                bail!(
                    "{}: {name:?} cannot name a field of spec: use letters and digits, or put it in a map",
                    other.place
                );
            }
        }
        let empty = json!({});
        let fields = |part: &str| {
            let parts = examples
                .iter()
                .map(|example| example.object.get(part).filter(|part| part.is_object()).unwrap_or(&empty));
            Shape::of(&parts.collect::<Vec<_>>()).into_fields()
        };
        Ok(Self {
            kind,
            namespaced: true,
            spec: fields("spec"),
            status: fields("status"),
            crd: None,
            example: as_written(object),
        })
    }

    fn of_crds(crds: &[Given], examples: &[Given], notes: &mut Vec<String>) -> Result<Self> {
        let wanted = examples.first().map(Given::kind).transpose()?;
        let fits = |given: &&Given| {
            given.kind().is_ok_and(|kind| crd::is_crd(&kind))
                && wanted.as_ref().is_none_or(|kind| crd::defines(&given.object, kind))
        };
        let Given { place, object } = match (crds.iter().filter(fits).collect::<Vec<_>>().as_slice(), &wanted) {
            ([only], _) => *only,
            ([], Some(kind)) => bail!("--crd has no CustomResourceDefinition of the example's {kind}"),
            ([], None) => {
                bail!("{}: it is no CustomResourceDefinition; for an object of your kind, use --example", crds[0].place)
            }
            ([_, second, ..], _) => {
                bail!("{}: this is a second CRD: give one, or pick one with --example", second.place)
            }
        };
        let definition = as_written(object);
        crd::check(&definition)
            .and_then(|()| structural::check(&definition))
            .map_err(|cause| anyhow!("{place}: {cause}"))?;

        let stored =
            definition["spec"]["versions"].as_array().into_iter().flatten().map(|version| version["storage"] == true);
        let ((resource, root), _) = crd::versions(&definition)
            .zip(stored)
            .find(|((resource, _), stored)| wanted.as_ref().map_or(*stored, |kind| *kind == resource.kind))
            .with_context(|| format!("{place}: it has neither the example's version nor one with `storage: true`"))?;
        ensure!(resource.kind.is_well_formed(), "{place}: {:?} is no valid kind", resource.kind.to_string());

        let example = examples.first().map(|example| as_written(&example.object)).unwrap_or_else(|| {
            let mut example = json!({"apiVersion": &*resource.kind.api_version, "kind": &*resource.kind.name});
            let parts = required(root)
                .chain(["spec"])
                .filter(|part| !["apiVersion", "kind", "metadata", "status"].contains(part));
            for (part, schema) in parts.filter_map(|part| Some((part, root["properties"].get(part)?))) {
                example[part] = sample(schema);
            }
            example
        });
        let mut defaulted = example.clone();
        schema::fill_defaults(root, &mut defaulted);
        match (schema::check(root, &defaulted), examples.first()) {
            (Err(cause), Some(given)) => bail!("{}: it does not fit the CRD: {cause}", given.place),
            (Err(cause), None) => notes.push(format!(
                "the made-up example does not fit the CRD ({cause}): mend it in example.yaml and the fixture"
            )),
            (Ok(()), _) => {}
        }
        let fields = |part: &str| Shape::of_schema(&root["properties"][part]).into_fields();
        let (spec, status) = (fields("spec"), fields("status"));
        Ok(Self { kind: resource.kind, namespaced: resource.namespaced, spec, status, example, crd: Some(definition) })
    }
}

/// The least value that a schema is likely to accept.
fn sample(schema: &Value) -> Value {
    if let Some(given) = schema.get("default").or(schema["enum"].get(0)).or(schema.get("example")) {
        return given.clone();
    }
    let candidates = match schema["type"].as_str().unwrap_or_default() {
        "object" => return required(schema).map(|name| (name, sample(&schema["properties"][name]))).collect(),
        "array" => {
            return (schema["minItems"].as_u64() > Some(0)).then(|| sample(&schema["items"])).into_iter().collect();
        }
        "boolean" => return false.into(),
        "string" if schema["format"] == "date-time" => return "2026-01-01T00:00:00Z".into(),
        "string" => TEXTS.map(Value::from).to_vec(),
        _ => vec![1.into(), schema["minimum"].clone(), schema["maximum"].clone()],
    };
    let wrapped = json!({"properties": {"it": schema}});
    let fitting = candidates.iter().find(|it| !it.is_null() && schema::check(&wrapped, &json!({"it": it})).is_ok());
    fitting.unwrap_or(&candidates[0]).clone()
}

//! Makes the children of a new operator out of manifests.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::{
    Given,
    clean::{as_written, left_out_because},
    code::Code,
    departures,
    naming::{Names, is_free_text, is_label, referred_kind},
    shape::Shape,
    subject::Subject,
};
use crate::model::{ChildOptions, Key, Kind, Resource, Secrets, json::in_order};

/// These come first in generated code, as they do in a manifest.
const HEAD: [&str; 4] = ["apiVersion", "kind", "name", "metadata"];

pub struct Child {
    pub kind: Kind,
    pub code: Code,
    pub name: Name,
    pub options: ChildOptions,
    pub place: Place,
}

pub enum Name {
    /// What follows the subject's name.
    Suffix(String),
    Fixed(String),
}

impl Name {
    pub fn given(&self, subject: &str) -> String {
        match self {
            Self::Suffix(suffix) => format!("{subject}{suffix}"),
            Self::Fixed(name) => name.clone(),
        }
    }
}

#[derive(Clone, PartialEq)]
pub enum Place {
    WithSubject,
    Namespace(String),
    Cluster,
}

pub struct Children {
    pub list: Vec<Child>,
    /// The subject's name and namespace with which the manifests come back as they went in.
    pub name: Option<String>,
    pub namespace: String,
}

impl Children {
    /// One ConfigMap, which shows a field of the spec if there is a fit one.
    pub fn starter(subject: &Subject) -> Self {
        let field = subject.spec.iter().find(|(_, field)| field.shape == Shape::Text && !field.optional);
        let data = field.map_or(("subject", Code::Named(String::new())), |(name, _)| (name, Code::Field(name.clone())));
        let mut metadata = vec![("name", Code::Named(String::new()))];
        let place = if subject.namespaced { Place::WithSubject } else { Place::Namespace("default".into()) };
        metadata.extend((!subject.namespaced).then(|| ("namespace", Code::text("default"))));
        let code = Code::object([
            ("apiVersion", Code::text("v1")),
            ("kind", Code::text("ConfigMap")),
            ("metadata", Code::object(metadata)),
            ("data", Code::object([data])),
        ]);
        let (name, options) = (Name::Suffix(String::new()), ChildOptions::default());
        let child = Child { kind: Kind::new("v1", "ConfigMap"), code, name, options, place };
        Self { list: vec![child], name: None, namespace: "default".into() }
    }

    pub fn of(manifests: &[Given], subject: &Subject, notes: &mut Vec<String>) -> Result<Self> {
        let (mut secrets, mut kept) = (Secrets::default(), BTreeMap::new());
        for (index, given) in manifests.iter().enumerate() {
            let (kind, object) = (given.kind()?, &given.object);
            if kind.is_secret() {
                secrets.learn(object.get("data"), object.get("stringData"));
            }
            let is_subject = kind.is(subject.kind.group(), &subject.kind.name);
            if let Some(reason) =
                left_out_because(&kind, object).or(is_subject.then_some("it is of the subject's own kind"))
            {
                notes.push(format!("{} is left out, since {reason}", title(object)));
                continue;
            }
            let written = as_written(object);
            ensure!(written["metadata"]["name"].is_string(), "{}: it has no metadata.name: give it one", given.place);
            notes.extend(departures::left_out(object, &written).map(|note| format!("{} {note}", title(&written))));
            let identity = (kind.group().to_owned(), kind.name.clone(), key(&written));
            if let Some((.., earlier)) = kept.insert(identity, (index, kind, written)) {
                notes.push(format!("{} is given twice: as with kubectl, the last one counts", title(&earlier)));
            }
        }
        let mut kept: Vec<_> = kept.into_values().collect();
        kept.sort_by_key(|(index, ..)| *index);
        let (kinds, objects): (Vec<_>, Vec<_>) = kept.into_iter().map(|(_, kind, object)| (kind, object)).unzip();

        let example = &subject.example["metadata"];
        let home = home_of(&kinds, &objects, example["namespace"].as_str());
        let names = Names::of(&objects, example["name"].as_str());
        let mut converter =
            Converter { names: &names, secrets, home: subject.namespaced.then_some(home), found: BTreeSet::new() };
        let convert = |(kind, object): (Kind, &Value)| {
            let (mut adapted, mut found) = (object.clone(), Vec::new());
            let options = departures::adapt(&kind, &mut adapted, &objects, &mut found);
            let child = converter.child(kind, adapted, options, home);
            found.extend(std::mem::take(&mut converter.found));
            notes.extend(found.into_iter().map(|note| format!("{} {note}", title(object))));
            child
        };
        let list = kinds.into_iter().zip(&objects).map(convert).collect();
        Ok(Self { list, name: names.stem.clone(), namespace: home.into() })
    }

    /// Each kind, and whether it reaches outside the subject's namespace.
    pub fn kinds(&self, subject: &Subject) -> BTreeMap<&Kind, bool> {
        let mut kinds = BTreeMap::new();
        for child in &self.list {
            *kinds.entry(&child.kind).or_default() |= subject.namespaced && matches!(child.place, Place::Namespace(_));
        }
        kinds
    }
}

struct Converter<'a> {
    names: &'a Names,
    secrets: Secrets,
    /// The namespace that stands for the subject's.
    home: Option<&'a str>,
    /// What the author should know of the object in hand.
    found: BTreeSet<String>,
}

impl Converter<'_> {
    fn child(&mut self, kind: Kind, mut object: Value, options: ChildOptions, default_namespace: &str) -> Child {
        let Key { namespace, name } = key(&object);
        let place = match namespace.as_deref().unwrap_or(default_namespace) {
            _ if !Resource::guess(&kind).namespaced => Place::Cluster,
            namespace if Some(namespace) == self.home => Place::WithSubject,
            namespace => Place::Namespace(namespace.into()),
        };
        if let Some(metadata) = object["metadata"].as_object_mut() {
            match &place {
                Place::Namespace(namespace) => metadata.insert("namespace".into(), namespace.as_str().into()),
                _ => metadata.remove("namespace"),
            };
        }
        if place != Place::WithSubject && self.home.is_some() {
            self.found.insert("is outside the subject's namespace, so subjects of one name would clash over it".into());
        }
        if kind.is_secret() {
            let parts =
                ["data", "stringData"].map(|part| object.as_object_mut().and_then(|members| members.remove(part)));
            let keys = parts.iter().flatten().filter_map(Value::as_object).flat_map(|values| values.keys());
            object["stringData"] = keys.map(|key| (key, json!(null))).collect();
            self.found
                .insert("gets a random password under each key, once: change the keys that are no passwords".into());
        }
        let mut code = self.code(&object, &Value::Null, &mut Vec::new());
        let name = match self.names.suffix(&kind.name, &name) {
            Some(suffix) => {
                code.set(&["metadata", "name"], Code::Named(suffix.clone()));
                Name::Suffix(suffix)
            }
            None => {
                self.found.insert("keeps its fixed name, so only one subject can have it".into());
                Name::Fixed(name.to_string())
            }
        };
        if code.get(&["spec", "selector"]).is_some_and(|selector| !selector.is_named()) {
            self.found.insert("selects Pods by labels that all subjects share: add one with the subject's name".into());
        }
        Child { kind, code, name, options, place }
    }

    fn code<'v>(&mut self, value: &'v Value, parent: &Value, path: &mut Vec<&'v str>) -> Code {
        match value {
            Value::Object(members) => Code::object(in_order(members, &HEAD).into_iter().map(|(name, member)| {
                path.push(name);
                let code = self.code(member, value, path);
                path.pop();
                (name.as_str(), code)
            })),
            Value::Array(items) => Code::List(items.iter().map(|item| self.code(item, value, path)).collect()),
            Value::String(text) => self.text(text, parent, path),
            // Other null members have been dropped.
            Value::Null if matches!(path[..], ["stringData", _]) => Code::Password,
            scalar => Code::Scalar(scalar.clone()),
        }
    }

    fn text(&mut self, text: &str, parent: &Value, path: &[&str]) -> Code {
        if is_free_text(path) {
            let mut words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '-');
            if let Some(service) = words.find(|word| self.names.suffix("Service", word).is_some()) {
                self.found.insert(format!(
                    "may name the Service {service} in {}: if so, use the subject's name there",
                    path.join(".")
                ));
            }
            let redacted = self.secrets.redact(text);
            if redacted != text {
                self.found
                    .insert(format!("has a Secret's value in {}, now [redacted]: refer to the Secret, or put it back if it is only the same word", path.join(".")));
            }
            return Code::text(&redacted);
        }
        let suffix = match referred_kind(path, parent) {
            _ if is_label(path) => self.names.label_suffix(text),
            _ if path.last() == Some(&"resourceNames") => self.names.any_suffix(text),
            Some(kind) => self.names.suffix(kind, text),
            None if path.last() == Some(&"namespace") && Some(text) == self.home => return Code::Namespace,
            None => None,
        };
        suffix.map_or_else(|| Code::text(text), Code::Named)
    }
}

/// The namespace that stands for the subject's: the example's if any object is there, or else the most used.
fn home_of<'a>(kinds: &[Kind], objects: &'a [Value], example: Option<&str>) -> &'a str {
    let namespaced = kinds.iter().zip(objects).filter(|(kind, _)| Resource::guess(kind).namespaced);
    let mut counts = BTreeMap::new();
    for (index, (_, object)) in namespaced.enumerate() {
        counts.entry(object["metadata"]["namespace"].as_str()).or_insert((0, Reverse(index))).0 += 1;
    }
    // Charts often leave their own namespace out, and name only the system's.
    let has_unnamed = counts.remove(&None).is_some();
    let named = counts.into_iter().filter_map(|(namespace, rank)| Some((namespace?, rank)));
    let likely = named.filter(|(namespace, _)| !has_unnamed || !namespace.starts_with("kube-"));
    likely.max_by_key(|(namespace, rank)| (Some(*namespace) == example, *rank)).map_or("default", |(home, _)| home)
}

fn key(object: &Value) -> Key {
    Key::new(object["metadata"]["namespace"].as_str(), object["metadata"]["name"].as_str().unwrap_or_default())
}

fn title(object: &Value) -> String {
    format!("{} {}", object["kind"].as_str().unwrap_or_default(), key(object))
}

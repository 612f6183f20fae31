//! The checks that need no cluster accept and refuse what the API server does, and fill in the same defaults.
//!
//! No generator knows what is valid. They aim near the boundaries, and the server has the last word.

mod dice;
mod flaws;
mod schemas;
mod texts;
mod values;

use std::ops::RangeInclusive;

use parking_lot::Mutex;
use peapod_host::model::{schema, structural};

use self::dice::Dice;
use crate::lab::*;

const GROUP: &str = "differential.test";
/// Each seed installs one CRD. Its versions have a root each, and each root has many fields.
const ROOTS: usize = 6;
const FIELDS: usize = 25;
const OBJECTS: usize = 8;
/// A new CRD holds back writes for some seconds, so seeds overlap.
const WORKERS: usize = 3;

#[test]
fn offline_checks_agree_with_the_server() {
    compare("differential", 1..=2);
}

#[test]
#[ignore = "long: run it with `make differential`"]
fn offline_checks_agree_at_length() {
    let seeds = std::env::var("SEEDS").unwrap();
    let (first, last) = seeds.split_once('-').unwrap_or((&seeds, &seeds));
    compare("differential-long", first.parse().unwrap()..=last.parse().unwrap());
}

#[test]
fn a_root_may_require_metadata() {
    let lab = Lab::new("differential-required");
    let fields = json!({"metadata": {"type": "object"}, "spec": {"type": "object"}});
    let root = json!({"type": "object", "required": ["metadata", "spec"], "properties": fields});
    let installed = Installed::new(&lab, definition("Required", &[version("v1", &root, true)]));
    let bare = json!({"apiVersion": format!("{GROUP}/v1"), "kind": "Required", "metadata": {"name": "a"}});
    let whole = with(bare.clone(), json!({"spec": {}}));

    assert_eq!(structural::check(&installed.definition), Ok(()));
    assert_eq!((schema::check(&root, &whole), dry_run(&lab, &whole).err()), (Ok(()), None));
    assert_eq!(schema::check(&root, &bare), Err("spec is required".into()));
    assert_contains(&dry_run(&lab, &bare).unwrap_err(), "spec: Required value");
}

#[test]
fn named_fields_cannot_stand_beside_a_ban_on_others() {
    let lab = Lab::new("differential-closed");
    let spec = json!({"type": "object", "properties": {"a": {"type": "string"}}, "additionalProperties": false});
    let closed =
        definition("Closed", &[version("v1", &json!({"type": "object", "properties": {"spec": spec}}), false)]);
    assert_contains(
        &structural::check(&closed).unwrap_err(),
        "Closed.spec has both properties and additionalProperties",
    );
    assert_contains(&dry_run(&lab, &closed).unwrap_err(), "additionalProperties and properties are mutual");
}

fn compare(name: &str, seeds: RangeInclusive<u64>) {
    let (lab, seeds, tally) = (Lab::new(name), Mutex::new(seeds), Mutex::<Tally>::default());
    let next = || seeds.lock().next();
    let work = || std::iter::from_fn(next).for_each(|seed| Trial { lab: &lab, seed, tally: &tally }.run());
    std::thread::scope(|scope| drop([(); WORKERS].map(|()| scope.spawn(work))));

    let Tally { crds, objects, mut differences } = tally.into_inner();
    eprintln!("refused and accepted: {crds:?} CRDs, {objects:?} objects");
    let count = differences.len();
    differences.sort_by_key(String::len);
    differences.truncate(10);
    assert!(count == 0, "{count} differences, of which the shortest are:\n\n{}", differences.join("\n\n"));
    for [refused, accepted] in [crds, objects] {
        assert!(refused.min(accepted) >= ((refused + accepted) / 5).max(50), "one verdict is too rare");
    }
}

#[derive(Default)]
struct Tally {
    /// How many the server refused, and how many it accepted.
    crds: [usize; 2],
    objects: [usize; 2],
    differences: Vec<String>,
}

struct Trial<'a> {
    lab: &'a Lab,
    seed: u64,
    tally: &'a Mutex<Tally>,
}

impl Trial<'_> {
    fn run(&self) {
        let (dice, kind) = (&Dice::new(self.seed), format!("{}{}", self.lab.name.replace('-', ""), self.seed));
        // Objects pass through the stored version, which must neither drop nor add anything.
        let open = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
        let (mut versions, mut cases) = (vec![version("v1", &open, false)], Vec::new());
        for name in (2..).map(|number| format!("v{number}")).take(ROOTS) {
            let (root, has_status) = loop {
                let (root, has_status) = (schemas::root(dice), dice.one_in(2));
                if self.compare_crds(dice, &root, has_status) {
                    break (root, has_status);
                }
            };
            let mut merged = root.clone();
            for field in (0..FIELDS).map(|number| format!("f{number}")) {
                // The wrapper keeps one field's default out of the objects of the others.
                let wrapper = json!({"type": "object", "properties": {"it": schemas::any(dice, 2)}});
                let addition = json!({"properties": {"spec": {"properties": {&field: wrapper}}}});
                let alone = with(root.clone(), addition.clone());
                if self.compare_crds(dice, &alone, has_status) {
                    merged = with(merged, addition);
                    cases.push((format!("{GROUP}/{name}"), alone, field));
                }
            }
            versions.push(version(&name, &merged, has_status));
        }

        let _installed = Installed::new(self.lab, definition(&format!("K{kind}"), &versions));
        for (api_version, root, field) in &cases {
            for _ in 0..OBJECTS {
                let typed = json!({"apiVersion": api_version, "kind": format!("K{kind}")});
                self.compare_object(root, &with(values::object(dice, root, field), typed));
            }
        }
    }

    /// Compares the schema and two flawed copies. True if the server accepts the schema itself.
    fn compare_crds(&self, dice: &Dice, root: &Value, has_status: bool) -> bool {
        let [accepted, ..] = [root.clone(), flaws::add(dice, root), flaws::add(dice, root)].map(|root| {
            let definition = definition("Dry", &[version("v1", &root, has_status)]);
            let (offline, online) = (structural::check(&definition), dry_run(self.lab, &definition).map(drop));
            self.tally.lock().crds[usize::from(online.is_ok())] += 1;
            self.note(&root, &format!("status subresource: {has_status}"), &offline, &online);
            online.is_ok()
        });
        accepted
    }

    fn compare_object(&self, root: &Value, object: &Value) {
        let mut filled = object.clone();
        schema::fill_defaults(root, &mut filled);
        let offline = schema::check(root, &filled).map(|()| unassigned(filled));
        let online = dry_run(self.lab, object).map(unassigned);
        self.tally.lock().objects[usize::from(online.is_ok())] += 1;
        self.note(root, &format!("object: {object}"), &offline, &online);
    }

    fn note<T: PartialEq + std::fmt::Debug>(
        &self,
        root: &Value,
        case: &str,
        offline: &Result<T, String>,
        online: &Result<T, String>,
    ) {
        let may_pass = offline.is_ok() && online.is_err() && root.to_string().contains(schemas::LOOSE);
        if offline.as_ref().ok() != online.as_ref().ok() && !may_pass {
            let repeat = format!("repeat it with `make differential SEEDS={}`", self.seed);
            let report = format!("{repeat}\nschema: {root}\n{case}\noffline: {offline:?}\nonline: {online:?}");
            self.tally.lock().differences.push(report);
        }
    }
}

/// A CRD that goes when this does.
struct Installed<'a> {
    lab: &'a Lab,
    definition: Value,
}

impl<'a> Installed<'a> {
    fn new(lab: &'a Lab, definition: Value) -> Self {
        lab.create(definition.clone());
        Self { lab, definition }
    }
}

impl Drop for Installed<'_> {
    fn drop(&mut self) {
        self.lab.try_delete(&self.definition);
    }
}

fn definition(kind: &str, versions: &[Value]) -> Value {
    let plural = format!("{}s", kind.to_lowercase());
    let spec =
        json!({"group": GROUP, "scope": "Namespaced", "names": {"kind": kind, "plural": plural}, "versions": versions});
    with(named("CustomResourceDefinition", &format!("{plural}.{GROUP}")), json!({"spec": spec}))
}

fn version(name: &str, root: &Value, has_status: bool) -> Value {
    let subresources = has_status.then(|| json!({"status": {}}));
    json!({"name": name, "served": true, "storage": name == "v1", "subresources": subresources, "schema": {"openAPIV3Schema": root}})
}

fn dry_run(lab: &Lab, object: &Value) -> Result<Value, String> {
    let path = lab.cluster.collection(object, &lab.name) + "?dryRun=All&fieldValidation=Strict";
    lab.cluster.request("POST", &path, object).map_err(|(code, message)| {
        assert!([400, 422].contains(&code), "{code} is no verdict: {message}\n{object}");
        // Some messages go on to quote the whole schema.
        message.chars().take(600).collect()
    })
}

/// Without what the server assigns, and without the status, which a creation may drop.
fn unassigned(mut object: Value) -> String {
    let assigned = ["creationTimestamp", "generation", "managedFields", "namespace", "uid"];
    object["metadata"].as_object_mut().unwrap().retain(|name, _| !assigned.contains(&name.as_str()));
    object.as_object_mut().unwrap().remove("status");
    object.to_string()
}

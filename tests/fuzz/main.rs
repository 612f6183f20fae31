//! Fuzz targets for the parsers that are written here. None may panic, and what can be written must read back the same.

#![no_main]
#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used, reason = "these are tests")]

use std::{path::Path, sync::LazyLock};

use peapod_host::{
    author::{
        Language,
        scaffold::{Given, Inputs, Project},
    },
    egress::Allowance,
    fixture::{Fixture, rewrite},
    model::{Kind, Manifest, Object, Secrets, Selector, crd, json, marks, schema, status, structural, text, yaml},
    oci::{Image, Mirror, PublicKey},
};
use serde_json::Value;

static TARGET: LazyLock<fn(&str)> = LazyLock::new(|| match &*std::env::var("TARGET").unwrap() {
    "yaml" => documents,
    "fixture" => fixture,
    "manifest" => manifest,
    "object" => object,
    "scaffold" => scaffold,
    "words" => words,
    other => panic!("there is no target {other}"),
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    yaml::decode(bytes).iter().for_each(|text| TARGET(text));
});

fn documents(text: &str) {
    drop(yaml::objects(text));
    for document in yaml::documents(text).into_iter().flatten() {
        let written = yaml::write(&document.value);
        assert_eq!(yaml::documents(&written).unwrap()[0].value, document.value, "{written}");
    }
}

fn fixture(text: &str) {
    let Ok(fixture) = Fixture::parse(text) else { return };
    let actual = Vec::from_iter(fixture.expectations().map(|_| json::parse(r#"{"outcome": "done"}"#).unwrap()));
    if let Ok(rewritten) = rewrite(text, &actual) {
        assert!(Fixture::parse(&rewritten).unwrap().expectations().eq(actual));
    }
}

fn manifest(text: &str) {
    let Ok(manifest) = Manifest::parse(text) else { return };
    drop(manifest.own_resources());
    manifest.kinds().into_iter().for_each(|kind| drop(manifest.hinted(kind)));
    for definition in manifest.completed_crds() {
        drop(structural::check(&definition));
        for (_, schema) in crd::versions(&definition) {
            let mut object = serde_json::json!({"spec": {"name": "a", "replicas": 1, "list": [{}]}, "status": {}});
            schema::fill_defaults(schema, &mut object);
            drop(schema::check(schema, &object));
        }
    }
}

fn object(text: &str) {
    let extent = json::extent(text);
    if let Ok(value) = text.parse::<Value>() {
        assert!(extent.depth < 128 && json::agrees(&value, &value) && json::departures(&value, &value).is_empty());
    }
    for kind in ["Secret", "Pod"].map(|name| Kind::new("v1", name)) {
        let Ok(object) = Object::parse(&kind, text) else { continue };
        assert_eq!(Object::parse(&kind, object.json()).unwrap().json(), object.json());
        assert_eq!(object.header().metadata().finalizers, object.metadata().finalizers);
        drop((
            object.with_status(&object.status()).unwrap(),
            marks::maker(&object),
            status::held(&object, "peapod:1", true),
        ));
        Secrets::default().learn(object.value().get("data"), object.value().get("stringData"));
    }
}

fn scaffold(text: &str) {
    let mut inputs = Inputs::default();
    for (index, document) in yaml::objects(text).into_iter().flatten().enumerate() {
        let list = match index {
            _ if document.value["kind"] == "CustomResourceDefinition" => &mut inputs.crds,
            0 => &mut inputs.examples,
            _ => &mut inputs.manifests,
        };
        list.push(Given { place: String::new(), object: document.value });
    }
    let language = [Language::Rust, Language::Python, Language::Js, Language::Go][text.len() % 4];
    drop(Project::plan(Path::new("/project"), language, &inputs));
}

/// All that fits in a flag.
fn words(text: &str) {
    text.parse::<Selector>().into_iter().for_each(|selector| assert_eq!(selector.to_string().parse(), Ok(selector)));
    text.parse::<Image>().into_iter().for_each(|image| assert_eq!(image.to_string().parse(), Ok(image)));
    drop((text.parse::<Allowance>(), text.parse::<Mirror>(), text.parse::<PublicKey>()));
    drop((text::parse_size(text), text::parse_duration(text)));
    assert!(text::cut(text, 10).len() <= 10 && !text::one_line(text).contains('\n'));
    if let Some((secret, rest)) = text.split_once(' ') {
        let mut secrets = Secrets::default();
        secrets.learn_text(secret);
        assert!(
            secret.trim().len() < 4
                || !secrets.redact(&format!("{secret}{rest}")).starts_with(secret.trim())
                || secret.trim().starts_with('[')
        );
    }
}

//! What a plugin sees, and what wakes it.

use peapod_host::model::{Kind, Object, Selector};

use crate::lab::*;

#[test]
fn a_change_wakes_exactly_the_subjects_that_read_it() {
    let lab = Lab::new("wakes");
    let (puppet, host) = lab.start(json!({"reads": [kind("ConfigMap")]}));
    let (present, missing) = (lab.create(config_map("present", "1")), config_map("missing", "1"));
    let readers = [
        ("getter", json!(["get", present])),
        ("second-getter", json!(["get", present])),
        ("misser", json!(["get", missing])),
        ("selector", json!(["select", kind("ConfigMap"), null, "chosen"])),
        ("bystander", json!(["get", named("ConfigMap", "other")])),
    ];
    let subjects = readers
        .clone()
        .map(|(name, read)| lab.await_ready(&lab.create(puppet.subject(name, json!([read, ["report"]])))));
    let woken_by = |change: &dyn Fn()| {
        lab.requests();
        let before = readers.each_ref().map(|(name, _)| host.calls(name));
        change();
        lab.requests();
        readers
            .iter()
            .zip(before)
            .filter(|((name, _), calls)| host.calls(name) > *calls)
            .map(|((name, _), _)| *name)
            .collect::<Vec<_>>()
    };
    let seen_by = |index: usize, seen: Value| lab.await_seen(&subjects[index], json!([seen]));

    let edit = || {
        lab.patch(&present, json!({"data": {"key": "2"}}));
        (0..2).for_each(|index| seen_by(index, json!(["present", {"key": "2"}])));
    };
    assert_eq!(woken_by(&edit), ["getter", "second-getter"]);
    let create = || {
        lab.create(missing.clone());
        seen_by(2, json!(["missing", {"key": "1"}]));
    };
    assert_eq!(woken_by(&create), ["misser"]);
    let join = || {
        lab.create(with(named("ConfigMap", "new"), json!({"metadata": {"labels": {"chosen": "yes"}}})));
        seen_by(3, json!(["new"]));
    };
    assert_eq!(woken_by(&join), ["selector"]);
    let leave = || {
        lab.patch(&named("ConfigMap", "new"), json!({"metadata": {"labels": null}}));
        seen_by(3, json!([]));
    };
    assert_eq!(woken_by(&leave), ["selector"]);

    lab.direct(&subjects[1], json!([]));
    lab.await_ready(&subjects[1]);
    let delete = || {
        lab.delete(&present);
        seen_by(0, Value::Null);
    };
    assert_eq!(woken_by(&delete), ["getter"], "only the last call's reads count");
}

#[test]
fn a_call_sees_what_the_last_one_wrote_and_an_owned_kind_can_be_read() {
    let lab = Lab::new("own-writes");
    let (puppet, host) = lab.start(json!({"owns": [kind("ConfigMap")]}));
    let steps = json!([["children", kind("ConfigMap")], ["ensure", named("ConfigMap", "child")], ["report"]]);
    let subject = lab.create(puppet.subject("s", steps));
    lab.await_seen(&subject, json!([["child"]]));
    assert_eq!(host.messages("DEBUG").iter().filter(|line| *line == "steps saw [[]]").count(), 1);

    lab.direct(&subject, json!([["get", named("ConfigMap", "stranger")], ["report"]]));
    lab.await_seen(&subject, json!([null]));
    lab.create(named("ConfigMap", "stranger"));
    lab.await_seen(&subject, json!(["stranger"]));
}

#[test]
fn a_kind_that_comes_and_goes_stops_only_the_calls_that_need_it() {
    let lab = Lab::new("late-kind");
    let late = Puppet::new(&lab, "late", json!({}));
    let (puppet, _host) = lab.start(json!({"owns": [late.kind()]}));
    let asker = lab.create(puppet.subject("asker", json!([["served", late.kind()], ["report"]])));
    let user = lab.create(puppet.subject("user", json!([["ensure", late.subject("child", json!([]))]])));
    let crd = &late.manifest["crds"][0];

    for _ in 0..2 {
        lab.await_seen(&asker, json!([false]));
        lab.await_ready(&asker);
        assert_contains(&lab.await_reason(&user, "NotServed"), "does not serve late-kind-late.test/v1 Puppet");
        lab.create(crd.clone());
        lab.await_seen(&asker, json!([true]));
        lab.await_ready(&user);
        lab.delete(crd);
        lab.await_gone(crd);
    }
}

#[test]
fn settings_time_and_randomness_reach_the_plugin_and_it_can_ask_to_wake() {
    let lab = Lab::new("outside");
    let puppet = Puppet::new(&lab, "p", json!({}));
    let as_notepad_saves = "\u{feff}{\r\n\"colour\": \"grün\"}\r\n".encode_utf16().flat_map(u16::to_le_bytes);
    std::fs::write(lab.file("settings.json"), as_notepad_saves.collect::<Vec<u8>>()).unwrap();
    let host = lab.run(&[&puppet.file], &["--settings", "outside-p=settings.json"]);
    let start = jiff::Timestamp::now().as_millisecond();
    lab.create(
        puppet
            .subject("s", json!([["settings"], ["now"], ["random", 16], ["wake-after", 600_000], ["wake-after", 200]])),
    );
    eventually("the timer fires again and again", || host.calls("s") > 5);

    let messages = host.messages("DEBUG");
    let seen: Vec<Value> =
        messages.iter().filter_map(|line| line.strip_prefix("steps saw ")).map(|seen| seen.parse().unwrap()).collect();
    assert_eq!(seen[0][0], json!({"colour": "grün"}));
    assert!(seen[0][1].as_i64() >= Some(start) && seen[5][1].as_i64() > seen[0][1].as_i64());
    assert!(seen[0][2].as_array().unwrap().len() == 16 && seen[0][2] != seen[1][2]);
}

#[test]
fn a_selector_matches_what_the_api_server_matches_and_is_refused_when_it_is() {
    let (lab, mut rng) = (Lab::new("selectors"), fastrand::Rng::with_seed(7));
    let (keys, values) = (["a", "in", "x.io/n"], ["", "1", "20", "in", "b-1"]);
    for index in 0..40 {
        let labels: Value = keys.iter().filter_map(|key| Some((*key, *values.get(rng.usize(..7))?))).collect();
        lab.create(with(named("Secret", &format!("s{index}")), json!({"metadata": {"labels": labels}})));
    }
    let parse = |object: &Value| Object::parse(&Kind::new("v1", "Secret"), &object.to_string()).unwrap();
    let objects = Vec::from_iter(lab.list(&kind("Secret")).iter().map(parse));
    let forms = [
        "K",
        "!K",
        "K=V",
        "K == V",
        "K!=V",
        "K in (V,W)",
        "K notin(V)",
        "K>V",
        "K < V",
        "K V",
        "K in V",
        "!K=V",
        "K in ()",
    ];
    for _ in 0..300 {
        let mut term = || {
            let form = rng.choice(forms).unwrap().replace('K', rng.choice(keys).unwrap());
            form.replace('V', rng.choice(values).unwrap()).replace('W', rng.choice(values).unwrap())
        };
        let selector = [term(), term()].join(",");
        let escaped = percent_encoding::utf8_percent_encode(&selector, percent_encoding::NON_ALPHANUMERIC);
        let path = format!("/api/v1/namespaces/selectors/secrets?labelSelector={escaped}");
        let names = |list: Value| Vec::from_iter(list["items"].as_array().unwrap().iter().map(|item| parse(item).key));
        let chosen = |ours: Selector| {
            Vec::from_iter(
                objects.iter().filter(|object| ours.matches(&object.labels)).map(|object| object.key.clone()),
            )
        };
        assert_eq!(
            selector.parse().ok().map(chosen),
            lab.cluster.request("GET", &path, &Value::Null).ok().map(names),
            "{selector}"
        );
    }
}

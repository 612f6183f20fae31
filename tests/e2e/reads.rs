//! What a plugin sees, and what wakes it.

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

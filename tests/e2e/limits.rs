//! Input past a limit is refused by name, by a process that may use 512 MiB of memory and 20 s of the processor.

use std::{fs, process::Command};

use crate::lab::{wasm::*, *};

fn capped(folder: &tempfile::TempDir, arguments: &[&str]) -> Command {
    let mut capped = isolated(Command::new("bash"));
    capped.args(["-c", r#"ulimit -d 524288 -t 20 && exec "$0" "$@""#, env!("CARGO_BIN_EXE_peapod")]);
    capped.args(arguments).current_dir(folder);
    capped
}

#[test]
fn a_file_past_a_limit_is_refused_within_the_caps() {
    let (folder, greeting) = (tempfile::tempdir().unwrap(), built("plugins/greeting"));
    let (greeting, write) =
        (greeting.to_str().unwrap(), |name, text: &[u8]| fs::write(folder.path().join(name), text).unwrap());
    // Sparse, so it costs no disk.
    for name in ["huge.yaml", "huge.wasm", "huge.fixture.yaml"] {
        fs::File::create(folder.path().join(name)).unwrap().set_len(8 << 30).unwrap();
    }
    let doubling: String = (1..60).map(|n| format!("a{n}: &a{n} [*a{}, *a{}]\n", n - 1, n - 1)).collect();
    write("aliases.yaml", format!("a0: &a0 x\n{doubling}").as_bytes());
    write("long-aliases.yaml", format!("a0: &a0 {}\n{doubling}", "x".repeat(1 << 20)).as_bytes());
    write("empty.yaml", b"");
    write("deep.yaml", &b"[".repeat(1_000_000));
    write("deep.json", &b"{\"a\":".repeat(200_000));
    let pod = json!({"name": "a", "for": kind("Pod")});
    write(
        "controllers.wasm",
        &Puppet::describing(&json!({"name": "a", "version": "1", "controllers": vec![&pod; 65]}).to_string()),
    );
    let reading = with(pod, json!({"reads": vec![json!({"apiVersion": "v", "kind": "K"}); 256]}));
    write(
        "kinds.wasm",
        &Puppet::describing(&json!({"name": "a", "version": "1", "controllers": [reading]}).to_string()),
    );

    let cases: [(&[&str], &str); 13] = [
        (&["render", greeting, "huge.yaml"], "limit of 64 MiB"),
        (&["render", greeting, "/dev/zero"], "limit of 64 MiB"),
        (&["render", greeting, "aliases.yaml"], "limit of 1000000 values"),
        (&["render", greeting, "long-aliases.yaml"], "limit of 1000000 values or 64 MiB"),
        (&["render", greeting, "deep.yaml"], "limit of 100"),
        (&["render", greeting, "deep.json"], "limit of 100"),
        (&["render", greeting, "empty.yaml", "--settings=greeting=huge.yaml"], "limit of 64 MiB"),
        (&["test", ".", "--plugin", greeting], "limit of 64 MiB"),
        (&["new", "project", "--from", "huge.yaml"], "limit of"),
        (&["inspect", "huge.wasm"], "limit of 128 MiB"),
        (&["inspect", greeting, "--verify-key", "huge.yaml"], "limit of"),
        (&["inspect", "controllers.wasm"], "at most 64"),
        (&["inspect", "kinds.wasm"], "limit of 256 kinds"),
    ];
    cases.iter().for_each(|(arguments, limit)| assert_contains(&differ(&mut capped(&folder, arguments)), limit));
}

#[test]
fn a_call_past_a_limit_is_ended_within_the_caps() {
    let folder = tempfile::tempdir().unwrap();
    let puppet = Puppet::at(folder.path(), "capped".into(), json!({"reads": [kind("Pod")]}));
    let numbered =
        |count, step: fn(String) -> Value| Value::from_iter((0..count).map(|index| step(format!("n{index}"))));
    let cases = [
        (json!([["spin"]]), "time limit of 5s"),
        (json!([["eat"]]), "memory limit of 64 MiB"),
        (json!([["recurse"]]), "stack limit"),
        (json!([["flood"]]), "log limit of 256 KiB"),
        (json!([["print"]]), "log limit of 256 KiB"),
        (json!([["many", u32::MAX]]), "limit of 5000 objects"),
        (json!([["huge", 50 << 20]]), "limit of 16 MiB"),
        (json!([["wide", 4_000_000]]), "limit of 1000000 JSON values"),
        (json!([["deep", 4_000_000]]), "depth limit of 100"),
        (json!([["random", u32::MAX]]), "limit of 1 MiB"),
        (json!([["note", "key", "x".repeat(32 << 10)]]), "journal limit of 32 KiB"),
        (json!([["select", kind("Pod"), null, "a,".repeat(2049)]]), "limit of 4096 bytes"),
        (numbered(65, |name| json!(["condition", name, true, "Set", ""])), "limit of 64 conditions"),
        (numbered(101, |name| json!(["note", "key", name])), "limit of 100 HTTP requests and journal entries"),
        (numbered(10_001, |name| json!(["get", named("Pod", &name)])), "limit of 10000 different reads"),
    ];
    for (steps, limit) in cases {
        fs::write(folder.path().join("subject.json"), puppet.subject("s", steps).to_string()).unwrap();
        let mut render = capped(&folder, &["render", "capped.wasm", "subject.json"]);
        assert_contains(&differ(render.args((!limit.starts_with("time")).then_some("--call-timeout=1h"))), limit);
    }
}

#[test]
fn a_compiler_that_runs_out_of_memory_takes_only_itself_down() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("costly.wasm"), component(&empty_functions(500_000), &[])).unwrap();
    // The child inherits the lower cap.
    let mut capped = isolated(Command::new("bash"));
    capped.args(["-c", r#"ulimit -d 80000 && exec "$0" inspect costly.wasm"#, env!("CARGO_BIN_EXE_peapod")]);
    assert_contains(&fail(capped.current_dir(&folder), 1), "memory limit of 2 GiB");
}

#[test]
fn a_module_of_many_globals_is_weighed_once_for_each_instance() {
    let (folder, plugin) = (tempfile::tempdir().unwrap(), fs::read(built("plugins/uid-stamp")).unwrap());
    let heavy = component(&[section(6, Some(25_000), b"\x7f\x01\x41\0\x0b")], &section(2, Some(45), &[0, 0, 0]));
    let inspect = |copies: usize| {
        // The plugin has no component of its own inside, so this one has the index 0.
        let wasm = [&plugin[..], &section(4, None, &heavy), &section(5, Some(copies), &[0, 0, 0])].concat();
        fs::write(folder.path().join("heavy.wasm"), wasm).unwrap();
        capped(&folder, &["inspect", "--call-timeout=1m", "heavy.wasm"])
    };
    succeed(&mut inspect(3));
    assert_contains(&fail(&mut inspect(4), 1), "4000000 globals");
}

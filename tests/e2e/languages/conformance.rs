//! The same plugin in each SDK, held to the same expectations.

use super::*;

in_each_language!(
    it_passes_the_suite,
    an_uncaught_error_shows_its_message_and_line,
    it_survives_a_select_of_10000_objects
);

fn plugin(language: &str) -> PathBuf {
    built(&format!("tests/conformance/{language}"))
}

fn probe(spec: Value) -> Value {
    json!({"apiVersion": "conformance.peapod.dev/v1", "kind": "Probe", "metadata": {"name": "probe"}, "spec": spec})
}

fn render(language: &str, objects: Vec<Value>, flags: &[&str]) -> Value {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string()).unwrap();
    let output =
        peapod().args(["render", "-o=json"]).arg(plugin(language)).arg(file.path()).args(flags).output().unwrap();
    let decisions = serde_json::from_slice::<Value>(&output.stdout);
    decisions.unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&output.stderr)))[0].take()
}

fn it_passes_the_suite(language: &str) {
    succeed(peapod().arg("test").arg(project("tests/conformance/fixtures")).arg("--plugin").arg(plugin(language)));
}

fn an_uncaught_error_shows_its_message_and_line(language: &str) {
    let decision = render(language, vec![probe(json!({"case": "crash", "text": "purpose"}))], &[]);
    let mut search = Command::new("grep");
    search.args(["-rn", "--include=*.rs", "--include=*.py", "--include=*.ts", "--include=*.go", "--exclude-dir=.venv"]);
    let found = succeed(
        search.args(["--exclude-dir=node_modules", "crashed on"]).current_dir(plugin(language).parent().unwrap()),
    );
    let place = found.split(':').take(2).collect::<Vec<_>>().join(":");
    for expected in ["crashed on purpose", &place] {
        assert_contains(text(&decision["conditions"]["Ready"]), expected);
    }
}

fn it_survives_a_select_of_10000_objects(language: &str) {
    let pod = |index| {
        let template = workload("Deployment", "web")["spec"]["template"].take();
        with(
            with(named("Pod", &format!("pod-{index}")), template),
            json!({"metadata": {"annotations": {"note": "é".repeat(500)}}}),
        )
    };
    let objects = (0..10_000).map(pod).chain([probe(json!({"case": "count"}))]).collect();
    let decision = render(language, objects, &["--memory-limit=256Mi", "--call-timeout=2m"]);
    assert_eq!(decision["status"]["result"], 10_000, "{}", decision["message"]);
}

#[test]
fn the_suite_reaches_every_function_of_the_contract() {
    // A Rust plugin imports only what it calls.
    let component = String::from_utf8_lossy(&fs::read(plugin("rust")).unwrap()).into_owned();
    let contract = fs::read_to_string(project("wit/plugin.wit")).unwrap();
    let mut count = 0;
    for interface in contract.split("\ninterface ").skip(1).map(|rest| rest.split("\nworld").next().unwrap()) {
        let module = format!("peapod:plugin/{}@0.1.0", interface.split(' ').next().unwrap());
        for (function, _) in interface.lines().filter_map(|line| line.trim().split_once(": func")) {
            let [import, export] =
                [function.len() as u8 as char, '#'].map(|joint| format!("{module}{joint}{function}"));
            assert!(component.contains(&import) || component.contains(&export), "{module} {function}");
            count += 1;
        }
    }
    assert!(count >= 24);
}

#[test]
fn the_first_operators_in_the_manuals_are_short_and_work() {
    for (language, page, fence, file) in [
        ("python", "python", "python", "plugin.py"),
        ("js", "typescript", "ts", "plugin.ts"),
        ("go", "go", "go", "main.go"),
    ] {
        let page = fs::read_to_string(project(&format!("docs/{page}-sdk.md"))).unwrap();
        let source = page.split(&format!("```{fence}\n")).nth(1).unwrap().split("```").next().unwrap();
        assert!(language == "go" || source.lines().count() <= 12, "{source}");
        let folder = tempfile::tempdir().unwrap();
        let project = Project { folder: folder.path().join("greeting"), said: String::new() };
        succeed(peapod().args(["new", "--lang", language]).arg(&project.folder));
        fs::write(project.folder.join(file), source).unwrap();
        project.peapod(&["build"]);
        let example = crate::lab::project("plugins/greeting/example.yaml");
        assert_eq!(project.children(example.to_str().unwrap())[0]["data"]["message"], "Hello, World!");
    }
}

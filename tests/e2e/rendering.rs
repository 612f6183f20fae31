//! `peapod render`, and the YAML reader.

use std::{fs, process::Command};

use crate::lab::*;

fn render(plugin: &str, folder: &tempfile::TempDir, bytes: impl AsRef<[u8]>) -> Command {
    fs::write(folder.path().join("input.yaml"), bytes).unwrap();
    let mut render = peapod();
    render.arg("render").arg(built(plugin)).args([".", "--now=2026-01-01T00:00:00Z"]).current_dir(folder);
    render
}

#[test]
fn files_as_people_save_them_give_the_same_decision() {
    let (folder, clean) =
        (tempfile::tempdir().unwrap(), fs::read_to_string(project("plugins/website/example.yaml")).unwrap());
    let expected = succeed(&mut render("plugins/website", &folder, &clean));
    ["subject: Website default/blog", "image: nginxinc/", "kind: Ingress"]
        .iter()
        .for_each(|part| assert_contains(&expected, part));
    let as_json = json!({"metadata": {"name": "blog"}, "spec": {"content": "<h1>My blog</h1>", "replicas": 2, "ingress": {"host": "blog.example.com"}}});
    let utf16 =
        |bytes: fn(u16) -> [u8; 2]| format!("\u{feff}{clean}").encode_utf16().flat_map(bytes).collect::<Vec<u8>>();
    let texts = [
        clean.replace('\n', "\r\n"),
        format!("\u{feff}{clean}"),
        format!("# A comment\n---\n---\n{}---\n# Another\n", clean.replace('\n', " # why\n")),
        clean.replace("  name: blog", "  <<: &merged {name: blog}"),
        json!({"apiVersion": "v1", "kind": "List", "items": [with(kind("Website"), as_json.clone())]}).to_string(),
        format!("{:#}\n{:#}", named("ConfigMap", "unrelated"), with(kind("Website"), as_json)),
    ];
    for bytes in texts.map(String::into_bytes).into_iter().chain([utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)]) {
        assert_eq!(
            succeed(&mut render("plugins/website", &folder, &bytes)),
            expected,
            "{}",
            String::from_utf8_lossy(&bytes)
        );
    }
    let misfit = format!("\n\n{}", clean.replace("replicas: 2", "replicas: two"));
    assert_contains(
        &differ(&mut render("plugins/website", &folder, misfit)),
        "input.yaml: line 3: cannot write Website default/blog: Website default/blog is invalid: spec.replicas must be an integer",
    );
    assert_contains(&differ(&mut render("plugins/website", &folder, "")), "the files hold no subject");
}

#[test]
fn scalars_are_read_as_kubectl_reads_them() {
    let (lab, folder) = (Lab::new("scalars"), tempfile::tempdir().unwrap());
    let scalars = "no, No, NO, on, off, y, n, yes, true, 0644, 0o17, 0x1F, 0b11, 089, 1_000, +1, 1.0, 1e3, .5, 1.2.3, 1:30, 2026-01-01, '', \"no\", !!str 1, =";
    let manifest = format!(
        "apiVersion: shapes.test/v1\nkind: Shape\nmetadata: {{name: s}}\nspec:\n  anything:\n    list: [{scalars}]\n    on: key\n    10: key\n    twice: 1\n    twice: 2\n"
    );
    let ours: Value = succeed(render("tests/guests/shapes", &folder, manifest).args(["-o", "json"])).parse().unwrap();
    let mut kubectl = lab.kubectl(&["patch", "--local", "--type=merge", "--patch={}", "-o", "json", "-f"]);
    let theirs: Value = succeed(kubectl.arg(folder.path().join("input.yaml"))).parse().unwrap();
    assert_eq!(ours[0]["status"]["echo"]["anything"], theirs["spec"]["anything"]);
}

#[test]
fn kubectls_own_output_renders_and_explains_what_would_be_pruned() {
    let lab = Lab::new("render-live");
    let mut host = lab.run(&[&built("plugins/website")], &[]);
    lab.apply_example("website");
    lab.await_present(&named("Ingress", "blog"));
    host.stop();
    lab.patch(&named("Website", "blog"), json!({"spec": {"ingress": null, "contentFrom": "pages"}}));
    let explain = || {
        fs::write(
            lab.file("dump"),
            succeed(&mut lab.kubectl(&[
                "get",
                "websites,configmaps,secrets,deployments,services,ingresses",
                "-o",
                "yaml",
            ])),
        )
        .unwrap();
        succeed(
            peapod()
                .arg("render")
                .arg(built("plugins/website"))
                .args(["-", "--explain"])
                .stdin(fs::File::open(lab.file("dump")).unwrap()),
        )
    };
    assert_contains(&explain(), "ConfigMap render-live/pages: missing");
    lab.create(config_map("pages", "1"));
    let report = explain();
    for part in ["pages: found", "Ingress render-live/blog: delete, because", "blog-password: leave, because it exists"]
    {
        assert_contains(&report, part);
    }
}

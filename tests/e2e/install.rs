//! Installing as a user would, and running the result away from the checkout.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use crate::lab::*;

/// A repository with one commit: the working tree, less what git ignores.
fn snapshot(into: &Path) -> PathBuf {
    let git = |arguments: &[&str]| {
        let mut git = Command::new("git");
        git.args([
            "-c",
            "user.name=test",
            "-c",
            "user.email=test@example.invalid",
            "-c",
            "commit.gpgsign=false",
            "--git-dir",
        ]);
        succeed(git.arg(into.join("peapod.git")).args(arguments).current_dir(project("")))
    };
    git(&["init", "--quiet", "--bare"]);
    git(&["--work-tree=.", "add", "--all"]);
    git(&["--work-tree=.", "commit", "--quiet", "--message=snapshot"]);
    into.join("peapod.git")
}

fn install(lab: &Lab, name: &str, source: &[&str]) -> Command {
    let mut cargo = Command::new("cargo");
    cargo.args(["install", "--locked", "--debug"]).args(source).arg("--root").arg(lab.file(name));
    // Cargo sets these for this test. Build scripts that saw them change would run again, here and in the next build.
    for (name, _) in std::env::vars_os() {
        if ["CARGO_PKG_", "CARGO_MANIFEST_"].iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
            cargo.env_remove(name);
        }
    }
    // The workspace's profile, which a packaged crate lacks.
    let manifest = fs::read_to_string(project("Cargo.toml")).unwrap();
    fs::write(lab.file("profile.toml"), &manifest[manifest.find("[profile").unwrap()..]).unwrap();
    cargo
        .arg("--config")
        .arg(lab.file("profile.toml"))
        .env("CARGO_TARGET_DIR", lab.file("target"))
        .env("CARGO_INCREMENTAL", "0");
    succeed(cargo.current_dir(lab.file("")));
    isolated(Command::new(lab.file(name).join("bin/peapod")))
}

#[test]
fn peapod_installs_from_git_and_from_its_packaged_crate() {
    let lab = Lab::new("install");
    // Hard links share the dependencies without letting these builds replace the binary under test.
    let scratch = tempfile::tempdir_in(build_folder()).unwrap();
    std::os::unix::fs::symlink(scratch.path(), lab.file("target")).unwrap();
    fs::create_dir(lab.file("target/debug")).unwrap();
    for (part, how) in [("deps", "-al"), ("build", "-al"), (".fingerprint", "-a")] {
        succeed(Command::new("cp").arg(how).arg(build_folder().join("debug").join(part)).arg(lab.file("target/debug")));
    }
    succeed(Command::new("find").arg(lab.file("target/debug/deps")).args(["-name", "*peapod*", "-delete"]));

    let url = format!("file://{}", snapshot(&lab.file("")).display());
    let from_git = install(&lab, "from-git", &["--git", &url, "peapod-host"]);

    let mut package = Command::new("cargo");
    package.args([
        "package",
        "--locked",
        "--allow-dirty",
        "--no-verify",
        "--package=peapod-host",
        "--package=peapod-sdk",
        "--target-dir",
    ]);
    succeed(package.arg(lab.file("packaged")).current_dir(project("")));
    for name in ["peapod-host", "peapod-sdk"] {
        succeed(
            Command::new("tar")
                .arg("-xf")
                .arg(format!("packaged/package/{name}-{}.crate", env!("CARGO_PKG_VERSION")))
                .current_dir(lab.file("")),
        );
    }
    let from_crate = install(&lab, "from-crate", &["--path", concat!("peapod-host-", env!("CARGO_PKG_VERSION"))]);

    // The README's project, on the packaged SDK.
    succeed(isolated(Command::new(from_crate.get_program())).arg("new").arg(lab.file("greeting")));
    fs::remove_dir_all(lab.file("greeting/peapod-sdk")).unwrap();
    fs::rename(lab.file(concat!("peapod-sdk-", env!("CARGO_PKG_VERSION"))), lab.file("greeting/peapod-sdk")).unwrap();
    fs::copy(project("Cargo.lock"), lab.file("greeting/Cargo.lock")).unwrap();
    fs::copy(project("plugins/greeting/src/lib.rs"), lab.file("greeting/src/lib.rs")).unwrap();
    let mut build = isolated(Command::new(from_crate.get_program()));
    succeed(
        build.arg("build").current_dir(lab.file("greeting")).env("CARGO_TARGET_DIR", build_folder().join("guests")),
    );

    for (name, peapod) in [("git", from_git), ("crate", from_crate)] {
        let _host = lab.run_with(peapod, &[Path::new("greeting")], &["--namespace", &lab.name]);
        lab.await_ready(&lab.create(with(named("Greeting", name), json!({"spec": {"name": name}}))));
        assert_eq!(lab.get(&named("ConfigMap", name))["data"]["message"], format!("Hello, {name}!"));
    }
}

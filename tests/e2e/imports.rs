//! The host's modules import one another as `docs/architecture.md` says.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
};

use crate::lab::*;

pub fn rust_files(folder: &Path) -> Vec<(String, String)> {
    let read = |path: PathBuf| match path.is_dir() {
        true => rust_files(&path),
        false => Vec::from_iter(fs::read_to_string(&path).map(|text| (path.display().to_string(), text))),
    };
    let files = fs::read_dir(folder).unwrap().flat_map(|entry| read(entry.unwrap().path()));
    files.filter(|(path, _)| path.ends_with(".rs")).collect()
}

#[test]
fn imports_run_one_way() {
    let manual = fs::read_to_string(project("docs/architecture.md")).unwrap();
    let order = manual.lines().find(|line| line.starts_with("`cli → ")).unwrap();
    let words = |text: &str| {
        Vec::from_iter(
            text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty()).map(str::to_owned),
        )
    };
    let layers = Vec::from_iter(order.split('→').map(words));
    let layer = |module: &str| layers.iter().position(|layer| layer.iter().any(|name| name == module));
    let mut imports = 0;
    for (path, source) in rust_files(&project("host/src")) {
        let Some((module, _)) = path.rsplit_once("host/src/").unwrap().1.split_once('/') else { continue };
        // The tables of cases run on a fixture's server.
        if path.ends_with("tests.rs") {
            continue;
        }
        let own = layer(module).unwrap_or_else(|| panic!("docs/architecture.md does not place {module}"));
        for used in source.split("crate::").skip(1).flat_map(roots).filter(|used| used != module) {
            assert!(layer(&used) > Some(own), "{path} imports {used}");
            imports += 1;
        }
        for (library, only) in [("kube::", "client"), ("wasmtime::", "sandbox"), ("serde_saphyr::", "model")] {
            assert!(module == only || !source.contains(library), "{path} uses {library}");
        }
    }
    assert!(imports > 100);
}

/// The first name of each path in what follows a `::`.
fn roots(tree: &str) -> Vec<String> {
    let name =
        |text: &str| text.trim_start().chars().take_while(|c| c.is_alphanumeric() || *c == '_').collect::<String>();
    let (mut roots, mut depth) = (vec![name(tree)], 0);
    for (index, c) in tree.char_indices() {
        depth += i32::from(c == '{') - i32::from(c == '}');
        match (depth, c) {
            (0, _) => break,
            (1, '{' | ',') => roots.push(name(&tree[index + 1..])),
            _ => {}
        }
    }
    roots.into_iter().filter(|root| !root.is_empty()).collect()
}

#[test]
fn no_files_of_the_core_import_each_other_in_a_circle() {
    for module in ["client", "cluster", "daemon", "execute", "fixture"] {
        let mut imports = imports_within(module);
        assert!(imports.values().flatten().count() > 10, "{module}: {imports:?}");
        // What imports nothing that is left is in no circle.
        while let Some(leaf) = imports.keys().find(|file| imports[*file].iter().all(|to| !imports.contains_key(to))) {
            imports.remove(&leaf.clone());
        }
        assert!(imports.is_empty(), "these are in a circle, or lead to one: {imports:#?}");
    }
}

#[test]
fn the_daemon_needs_neither_fixtures_nor_the_authors_tools() {
    for (path, source) in rust_files(&project("host/src/daemon")) {
        let used = BTreeSet::from_iter(source.split("crate::").skip(1).flat_map(roots));
        assert!(!used.contains("fixture") && !used.contains("author"), "{path}");
    }
}

/// For each file of a module, but for its tests, the files of that module that it imports.
fn imports_within(module: &str) -> BTreeMap<PathBuf, BTreeSet<PathBuf>> {
    let top = project("host/src").join(module);
    let resolve = |folder: &Path, name: String| {
        let candidates = [folder.join(format!("{name}.rs")), folder.join(name).join("mod.rs")];
        candidates.into_iter().find(|file| file.exists()).unwrap_or_else(|| folder.join("mod.rs"))
    };
    let mut imports = BTreeMap::new();
    for (path, source) in
        rust_files(&top).into_iter().filter(|(path, _)| !path[top.as_os_str().len()..].contains("tests"))
    {
        let (file, code) = (PathBuf::from(path), source.split("mod tests {").next().unwrap());
        let folder = file.parent().unwrap();
        let parent = if file.ends_with("mod.rs") { folder.parent().unwrap() } else { folder };
        let (direct, grouped) = (format!("crate::{module}::"), format!(" {module}::"));
        let starts = [("super::", parent), ("self::", folder), ("pub use ", folder), (&direct, &top), (&grouped, &top)];
        let mut used = BTreeSet::new();
        for (start, folder) in starts {
            let trees = code.split(start).skip(1).filter(|_| start != "pub use " || file.ends_with("mod.rs"));
            used.extend(trees.flat_map(roots).map(|name| resolve(folder, name)));
        }
        used.remove(&file);
        imports.insert(file, used);
    }
    imports
}

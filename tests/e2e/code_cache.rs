//! Compiled code runs unchecked, so none is taken from where another user can write.

use std::{
    fs::{self, File, Permissions},
    os::unix::fs::{MetadataExt, PermissionsExt},
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use crate::lab::*;

/// Loads a plugin through this cache, and returns the log.
fn load(cache: &Path) -> String {
    let output = peapod().arg("inspect").arg(built("plugins/greeting")).arg("--cache-dir").arg(cache).output().unwrap();
    let log = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{log}");
    log
}

fn entries(cache: &Path) -> Vec<PathBuf> {
    fs::read_dir(cache.join("compiled")).unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn a_folder_of_compiled_code_that_the_group_can_write_to_is_ignored() {
    let folder = tempfile::tempdir().unwrap();
    let cache = folder.path();
    load(cache);
    let entry = entries(cache).remove(0);
    // Using an entry marks it as modified, to save it from the sweep.
    File::open(&entry).unwrap().set_modified(SystemTime::now() - Duration::from_secs(3600)).unwrap();
    let modified = || entry.metadata().unwrap().modified().unwrap();
    let before = modified();
    fs::set_permissions(cache.join("compiled"), Permissions::from_mode(0o770)).unwrap();

    assert_contains(&load(cache), "other users can write");
    assert_eq!(modified(), before, "the entry was used or replaced");
    fs::remove_file(&entry).unwrap();
    load(cache);
    assert_eq!(entries(cache).len(), 0);
}

#[test]
fn compiled_code_that_others_can_write_to_is_replaced_by_a_private_file() {
    let folder = tempfile::tempdir().unwrap();
    let cache = folder.path();
    load(cache);
    let entry = entries(cache).remove(0);
    for mode in [0o620, 0o602] {
        // While it is open, no new file can get its inode.
        let exposed = File::open(&entry).unwrap();
        exposed.set_permissions(Permissions::from_mode(mode)).unwrap();
        load(cache);
        let replacement = entry.metadata().unwrap();
        assert_ne!(replacement.ino(), exposed.metadata().unwrap().ino(), "a file of mode {mode:o} was trusted");
        assert_eq!(replacement.mode() & 0o022, 0);
    }
}

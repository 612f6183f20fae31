//! Finds the memory limit of the process's cgroup, in v1 or v2.

/// `None` if there is none.
#[cfg(target_os = "linux")]
pub fn limit() -> Option<usize> {
    let process = procfs::process::Process::myself().ok()?;
    lowest(&process.cgroups().ok()?, &process.mountinfo().ok()?)
}

#[cfg(not(target_os = "linux"))]
pub fn limit() -> Option<usize> {
    None
}

/// The limit of every cgroup above holds too.
#[cfg(target_os = "linux")]
fn lowest(cgroups: &procfs::ProcessCGroups, mounts: &procfs::process::MountInfos) -> Option<usize> {
    let mut files = Vec::new();
    for (cgroup, mount) in cgroups.0.iter().flat_map(|cgroup| mounts.iter().map(move |mount| (cgroup, mount))) {
        let is_memory = cgroup.controllers.iter().any(|name| name == "memory");
        let file = match mount.fs_type.as_str() {
            "cgroup2" if cgroup.hierarchy == 0 => "memory.max",
            "cgroup" if is_memory && mount.super_options.contains_key("memory") => "memory.limit_in_bytes",
            _ => continue,
        };
        // In a container, the mount's root is often the cgroup itself.
        let visible = std::path::Path::new(&cgroup.pathname).strip_prefix(&mount.root).into_iter();
        files.extend(visible.flat_map(|path| path.ancestors()).map(|path| mount.mount_point.join(path).join(file)));
    }
    // For no limit, v2 has the word `max`, and v1 a number near 2^63.
    let limits = files.iter().filter_map(|file| std::fs::read_to_string(file).ok()?.trim().parse().ok());
    limits.filter(|limit| *limit < super::Shares::UNLIMITED.limit).min()
}

#[cfg(test)]
#[cfg(target_os = "linux")]
mod tests {
    use std::fs;

    use procfs::{FromBufRead, ProcessCGroups, process::MountInfos};

    use super::*;

    fn found(cgroup: &str, root: &str, mount: &str, files: &[(&str, &str)]) -> Option<usize> {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = folder.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, format!("{text}\n")).unwrap();
        }
        let mount = format!("30 25 0:26 {root} {} ro - {mount}\n", folder.path().display());
        let cgroups = ProcessCGroups::from_buf_read(cgroup.as_bytes()).unwrap();
        lowest(&cgroups, &MountInfos::from_buf_read(mount.as_bytes()).unwrap())
    }

    #[test]
    fn v2_has_the_lowest_limit_on_the_way_up() {
        let v2 = "cgroup2 cgroup2 rw";
        assert_eq!(found("0::/", "/", v2, &[("memory.max", "1000")]), Some(1000));
        assert_eq!(found("0::/", "/", v2, &[("memory.max", "max")]), None);
        let nested = [("a/b/memory.max", "max"), ("a/memory.max", "2000"), ("c/memory.max", "10")];
        assert_eq!(found("0::/a/b", "/", v2, &nested), Some(2000));
    }

    #[test]
    fn v1_is_read_from_the_memory_controller_alone() {
        let (cgroups, limit) = ("5:cpu:/\n4:memory:/pod/a\n0::/", [("memory.limit_in_bytes", "3000")]);
        assert_eq!(found(cgroups, "/pod/a", "cgroup cgroup rw,memory", &limit), Some(3000));
        assert_eq!(found(cgroups, "/pod/b", "cgroup cgroup rw,memory", &limit), None);
        assert_eq!(found(cgroups, "/", "cgroup cgroup rw,cpu", &limit), None);
        let none = [("pod/a/memory.limit_in_bytes", "9223372036854771712")];
        assert_eq!(found(cgroups, "/", "cgroup cgroup rw,memory", &none), None);
    }
}

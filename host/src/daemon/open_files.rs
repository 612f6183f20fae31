//! The limit on file descriptors. Each watch takes one, and containerd 2 starts containers with a soft limit of 1,024.

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// Raises the soft limit to the hard one, as Go programs do, and returns how many watches plugins may have.
///
/// That is half. The rest is for the lease, requests, mapped code and probes.
pub fn max_watches() -> usize {
    let maximum = getrlimit(Resource::Nofile).maximum;
    if let Err(error) = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }) {
        tracing::debug!("cannot raise the limit on open files: {error}");
    }
    getrlimit(Resource::Nofile).current.and_then(|limit| usize::try_from(limit / 2).ok()).unwrap_or(usize::MAX)
}

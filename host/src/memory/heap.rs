//! Keeps glibc's heap near what is in use. Left alone, each thread gets a heap that stays as large as in its last burst.
//!
//! Tasks that come and go are spawned boxed: tokio aligns a task, and large aligned blocks leave holes that glibc does not fill.

#[cfg(target_env = "gnu")]
#[expect(unsafe_code, reason = "only the C library can do it")]
mod glibc {
    use std::ffi::c_int;

    pub const M_MMAP_THRESHOLD: c_int = -3;
    pub const M_ARENA_MAX: c_int = -8;

    // SAFETY: these are glibc's signatures, and no argument can make either unsound.
    unsafe extern "C" {
        pub safe fn mallopt(setting: c_int, value: c_int) -> c_int;
        pub safe fn malloc_trim(pad: usize) -> c_int;
    }
}

/// Call it before any thread is started.
pub fn confine() {
    #[cfg(target_env = "gnu")]
    {
        glibc::mallopt(glibc::M_ARENA_MAX, 2);
        // The default, which would otherwise rise to the size of the largest component that was loaded.
        glibc::mallopt(glibc::M_MMAP_THRESHOLD, 128 << 10);
    }
}

/// Gives freed pages back.
pub(crate) fn trim() {
    #[cfg(target_env = "gnu")]
    glibc::malloc_trim(0);
}

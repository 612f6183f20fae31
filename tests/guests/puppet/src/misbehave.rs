//! The ways in which a guest can be a bad neighbour.

use std::hint::black_box;

use self::wasi::{cli::stderr, clocks::monotonic_clock};
use crate::peapod::plugin::{log, plan};

// The few WASI functions that are needed, since this target's standard library has none.
wit_bindgen::generate!({
    generate_all,
    inline: "
        package peapod:puppet;
        package wasi:io@0.2.0 {
            interface poll { resource pollable { block: func(); } }
            interface error { resource error; }
            interface streams {
                use error.{error};
                variant stream-error { last-operation-failed(error), closed }
                resource output-stream { blocking-write-and-flush: func(contents: list<u8>) -> result<_, stream-error>; }
            }
        }
        package wasi:clocks@0.2.0 {
            interface monotonic-clock { use wasi:io/poll@0.2.0.{pollable}; subscribe-duration: func(when: u64) -> pollable; }
        }
        package wasi:cli@0.2.0 {
            interface stderr { use wasi:io/streams@0.2.0.{output-stream}; get-stderr: func() -> output-stream; }
        }
        world misbehaving {
            import wasi:clocks/monotonic-clock@0.2.0;
            import wasi:cli/stderr@0.2.0;
        }
    ",
});

pub fn misbehave(verb: &str, size: u64) {
    let size = size as usize;
    match verb {
        "spin" => (0..u64::MAX).for_each(|turn| _ = black_box(turn)),
        "sleep" => monotonic_clock::subscribe_duration(u64::MAX / 4).block(),
        "recurse" => _ = recurse(1),
        "eat" => (0..u64::MAX).for_each(|_| std::mem::forget(black_box(Vec::<u8>::with_capacity(24 << 20)))),
        "flood" => (0..u64::MAX).for_each(|_| log::write(log::Level::Info, "")),
        "print" => {
            let stream = stderr::get_stderr();
            (0..u64::MAX).for_each(|_| drop(stream.blocking_write_and_flush(&[b'x'; 1000])));
        }
        "many" => (0..size).for_each(|_| plan::ensure("{}", "{}")),
        "huge" => plan::ensure(&" ".repeat(size), "{}"),
        "deep" => plan::set_status(&format!(r#"{{"a":{}{}}}"#, "[".repeat(size), "]".repeat(size))),
        "wide" => plan::set_status(&format!(r#"{{"a":[{}0]}}"#, "0,".repeat(size))),
        #[cfg(target_family = "wasm")]
        "pester" => pester(&vec![b'x'; size]),
        #[cfg(target_family = "wasm")]
        "stain" => stain(size),
        "garble" => plan::ensure("{", "{}"),
        _ => {
            drop(stderr::get_stderr().blocking_write_and_flush(format!("told to {verb}").as_bytes()));
            std::process::abort();
        }
    }
}

fn recurse(depth: u64) -> u64 {
    if depth == 0 { 0 } else { black_box(recurse as fn(u64) -> u64)(depth + 1) ^ depth }
}

/// Dirties its data and some new pages, and crashes if an earlier call has.
#[cfg(target_family = "wasm")]
fn stain(pages: usize) {
    use std::sync::atomic::{AtomicU8, Ordering::SeqCst};
    static DATA: AtomicU8 = AtomicU8::new(1);
    let first = std::arch::wasm32::memory_grow(0, pages);
    // SAFETY: the pages are new, and the allocator knows nothing of them.
    let new = unsafe { std::slice::from_raw_parts_mut((first << 16) as *mut u8, pages << 16) };
    assert!(black_box(&DATA).swap(2, SeqCst) == 1 && new.iter().all(|byte| *byte == 0));
    black_box(new).fill(0xff);
}

/// Calls the host a thousand times, with no loop or function between the calls at which an epoch could stop it.
#[cfg(target_family = "wasm")]
fn pester(key: &[u8]) {
    #[link(wasm_import_module = "peapod:plugin/journal@0.1.0")]
    unsafe extern "C" {
        safe fn get(key: *const u8, length: usize, result: *mut [u32; 3]);
    }
    macro_rules! tenfold {
        ($($call:tt)*) => {{ $($call)*; $($call)*; $($call)*; $($call)*; $($call)*; $($call)*; $($call)*; $($call)*; $($call)*; $($call)*; }};
    }
    let (start, length, result) = (key.as_ptr(), key.len(), &mut [0; 3]);
    tenfold!(tenfold!(tenfold!(get(start, length, result))));
    std::arch::wasm32::unreachable()
}

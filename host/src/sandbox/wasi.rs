//! WASI with nothing behind it: no files, sockets, arguments or environment.
//! It is linked only so that the output of any toolchain loads.

use std::time::Duration;

use wasmtime::component::ResourceTable;
use wasmtime_wasi::{HostWallClock, WasiCtx, WasiCtxView};

use super::{
    limits::{RANDOM_BYTES, WASI_HANDLES},
    output::Output,
};

pub struct Wasi {
    context: WasiCtx,
    handles: ResourceTable,
}

impl Wasi {
    pub fn new(now: jiff::Timestamp, output: &Output) -> Self {
        let context = WasiCtx::builder()
            .stdout(output.stdout.clone())
            .stderr(output.stderr.clone())
            .wall_clock(StoppedClock(now.as_duration().unsigned_abs()))
            .max_random_size(RANDOM_BYTES as u64)
            .allow_tcp(false)
            .allow_udp(false)
            .allow_ip_name_lookup(false)
            .build();
        let mut handles = ResourceTable::new();
        handles.set_max_capacity(WASI_HANDLES);
        Self { context, handles }
    }

    pub fn view(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.context, table: &mut self.handles }
    }
}

/// Stands at the call's `now`, so that a language's own clock agrees with the contract's.
struct StoppedClock(Duration);

impl HostWallClock for StoppedClock {
    fn resolution(&self) -> Duration {
        Duration::from_millis(1)
    }

    fn now(&self) -> Duration {
        self.0
    }
}

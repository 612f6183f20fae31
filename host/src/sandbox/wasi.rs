//! WASI with nothing behind it: no files, sockets, arguments or environment.
//! It is linked only so that the output of any toolchain loads.

use std::{convert::Infallible, sync::Arc, time::Duration};

use wasmtime::component::ResourceTable;
use wasmtime_wasi::{HostWallClock, WasiCtx, WasiCtxView};

use super::{
    Observer, Randomness,
    limits::{RANDOM_BYTES, WASI_HANDLES},
    output::Output,
};

pub struct Wasi {
    context: WasiCtx,
    handles: ResourceTable,
}

impl Wasi {
    pub fn new(observer: Option<Arc<dyn Observer>>, output: &Output) -> Self {
        let now = observer.as_ref().map_or(jiff::Timestamp::UNIX_EPOCH, |observer| observer.now());
        let context = WasiCtx::builder()
            .stdout(output.stdout.clone())
            .stderr(output.stderr.clone())
            .wall_clock(StoppedClock(now.as_duration().unsigned_abs()))
            .secure_random(CallsRandom(observer))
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

/// The call's own source, so that a fixture's seed governs a language's `random` too.
struct CallsRandom(Option<Arc<dyn Observer>>);

impl rand_core::TryRng for CallsRandom {
    type Error = Infallible;

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        rand_core::utils::next_word_via_fill(self)
    }

    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        rand_core::utils::next_word_via_fill(self)
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        match &self.0 {
            Some(observer) => observer.random(Randomness::Wasi, bytes),
            // `describe` and `convert` must give the same answer each time.
            None => bytes.fill(0),
        }
        Ok(())
    }
}

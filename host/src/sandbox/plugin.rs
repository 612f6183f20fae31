//! One version of a plugin: compiled, checked against the contract, and ready to be called.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use tokio::task::spawn_blocking;
use wasmtime::Store;

use super::{
    Limits, Line, Observer, Sandbox,
    call::{Call, Purpose},
    clock::with_cpu_time,
    contract::{self, PluginPre},
    explain,
    footprint::Footprint,
    lane::{Allowance, Reservation},
    limits::{COMPONENT_BYTES, MEMORIES, TABLES},
    residence::Code,
    webhooks::INTERFACE,
    weight::Weight,
};
use crate::{
    memory::Charge,
    model::{
        Fault, Manifest, Outcome, Plan, Reason,
        text::{cut, sha256, size},
    },
};

pub struct Plugin {
    pub manifest: Manifest,
    /// `sha256:` and the hash of the component.
    pub digest: String,
    pub bytes: usize,
    /// The names of the component's interfaces and functions.
    pub imports: Vec<String>,
    pub exports: Vec<String>,
    pub(super) guest: Guest,
    /// The bytes in which the host records what all its subjects have read.
    pub(crate) recorded_reads: AtomicUsize,
}

pub(super) struct Guest {
    sandbox: Arc<Sandbox>,
    pub code: Arc<Code>,
    pub linked: PluginPre<Call>,
    pub limits: Limits,
    weight: Weight,
    reconciles: Allowance,
    pub conversions: Allowance,
    pub admissions: Allowance,
}

#[derive(Clone, Copy)]
pub enum Export {
    Reconcile,
    Finalize,
}

/// What a call left behind. After a fault the plan is only good for finding Secrets to redact.
pub struct Ran {
    pub outcome: Result<Outcome, Fault>,
    pub plan: Plan,
    pub log: Vec<Line>,
    pub usage: Option<Usage>,
}

/// What a call cost.
#[derive(Clone, Copy)]
pub struct Usage {
    pub cpu: Duration,
    /// Bytes of linear memory.
    pub memory: usize,
}

impl Sandbox {
    pub async fn load(self: &Arc<Self>, wasm: Vec<u8>, limits: Limits) -> Result<Plugin> {
        check_header(&wasm)?;
        let bytes = wasm.len();
        let (weight, wasm) = spawn_blocking(|| (Weight::of(&wasm), wasm)).await?;
        let (hash, code) = self.code(wasm, weight).await?;
        let linked = self.linker.instantiate_pre(&code.component).and_then(PluginPre::new).map_err(explain).context(
            "it is not a component of the world peapod:plugin/plugin@0.1; build it against Peapod's WIT, or upgrade Peapod",
        )?;
        let shape = code.component.component_type();
        let engine = self.linker.engine();
        let memory = weight.instance_bytes.saturating_add(Footprint::of_linear(limits.memory));
        let [reconciles, conversions, admissions] =
            [&self.reconciles, &self.webhooks, &self.webhooks].map(|lane| lane.allowance(pool_share(&code), memory));
        let guest = Guest { sandbox: self.clone(), code, linked, limits, weight, reconciles, conversions, admissions };
        let imports = shape.imports(engine).map(|(name, _)| name.to_owned()).collect();
        let exports: Vec<_> = shape.exports(engine).map(|(name, _)| name.to_owned()).collect();
        let described = async move {
            let manifest = guest.describe().await?;
            ensure!(
                !manifest.has_webhooks() || exports.iter().any(|name| name == INTERFACE),
                "its manifest has hubs or webhooks, and it does not export {INTERFACE}: build it with a newer SDK"
            );
            let digest = format!("sha256:{hash}");
            Ok(Plugin { manifest, digest, bytes, imports, exports, guest, recorded_reads: 0.into() })
        };
        self.aside(described).await?
    }

    async fn code(self: &Arc<Self>, wasm: Vec<u8>, weight: Weight) -> Result<(String, Arc<Code>)> {
        let sandbox = self.clone();
        let look_up = move || {
            let hash = sha256(&wasm);
            (sandbox.cache.get(&hash), hash, wasm)
        };
        let (cached, hash, wasm) = spawn_blocking(look_up).await?;
        if let Some(code) = cached {
            return Ok((hash, code));
        }
        let (code, _grant) = self.compiler.compile(&wasm, weight.compiler_bytes).await?;
        let sandbox = self.clone();
        spawn_blocking(move || sandbox.cache.insert(&hash, &code).map(|code| (hash, code))).await?
    }
}

/// How much of the pool an instance takes, counted in memories. A call's own budget refuses one that would take more.
fn pool_share(code: &Code) -> u32 {
    let most = MEMORIES as u32;
    let Some(needs) = code.component.resources_required() else { return most };
    needs.num_memories.max(needs.num_tables.saturating_mul(most).div_ceil(TABLES as u32)).clamp(1, most)
}

fn check_header(wasm: &[u8]) -> Result<()> {
    ensure!(wasm.len() <= COMPONENT_BYTES, "it is larger than the limit of {}", size(COMPONENT_BYTES));
    match wasm {
        [0, b'a', b's', b'm', _, _, 1, 0, ..] => Ok(()),
        [0, b'a', b's', b'm', _, _, 0, 0, ..] => {
            bail!("it is a core WebAssembly module, not a component: use the plugin.wasm that `peapod build` writes")
        }
        _ => bail!("it is not WebAssembly: use the plugin.wasm that `peapod build` writes"),
    }
}

impl Guest {
    pub fn store(&self, purpose: Purpose, charge: Arc<Charge>, observer: Option<Arc<dyn Observer>>) -> Store<Call> {
        Call::store(&self.sandbox, purpose, self.limits, self.weight, charge, observer)
    }

    async fn instantiate(&self, store: &mut Store<Call>) -> wasmtime::Result<contract::Plugin> {
        store.data_mut().footprint().pay().await?;
        self.linked.instantiate_async(store).await
    }

    async fn describe(&self) -> Result<Manifest> {
        let _place = self.sandbox.descriptions.acquire().await;
        let mut store = self.store(Purpose::Describe, self.reconciles.account.open(), None);
        let stopwatch = store.data().stopwatch.clone();
        let guest = async {
            let text = self.instantiate(&mut store).await?.call_describe(&mut store).await?;
            store.data_mut().admit(&text).await?;
            Ok(text)
        };
        let result = Call::timed(&self.reconciles.lane, stopwatch, self.limits, guest).await;
        let text = store.data().judge(result);
        let text = text.map_err(|fault| anyhow!("its describe function failed: {}", cut(&fault.message, 2000)))?;
        Manifest::parse(&text).map_err(|error| anyhow!("its manifest is not valid: {}", cut(&error, 2000)))
    }
}

impl Plugin {
    /// Runs the guest on the calling thread; see [`Sandbox::aside`].
    pub async fn call(&self, export: Export, controller: &str, observer: Arc<dyn Observer>) -> Ran {
        self.call_until(self.reserve().await, export, controller, observer, std::future::pending()).await
    }

    pub(crate) fn sandbox(&self) -> &Sandbox {
        &self.guest.sandbox
    }

    pub(crate) fn limits(&self) -> Limits {
        self.guest.limits
    }

    pub(crate) fn check_recorded_reads(&self) -> Result<(), Fault> {
        let (shares, bytes) = (self.guest.sandbox.shares(), self.recorded_reads.load(Relaxed));
        if bytes <= shares.reads {
            return Ok(());
        }
        Err(Reason::LimitExceeded.because(format!(
            "the plugin's subjects have made more different reads than fit under {}: use one select for many, or {}",
            shares.name(),
            shares.raise(|shares| shares.reads >= 2 * bytes)
        )))
    }

    /// Waits until a call could start at once.
    pub(crate) async fn reserve(&self) -> Reservation {
        self.guest.reconciles.reserve().await
    }

    /// Like [`Self::call`], but `stop` can end the call with a fault.
    pub(crate) async fn call_until(
        &self,
        reservation: Reservation,
        export: Export,
        controller: &str,
        observer: Arc<dyn Observer>,
        stop: impl Future<Output = Fault>,
    ) -> Ran {
        let Guest { reconciles, code, limits, .. } = &self.guest;
        let lifetime = async {
            let mut store = self.guest.store(Purpose::Reconcile, reservation.charge.clone(), Some(observer));
            let stopwatch = store.data().stopwatch.clone();
            let guest = async {
                let instance = self.guest.instantiate(&mut store).await?;
                let outcome = Outcome::from(match export {
                    Export::Reconcile => instance.call_reconcile(&mut store, controller).await?,
                    Export::Finalize => instance.call_finalize(&mut store, controller).await?,
                });
                store.data_mut().accept(&[outcome.message()]).await?;
                Ok(outcome)
            };
            let result = tokio::select! {
                biased;
                result = Call::timed(&reconciles.lane, stopwatch, *limits, guest) => result,
                fault = stop => Err(reservation.charge.starved().unwrap_or(fault).into()),
            };
            (result, store.into_data())
        };
        let ((result, mut call), cpu) = with_cpu_time(reservation.charge.scope(lifetime)).await;
        call.footprint().settle();
        code.note_use();

        Ran {
            outcome: call.judge(result),
            usage: Some(Usage { cpu, memory: call.footprint().linear }),
            plan: call.plan,
            log: call.output.into_lines(),
        }
    }
}

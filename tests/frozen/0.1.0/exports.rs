//! A program that was written against the crate's first release. It only has to compile.
//!
//! It names every exported item, and uses those that the host itself no longer does. Never edit it: mend the crate instead.

#![allow(dead_code, unused_imports, reason = "nothing runs it")]

mod paths {
    use peapod_host::author::scaffold::{Given as _, Inputs as _, Project as _};
    use peapod_host::author::{
        COMPONENT_FILE as _, Fetcher as _, Language as _, Source as _, build as _, component_path as _,
        read_component as _, write_atomically as _,
    };
    use peapod_host::cli::main as _;
    use peapod_host::cluster::{
        Cache as _, Claim as _, Client as _, Connection as _, Election as _, EventMemory as _, Feeds as _, Filter as _,
        Listener as _, LiveWorld as _, Regarding as _, Released as _, Scope as _, Search as _, Term as _, Turns as _,
        connect as _, install_crds as _, install_missing_crds as _, publish as _, record as _, release as _,
    };
    use peapod_host::daemon::files::{Options as _, run as _};
    use peapod_host::daemon::heap::confine as _;
    use peapod_host::daemon::plugins::{Options as _, run as _};
    use peapod_host::daemon::{Admin as _, FlightRecorder as _, Host as _};
    use peapod_host::egress::{
        Allowance as _, DEFAULT_DEADLINE as _, Egress as _, certificates as _, client_builder as _,
    };
    use peapod_host::engine::{
        Amendment as _, Case as _, Child as _, Cleanup as _, Decision as _, Finalizer as _, Outside as _, Part as _,
        Permitted as _, Put as _, Query as _, Read as _, Step as _, Work as _, World as _, controller_reference as _,
        decide as _, fold_string_data as _, step as _,
    };
    use peapod_host::execute::{
        ATTEMPTS as _, Action as _, Change as _, Executed as _, Failure as _, Memory as _, Reply as _, Request as _,
        Server as _, Write as _, create_only as _, execute as _, found as _, is_gone as _, metadata_patch as _,
        store_journal as _,
    };
    use peapod_host::fixture::{
        Capture as _, Check as _, Cluster as _, Coverage as _, Fixture as _, Mismatch as _, Outcome as _,
        Recorder as _, Render as _, SUFFIXES as _, Tested as _, Throwaway as _, file_name as _, hide as _,
        overlay as _, record as _, render as _, rewrite as _, run as _, without_marks as _,
    };
    use peapod_host::model::accounts::Accounts as _;
    use peapod_host::model::crd::{
        check as _, defines as _, is_crd as _, name as _, resource as _, target as _, versions as _,
    };
    use peapod_host::model::graph::Graph as _;
    use peapod_host::model::http::{Failure as _, Request as _, Response as _, is_credential as _};
    use peapod_host::model::journal::Journal as _;
    use peapod_host::model::json::{
        Extent as _, Members as _, agrees as _, departures as _, drop_nulls as _, extent as _, fingerprint as _,
        in_order as _, object_at as _, parse as _, texts as _, to_yaml_safe as _, without as _,
    };
    use peapod_host::model::marks::{
        AGGREGATE as _, APPLIED as _, LEASE as _, LINKED as _, MANAGED_BY as _, OWNER as _, Owner as _, OwnerId as _,
        PLUGIN as _, PRUNE as _, SHARD as _, crd_manager as _, is_finalizer_of as _, is_holder as _,
        is_host_manager as _, is_reserved as _, maker as _, manager as _, owner_ids as _,
    };
    use peapod_host::model::rbac::{Access as _, Deployment as _, Needs as _};
    use peapod_host::model::schema::{check as _, fill_defaults as _};
    use peapod_host::model::status::{Occasion as _, Report as _, held as _};
    use peapod_host::model::structural::check as _;
    use peapod_host::model::text::{
        cut as _, digest as _, is_dns_label as _, is_dns_name as _, is_label_value as _, is_object_name as _,
        is_qualified_name as _, is_reason as _, is_state as _, one_line as _, parse_duration as _, parse_size as _,
        rfc3339 as _, sha256 as _, size as _,
    };
    use peapod_host::model::yaml::{
        Document as _, MAX_BYTES as _, decode as _, documents as _, misfit_line as _, objects as _, single as _,
        write as _, write_in_order as _,
    };
    use peapod_host::model::{
        AmendOptions as _, Backoff as _, Blame as _, ChildOptions as _, Condition as _, Controller as _, Delta as _,
        Event as _, Fault as _, Grant as _, Intent as _, Key as _, Kind as _, LAST_APPLIED as _, Labels as _,
        Manager as _, Manifest as _, Metadata as _, Object as _, Outcome as _, Owner as _, OwnerId as _, Plan as _,
        Prune as _, Reason as _, Reference as _, RemoveOptions as _, Resource as _, Secrets as _, Selector as _,
        Settings as _, Severity as _, Stamp as _, Store as _, Target as _, Update as _, Version as _,
    };
    use peapod_host::oci::{
        Artifact as _, Credentials as _, Digest as _, Image as _, Mirror as _, Passing as _, Progress as _,
        PublicKey as _, Pull as _, Registries as _, Routes as _, Unverified as _, is_registry as _,
    };
    use peapod_host::preview::{Difference as _, Preview as _, Previewed as _, Subject as _};
    use peapod_host::sandbox::{
        COMPILE_COMMAND as _, Export as _, Level as _, Limits as _, Line as _, Observer as _, Plugin as _, Ran as _,
        Randomness as _, Sandbox as _, Usage as _, compile_stdin as _, sweep as _,
    };
}

use std::{sync::Arc, time::Duration};

use peapod_host::{
    cluster::{Cache, Claim, Client, Election, Feeds, Filter, Listener, LiveWorld, Regarding, Scope, Turns, record},
    daemon::{Host, files, plugins},
    engine::{Decision, Read, World},
    execute::{Failure, Memory, Reply, Request, Server, Write, execute, found, store_journal},
    fixture::Throwaway,
    model::{Delta, Event, Kind, Manifest, Object, Target},
};

struct Own;

impl Listener for Own {
    fn changed(&self, _: &Kind, filter: Filter, _: &Delta) {
        let (Filter::Children | Filter::Everything) = filter;
    }

    fn availability_changed(&self, _: &Kind) {}
}

#[async_trait::async_trait]
impl Server for Own {
    async fn get(&self, _: &Target) -> Reply<Option<Arc<Object>>> {
        found(Err(Failure::refused(404, "")))
    }

    async fn write(&self, _: &Target, _: Request<'_>, _: Write<'_>) -> Reply {
        Err(Failure { code: None, message: String::new(), retry_after: Duration::ZERO })
    }
}

async fn watch(client: Client, manifest: &Manifest, target: &Target) -> Arc<dyn World> {
    let (cache, kind) = (Cache::new(client.clone(), Arc::new(Own)), target.kind());
    let before = Feeds::new(&cache, Scope::of_user(client.clone(), None));
    let feeds = Feeds::open(&cache, manifest, Scope::of_user(client, None), Some(&before));
    feeds.cache().doubt();
    let _ = (feeds.bytes(), feeds.health(), feeds.unserved(), feeds.peek(kind), feeds.peek_children(kind));
    let _ = (feeds.peek_at(kind, &target.key), Turns::new(1).take(feeds.get(target)).await);
    Arc::new(LiveWorld { feeds, on_read: |_: &Read| {} })
}

async fn write(client: Client, decision: &Decision, regarding: &Regarding<'_>, event: &Event) -> Reply<()> {
    execute(&Own, decision, &mut Memory::default()).await;
    let _ = store_journal(&client, &decision.owner, &decision.target, &decision.subject, None).await;
    client.check_term()?;
    client.discover(decision.target.kind()).await?;
    record(&client, regarding, event, true).await?;
    Throwaway::new(Arc::new(client)).clean_up().await
}

async fn lead(client: Client) -> Reply<()> {
    let election = Election::new(client.clone(), "namespace", "lease", Duration::from_secs(15));
    let mut claim = Claim::on("plugin", &election);
    claim.take(&client.within(&election.term), &election).await?;
    claim.release(&client, &election).await?;
    election.resign().await
}

async fn serve([first, second]: [Host; 2], named: files::Options, hosted: plugins::Options) -> anyhow::Result<()> {
    let Host { client, sandbox, admin, flight_recorder } = first;
    files::run(Host { client, sandbox, admin, flight_recorder }, named, async {}).await?;
    plugins::run(second, hosted, async {}).await
}

//! Two clusters with the shipped plugins: a clean one with one host, and one with a leader and a standby behind proxies.

use rustix::process::Signal;

use super::*;

pub const PLUGINS: [&str; 7] =
    ["greeting", "website", "webapp", "tenant", "scrape-config", "secret-mirror", "pretend-kubelet"];
/// Those that accept mirrored Secrets. Each has a label of its own name.
pub const MIRRORS: [&str; 2] = ["east", "west"];

pub struct Rig {
    pub hosts: [Host; 2],
    pub proxies: [Proxy; 2],
    /// For each plugin, two that behave alike.
    pub images: [[String; 2]; 7],
    _clean_host: Host,
    pub site: Site,
    /// For a soak, in which a restart or a lost lease would hide a leak.
    pub spares_hosts: bool,
    pub clean: Lab,
}

impl Rig {
    pub fn start(spares_hosts: bool) -> Self {
        let (clean, site) = (Lab::on(Cluster::start(), "chaos"), Site::on(Cluster::start(), "chaos"));
        let files = PLUGINS.map(|name| built(&format!("plugins/{name}")));
        let clean_host = clean.run_with(peapod(), &files.each_ref().map(AsRef::as_ref), &["--log-format=json"]);
        let images = std::array::from_fn(|index| {
            // A custom section changes the digest and nothing else.
            let (second, name) = (site.lab.file("second.wasm"), PLUGINS[index]);
            fs::write(&second, [&fs::read(&files[index]).unwrap()[..], b"\0\x02\x01x"].concat()).unwrap();
            [&files[index], &second].map(|file| site.registry.push(file, &format!("{name}:latest")))
        });
        let plugins = images.each_ref().map(|[first, _]| site.lab.create(site.grant(first, &[])));
        let proxies = [0, 1].map(|slot| {
            let (proxy, kubeconfig) = (Proxy::start(&site.lab.cluster), site.lab.file(&format!("kubeconfig-{slot}")));
            fs::copy(site.lab.file("host-kubeconfig"), &kubeconfig).unwrap();
            proxy.intercept(&kubeconfig);
            proxy
        });
        let hosts = [0, 1].map(|slot| start_host(&site, slot, spares_hosts));
        plugins.iter().for_each(|plugin| drop(site.lab.await_reason(plugin, "Serving")));
        let rig = Self { hosts, proxies, images, site, spares_hosts, _clean_host: clean_host, clean };
        for lab in rig.labs() {
            for name in MIRRORS {
                let metadata =
                    json!({"labels": {name: "yes"}, "annotations": {"secret-mirror.peapod.dev/accept-from": "chaos"}});
                lab.create(with(named("Namespace", name), json!({"metadata": metadata})));
            }
            checks::snapshot(lab);
            // Or the garbage collector would learn of the CRDs only half a minute later.
            lab.cluster.order("restart-controllers");
        }
        rig
    }

    pub fn labs(&self) -> [&Lab; 2] {
        [&self.clean, &self.site.lab]
    }

    pub fn restart(&mut self, slot: usize) {
        self.hosts[slot].kill();
        self.hosts[slot] = start_host(&self.site, slot, self.spares_hosts);
    }

    /// The hosts' own requests are the clock, so that a slow machine gets the same mix as a fast one.
    pub fn await_requests(&mut self, count: usize) {
        let arrivals = |rig: &Self| rig.proxies.iter().map(|proxy| proxy.count(|_| true)).sum::<usize>();
        let before = arrivals(self);
        eventually("the hosts are at work", || {
            self.replace_failed_hosts();
            arrivals(self) >= before + count
        });
    }

    pub fn heal(&mut self) {
        self.proxies.iter().for_each(Proxy::heal);
        self.hosts.iter().for_each(|host| host.signal(Signal::CONT));
        eventually("both hosts have started", || {
            self.replace_failed_hosts();
            self.hosts.iter().all(|host| host.try_page("/readyz").is_some())
        });
    }

    pub fn last_words(&self) -> String {
        self.hosts.each_ref().map(|host| host.log_end(60)).join("\n\n")
    }

    pub fn take_writes(&self) -> Vec<Answered> {
        let writes = Vec::from_iter(self.proxies.iter().flat_map(Proxy::writes));
        self.proxies.iter().for_each(Proxy::forget);
        writes
    }

    /// As a kubelet would. A host may exit only when told to, or if its first requests fail.
    fn replace_failed_hosts(&mut self) {
        for slot in 0..2 {
            if let Some(status) = self.hosts[slot].exit_status() {
                let log = self.hosts[slot].log();
                let never_began =
                    log.contains("cannot reach the cluster") || log.contains("cannot ask who the host is");
                assert!(never_began || status.success(), "{status}: {log}");
                self.restart(slot);
            }
        }
    }
}

fn start_host(site: &Site, slot: usize, is_spared: bool) -> Host {
    let mut host = peapod();
    host.args(["run", "--shard=chaos", "--listen=127.0.0.1:0", "--log-format=json"]);
    host.args(if is_spared {
        ["--lease-duration=20s", "--request-timeout=5s"]
    } else {
        ["--lease-duration=5s", "--request-timeout=2s"]
    });
    host.env("KUBECONFIG", site.lab.file(&format!("kubeconfig-{slot}")));
    let host = site.lab.launch(host);
    // From here on it handles signals.
    host.await_log("listening on");
    host
}

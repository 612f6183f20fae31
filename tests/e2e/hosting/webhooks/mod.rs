//! Plugins with webhooks, on replicas behind one address, with only the rights that the chart grants.

mod lifecycle;
mod migration;

use std::net::SocketAddr;

use super::*;

/// A site whose hosts serve webhooks.
struct Shard {
    site: Site,
    balancer: Balancer,
    url: String,
    /// Whether plugins serve only the lab's namespace.
    is_confined: bool,
}

struct Replica {
    host: Host,
    address: SocketAddr,
}

impl Shard {
    fn new(name: &str) -> Self {
        static INSTALLED: LazyLock<()> = LazyLock::new(|| {
            install_chart(&WEBHOOK_CLUSTER);
            let lab = Lab::bare(WEBHOOK_CLUSTER.clone(), "webhook-rights");
            let mut helm = Command::new("helm");
            helm.args([
                "template",
                "--namespace",
                HOME,
                "--set=webhooks.enabled=true",
                "--show-only=templates/rbac.yaml",
            ]);
            fs::write(lab.file("rbac.yaml"), succeed(helm.arg(project("deploy/chart")))).unwrap();
            succeed(lab.kubectl(&["apply", "--namespace=", "-f"]).arg(lab.file("rbac.yaml")));
        });
        LazyLock::force(&INSTALLED);
        let balancer = Balancer::start();
        let url = format!("--webhook-url={}", balancer.url());
        Self { site: Site::of(Lab::bare(WEBHOOK_CLUSTER.clone(), name)), balancer, url, is_confined: true }
    }

    /// It gets requests once it is ready.
    fn replica(&self, flags: &[&str]) -> Replica {
        let address = free_address();
        let own: [&str; 2] = [&format!("--webhook-listen={address}"), &self.url];
        let flags = if flags.is_empty() { &["--lease-duration=6s"] } else { flags };
        let host = self.site.host_of(&self.site.lab.name, &[&own, flags].concat());
        host.page("/readyz");
        self.balancer.add(address);
        Replica { host, address }
    }

    /// Applies what `manifests` prints, and returns the Plugin without creating it.
    fn grant(&self, image: &str, flags: &[&str]) -> Value {
        let published = self.site.lab.await_present(&in_namespace(named("ConfigMap", "peapod-webhooks"), HOME));
        assert_contains(text(&published["data"]["ca.crt"]), "BEGIN CERTIFICATE");
        let kubeconfig = format!("--kubeconfig={}", self.site.lab.cluster.folder.join("kubeconfig").display());
        let confinement = ["--namespaces", &self.site.lab.name];
        let confinement = if self.is_confined { &confinement[..] } else { &[] };
        self.site.grant(image, &[&[&*kubeconfig, &self.url], confinement, flags].concat())
    }

    fn upgrade(&self, plugin: &Value, image: &str) {
        self.grant(image, &[]);
        self.site.edit(plugin, json!({"image": image}));
    }
}

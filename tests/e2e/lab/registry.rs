//! A real OCI registry on loopback, and cosign.

use std::{
    fs::{self, File},
    net::TcpStream,
    path::{Path, PathBuf},
    process::{Child, Command},
};

use base64::{Engine, engine::general_purpose::STANDARD};
use tempfile::TempDir;

use super::*;

/// `robot`, with [`Registry::PASSWORD`].
const HTPASSWD: &str = "robot:$2b$04$8pDCtOfSEZmsxHIf1Tby7.UfuRCXzpstX4.NVFkh3akI346Vg0CEy";

pub struct Registry {
    pub host: String,
    /// It also holds a Docker configuration that is logged in.
    pub folder: TempDir,
    process: Child,
}

impl Registry {
    pub const PASSWORD: &str = "hunter2-pw";

    pub fn open() -> Self {
        Self::start(json!({}))
    }

    pub fn private() -> Self {
        Self::start(json!({"auth": {"htpasswd": {"realm": "test", "path": "htpasswd"}}}))
    }

    pub fn start(more: Value) -> Self {
        let (folder, address) = (TempDir::new().unwrap(), free_address());
        let config = json!({"version": "0.1", "storage": {"filesystem": {"rootdirectory": folder.path().join("data")}}, "http": {"addr": address}});
        fs::write(folder.path().join("registry.yml"), with(config, more).to_string()).unwrap();
        fs::write(folder.path().join("htpasswd"), HTPASSWD).unwrap();
        fs::write(folder.path().join("config.json"), Self::login(&address.to_string(), Self::PASSWORD)).unwrap();
        let log = File::create(folder.path().join("log")).unwrap();
        let mut registry = Command::new("docker-registry");
        registry.args(["serve", "registry.yml"]).current_dir(&folder).stdout(log.try_clone().unwrap()).stderr(log);
        let registry = Self {
            process: registry.spawn().expect("run the tests with `make test`"),
            host: address.to_string(),
            folder,
        };
        eventually("the registry listens", || TcpStream::connect(address).is_ok());
        registry
    }

    /// A Docker configuration for the user `robot`.
    pub fn login(host: &str, password: &str) -> String {
        json!({"auths": {host: {"auth": STANDARD.encode(format!("robot:{password}"))}}}).to_string()
    }

    /// A program that is logged in.
    pub fn client(&self, program: &str) -> Command {
        let mut command = if program == "peapod" { peapod() } else { isolated(Command::new(program)) };
        command.env("DOCKER_CONFIG", self.folder.path()).env("HOME", self.folder.path()).current_dir(&self.folder);
        command
    }

    pub fn stop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }

    pub fn name(&self, name: &str) -> String {
        format!("{}/{name}", self.host)
    }

    /// Returns the reference with its digest.
    pub fn push(&self, plugin: &Path, name: &str) -> String {
        succeed(self.client("peapod").arg("push").arg(plugin).arg(self.name(name))).trim().to_owned()
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        self.stop();
    }
}

/// A cosign key pair.
pub struct Signer(TempDir);

impl Signer {
    pub fn generate() -> Self {
        let folder = TempDir::new().unwrap();
        succeed(Command::new("cosign").arg("generate-key-pair").env("COSIGN_PASSWORD", "").current_dir(&folder));
        Self(folder)
    }

    pub fn public_key(&self) -> PathBuf {
        self.0.path().join("cosign.pub")
    }

    /// With these flags cosign contacts nothing but the registry.
    pub fn sign(&self, registry: &Registry, pinned: &str, bundled: bool) {
        let mut cosign = registry.client("cosign");
        cosign
            .args(["sign", "--yes", "--use-signing-config=false", "--tlog-upload=false", "--key"])
            .arg(self.0.path().join("cosign.key"));
        succeed(cosign.arg(format!("--new-bundle-format={bundled}")).arg(pinned).env("COSIGN_PASSWORD", ""));
    }
}

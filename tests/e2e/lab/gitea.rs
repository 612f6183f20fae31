//! A real Gitea on loopback.

use std::{
    fs::File,
    net::SocketAddr,
    process::{Child, Command},
};

use super::*;

pub struct Gitea {
    pub address: SocketAddr,
    /// The user `robot`'s.
    pub token: String,
    process: Child,
}

impl Gitea {
    pub fn start(lab: &Lab) -> Self {
        let address = free_address();
        let (folder, port) = (lab.file("gitea"), address.port());
        std::fs::create_dir(&folder).unwrap();
        // Gitea asks for this setting before it runs as root, as it does in many CI containers.
        let as_root = rustix::process::geteuid().is_root();
        let settings = format!(
            "I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = {as_root}
            [server]
            HTTP_ADDR = 127.0.0.1
            HTTP_PORT = {port}
            ROOT_URL = http://{address}/
            DISABLE_SSH = true
            OFFLINE_MODE = true
            [database]
            DB_TYPE = sqlite3
            [security]
            INSTALL_LOCK = true
            [cron.update_checker]
            ENABLED = false"
        );
        std::fs::write(folder.join("app.ini"), settings).unwrap();
        let gitea = |arguments: &str| {
            let mut command = Command::new("gitea");
            command
                .arg("--work-path")
                .arg(&folder)
                .arg("--config")
                .arg(folder.join("app.ini"))
                .args(arguments.split(' '))
                .env("HOME", &folder);
            command
        };
        succeed(&mut gitea("migrate"));
        succeed(&mut gitea(
            "admin user create --username robot --email robot@example.invalid --random-password --must-change-password=false",
        ));
        let token = succeed(&mut gitea("admin user generate-access-token --username robot --scopes all --raw"))
            .lines()
            .last()
            .unwrap()
            .to_owned();
        let log = File::create(folder.join("log.txt")).unwrap();
        let process = gitea("web").stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap();
        let server = Self { address, token, process };
        eventually("Gitea answers", || {
            exchange(address, "GET /api/healthz HTTP/1.0\r\n\r\n").is_ok_and(|reply| reply.contains(" 200 "))
        });
        server
    }

    /// Null for "not found".
    pub fn call(&self, request: &str, body: Value) -> Value {
        let ((method, path), body) = (request.split_once(' ').unwrap(), body.to_string());
        let headers = format!(
            "authorization: token {}\r\ncontent-type: application/json\r\ncontent-length: {}",
            self.token,
            body.len()
        );
        let reply =
            exchange(self.address, &format!("{method} /api/v1/{path} HTTP/1.0\r\n{headers}\r\n\r\n{body}")).unwrap();
        match reply.split(' ').nth(1).unwrap() {
            "404" | "204" => Value::Null,
            "200" | "201" => reply.split_once("\r\n\r\n").unwrap().1.parse().unwrap(),
            _ => panic!("{request}: {reply}"),
        }
    }

    pub fn get(&self, path: &str) -> Value {
        self.call(&format!("GET {path}"), Value::Null)
    }
}

impl Drop for Gitea {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

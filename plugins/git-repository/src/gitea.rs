//! The part of Gitea's API that the operator uses.

use peapod_sdk::{
    http::{Request, Response},
    prelude::*,
};

use crate::Repo;

pub struct Gitea<'a> {
    cx: &'a Repo,
    token: String,
}

#[derive(Deserialize)]
pub struct Live {
    pub id: u64,
    pub name: String,
    pub owner: User,
    pub description: String,
    pub private: bool,
    pub clone_url: String,
}

#[derive(Deserialize)]
pub struct User {
    pub login: String,
}

impl Live {
    pub fn path(&self) -> Result<String> {
        path(&self.owner.login, &self.name)
    }
}

pub fn path(owner: &str, name: &str) -> Result<String> {
    Ok(format!("repos/{}/{}", http::escape(owner)?, http::escape(name)?))
}

impl<'a> Gitea<'a> {
    pub fn connect(cx: &'a Repo) -> Result<Self> {
        let name = &cx.spec.token_secret;
        let token = cx.get(SECRET, name).and_then(|secret| secret.data("token"));
        Ok(Self { cx, token: token.or_wait(format!("Secret {name} has no key token yet"))? })
    }

    pub fn send(&self, method: &str, path: &str, body: Option<Value>) -> Result<Response, http::Failure> {
        let request = Request::new(method, format!("{}/api/v1/{path}", self.cx.spec.server.trim_end_matches('/')))
            .bearer(&self.token);
        self.cx.send(body.into_iter().fold(request, Request::json))
    }

    /// A redirect means that a repository once had this name, which is free again.
    pub fn repository(&self, path: &str) -> Result<Option<Live>> {
        let reply = self.send("GET", path, None)?;
        if matches!(reply.status, 301 | 307 | 404) {
            Ok(None)
        } else {
            reply.success("read the repository")?.json().map(Some)
        }
    }

    /// Where a repository of this owner is created.
    pub fn collection(&self, owner: &str) -> Result<String> {
        let user: User = self.send("GET", "user", None)?.success("read the token's user")?.json()?;
        Ok(if user.login.eq_ignore_ascii_case(owner) {
            "user/repos".into()
        } else {
            format!("orgs/{}/repos", http::escape(owner)?)
        })
    }
}

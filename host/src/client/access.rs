//! Asks the API server who a client is, and what it may do.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use futures::{StreamExt, TryStreamExt};
use serde_json::json;

use super::transport::Client;
use crate::model::{Fault, Reason, rbac::Access};

/// This bounds how long a plugin can go on reading the cache after it has lost the right to.
const ALLOWED_FOR: Duration = Duration::from_secs(30);
const _: () = assert!(ALLOWED_FOR.as_secs() < 60, "removing a binding must stop a plugin within a minute");
const REFUSED_FOR: Duration = Duration::from_secs(4);
const REMEMBERED: usize = 16_384;
const AT_ONCE: usize = 8;

impl Client {
    /// The name under which the server knows a client that is to act for others.
    pub async fn user(&self) -> Result<String> {
        ensure!(
            !self.shared.login.is_impersonating,
            "the kubeconfig impersonates a user, so the host cannot act as its plugins: remove `as`"
        );
        let question = json!({"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"});
        let answer = self.review("/apis/authentication.k8s.io/v1/selfsubjectreviews", &question).await;
        let answer = answer.map_err(|error| error.fault("ask who the host is"))?;
        Ok(answer["status"]["userInfo"]["username"].as_str().unwrap_or_default().to_owned())
    }

    /// Stands in for the server's own check when a read is answered from the cache.
    pub(crate) async fn authorize(&self, access: impl FnOnce() -> Access) -> Result<(), Fault> {
        let Some(user) = &self.acting_as else { return Ok(()) };
        let access = access();
        match self.may(&access).await? {
            true => Ok(()),
            false => Err(Reason::Forbidden.because(format!("{user} may not {access}: grant that with RBAC"))),
        }
    }

    pub async fn lacks<'a>(&self, accesses: impl IntoIterator<Item = &'a Access>) -> Result<Vec<Access>, Fault> {
        let checks =
            accesses.into_iter().map(|access| async move { Ok((!self.may(access).await?).then(|| access.clone())) });
        let checks = futures::stream::iter(checks.collect::<Vec<_>>()).buffered(AT_ONCE);
        Ok(checks.try_collect::<Vec<_>>().await?.into_iter().flatten().collect())
    }

    /// The widest question goes first, so that one answer serves for many objects.
    async fn may(&self, access: &Access) -> Result<bool, Fault> {
        let any_name = Access { name: None, ..access.clone() };
        let mut questions = vec![Access { namespace: None, ..any_name.clone() }, any_name, access.clone()];
        questions.dedup();
        if questions.iter().any(|question| self.recall(question) == Some(true)) {
            return Ok(true);
        }
        for question in questions {
            let allowed = match self.recall(&question) {
                Some(allowed) => allowed,
                None => self.ask(question).await?,
            };
            if allowed {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn recall(&self, access: &Access) -> Option<bool> {
        let (asked, allowed) = *self.reviews.lock().get(access)?;
        (asked.elapsed() < if allowed { ALLOWED_FOR } else { REFUSED_FOR }).then_some(allowed)
    }

    async fn ask(&self, access: Access) -> Result<bool, Fault> {
        let (resource, subresource) = access.resource.split_once('/').unwrap_or((&access.resource, ""));
        let question = json!({"spec": {"resourceAttributes": {
            "verb": access.verb,
            "group": access.group,
            "resource": resource,
            "subresource": subresource,
            "namespace": access.namespace.as_deref(),
            "name": access.name.as_deref(),
        }}});
        let asked = Instant::now();
        let answer = self.review("/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", &question).await;
        let allowed = answer.map_err(|error| error.fault("check permissions"))?["status"]["allowed"] == true;
        let mut reviews = self.reviews.lock();
        reviews.put(access, (asked, allowed));
        if reviews.len() > REMEMBERED {
            reviews.pop_lru();
        }
        Ok(allowed)
    }
}

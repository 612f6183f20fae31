//! The Secrets and ConfigMaps that plugins read lately, within a budget.

use std::sync::Arc;

use lru::LruCache;

use crate::model::Object;

/// Keyed by uid.
pub struct Bodies {
    objects: LruCache<Box<str>, Arc<Object>>,
    bytes: usize,
    limit: usize,
}

impl Bodies {
    pub fn new(limit: usize) -> Self {
        Self { objects: LruCache::unbounded(), bytes: 0, limit }
    }

    /// The body of exactly this version.
    pub fn get(&mut self, header: &Object) -> Option<Arc<Object>> {
        self.objects.get(&header.uid).filter(|body| body.is_same_version(header)).cloned()
    }

    pub fn insert(&mut self, body: Arc<Object>) {
        self.bytes += body.json().len();
        self.bytes -= self.objects.put(body.uid.clone(), body).map_or(0, |old| old.json().len());
        while self.bytes > self.limit
            && let Some((_, oldest)) = self.objects.pop_lru()
        {
            self.bytes -= oldest.json().len();
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const BUDGET_BYTES: usize = 1 << 20;

    #[test]
    fn the_least_used_bodies_go_and_an_old_version_is_never_served() {
        let body = |uid: usize, version: &str| {
            Object::sample(
                json!({"metadata": {"uid": uid.to_string(), "resourceVersion": version}, "data": "x".repeat(BUDGET_BYTES / 8)}),
            )
        };
        let mut bodies = Bodies::new(BUDGET_BYTES);
        (0..9).for_each(|uid| bodies.insert(body(uid, "1")));
        assert!(bodies.bytes <= BUDGET_BYTES);
        assert!(bodies.get(&body(0, "1")).is_none() && bodies.get(&body(8, "1")).is_some());
        assert!(bodies.get(&body(8, "2")).is_none());
    }
}

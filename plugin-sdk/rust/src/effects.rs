//! What takes effect during a call, rather than with the plan.

use crate::{
    Context, Result,
    http::{Failure, Request, Response},
};

/// Outside systems.
impl<Spec, Status> Context<Spec, Status> {
    /// Sends one request, to an origin that the administrator allowed. Follows no redirect.
    pub fn send(&self, request: Request) -> Result<Response, Failure> {
        self.host.send(request)
    }

    /// A note that this controller made on the subject. Whoever may edit the subject can read and change it.
    pub fn note(&self, key: &str) -> Option<String> {
        self.host.note(key)
    }

    /// Makes a note that is durable once this returns, whatever happens to the rest of the call.
    /// Note an intent before a request that must not be made twice, and its result after.
    pub fn set_note(&self, key: &str, value: &str) {
        self.host.put_note(key, Some(value));
    }

    pub fn erase_note(&self, key: &str) {
        self.host.put_note(key, None);
    }
}

//! A server that keeps calls waiting until the test lets them go on.

use std::sync::Arc;

use parking_lot::{Condvar, Mutex};

use super::{Server, eventually, reply};

pub struct Gate {
    server: Server,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    opened: Condvar,
}

#[derive(Default)]
struct State {
    is_open: bool,
    arrivals: usize,
}

impl Gate {
    pub fn closed() -> Self {
        let shared = Arc::new(Shared::default());
        let gate = shared.clone();
        let server = Server::start(move |_| {
            let mut state = gate.state.lock();
            state.arrivals += 1;
            gate.opened.wait_while(&mut state, |state| !state.is_open);
            reply("200 OK", "")
        });
        Self { server, shared }
    }

    /// The flags of a host whose plugins may wait here for as long as the test takes.
    pub fn flags(&self) -> [&str; 3] {
        ["--allow-http", &self.server.origin, "--http-timeout=1h"]
    }

    pub fn url(&self, path: &str) -> String {
        format!("{}{path}", self.server.origin)
    }

    #[track_caller]
    pub fn await_arrivals(&self, count: usize) {
        eventually(&format!("{count} requests arrive"), || self.shared.state.lock().arrivals >= count);
    }

    /// Answers the requests that wait, and all later ones.
    pub fn open(&self) {
        self.shared.state.lock().is_open = true;
        self.shared.opened.notify_all();
    }

    /// Those that have been answered, each as its method and path.
    pub fn requests(&self) -> Vec<String> {
        self.server.requests()
    }
}

//! Stands in for a Service: one address, whose connections go to whichever hosts have been added.

use std::{
    io::copy,
    net::{Shutdown, SocketAddr, TcpListener, TcpStream},
    sync::Arc,
    thread::spawn,
};

use parking_lot::Mutex;

pub struct Balancer {
    address: SocketAddr,
    backends: Arc<Mutex<Vec<SocketAddr>>>,
}

impl Balancer {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let balancer = Self { address: listener.local_addr().unwrap(), backends: Arc::default() };
        let backends = Arc::downgrade(&balancer.backends);
        spawn(move || {
            for (client, backends) in
                listener.incoming().flatten().map_while(|client| Some((client, backends.upgrade()?)))
            {
                let chosen = fastrand::choice(backends.lock().iter()).copied();
                if let Some(server) = chosen.and_then(|chosen| TcpStream::connect(chosen).ok()) {
                    pipe(&client, &server);
                    pipe(&server, &client);
                }
            }
        });
        balancer
    }

    pub fn url(&self) -> String {
        format!("https://{}", self.address)
    }

    pub fn add(&self, backend: SocketAddr) {
        self.backends.lock().push(backend);
    }

    /// The connections that it has stay open.
    pub fn remove(&self, backend: SocketAddr) {
        self.backends.lock().retain(|other| *other != backend);
    }
}

fn pipe(from: &TcpStream, to: &TcpStream) {
    let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
    let _ = to.set_nodelay(true);
    spawn(move || {
        let _ = copy(&mut from, &mut to);
        let _ = to.shutdown(Shutdown::Both);
    });
}

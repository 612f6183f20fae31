//! An outside server that can tell which of its clients are still waiting.

use std::{
    io::{BufRead, BufReader, ErrorKind, Write},
    net::{TcpListener, TcpStream},
    sync::Arc,
    thread,
};

use parking_lot::Mutex;

/// It answers no request for `/hang` until it is opened, and any other at once.
pub struct Hanging {
    pub origin: String,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    is_open: bool,
    arrived: Vec<String>,
    held: Vec<(String, TcpStream)>,
}

impl Hanging {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { origin: format!("http://{}", listener.local_addr().unwrap()), state: Arc::default() };
        let state = server.state.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let Some(request) = read_head(&stream) else { continue };
                let mut state = state.lock();
                state.arrived.push(request.clone());
                if state.is_open || !request.ends_with(" /hang") {
                    answer(&stream);
                } else {
                    stream.set_nonblocking(true).unwrap();
                    state.held.push((request, stream));
                }
            }
        });
        server
    }

    /// Each request as its method and path, whether or not it has been answered.
    pub fn arrived(&self) -> Vec<String> {
        self.state.lock().arrived.clone()
    }

    /// The unanswered requests whose clients have not hung up.
    pub fn waiting(&self) -> Vec<String> {
        let is_connected =
            |stream: &TcpStream| stream.peek(&mut [0]).is_err_and(|error| error.kind() == ErrorKind::WouldBlock);
        let state = self.state.lock();
        state.held.iter().filter(|(_, stream)| is_connected(stream)).map(|(request, _)| request.clone()).collect()
    }

    pub fn open(&self) {
        let mut state = self.state.lock();
        state.is_open = true;
        for (_, stream) in state.held.drain(..) {
            answer(&stream);
        }
    }
}

/// Returns the method and path. A puppet's requests have no body.
fn read_head(stream: &TcpStream) -> Option<String> {
    let mut lines = BufReader::new(stream).lines().map_while(Result::ok);
    let first = lines.next()?;
    lines.find(String::is_empty)?;
    Some(first.split(" HTTP/").next()?.to_owned())
}

fn answer(mut stream: &TcpStream) {
    let _ = stream.write_all(b"HTTP/1.0 200 OK\r\ncontent-length: 0\r\n\r\n");
}

//! What a guest prints and logs. It is held until the call ends, when its Secrets are all known.

use wasmtime_wasi::p2::pipe::MemoryOutputPipe;

use super::{budget::exceeded, limits::LOG_BYTES};
use crate::model::{Fault, text::size};

/// What a line costs beyond its text, so that empty lines cannot flood the log.
const LINE_OVERHEAD: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    Debug,
    Info,
    Warn,
    Error,
}

/// One message of a guest, or all that it printed to one stream.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    pub level: Level,
    pub text: String,
}

pub struct Output {
    pub stdout: MemoryOutputPipe,
    pub stderr: MemoryOutputPipe,
    logged: Vec<Line>,
    bytes: usize,
}

impl Output {
    pub fn new() -> Self {
        let pipe = || MemoryOutputPipe::new(LOG_BYTES);
        Self { stdout: pipe(), stderr: pipe(), logged: Vec::new(), bytes: 0 }
    }

    pub fn log(&mut self, level: Level, text: String) -> Result<(), Fault> {
        self.bytes += text.len() + LINE_OVERHEAD;
        if self.bytes > LOG_BYTES {
            return Err(flooded());
        }
        self.logged.push(Line { level, text });
        Ok(())
    }

    /// A full pipe only tells the guest that it is closed, which few guests notice.
    pub fn check(&self) -> Result<(), Fault> {
        let full = [&self.stdout, &self.stderr].iter().any(|pipe| pipe.contents().len() >= LOG_BYTES);
        if full || self.bytes > LOG_BYTES { Err(flooded()) } else { Ok(()) }
    }

    /// Where a crashing guest explains itself: on stderr or, without WASI, in a last error line.
    pub fn last_words(&self) -> String {
        match self.logged.last().filter(|line| line.level == Level::Error) {
            Some(line) => line.text.clone(),
            None => String::from_utf8_lossy(&self.stderr.contents()).trim().to_owned(),
        }
    }

    /// The output of a guest that flooded is dropped: it would drown the other plugins' lines.
    pub fn into_lines(mut self) -> Vec<Line> {
        if self.check().is_err() {
            return Vec::new();
        }
        for (level, pipe) in [(Level::Info, &self.stdout), (Level::Warn, &self.stderr)] {
            let text = String::from_utf8_lossy(&pipe.contents()).trim_end().to_owned();
            self.logged.extend((!text.is_empty()).then_some(Line { level, text }));
        }
        self.logged
    }
}

fn flooded() -> Fault {
    exceeded(format_args!("log limit of {} per call", size(LOG_BYTES)), "print less")
}

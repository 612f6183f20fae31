//! Small text files that flags name.

use std::{fs::File, io::Read, path::Path};

use anyhow::{Result, ensure};

use crate::model::text::size;

const MAX_BYTES: usize = 1 << 20;

/// Reads UTF-8 or, after a byte-order mark, UTF-16.
pub fn read(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() <= MAX_BYTES, "it is larger than the limit of {}", size(MAX_BYTES));
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(!malformed, "it is not Unicode text: save it as UTF-8");
    Ok(text.into_owned())
}

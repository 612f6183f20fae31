//! Makes a component of what a compiler wrote, so that a language needs no tools for components of its own.

use anyhow::{Context, Result};
use wasi_preview1_component_adapter_provider::{
    WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER,
};
use wasmparser::{Parser, Payload};
use wit_component::{ComponentEncoder, StringEncoding, embed_component_metadata};
use wit_parser::Resolve;

use crate::sandbox::WEBHOOKS;

pub const CONTRACT: &str = include_str!("../../wit/plugin.wit");
/// Kept out of the contract's file, since tools that are given no world need there to be only one.
const WITH_WEBHOOKS: &str = "world plugin-with-webhooks { include plugin; export webhooks; }";

/// A component stays as it is. A core module gets the contract if it does not carry one, and WASI 0.1 is adapted.
pub fn wrap(mut wasm: Vec<u8>) -> Result<Vec<u8>> {
    if Parser::is_component(&wasm) {
        return Ok(wasm);
    }
    let is_contract =
        |payload| matches!(payload, Payload::CustomSection(section) if section.name().starts_with("component-type"));
    if !Parser::new(0).parse_all(&wasm).map_while(Result::ok).any(is_contract) {
        let mut resolve = Resolve::default();
        let package = resolve.push_str("plugin.wit", &format!("{CONTRACT}\n{WITH_WEBHOOKS}"))?;
        let world = if exports_webhooks(&wasm) { "plugin-with-webhooks" } else { "plugin" };
        let world = resolve.select_world(&[package], Some(world))?;
        embed_component_metadata(&mut wasm, &resolve, world, StringEncoding::UTF8)?;
    }
    let encode = || {
        let mut encoder = ComponentEncoder::default().validate(true).module(&wasm)?;
        // The adapter's WASI 0.2 can clash with a module's own.
        if uses_preview1(&wasm) {
            encoder = encoder.adapter(WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER)?;
        }
        encoder.encode()
    };
    encode().context("the compiled code does not fit the contract; does it use only the SDK to reach the outside?")
}

fn exports_webhooks(module: &[u8]) -> bool {
    Parser::new(0).parse_all(module).map_while(Result::ok).any(|payload| match payload {
        Payload::ExportSection(section) => {
            section.into_iter().map_while(Result::ok).any(|export| export.name.starts_with(WEBHOOKS))
        }
        _ => false,
    })
}

fn uses_preview1(module: &[u8]) -> bool {
    Parser::new(0).parse_all(module).map_while(Result::ok).any(|payload| match payload {
        Payload::ImportSection(section) => section
            .into_imports()
            .map_while(Result::ok)
            .any(|import| import.module == WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME),
        _ => false,
    })
}

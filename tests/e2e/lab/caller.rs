//! A plugin of a few instructions, for tests that need more plugins than there is time to compile puppets.

use wit_component::{ComponentEncoder, StringEncoding, embed_component_metadata};
use wit_parser::Resolve;

use super::{Value, project};

const I32: u8 = 0x7f;
const I32_CONST: u8 = 0x41;
const CALL: u8 = 0x10;
const UNREACHABLE: u8 = 0x00;
const END: u8 = 0x0b;

/// A component with this manifest, whose `reconcile` sends a GET to `url` and crashes if that ever returns.
pub fn caller(manifest: &Value, url: &str) -> Vec<u8> {
    let mut wit = Resolve::new();
    let (package, _) = wit.push_dir(project("wit")).unwrap();
    let world = wit.select_world(&[package], Some("plugin")).unwrap();
    let mut module = module(&manifest.to_string(), url);
    embed_component_metadata(&mut module, &wit, world, StringEncoding::UTF8).unwrap();
    ComponentEncoder::default().validate(true).module(&module).unwrap().encode().unwrap()
}

fn module(manifest: &str, url: &str) -> Vec<u8> {
    // Memory begins with what `describe` returns: the manifest's address and length. The texts follow.
    let (method_at, url_at) = (8, 11);
    let manifest_at = url_at + url.len();
    let described = [manifest_at, manifest.len()].map(|word| u32::try_from(word).unwrap().to_le_bytes()).concat();
    let data = [&described, &b"GET"[..], url.as_bytes(), manifest.as_bytes()].concat();
    let unused_memory = 4096;

    // The method, the URL, no headers, no body, and a place for the result.
    let request = [method_at, 3, url_at, url.len(), 0, 0, 0, 0, unused_memory].map(constant).concat();
    // The export's name, its count of parameters, and its code. Each returns an address.
    let functions = [
        ("describe", 0, constant(0)),
        ("reconcile", 2, [&request[..], &[CALL, 0, UNREACHABLE]].concat()),
        ("finalize", 2, vec![UNREACHABLE]),
        ("cabi_realloc", 4, constant(unused_memory)),
    ];

    // The one import has index 0, among the types and among the functions.
    let mut types = vec![signature(9, 0)];
    let imports = [[sized(b"peapod:plugin/http@0.1.0"), sized(b"send"), vec![0, 0]].concat()];
    let mut exports = vec![[sized(b"memory"), vec![2, 0]].concat()];
    let (mut declarations, mut bodies) = (Vec::new(), Vec::new());
    for (index, (name, parameters, code)) in (1..).zip(functions) {
        types.push(signature(parameters, 1));
        declarations.push(vec![index]);
        exports.push([sized(name.as_bytes()), vec![0, index]].concat());
        let no_locals = [0];
        bodies.push(sized(&[&no_locals, &code[..], &[END]].concat()));
    }
    let one_page = [vec![0, 1]];
    let segments = [[vec![0], constant(0), vec![END], sized(&data)].concat()];
    [
        b"\0asm\x01\0\0\0".to_vec(),
        section(1, &types),
        section(2, &imports),
        section(3, &declarations),
        section(5, &one_page),
        section(7, &exports),
        section(10, &bodies),
        section(11, &segments),
    ]
    .concat()
}

/// LEB128 in two bytes, which read the same signed and unsigned.
fn number(value: usize) -> Vec<u8> {
    assert!(value < 1 << 13);
    vec![value as u8 | 0x80, (value >> 7) as u8]
}

fn constant(value: usize) -> Vec<u8> {
    [vec![I32_CONST], number(value)].concat()
}

fn sized(bytes: &[u8]) -> Vec<u8> {
    [&number(bytes.len()), bytes].concat()
}

fn signature(parameters: usize, results: usize) -> Vec<u8> {
    [vec![0x60], sized(&vec![I32; parameters]), sized(&vec![I32; results])].concat()
}

fn section(id: u8, entries: &[Vec<u8>]) -> Vec<u8> {
    [vec![id], sized(&[number(entries.len()), entries.concat()].concat())].concat()
}

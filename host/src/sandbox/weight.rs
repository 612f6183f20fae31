//! Bounds what instances take beside their memories and tables, which is all that wasmtime's limiter is asked about.

use anyhow::{Result, ensure};
use wasmparser::{ElementItems, Parser, Payload};

use super::limits::{INSTANCE_ENTRIES, MODULE_INSTANCES};

/// Reckons as if every instance were of the largest module.
pub fn check(component: &[u8]) -> Result<()> {
    let (mut entries, mut largest, mut instances, mut depth) = (0, 0, 0, 0);
    // What does not parse is left to the compiler, which explains it better.
    for payload in Parser::new(0).parse_all(component).map_while(Result::ok) {
        match payload {
            Payload::Version { .. } => (entries, depth) = (0, depth + 1),
            Payload::End(_) => depth -= 1,
            Payload::ImportSection(imports) => entries += imports.count() as usize,
            Payload::GlobalSection(globals) => entries += globals.count() as usize,
            Payload::ExportSection(exports) => entries += exports.count() as usize,
            Payload::ElementSection(segments) => {
                for segment in segments.into_iter().map_while(Result::ok) {
                    entries += 1 + match segment.items {
                        ElementItems::Functions(items) => items.count(),
                        ElementItems::Expressions(_, items) => items.count(),
                    } as usize;
                }
            }
            // An inner component can itself be instantiated many times.
            Payload::InstanceSection(section) => {
                instances += if depth > 1 { MODULE_INSTANCES } else { section.count() as usize }
            }
            _ => {}
        }
        largest = entries.max(largest);
    }
    ensure!(
        largest.saturating_mul(instances.min(MODULE_INSTANCES)) <= INSTANCE_ENTRIES,
        "its instances exceed the limit of {INSTANCE_ENTRIES} globals, imports, exports and table entries: link fewer modules"
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// In a padded form of LEB128.
    fn number(value: usize) -> Vec<u8> {
        (0..4).map(|part| (value >> (7 * part) & 0x7f) as u8 | if part < 3 { 0x80 } else { 0 }).collect()
    }

    fn section(id: u8, content: Vec<u8>) -> Vec<u8> {
        [vec![id], number(content.len()), content].concat()
    }

    #[test]
    fn a_module_is_weighed_once_for_each_instance() {
        let list = |item: &[u8], count| [number(count), item.repeat(count)].concat();
        let module = [b"\0asm\x01\0\0\0".to_vec(), section(6, list(b"\x7f\x01\x41\x00\x0b", 100_000))].concat();
        let component = |instances| {
            [b"\0asm\x0d\0\x01\0".to_vec(), section(1, module.clone()), section(2, list(&[0, 0, 0], instances))]
                .concat()
        };
        check(&component(40)).unwrap();
        assert!(check(&component(41)).unwrap_err().to_string().contains("limit of 4000000"));
    }
}

//! Bounds what instances take beside their memories and tables, which is all that wasmtime's limiter is asked about.

use wasmparser::{ElementItems, Parser, Payload};

use super::limits::{INSTANCE_ENTRIES, MODULE_INSTANCES};

/// How many core instances a component may have, reckoned as if each were of its largest module.
pub fn affordable_instances(component: &[u8]) -> usize {
    let (mut entries, mut largest) = (0, 1);
    // What does not parse is left to the compiler, which explains it better.
    for payload in Parser::new(0).parse_all(component).map_while(Result::ok) {
        match payload {
            Payload::Version { .. } => entries = 0,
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
            _ => {}
        }
        largest = entries.max(largest);
    }
    MODULE_INSTANCES.min(INSTANCE_ENTRIES / largest)
}

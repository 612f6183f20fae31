//! Reckons, from a component's sections, the memory that wasmtime's limiter is not asked about.

use wasmparser::{ElementItems, Instance, Parser, Payload};

use super::limits::{INSTANCE_ENTRIES, MODULE_INSTANCES};

const ENTRY_BYTES: usize = 32;

#[derive(Clone, Copy)]
pub struct Weight {
    /// How many core instances the component may have, reckoned as if each were of its largest module.
    pub affordable_instances: usize,
    /// At most what those take, beside their memories and tables.
    pub instance_bytes: usize,
    /// About what the compiler takes at its peak.
    pub compiler_bytes: usize,
}

impl Weight {
    pub fn of(component: &[u8]) -> Self {
        let (mut entries, mut largest_module, mut instances, mut depth) = (0, 1, 0, 0);
        let (mut functions, mut code, mut largest_function) = (0, 0, 0);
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
                // A component within another can be instantiated any number of times.
                Payload::InstanceSection(_) if depth > 1 => instances += MODULE_INSTANCES,
                Payload::InstanceSection(section) => {
                    let section = section.into_iter().map_while(Result::ok);
                    instances += section.filter(|instance| matches!(instance, Instance::Instantiate { .. })).count();
                }
                Payload::CodeSectionEntry(body) => {
                    let bytes = body.as_bytes().len();
                    (functions, code, largest_function) = (functions + 1, code + bytes, bytes.max(largest_function));
                }
                _ => {}
            }
            largest_module = entries.max(largest_module);
        }
        let affordable_instances = MODULE_INSTANCES.min(INSTANCE_ENTRIES / largest_module);
        Self {
            affordable_instances,
            instance_bytes: instances.min(affordable_instances) * largest_module * ENTRY_BYTES,
            compiler_bytes: compiler_bytes(component.len(), functions, code, largest_function),
        }
    }
}

/// Fitted to the plugins of all four SDKs, and rounded up.
fn compiler_bytes(component: usize, functions: usize, code: usize, largest_function: usize) -> usize {
    (16 << 20) + 3 * component + 6000 * functions + 14 * code + 250 * largest_function
}

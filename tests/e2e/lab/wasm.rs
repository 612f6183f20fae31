//! Pieces of WebAssembly binaries that no compiler would write.

/// Its sizes are in a padded form of LEB128.
pub fn section(id: u8, count: Option<usize>, item: &[u8]) -> Vec<u8> {
    let number =
        |value: usize| [0, 7, 14, 21].map(|shift| (value >> shift) as u8 & 0x7f | if shift < 21 { 0x80 } else { 0 });
    let body = count.map_or(item.to_vec(), |count| [&number(count)[..], &item.repeat(count)].concat());
    [&[id][..], &number(body.len()), &body].concat()
}

/// A component's section that holds a core module.
pub fn module(sections: &[Vec<u8>]) -> Vec<u8> {
    section(1, None, &[&b"\0asm\x01\0\0\0"[..], &sections.concat()].concat())
}

pub fn component(module_sections: &[Vec<u8>], more: &[u8]) -> Vec<u8> {
    [&b"\0asm\x0d\0\x01\0"[..], &module(module_sections), more].concat()
}

/// A module's sections, which are small and costly to compile.
pub fn empty_functions(count: usize) -> [Vec<u8>; 3] {
    [section(1, Some(1), b"\x60\0\0"), section(3, Some(count), b"\0"), section(10, Some(count), b"\x02\0\x0b")]
}

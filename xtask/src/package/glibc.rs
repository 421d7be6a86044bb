//! The oldest glibc that a build for this machine runs on, from the symbol versions that it asks for.

use anyhow::{Context, Result};
use kernscope_placement::{Entry, Tree};
use object::Endianness;
use object::elf::ELFMAG;
use object::read::elf::ElfFile64;

pub fn needed_by(tree: &Tree) -> Result<String> {
    let mut newest = None;
    for entry in tree.0.values() {
        if let Entry::File { content, .. } = entry
            && content.starts_with(&ELFMAG)
        {
            newest = newest.max(newest_minor(content)?);
        }
    }
    newest.map(|minor| format!("2.{minor}")).context("this build is not for glibc")
}

fn newest_minor(content: &[u8]) -> Result<Option<u32>> {
    let elf = ElfFile64::<Endianness>::parse(content)?;
    let (endian, sections) = (elf.endian(), elf.elf_section_table());
    let Some((mut libraries, strings)) = sections.gnu_verneed(endian, content)? else { return Ok(None) };
    let (strings, mut newest) = (sections.strings(endian, content, strings)?, None);
    while let Some((_, mut versions)) = libraries.next()? {
        while let Some(version) = versions.next()? {
            newest = newest.max(match str::from_utf8(version.name(endian, strings)?)? {
                "GLIBC_ABI_DT_RELR" => Some(36),
                name => name.strip_prefix("GLIBC_2.").and_then(|rest| rest.split('.').next()?.parse().ok()),
            });
        }
    }
    Ok(newest)
}

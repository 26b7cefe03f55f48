//! Assembles all the self-contained templates of a module in one run of the system's assembler.

use std::collections::BTreeMap;

use object::{Object, ObjectSection};

use crate::machine::{Assembler, Settings};
use crate::support::{Result, Warning, error};

/// The bytes of each text.
pub fn assemble<'a>(
    assembler: &Assembler,
    settings: &Settings,
    texts: impl Iterator<Item = &'a [u8]>,
    warnings: &mut Vec<Warning>,
) -> Result<BTreeMap<Vec<u8>, Vec<u8>>> {
    let mut encodings: BTreeMap<Vec<u8>, Vec<u8>> = texts.map(|text| (text.to_vec(), Vec::new())).collect();
    let mut source = Vec::new();
    for text in encodings.keys() {
        source.extend([b".long 2f - 1f\n1:\n", &text[..], b"\n2:\n"].concat());
    }
    let object = crate::output::assembler::run(assembler, settings, warnings, |mut file| {
        std::io::Write::write_all(&mut file, &source)
    })?;
    let split = || {
        let file = object::File::parse(&object[..]).ok()?;
        let section =
            file.section_by_name(".text").filter(|section| section.relocations().next().is_none())?;
        let mut rest = section.data().ok()?;
        for bytes in encodings.values_mut() {
            let length = u32::from_le_bytes(rest.split_off(..4)?.try_into().ok()?);
            *bytes = rest.split_off(..length as usize)?.to_vec();
        }
        Some(encodings)
    };
    split().ok_or_else(|| {
        error!(System, "`{}` made an unexpected object of the inline assembly", assembler.program)
    })
}

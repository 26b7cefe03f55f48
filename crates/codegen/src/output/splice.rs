//! Has the GNU assembler encode all the self-contained templates of a module in one run.

use std::io::Write;

use object::{Object, ObjectSection};

use crate::machine::{Assembler, Settings};
use crate::support::{Result, Warning, error};

/// Turns each text into `.byte` directives.
pub fn replace_with_bytes(
    assembler: &Assembler,
    settings: &Settings,
    texts: Vec<&mut Vec<u8>>,
    warnings: &mut Vec<Warning>,
) -> Result<()> {
    let source: Vec<u8> =
        texts.iter().flat_map(|text| [b".long 2f - 1f\n1:\n", &text[..], b"\n2:\n"].concat()).collect();
    let object =
        crate::output::assembler::run(assembler, settings, warnings, |mut file| file.write_all(&source))?;
    let split = || {
        let file = object::File::parse(&object[..]).ok()?;
        let section =
            file.section_by_name(".text").filter(|section| section.relocations().next().is_none())?;
        let mut rest = section.data().ok()?;
        for text in texts {
            let length = u32::from_le_bytes(rest.split_off(..4)?.try_into().ok()?);
            *text = rest
                .split_off(..length as usize)?
                .iter()
                .flat_map(|byte| format!(".byte {byte}\n").into_bytes())
                .collect();
        }
        Some(())
    };
    split().ok_or_else(|| {
        error!(System, "`{}` made an unexpected object of the inline assembly", assembler.program)
    })
}

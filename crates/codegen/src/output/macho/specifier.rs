//! How a section is named: `segment,section`, then perhaps a type, and attributes that are joined by `+`.

use object::macho::*;

use super::SECTIONS;
use crate::support::{Result, bail, error};

pub const NAME_BYTES: usize = 16;

/// Those that need no table of indirect symbols.
const TYPES: [(&str, SectionType); 15] = [
    ("regular", S_REGULAR),
    ("zerofill", S_ZEROFILL),
    ("cstring_literals", S_CSTRING_LITERALS),
    ("4byte_literals", S_4BYTE_LITERALS),
    ("8byte_literals", S_8BYTE_LITERALS),
    ("16byte_literals", S_16BYTE_LITERALS),
    ("literal_pointers", S_LITERAL_POINTERS),
    ("mod_init_funcs", S_MOD_INIT_FUNC_POINTERS),
    ("mod_term_funcs", S_MOD_TERM_FUNC_POINTERS),
    ("coalesced", S_COALESCED),
    ("interposing", S_INTERPOSING),
    ("thread_local_regular", S_THREAD_LOCAL_REGULAR),
    ("thread_local_zerofill", S_THREAD_LOCAL_ZEROFILL),
    ("thread_local_variables", S_THREAD_LOCAL_VARIABLES),
    ("thread_local_init_function_pointers", S_THREAD_LOCAL_INIT_FUNCTION_POINTERS),
];

const ATTRIBUTES: [(&str, SectionFlags); 7] = [
    ("pure_instructions", S_ATTR_PURE_INSTRUCTIONS),
    ("no_toc", S_ATTR_NO_TOC),
    ("strip_static_syms", S_ATTR_STRIP_STATIC_SYMS),
    ("no_dead_strip", S_ATTR_NO_DEAD_STRIP),
    ("live_support", S_ATTR_LIVE_SUPPORT),
    ("self_modifying_code", S_ATTR_SELF_MODIFYING_CODE),
    ("debug", S_ATTR_DEBUG),
];

#[derive(Clone, Copy)]
pub struct Specifier<'t> {
    pub segment: &'t [u8],
    pub section: &'t [u8],
    /// `None` unless it has a type, or is a section whose type goes without saying.
    pub flags: Option<SectionFlags>,
}

impl<'t> Specifier<'t> {
    pub fn parse(text: &'t [u8]) -> Result<Self> {
        let own = Self::parse_as_written(text)?;
        let known = SECTIONS.iter().filter_map(|row| Self::parse_as_written(row.1.as_bytes()).ok());
        let mut same = known.filter(|known| (known.segment, known.section) == (own.segment, own.section));
        Ok(Self { flags: own.flags.or_else(|| same.next()?.flags), ..own })
    }

    fn parse_as_written(text: &'t [u8]) -> Result<Self> {
        let mut parts = text.split(|&byte| byte == b',').map(<[u8]>::trim_ascii);
        let [segment, section, kind, attributes] = std::array::from_fn(|_| parts.next().unwrap_or_default());
        let shown = text.escape_ascii();
        if [segment, section].iter().any(|name| !(1..=NAME_BYTES).contains(&name.len())) {
            bail!(
                Invalid,
                "the section `{shown}` is not `segment,section`, with 1 to {NAME_BYTES} bytes for each"
            );
        }
        let unknown = || error!(Unsupported, "the type or attributes of the section `{shown}`");
        if parts.next().is_some() {
            return Err(unknown());
        }
        if kind.is_empty() {
            return Ok(Self { segment, section, flags: None });
        }
        let mut flags = TYPES.iter().find(|row| row.0.as_bytes() == kind).ok_or_else(unknown)?.1.to_flags();
        for word in attributes.split(|&byte| byte == b'+').map(<[u8]>::trim_ascii) {
            if !matches!(word, b"" | b"none") {
                flags.0 |= ATTRIBUTES.iter().find(|row| row.0.as_bytes() == word).ok_or_else(unknown)?.1.0;
            }
        }
        Ok(Self { segment, section, flags: Some(flags) })
    }

    pub fn flags(self) -> SectionFlags {
        self.flags.unwrap_or(S_REGULAR.to_flags())
    }

    pub fn has_only_zeros(self) -> bool {
        [S_ZEROFILL, S_THREAD_LOCAL_ZEROFILL].contains(&self.flags().typ())
    }

    /// Whether a linker only reads it, and does not copy it to the program.
    pub fn is_debug(self) -> bool {
        self.flags().0 & S_ATTR_DEBUG.0 != 0
    }

    /// The one text for all that mean the same.
    pub fn spelled(self) -> Vec<u8> {
        let flags = self.flags();
        let kind = TYPES.iter().find(|row| row.1 == flags.typ()).map_or("", |row| row.0);
        let attributes = ATTRIBUTES.iter().filter(|row| flags.0 & row.1.0 != 0).map(|row| row.0);
        let attributes = attributes.collect::<Vec<_>>().join("+");
        let parts = [self.segment, self.section, kind.as_bytes(), attributes.as_bytes()];
        parts[..2 + usize::from(flags.0 != 0) + usize::from(!attributes.is_empty())].join(&b',')
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_section_has_one_spelling() {
        let spelled =
            |text: &str| String::from_utf8(Specifier::parse(text.as_bytes()).unwrap().spelled()).unwrap();
        SECTIONS.iter().for_each(|row| assert_eq!(spelled(row.1), row.1));
        assert_eq!(spelled(" __DATA , __data, regular"), "__DATA,__data");
        assert_eq!(spelled("__DATA,__mod_init_func"), "__DATA,__mod_init_func,mod_init_funcs");
        assert_eq!(spelled("a,b,regular,live_support + no_toc"), "a,b,regular,no_toc+live_support");
        for wrong in
            [".data", "a,", "a,seventeen_bytes__", "a,b,c", "a,b,regular,c", "a,b,symbol_stubs,none,6"]
        {
            assert!(Specifier::parse(wrong.as_bytes()).is_err(), "{wrong}");
        }
    }
}

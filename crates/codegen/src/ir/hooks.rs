//! What a function offers to profilers, tracers and patchers.

/// A function of the runtime that gets the return address of the one that calls it.
#[derive(Clone, Copy, Debug)]
pub struct Hook {
    pub name: &'static str,
    /// That function's own address comes first.
    pub names_function: bool,
}

impl Hook {
    /// The hook that an attribute names, if its arguments are known.
    pub fn named(name: &[u8]) -> Option<Self> {
        const OF_FUNCTIONS: [&str; 2] = ["__cyg_profile_func_enter", "__cyg_profile_func_exit"];
        const BARE: [&str; 6] =
            ["mcount", "_mcount", "__mcount", ".mcount", "__gnu_mcount_nc", "__cyg_profile_func_enter_bare"];
        let name = match name {
            b"llvm.arm.gnu.eabi.mcount" => b"__gnu_mcount_nc",
            _ => name.strip_prefix(b"\x01").unwrap_or(name),
        };
        let name = OF_FUNCTIONS.into_iter().chain(BARE).find(|known| known.as_bytes() == name)?;
        Some(Self { name, names_function: OF_FUNCTIONS.contains(&name) })
    }
}

#[derive(Clone, Debug, Default)]
pub struct Hooks {
    pub on_entry: Option<Hook>,
    pub on_exit: Option<Hook>,
    /// How many no-ops precede its address, and how many it starts with.
    pub nops_before: u32,
    pub nops_after: u32,
    /// The section that lists where those start, unless it is the usual one.
    pub patch_section: Option<Box<[u8]>>,
    /// It calls `__fentry__` before its prologue.
    pub calls_fentry: bool,
    /// A short jump can replace its first instruction.
    pub is_redirectable: bool,
    /// It returns by a jump to `__x86_return_thunk`.
    pub returns_by_thunk: bool,
}

impl Hooks {
    pub fn merge(&mut self, other: &Self) {
        *self = Self {
            on_entry: other.on_entry.or(self.on_entry),
            on_exit: other.on_exit.or(self.on_exit),
            nops_before: other.nops_before.max(self.nops_before),
            nops_after: other.nops_after.max(self.nops_after),
            patch_section: other.patch_section.clone().or(self.patch_section.take()),
            calls_fentry: other.calls_fentry | self.calls_fentry,
            is_redirectable: other.is_redirectable | self.is_redirectable,
            returns_by_thunk: other.returns_by_thunk | self.returns_by_thunk,
        };
    }

    /// An attribute that it has, and that only x86 can honour.
    pub fn attribute_for_x86(&self) -> Option<&'static str> {
        let attributes = [
            (self.calls_fentry, "fentry-call"),
            (self.is_redirectable, "patchable-function"),
            (self.returns_by_thunk, "fn_ret_thunk_extern"),
        ];
        attributes.into_iter().find_map(|(has, name)| has.then_some(name))
    }
}

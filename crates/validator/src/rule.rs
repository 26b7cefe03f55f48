//! The rules, and the error that names one.

use std::fmt;

macro_rules! rules {
    ($($rule:ident $name:literal $text:literal)*) => {
        /// What confined code must keep to. Each is described by what breaks it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Rule { $(#[doc = $text] $rule,)* }

        impl Rule {
            /// All rules.
            pub const ALL: &[Self] = &[$(Self::$rule),*];

            /// Its name in messages and in the manual.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$rule => $name,)* }
            }

            const fn text(self) -> &'static str {
                match self { $(Self::$rule => $text,)* }
            }
        }
    };
}

rules! {
    AllowList "allow-list" "the instruction is not on the allow-list"
    Prefix "prefix" "the instruction has a prefix that it may not have"
    Unpredictable "unpredictable" "the architecture does not define the instruction for these operands"
    Truncated "truncated" "the code ends inside an instruction"
    Bundle "bundle" "the instruction crosses the end of a bundle"
    Memory "memory" "the address of a load or store has no guard"
    ReservedRegister "reserved-register" "a reserved register is misused"
    StackPointer "stack-pointer" "the stack pointer is written without its guard"
    LinkRegister "link-register" "the link register is written, and not guarded before the next branch"
    IndirectBranch "indirect-branch" "the target of an indirect branch has no guard"
    BranchTarget "branch-target" "a direct branch lands outside the code, or inside an instruction, a guard sequence or data"
    CallPosition "call-position" "a call does not end its bundle"
    Placement "placement" "the code is not aligned to a bundle, is over 1 GiB, or does not lie inside the region"
    WritableCode "writable-code" "the code can be written, or shares a page with other bytes"
    Relocation "relocation" "a relocation could change more than an operand that is safe with any value"
}

impl Rule {
    pub(crate) const fn at(self, offset: usize) -> Violation {
        Violation { offset, rule: self }
    }

    /// Fails with this rule unless it `holds`.
    #[inline(always)]
    pub(crate) fn unless(self, holds: bool) -> Result<(), Self> {
        if holds { Ok(()) } else { Err(self) }
    }
}

/// A place where code breaks a rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Violation {
    /// Of the instruction's first byte, from the start of the code.
    pub offset: usize,
    /// What it breaks.
    pub rule: Rule,
}

impl fmt::Display for Violation {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "offset {:#x} breaks the rule `{}`: {}", self.offset, self.rule.name(), self.rule.text())
    }
}

impl std::error::Error for Violation {}

//! Proves that machine code cannot load, store or jump outside its region: by the rules of LFI on x86-64 and AArch64,
//! and by those of Native Client on ARM32. It trusts nothing about who made the code.
//!
//! ```
//! use subzero_validator::{Machine, Rule, validate};
//!
//! // movl %gs:(%edi), %eax
//! assert_eq!(validate(Machine::X86_64, &[0x65, 0x67, 0x8b, 0x07], 0x2_0000), Ok(()));
//! // nop; movl (%rdi), %eax
//! let violation = validate(Machine::X86_64, &[0x90, 0x8b, 0x07], 0x2_0000).unwrap_err();
//! assert_eq!((violation.offset, violation.rule), (1, Rule::Memory));
//! ```
//!
//! Each machine's `scan` decodes every byte once against an allow-list, checks each instruction and its guards, and
//! notes the `Flow`. Then each direct branch is checked against the places where one may land.

#![forbid(unsafe_code)]

mod aarch64;
mod arm32;
#[cfg(feature = "elf")]
mod elf;
mod flow;
mod patterns;
mod rule;
#[cfg(all(test, feature = "elf"))]
mod tests;
mod x86_64;

use std::fmt;

#[cfg(feature = "elf")]
pub use self::elf::{FileError, Report, validate_elf};
use self::flow::{Flow, MAX_CODE_BYTES};
pub use self::rule::{Rule, Violation};

/// An instruction set, with the rules that confine it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Machine {
    /// By the rules of LFI.
    X86_64,
    /// By the rules of LFI.
    Aarch64,
    /// ARM mode, by the rules of Native Client.
    Arm32,
}

impl Machine {
    /// The size of the region, which is also its alignment. On ARM32 it starts at address 0.
    pub const fn region_bytes(self) -> u64 {
        match self {
            Self::X86_64 | Self::Aarch64 => 1 << 32,
            Self::Arm32 => 1 << 30,
        }
    }

    /// How far valid code can reach past either end of the region. Nothing there may be writable or executable, and
    /// nothing readable but a page of runtime calls just below the base.
    pub const fn guard_bytes(self) -> u64 {
        match self {
            // A displacement of 32 bits from rsp or rip, and the operand's size.
            Self::X86_64 => (1 << 31) + (64 << 10),
            // An offset of 4,095 times 16 upwards. Downwards, a writeback can walk sp through a page of 64 KiB.
            Self::Aarch64 => 128 << 10,
            // An offset of 4,095 from an sp that a writeback has moved as far, and the size of the operand.
            Self::Arm32 => 12 << 10,
        }
    }

    /// An indirect branch can reach every multiple of this, and nothing else.
    pub const fn bundle_bytes(self) -> usize {
        match self {
            Self::X86_64 => x86_64::BUNDLE,
            Self::Aarch64 => 4,
            Self::Arm32 => arm32::BUNDLE,
        }
    }

    /// Valid code that faults, to fill a page with.
    pub const fn trap(self) -> [u8; 4] {
        match self {
            // `hlt` and `udf`.
            Self::X86_64 => [0xf4; 4],
            Self::Aarch64 => [0; 4],
            Self::Arm32 => 0xe7f0_00f0_u32.to_le_bytes(),
        }
    }

    /// Checks all but the targets of direct branches.
    fn scan(self, code: &[u8], address: u64) -> Result<Flow, Violation> {
        let is_inside = address.saturating_add(code.len() as u64) <= self.region_bytes();
        if !is_inside || code.len() > MAX_CODE_BYTES || !address.is_multiple_of(self.bundle_bytes() as u64) {
            return Err(Rule::Placement.at(0));
        }
        match self {
            Self::X86_64 => x86_64::scan(code),
            Self::Aarch64 => aarch64::scan(code),
            Self::Arm32 => arm32::scan(code),
        }
    }
}

impl fmt::Display for Machine {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::X86_64 => "x86-64",
            Self::Aarch64 => "AArch64",
            Self::Arm32 => "ARM32",
        })
    }
}

/// Checks `code`, which will run at offset `address` of its region, and gives a rule that it breaks.
///
/// Execution may run off the end of the code, and an indirect branch may reach any bundle of the region. So pass all
/// the bytes of the pages that will be executable, after relocation and filled up with [`Machine::trap`], and never let
/// them change afterwards.
pub fn validate(machine: Machine, code: &[u8], address: u32) -> Result<(), Violation> {
    let flow = machine.scan(code, address.into())?;
    let is_exit = |to: i64| machine == Machine::Arm32 && arm32::is_trampoline(i64::from(address) + to);
    match flow.branches.iter().find(|branch| !flow.may_land(branch.to()) && !is_exit(branch.to())) {
        Some(branch) => Err(Rule::BranchTarget.at(branch.from())),
        None => Ok(()),
    }
}

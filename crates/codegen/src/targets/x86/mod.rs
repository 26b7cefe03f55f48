//! The x86 target.

pub const TARGETS: &[crate::target::TargetInfo] = &[];

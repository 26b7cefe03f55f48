//! The arm32 target.

pub const TARGETS: &[crate::target::TargetInfo] = &[];

//! The aarch64 target.

pub const TARGETS: &[crate::target::TargetInfo] = &[];

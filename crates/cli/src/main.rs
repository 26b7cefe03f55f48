//! The `subzero` command.

fn main() {}

//! The numbers of blocks and records: LLVM's, and those in which a pexe departs from them.

use crate::input::bitcode::codes as llvm;
pub use llvm::{constant, module, ty};

pub mod block {
    pub use super::llvm::block::{CONSTANTS, FUNCTION, MODULE, TYPES};

    pub const NAMES: u32 = 14;
    pub const VARIABLES: u32 = 19;
}

pub mod name {
    pub const VALUE: u32 = 1;
}

pub mod variable {
    pub const START: u32 = 0;
    pub const COMPOUND: u32 = 1;
    pub const ZEROS: u32 = 2;
    pub const DATA: u32 = 3;
    pub const ADDRESS: u32 = 4;
    pub const COUNT: u32 = 5;
}

pub mod inst {
    pub use super::llvm::inst::{
        ALLOCA, BINARY, BLOCK_COUNT, BRANCH, CALL, CAST, COMPARE, EXTRACT_LANE, INSERT_LANE, LOAD, PHI,
        RETURN, SELECT, SWITCH, UNREACHABLE,
    };

    pub const STORE: u32 = 24;
    pub const FORWARD_TYPE: u32 = 43;
    pub const INDIRECT_CALL: u32 = 44;
}

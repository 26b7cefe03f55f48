//! The numbers of blocks and records.

pub mod block {
    pub const MODULE: u32 = 8;
    pub const CONSTANTS: u32 = 11;
    pub const FUNCTION: u32 = 12;
    pub const NAMES: u32 = 14;
    pub const TYPES: u32 = 17;
    pub const VARIABLES: u32 = 19;
}

pub mod module {
    pub const VERSION: u32 = 1;
    pub const FUNCTION: u32 = 8;
}

pub mod name {
    pub const VALUE: u32 = 1;
}

pub mod ty {
    pub const COUNT: u32 = 1;
    pub const VOID: u32 = 2;
    pub const FLOAT: u32 = 3;
    pub const DOUBLE: u32 = 4;
    pub const INTEGER: u32 = 7;
    pub const VECTOR: u32 = 12;
    pub const FUNCTION: u32 = 21;
}

pub mod variable {
    pub const START: u32 = 0;
    pub const COMPOUND: u32 = 1;
    pub const ZEROS: u32 = 2;
    pub const DATA: u32 = 3;
    pub const ADDRESS: u32 = 4;
    pub const COUNT: u32 = 5;
}

pub mod constant {
    pub const SET_TYPE: u32 = 1;
    pub const UNDEF: u32 = 3;
    pub const INTEGER: u32 = 4;
    pub const FLOAT: u32 = 6;
}

pub mod inst {
    pub const BLOCK_COUNT: u32 = 1;
    pub const BINARY: u32 = 2;
    pub const CAST: u32 = 3;
    pub const EXTRACT_LANE: u32 = 6;
    pub const INSERT_LANE: u32 = 7;
    pub const RETURN: u32 = 10;
    pub const BRANCH: u32 = 11;
    pub const SWITCH: u32 = 12;
    pub const UNREACHABLE: u32 = 15;
    pub const PHI: u32 = 16;
    pub const ALLOCA: u32 = 19;
    pub const LOAD: u32 = 20;
    pub const STORE: u32 = 24;
    pub const COMPARE: u32 = 28;
    pub const SELECT: u32 = 29;
    pub const CALL: u32 = 34;
    pub const FORWARD_TYPE: u32 = 43;
    pub const INDIRECT_CALL: u32 = 44;
}

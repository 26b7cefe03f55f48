//! Two conventions that only tests have, to show that a row is enough for one.

use super::abi::SYSTEM_V_64;
use super::registers::{AX, BP, R11, R13};
use crate::machine::{Convention, Preserved};

pub const PRESERVE_MOST: Convention =
    Convention { preserved: Preserved::whole(AX.through(R13) & !R11.unit()), ..SYSTEM_V_64 };
pub const PRESERVE_NONE: Convention = Convention { preserved: Preserved::whole(BP.unit()), ..SYSTEM_V_64 };

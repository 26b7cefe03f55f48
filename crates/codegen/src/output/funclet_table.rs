//! The tables of `__CxxFrameHandler3`: a header, the states, the tries, their catches, and the state at each address.

use super::catalog::Name;
use super::stream::{Expression, Stream};
use crate::machine::Funclets;

const MAGIC: u32 = 0x1993_0522;
/// Only calls throw, so `catch (...)` takes no fault of the processor.
const SYNCHRONOUS: u32 = 1;
const WORD: u8 = 4;
/// The words of the header, and of each entry of the lists.
const HEADER_WORDS: usize = 10;
const STATE_WORDS: usize = 2;
const TRY_WORDS: usize = 5;
const CATCH_WORDS: usize = 5;

enum Word {
    Number(u32),
    /// The place so many words into the tables.
    Within(usize),
    Code(u32),
    Symbol(Name),
}

/// Writes the tables of `function` at the current place, and names them `start`.
pub fn write<'a>(out: &mut impl Stream<'a>, function: usize, tables: &Funclets, start: Name) {
    use Word::*;
    let Funclets { list, states, tries, changes, .. } = tables;
    let first_try = HEADER_WORDS + STATE_WORDS * states.len();
    let mut next_catch = first_try + TRY_WORDS * tries.len();
    let catches = || tries.iter().flat_map(|entry| &entry.catches);
    let listed = |count: usize, at| [Number(count as u32), if count == 0 { Number(0) } else { Within(at) }];
    let funclet = |index: u32| Code(list[index as usize].start);

    let mut words = vec![Number(MAGIC)];
    words.extend(listed(states.len(), HEADER_WORDS));
    words.extend(listed(tries.len(), first_try));
    words.extend(listed(changes.len(), next_catch + CATCH_WORDS * catches().count()));
    words.extend([tables.progress, 0, SYNCHRONOUS].map(Number));
    for &(outer, cleanup) in states {
        words.extend([Number(outer as u32), cleanup.map_or(Number(0), funclet)]);
    }
    for entry in tries {
        let [first, within_catches, last] = entry.states;
        words.extend([first, within_catches - 1, last].map(|state| Number(state as u32)));
        words.extend(listed(entry.catches.len(), next_catch));
        next_catch += CATCH_WORDS * entry.catches.len();
    }
    for catch in catches() {
        words.extend([Number(catch.adjectives), catch.ty.map_or(Number(0), |ty| Symbol(ty.into()))]);
        words.extend([Number(catch.object), funclet(catch.funclet), Number(tables.parent_frame)]);
    }
    words.extend(changes.iter().flat_map(|&(offset, state)| [Code(offset), Number(state as u32)]));

    out.define(start, 0);
    for word in words {
        match word {
            Number(number) => out.bytes(&number.to_le_bytes()),
            Within(at) => out
                .field(WORD, Expression::ImageOffset { symbol: start, addend: at as i64 * i64::from(WORD) }),
            Code(offset) => out.field(WORD, Expression::CodeInImage { function, offset }),
            Symbol(symbol) => out.field(WORD, Expression::ImageOffset { symbol, addend: 0 }),
        }
    }
}

//! Short copies and fills, as loads and stores.

use super::Context;
use crate::ir::{Edge, Editor, Flags, Function, FunctionFlags, Inst, IntCond, Op, Type, Value};

const MAX_PIECES: usize = 16;
const VECTOR: Type = Type::I32.with_lanes(4);
/// How many pieces are loaded before the first of them is stored, which hides the latency of loads.
const COPY_BATCH: usize = 2;

/// One access, `offset` bytes into the memory.
#[derive(Clone, Copy, Default)]
pub struct Piece {
    pub ty: Type,
    offset: u32,
    align_log2: u8,
}

impl Piece {
    pub fn load(self, editor: &mut Editor, base: Value, flags: Flags) -> Value {
        let address = editor.offset(base, self.offset as i32);
        editor.push(Inst::load(self.ty, address, self.align_log2).flags(flags))
    }

    fn store(self, editor: &mut Editor, base: Value, value: Value, flags: Flags) {
        let address = editor.offset(base, self.offset as i32);
        editor.push(Inst::store(address, value, self.align_log2).flags(flags));
    }
}

/// How to cover some bytes with accesses.
#[derive(Clone, Copy)]
pub struct Tiling {
    pub align_log2: u8,
    pub uses_vectors: bool,
    pub may_overlap: bool,
}

impl Tiling {
    /// Covers `size` bytes with the first entries of `pieces`, and returns those, if they are enough.
    pub(super) fn cover<'a>(
        self,
        context: Context,
        size: u64,
        pieces: &'a mut [Piece],
    ) -> Option<&'a [Piece]> {
        let word = context.word();
        let size = u32::try_from(size).ok().filter(|&size| size <= pieces.len() as u32 * VECTOR.bytes())?;
        let any_alignment = context.supports(Op::Load, word) && context.supports(Op::Store, word);
        let widest_scalar =
            if any_alignment { word.bytes() } else { word.bytes().min(1 << self.align_log2.min(3)) };
        let has_vectors = self.uses_vectors && size >= VECTOR.bytes() && context.legality.holds(VECTOR);
        let is_width = |bytes: u32| bytes <= widest_scalar || (has_vectors && bytes == VECTOR.bytes());
        let (mut done, mut count) = (0, 0);
        while done < size {
            let left = size - done;
            let mut bytes = 1 << left.min(VECTOR.bytes()).ilog2();
            if !is_width(bytes) {
                bytes = widest_scalar;
            }
            // One access that ends with the memory replaces several narrower ones.
            let mut covering = left.next_power_of_two();
            if !is_width(covering) {
                covering = covering.max(VECTOR.bytes());
            }
            if self.may_overlap && any_alignment && bytes < left && covering <= size && is_width(covering) {
                (bytes, done) = (covering, size - covering);
            }
            let ty = if bytes == VECTOR.bytes() { VECTOR } else { Type::int(bytes * 8) };
            let align_log2 = self.align_log2.min(done.trailing_zeros() as u8);
            *pieces.get_mut(count)? = Piece { ty, offset: done, align_log2 };
            (done, count) = (done + bytes, count + 1);
        }
        Some(&pieces[..count])
    }
}

pub fn may_expand(function: &Function, inst: &Inst) -> bool {
    inst.flags.has(Flags::INLINE) || function[inst.length()].op == Op::Const
}

/// Returns whether it replaced the `MemCopy`, `MemMove` or `MemSet`.
pub(super) fn expand(context: Context, editor: &mut Editor, inst: &Inst) -> bool {
    let flags = Flags::VOLATILE.when(inst.flags.has(Flags::VOLATILE));
    let tiling = Tiling {
        align_log2: inst.align_log2(),
        uses_vectors: (inst.op != Op::MemSet || editor.function[inst.source()].op == Op::Const)
            && !context.flags.has(FunctionFlags::NO_IMPLICIT_FLOAT),
        may_overlap: flags == Flags::NONE,
    };
    let mut buffer = [Piece::default(); MAX_PIECES];
    let size = editor.function.unsigned(inst.length());
    match size.and_then(|size| tiling.cover(context, size, &mut buffer[..piece_limit(context, inst)])) {
        Some(pieces) if inst.op == Op::MemSet => fill(editor, inst, pieces, flags),
        Some(pieces) => copy(editor, inst, pieces, flags),
        None if inst.flags.has(Flags::INLINE) && inst.op != Op::MemMove => byte_loop(editor, inst, flags),
        None => return false,
    }
    true
}

fn piece_limit(context: Context, inst: &Inst) -> usize {
    let is_sparing = !context.optimizes || context.flags.has(FunctionFlags::SMALL);
    match inst.op {
        _ if inst.flags.has(Flags::INLINE) => MAX_PIECES,
        // All that is moved is in registers at once.
        Op::MemMove => MAX_PIECES / 4,
        Op::MemCopy => (MAX_PIECES / 2) >> usize::from(is_sparing),
        _ => MAX_PIECES >> usize::from(is_sparing),
    }
}

fn copy(editor: &mut Editor, inst: &Inst, pieces: &[Piece], flags: Flags) {
    let mut loaded = [Value::NONE; MAX_PIECES];
    for batch in pieces.chunks(if inst.op == Op::MemMove { MAX_PIECES } else { COPY_BATCH }) {
        for (piece, value) in batch.iter().zip(&mut loaded) {
            *value = piece.load(editor, inst.source(), flags);
        }
        for (piece, &value) in batch.iter().zip(&loaded) {
            piece.store(editor, inst.address(), value, flags);
        }
    }
}

fn fill(editor: &mut Editor, inst: &Inst, pieces: &[Piece], flags: Flags) {
    const EVERY_BYTE: u64 = 0x0101_0101_0101_0101;
    let mut pattern = None;
    for piece in pieces {
        let value = match (editor.function.unsigned(inst.source()), pattern) {
            (_, Some(value)) if editor.function.ty(value) == piece.ty => value,
            (Some(0), _) => editor.function.constant(piece.ty, 0),
            (Some(byte), _) => editor.constant(piece.ty, byte * EVERY_BYTE),
            // No piece is wider than the one before it.
            (None, Some(wider)) => editor.resize(wider, piece.ty, false),
            (None, None) if piece.ty == Type::I8 => inst.source(),
            (None, None) => {
                let byte = editor.resize(inst.source(), piece.ty, false);
                editor.with_constant(Op::Mul, byte, EVERY_BYTE)
            }
        };
        pattern = Some(value);
        piece.store(editor, inst.address(), value, flags);
    }
}

/// For what must not become a call, however long it is.
fn byte_loop(editor: &mut Editor, inst: &Inst, flags: Flags) {
    let ty = editor.function.ty(inst.address());
    let (before, after) = (editor.function[editor.block()].origin, editor.heir());
    let body = editor.function.add_block();
    let length = editor.resize(inst.length(), ty, false);
    let zero = editor.constant(ty, 0);
    let is_empty = editor.compare(IntCond::Eq, length, zero);
    editor.branch(is_empty, Edge::to(after), Edge::to(body));

    editor.begin(body);
    let index = editor.phi(ty, &[(before, zero), (body, zero)]);
    let byte = Piece { ty: Type::I8, ..Piece::default() };
    let mut value = inst.source();
    if inst.op == Op::MemCopy {
        let source = editor.binary(Op::Index, inst.source(), index);
        value = byte.load(editor, source, flags);
    }
    let destination = editor.binary(Op::Index, inst.address(), index);
    byte.store(editor, destination, value, flags);
    let next = editor.with_constant(Op::Add, index, 1);
    let from_body = editor.function[index].span().end as usize - 1;
    editor.function.lists[from_body] = next;
    editor.function[next].uses += 1;
    let is_done = editor.compare(IntCond::Eq, next, length);
    editor.branch(is_done, Edge::to(after), Edge::to(body));
    editor.begin(after);
}

//! Loads and stores a small struct or array one member at a time.

use crate::ir::{Editor, Inst, Op, Type, Types, Value};

/// Appends what replaces the load or store `access`. It recurs as deeply as the type nests.
pub fn split(types: &Types, editor: &mut Editor, access: Value) {
    let inst = editor.function[access];
    editor.location = inst.location;
    if inst.op == Op::Load {
        let whole = load(types, editor, &inst, inst.ty, 0);
        editor.function.replace(access, whole);
    } else {
        store(types, editor, &inst, inst.stored(), 0);
    }
}

/// The number, type and offset of each member.
fn members(types: &Types, ty: Type) -> impl Iterator<Item = (Value, Type, i32)> {
    (0..).map_while(move |index| {
        let field = types.member(ty, index.into())?;
        Some((Value(index), field.ty.without_pointers(), field.offset as i32))
    })
}

fn align_log2(access: &Inst, offset: i32) -> u8 {
    access.align_log2().min(offset.trailing_zeros() as u8)
}

fn load(types: &Types, editor: &mut Editor, access: &Inst, ty: Type, offset: i32) -> Value {
    if !ty.is_aggregate() {
        let address = editor.offset(access.address(), offset);
        return editor.push(Inst::load(ty, address, align_log2(access, offset)));
    }
    editor.function.ops.insert(Op::Undef);
    let empty = editor.function.add(Inst::nullary(Op::Undef, ty));
    members(types, ty).fold(empty, |whole, (index, member, within)| {
        let member = load(types, editor, access, member, offset + within);
        editor.push(Inst::new(Op::InsertValue, ty, [whole, member, index]))
    })
}

fn store(types: &Types, editor: &mut Editor, access: &Inst, value: Value, offset: i32) {
    let ty = editor.function.ty(value);
    if !ty.is_aggregate() {
        let address = editor.offset(access.address(), offset);
        editor.push(Inst::store(address, value, align_log2(access, offset)));
        return;
    }
    for (index, member, within) in members(types, ty) {
        let member = editor.push(Inst::binary(Op::ExtractValue, member, value, index));
        store(types, editor, access, member, offset + within);
    }
}

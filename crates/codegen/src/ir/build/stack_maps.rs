//! The intrinsics and bundles that ask for a stack map, as [calls with one](crate::ir::MapHeader).
//!
//! What must be in memory during such a call goes to a *cell*. Cells get their slots, and the calls their last
//! operands, once the whole function is known: see [`statepoints`](super::statepoints).

use rustc_hash::FxHashMap;

use super::attributes::OF_CALLEE;
use super::intrinsic_names::Intrinsic;
use super::limits::MAX_PATCH_BYTES;
use super::statepoints::Projections;
use super::{Access, Builder, Bundle, Call, FunctionAttributes};
use crate::ir::{CallConv, CallFlags, MapHeader, MapKind, Op, Passing, Type, Value};
use crate::support::{Result, bail, error};

/// LLVM's ID for a call that only has a `deopt` bundle.
const DEOPT_ID: u64 = 0xabcd_ef0f;

#[derive(Default)]
pub struct Maps {
    /// The bundles of the call that is being read.
    state: Option<Vec<Value>>,
    live: Option<Vec<Value>>,
    pub(super) points: Vec<Point>,
    pub(super) projections: Projections,
}

pub(super) struct Cell {
    pub value: Value,
    /// A stand-in for its slot.
    pub address: Value,
    pub bytes: u32,
}

/// A call with a stack map.
pub(super) struct Point {
    pub call: Value,
    pub header: MapHeader,
    pub cells: Vec<Cell>,
    /// The cell of each operand of `gc-live`.
    pub live: Vec<usize>,
    /// The cells of a base and of a pointer derived from it, which the collector must update.
    pub pairs: Vec<(usize, usize)>,
}

/// The operands of a call that is being put together.
#[derive(Default)]
struct Draft {
    arguments: Vec<Value>,
    passings: Vec<Passing>,
    cells: Vec<Cell>,
    cell_of: FxHashMap<Value, usize>,
}

impl Draft {
    /// Starts with the arguments of `call` in `range`.
    fn passing(call: &Call, arguments: &[Value], range: std::ops::Range<usize>) -> Option<Self> {
        let arguments = arguments.get(range.clone())?.to_vec();
        let passings = range.map(|index| call.passings.get(index).copied().unwrap_or_default()).collect();
        Some(Self { arguments, passings, ..Self::default() })
    }

    fn push(&mut self, value: Value, size: u32) {
        self.arguments.push(value);
        self.passings.push(Passing { size, ..Passing::default() });
    }
}

/// Whether one register holds a `ty` as it is.
fn is_plain(ty: Type) -> bool {
    matches!(
        ty.without_pointers(),
        Type::I1 | Type::I8 | Type::I16 | Type::I32 | Type::I64 | Type::F32 | Type::F64
    )
}

impl Builder<'_> {
    pub(super) fn maps(&mut self) -> &mut Maps {
        self.maps.get_or_insert_default()
    }

    /// Adds a bundle to the next call, and returns the flags that this must have.
    #[cold]
    pub fn add_bundle(&mut self, bundle: Bundle, values: Vec<Value>) -> Result<CallFlags> {
        let known = match bundle {
            Bundle::Nothing => return Ok(CallFlags::NONE),
            Bundle::State => &mut self.maps().state,
            Bundle::Live => &mut self.maps().live,
        };
        if known.replace(values).is_some() {
            bail!(Invalid, "a call has the same operand bundle twice");
        }
        Ok(CallFlags::SAFEPOINT)
    }

    /// A statepoint without state. It gives the result and the token.
    #[cfg(feature = "builder")]
    pub fn call_with_roots(
        &mut self,
        call: &Call,
        arguments: &[Value],
        id: u64,
        roots: Vec<Value>,
    ) -> Result<(Value, Value)> {
        self.add_bundle(Bundle::Live, roots)?;
        let draft = Draft::passing(call, arguments, 0..arguments.len()).unwrap_or_default();
        let result = self.statepoint(call, header(id, MapKind::Statepoint, 0)?, 0, draft)?;
        Ok((result, self.token_of_statepoint()))
    }

    /// Where a root of [`call_with_roots`](Self::call_with_roots) is afterwards.
    #[cfg(feature = "builder")]
    pub fn relocate_root(&mut self, token: Value, root: u32) -> Result<Value> {
        let index = self.scalar(Type::I32, root.into());
        self.relocation(self.pointer, &[token, index, index])?
            .ok_or_else(|| error!(Internal, "a root is no pointer"))
    }

    pub(super) fn call_with_bundles(
        &mut self,
        call: &Call,
        attributes: &FunctionAttributes,
        arguments: &[Value],
    ) -> Result<Value> {
        let kind = match self.declared(call.callee).and_then(|(_, callee)| callee.intrinsic) {
            Some(Intrinsic::Mapped(MapKind::Statepoint)) => {
                return self.mapped_intrinsic(MapKind::Statepoint, call, arguments);
            }
            _ if self.maps().live.is_some() => {
                bail!(Unsupported, "the operand bundle `gc-live` outside a statepoint")
            }
            Some(Intrinsic::Mapped(MapKind::Deoptimize)) => MapKind::Deoptimize,
            None if self.function[call.callee].op != Op::InlineAsm => MapKind::Statepoint,
            _ => bail!(Unsupported, "the operand bundle `deopt` on an intrinsic or on inline assembly"),
        };
        let (id, patch_bytes) =
            (attributes.statepoint_id.unwrap_or(DEOPT_ID), attributes.patch_bytes.unwrap_or(0));
        let header = header(id, kind, patch_bytes.into())?;
        let draft = Draft::passing(call, arguments, 0..arguments.len()).unwrap_or_default();
        if kind == MapKind::Statepoint {
            return self.statepoint(call, header, 0, draft);
        }
        let flags = call.flags.without(CallFlags::VARIADIC);
        self.statepoint(
            &Call { result: Type::VOID, named: arguments.len(), flags, ..*call },
            header,
            0,
            draft,
        )?;
        if call.result == Type::VOID { Ok(Value::NONE) } else { self.undef(call.result) }
    }

    #[cold]
    pub(super) fn mapped_intrinsic(
        &mut self,
        kind: MapKind,
        call: &Call,
        arguments: &[Value],
    ) -> Result<Value> {
        let wrong = || error!(Invalid, "a call that asks for a stack map has the wrong operands");
        let number =
            |index: usize| arguments.get(index).and_then(|&value| self.immediate(value)).ok_or_else(wrong);
        let mut header = header(number(0)?, kind, number(1)?)?;
        let first = match kind {
            MapKind::StackMap => 2,
            MapKind::Patchpoint => 4,
            MapKind::Statepoint => 5,
            _ => return Err(wrong()),
        };
        let named = if kind == MapKind::StackMap {
            0
        } else {
            u32::try_from(number(3)?).map_err(|_| wrong())? as usize
        };
        let mut draft = Draft::passing(call, arguments, first..first + named).ok_or_else(wrong)?;
        let rest = &arguments[first + named..];
        let mut call = Call { named, flags: call.flags.without(CallFlags::VARIADIC), ..*call };
        if kind == MapKind::Statepoint {
            let of_callee = call.passings.get(2).filter(|passing| passing.stack_align == OF_CALLEE);
            if call.result != Type::TOKEN || rest.iter().any(|&count| self.immediate(count) != Some(0)) {
                return Err(wrong());
            }
            let (result, flags) = (Type::from_key(of_callee.ok_or_else(wrong)?.size), number(4)?);
            let callee = if header.address.is_some() { call.callee } else { self.target_of(arguments[2])? };
            self.statepoint(&Call { callee, result, ..call }, header, flags, draft)?;
            return Ok(self.token_of_statepoint());
        }
        if kind == MapKind::Patchpoint {
            let target = self.target_of(arguments[2])?;
            header.address =
                self.function.unsigned(target).filter(|&address| address != MapHeader::NO_ADDRESS);
            call.callee = if header.address.is_some() { call.callee } else { target };
        } else {
            header.address = Some(0);
        }
        if kind == MapKind::StackMap || call.convention == CallConv::AnyReg {
            let mut types = draft.arguments.iter().map(|&argument| self.ty(argument));
            if call.flags.has(CallFlags::INVOKE)
                || !types.all(is_plain)
                || !(is_plain(call.result) || call.result == Type::VOID)
            {
                bail!(
                    Unsupported,
                    "an `invoke` in `anyregcc`, or an argument or result that needs more than a register"
                );
            }
            header.kind = if kind == MapKind::StackMap { kind } else { MapKind::AnyRegisters };
            call.convention = CallConv::C;
            draft.passings.fill(Passing::default());
        }
        for &value in rest {
            self.record(&mut draft, value, is_plain(self.ty(value)))?;
        }
        header.recorded = rest.len();
        self.mapped_call(&call, header, draft)
    }

    fn target_of(&mut self, operand: Value) -> Result<Value> {
        self.expect(operand, self.pointer)?;
        let source = self.resolve(operand);
        if let Some((symbol, _)) = self.declared(source).filter(|(_, callee)| callee.intrinsic.is_some()) {
            bail!(Unsupported, "a stack map for a call of `{}`", self.module.name(symbol).escape_ascii());
        }
        Ok(self.function.unsigned(source).map_or(operand, |address| self.scalar(self.pointer, address)))
    }

    /// Whether a stack map can name `value` without a place for it.
    pub(super) fn is_fixed(&mut self, value: Value) -> bool {
        let source = self.resolve(value);
        is_plain(self.ty(value)) && matches!(self.function[source].op, Op::Const | Op::Undef | Op::Slot)
    }

    /// Records `value` as it is, or else in a cell, which it returns.
    fn record(&mut self, draft: &mut Draft, value: Value, as_it_is: bool) -> Result<Option<usize>> {
        let cell = if as_it_is { None } else { Some(self.cell(draft, value)?) };
        match cell {
            Some(cell) => draft.push(draft.cells[cell].address, draft.cells[cell].bytes),
            None => draft.push(value, 0),
        }
        Ok(cell)
    }

    /// The cell that holds `value`.
    fn cell(&mut self, draft: &mut Draft, value: Value) -> Result<usize> {
        let source = self.resolve(value);
        if let Some(&known) = draft.cell_of.get(&source) {
            return Ok(known);
        }
        let Ok(bytes @ 1..) = u16::try_from(self.types.size(self.ty(value))) else {
            bail!(Unsupported, "a value in a stack map that is empty or has more than {} bytes", u16::MAX);
        };
        let address = self.forward(self.pointer)?;
        self.store(address, value, self.cell_access(self.ty(value)))?;
        draft.cell_of.insert(source, draft.cells.len());
        draft.cells.push(Cell { value, address, bytes: bytes.into() });
        Ok(draft.cells.len() - 1)
    }

    pub(super) fn cell_access(&self, ty: Type) -> Access {
        Access {
            align_log2: Some(self.types.align(ty).min(self.pointer.bytes()).ilog2() as u8),
            ..Access::default()
        }
    }

    /// Records what precedes the pairs of a statepoint, and returns its call.
    fn statepoint(
        &mut self,
        call: &Call,
        mut header: MapHeader,
        flags: u64,
        mut draft: Draft,
    ) -> Result<Value> {
        let (state, live) =
            (self.maps().state.take().unwrap_or_default(), self.maps().live.take().unwrap_or_default());
        for number in [call.convention as u64, flags, state.len() as u64] {
            draft.push(self.scalar(Type::I64, number), 0);
        }
        // Address spaces are not kept apart, so any pointer of the state may be one that the collector moves.
        let mut pairs = Vec::new();
        for &value in &state {
            let is_fixed = self.is_fixed(value);
            let cell = self.record(&mut draft, value, is_fixed)?;
            pairs.extend(cell.filter(|_| self.ty(value).scalar() == self.pointer).map(|cell| (cell, cell)));
        }
        header.recorded = 3 + state.len();
        let live = live.into_iter().map(|value| self.cell(&mut draft, value)).collect::<Result<_>>()?;
        let value = self.mapped_call(call, header, draft)?;
        if let Some(point) = self.maps().points.last_mut() {
            (point.live, point.pairs) = (live, pairs);
        }
        Ok(value)
    }

    /// Where nothing else is called, the callee stays the intrinsic, of which passes assume nothing.
    fn mapped_call(&mut self, call: &Call, header: MapHeader, draft: Draft) -> Result<Value> {
        if self.word() != Type::I64 {
            bail!(Unsupported, "a stack map on a 32-bit target");
        } else if call.flags.has(CallFlags::MUST_TAIL) {
            bail!(Unsupported, "a `musttail` call with a stack map");
        }
        let is_intrinsic = self.declared(call.callee).is_some_and(|(_, callee)| callee.intrinsic.is_some());
        let callee = if is_intrinsic { self.scalar(self.pointer, 0) } else { call.callee };
        let value = self.call(&Call { callee, passings: &draft.passings, ..*call }, &draft.arguments)?;
        let inst = self.function[value];
        if is_intrinsic {
            self.function.lists[inst.span().start as usize] = call.callee;
            self.function[call.callee].uses += 1;
        }
        let kept = CallFlags::VARIADIC | CallFlags::INVOKE | CallFlags::RETURNS_TWICE | CallFlags::COLD;
        let kept = kept | CallFlags::UNTRACKED | CallFlags::NO_PLT | CallFlags::FORBIDDEN;
        let flags = &mut self.function.calls[inst.site()].flags;
        *flags = CallFlags(flags.0 & kept.0) | CallFlags::SAFEPOINT | CallFlags::NO_BUILTIN;
        *flags |= CallFlags::NEVER_INLINE | CallFlags::NO_TAIL;
        self.maps().points.push(Point {
            call: value,
            header,
            cells: draft.cells,
            live: Vec::new(),
            pairs: Vec::new(),
        });
        Ok(value)
    }
}

fn header(id: u64, kind: MapKind, patch_bytes: u64) -> Result<MapHeader> {
    if patch_bytes > MAX_PATCH_BYTES {
        bail!(Unsupported, "a stack map with more than {MAX_PATCH_BYTES} bytes to patch");
    }
    // A statepoint that is to be patched calls nothing.
    let address = (kind.is_statepoint() && patch_bytes != 0).then_some(0);
    Ok(MapHeader { id, kind, patch_bytes: patch_bytes as u32, address, recorded: 0 })
}

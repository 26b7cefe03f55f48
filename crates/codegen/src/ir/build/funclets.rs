//! `catchswitch`, `catchpad`, `cleanuppad` and their returns. Tokens connect them while a function is read.

use rustc_hash::FxHashMap;

use super::Builder;
use crate::ir::{Block, Inst, Op, Pad, PadId, PadKind, Type, Value};
use crate::support::{Result, bail};

const PERSONALITY: &[u8] = b"__CxxFrameHandler3";

#[derive(Default)]
pub(super) struct Tokens {
    pads: FxHashMap<Value, PadId>,
    /// The token of each pad's parent, and each terminator with that of its pad. They may be defined later.
    parents: Vec<Value>,
    exits: Vec<(Value, Value)>,
}

impl Builder<'_> {
    pub fn catch_switch(&mut self, parent: Value, catches: &[Block], unwind: Option<Block>) -> Result<Value> {
        let token = self.pad("catchswitch", PadKind::Switch, parent)?;
        self.end_pad(Op::Dispatch, token, &[catches, unwind.as_slice()].concat()).map(|()| token)
    }

    pub fn catch_pad(&mut self, switch: Value, arguments: &[Value]) -> Result<Value> {
        self.check_funclets("catchpad")?;
        let &[ty, adjectives, object] = arguments else {
            bail!(Invalid, "a `catchpad` of C++ has three arguments")
        };
        let [ty, adjectives, object] = [ty, adjectives, object].map(|value| self.resolve(value));
        self.check_type_information(ty)?;
        let Some(adjectives) = self.function.unsigned(adjectives).and_then(|bits| bits.try_into().ok())
        else {
            bail!(Invalid, "the second argument of a `catchpad` is not a constant");
        };
        let object = match self.function[object] {
            slot if slot.op == Op::Slot && slot.bits() == 0 => Some(slot.slot()),
            null if null.op == Op::Const && null.bits() == 0 => None,
            _ => bail!(Unsupported, "a `catchpad` whose object is no `alloca` of fixed size"),
        };
        let ty = Some(&self.function[ty]).filter(|ty| ty.op == Op::Global).map(Inst::symbol);
        self.pad("catchpad", PadKind::Catch { ty, adjectives, object }, switch)
    }

    pub fn cleanup_pad(&mut self, parent: Value) -> Result<Value> {
        self.pad("cleanuppad", PadKind::Cleanup, parent)
    }

    pub fn catch_return(&mut self, pad: Value, to: Block) -> Result<()> {
        self.end_pad(Op::CatchReturn, pad, &[to])
    }

    pub fn cleanup_return(&mut self, pad: Value, unwind: Option<Block>) -> Result<()> {
        self.end_pad(Op::CleanupReturn, pad, unwind.as_slice())
    }

    fn pad(&mut self, name: &str, kind: PadKind, parent: Value) -> Result<Value> {
        self.check_funclets(name)?;
        self.check_head("a pad is not the first after its block's phis")?;
        if [Block(0), Block::NONE].contains(&self.block)
            || self.function.pads.last().is_some_and(|last| last.block == self.block)
        {
            bail!(Invalid, "a `{name}` is in the entry block, in none or in that of another pad");
        }
        let (token, tokens) =
            (self.function.add(Inst::nullary(Op::Undef, Type::TOKEN)), self.tokens.get_or_insert_default());
        tokens.pads.insert(token, PadId::new(self.function.pads.len()));
        tokens.parents.push(parent);
        self.function.pads.push(Pad::new(kind, self.block, PadId::NONE));
        Ok(token)
    }

    fn end_pad(&mut self, op: Op, token: Value, successors: &[Block]) -> Result<()> {
        successors.iter().for_each(|&to| self.edge(to));
        let terminator = Value::new(self.function.insts.len());
        self.tokens.get_or_insert_default().exits.push((terminator, token));
        self.terminate(Inst::nullary(op, Type::VOID))
    }

    pub(super) fn personality_has_funclets(&self) -> bool {
        self.header().personality.is_some_and(|routine| self.module.name(routine) == PERSONALITY)
    }

    fn check_funclets(&self, name: &str) -> Result<()> {
        self.check_personality(name)?;
        if !self.personality_has_funclets() {
            let routine = self.header().personality.map_or(&b"null"[..], |routine| self.module.name(routine));
            bail!(Unsupported, "`{name}` with the personality `{}`", routine.escape_ascii());
        }
        Ok(())
    }

    /// Puts pads in the place of their tokens.
    #[cold]
    pub(super) fn complete_pads(&mut self, Tokens { pads, parents, exits }: Tokens) -> Result<()> {
        for (index, token) in parents.into_iter().enumerate() {
            let token = self.resolve(token);
            let (parent, own) = (pads.get(&token).copied(), &self.function.pads[index]);
            let is_right = match (own.kind, parent.map(|parent| self.function.pad(parent))) {
                (PadKind::Catch { .. }, parent) => {
                    parent.is_some_and(|parent| parent.kind == PadKind::Switch)
                }
                (_, Some(parent)) => parent.is_funclet(),
                (_, None) => self.function[token].op == Op::Const,
            };
            if !is_right {
                bail!(Invalid, "a pad is within something that cannot hold it");
            }
            self.function.pads[index].parent = parent.unwrap_or(PadId::NONE);
        }
        for (terminator, token) in exits {
            let pad = pads.get(&self.resolve(token)).copied();
            match (self.function[terminator].op, pad.map(|pad| (pad, self.function.pad(pad).kind))) {
                (Op::Dispatch, Some((pad, PadKind::Switch)))
                | (Op::CatchReturn, Some((pad, PadKind::Catch { .. })))
                | (Op::CleanupReturn, Some((pad, PadKind::Cleanup))) => {
                    self.function[terminator].args[0] = Value(pad.0)
                }
                (op, _) => bail!(Invalid, "a `{}` is from another kind of pad", op.name()),
            }
        }
        Ok(())
    }
}

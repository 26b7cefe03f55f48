//! What refers to a statepoint by its token: `gc.result` and `gc.relocate`. Either may be read before the statepoint, so
//! they are connected when the function is complete.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Builder;
use super::stack_maps::{Maps, Point};
use crate::ir::{Block, CallFlags, Inst, MapHeader, Op, Passing, Slot, Type, Use, Value};
use crate::support::{Result, Span, bail};

#[derive(Clone, Copy)]
enum Origin {
    Statepoint(usize),
    LandingPad(Block),
}

struct Relocation {
    token: Value,
    /// Indices into `gc-live`.
    base: usize,
    derived: usize,
    load: Value,
    /// A stand-in for the slot that it loads from.
    address: Value,
    /// The last point before it in its block.
    after: Option<usize>,
}

#[derive(Default)]
pub struct Projections {
    origins: FxHashMap<Value, Origin>,
    /// A token that was not yet defined, and a stand-in for the result.
    results: Vec<(Value, Value)>,
    relocations: Vec<Relocation>,
}

/// The slots that points share, by size.
type Pool = FxHashMap<u32, Vec<Value>>;

impl Builder<'_> {
    fn token(&mut self, origin: Origin) -> Value {
        let token = self.function.add(Inst::nullary(Op::Undef, Type::TOKEN));
        self.maps().projections.origins.insert(token, origin);
        token
    }

    /// The token of the last point.
    pub(super) fn token_of_statepoint(&mut self) -> Value {
        let last = self.maps().points.len() - 1;
        self.token(Origin::Statepoint(last))
    }

    pub(super) fn token_of_pad(&mut self) -> Value {
        self.token(Origin::LandingPad(self.block))
    }

    /// This and the next give `None` if the signature is wrong.
    pub(super) fn statepoint_result(&mut self, ty: Type, arguments: &[Value]) -> Result<Option<Value>> {
        let &[token] = arguments else { return Ok(None) };
        let token = self.resolve(token);
        if let Some(&Origin::Statepoint(index)) = self.maps().projections.origins.get(&token) {
            return Ok(Some(self.maps().points[index].call));
        }
        let result = self.forward(ty)?;
        self.maps().projections.results.push((token, result));
        Ok(Some(self.copy(result)))
    }

    pub(super) fn relocation(&mut self, ty: Type, arguments: &[Value]) -> Result<Option<Value>> {
        let &[token, base, derived] = arguments else { return Ok(None) };
        let [Some(base), Some(derived)] =
            [base, derived].map(|index| usize::try_from(self.immediate(index)?).ok())
        else {
            return Ok(None);
        };
        if ty.scalar() != self.pointer {
            return Ok(None);
        }
        let address = self.forward(self.pointer)?;
        let load = self.load(ty, address, self.cell_access(ty))?;
        let last = self.maps().points.iter().map(|point| point.call).enumerate().next_back();
        let after = last.filter(|&(_, call)| self.function[call].block == self.block).map(|last| last.0);
        self.maps().projections.relocations.push(Relocation { token, base, derived, load, address, after });
        Ok(Some(load))
    }

    /// Gives the cells their slots, and the calls their last operands.
    #[cold]
    pub(super) fn complete_maps(&mut self, Maps { mut points, projections, .. }: Maps) -> Result<()> {
        let Projections { origins, results, relocations } = projections;
        for (token, result) in results {
            let value = match origins.get(&self.resolve(token)) {
                Some(&Origin::Statepoint(index)) => points[index].call,
                Some(Origin::LandingPad(_)) => bail!(Invalid, "`gc.result` of a landing pad"),
                None => self.undef(self.ty(result))?,
            };
            self.define(result, value)?;
        }
        let mut entries = FxHashMap::<Block, usize>::default();
        self.function.edges.iter().for_each(|edge| *entries.entry(edge.to).or_default() += 1);
        // The blocks that only one statepoint leads to.
        let mut heirs = FxHashMap::default();
        for (index, point) in points.iter().enumerate() {
            let call = &self.function[point.call];
            if self.function.calls[call.site()].flags.has(CallFlags::INVOKE) {
                let edges = self.function.successors(call.block).iter();
                heirs.extend(edges.filter(|edge| entries[&edge.to] == 1).map(|edge| (edge.to, index)));
            }
        }
        // A point has slots of its own if another may come between it and a relocation.
        let (mut is_private, mut sources) = (vec![false; points.len()], Vec::new());
        for relocation in &relocations {
            let (block, origin) =
                (self.function[relocation.load].block, origins.get(&self.resolve(relocation.token)));
            let index = match origin {
                Some(&Origin::Statepoint(index)) => Some(index),
                Some(Origin::LandingPad(pad)) if !heirs.contains_key(pad) && entries.contains_key(pad) => {
                    bail!(Invalid, "a landing pad with relocations must belong to one statepoint");
                }
                Some(Origin::LandingPad(pad)) => heirs.get(pad).copied(),
                None => None,
            };
            let Some(index) = index else {
                sources.push(None);
                continue;
            };
            is_private[index] |= relocation.after.or(heirs.get(&block).copied()) != Some(index);
            let point = &mut points[index];
            if matches!(origin, Some(Origin::Statepoint(_)))
                && (self.function[point.call].block != block || point.call > relocation.load)
            {
                self.function.far_uses.push(Use { operand: point.call, user: relocation.load });
            }
            let fits = |&cell: &usize| self.ty(point.cells[cell].value) == self.ty(relocation.load);
            let [Some(base), Some(derived)] = [relocation.base, relocation.derived]
                .map(|index| point.live.get(index).copied().filter(fits))
            else {
                bail!(Invalid, "`gc.relocate` names no pointer of its type in `gc-live`");
            };
            point.pairs.push((base, derived));
            sources.push(Some(point.cells[derived].address));
        }
        let mut pool = Pool::default();
        for (point, is_private) in points.iter().zip(is_private) {
            let mut own = Pool::default();
            self.give_slots(point, if is_private { &mut own } else { &mut pool })?;
            self.complete_call(point)?;
        }
        // What has no statepoint is never reached.
        for (relocation, source) in relocations.iter().zip(sources) {
            let source = source.unwrap_or_else(|| self.scalar(self.pointer, 0));
            self.define(relocation.address, source)?;
        }
        Ok(())
    }

    fn give_slots(&mut self, point: &Point, pool: &mut Pool) -> Result<()> {
        let mut taken = FxHashMap::<u32, usize>::default();
        for cell in &point.cells {
            let (slots, taken) = (pool.entry(cell.bytes).or_default(), taken.entry(cell.bytes).or_default());
            if *taken == slots.len() {
                let slot = Inst::with_bits(Op::Slot, self.pointer, self.function.slots.len() as u32, 0);
                self.function.slots.push(Slot::new(cell.bytes.into(), self.pointer.bytes().ilog2() as u8));
                slots.push(self.function.add(slot));
            }
            self.define(cell.address, slots[*taken])?;
            *taken += 1;
        }
        Ok(())
    }

    /// Appends a statepoint's pairs, its allocas, and the header.
    fn complete_call(&mut self, point: &Point) -> Result<()> {
        // A pointer that is also listed with its base must not be taken for a base itself.
        let derived: FxHashSet<_> =
            point.pairs.iter().filter(|pair| pair.0 != pair.1).map(|pair| pair.1).collect();
        let (mut seen, mut added) = (FxHashSet::default(), Vec::new());
        for &pair in &point.pairs {
            if (pair.0 != pair.1 || !derived.contains(&pair.1)) && seen.insert(pair) {
                for cell in [&point.cells[pair.0], &point.cells[pair.1]] {
                    let (value, size) =
                        if self.is_fixed(cell.value) { (cell.value, 0) } else { (cell.address, cell.bytes) };
                    added.push((self.resolve(value), size));
                }
            }
        }
        for &cell in &point.live {
            let value = self.resolve(point.cells[cell].value);
            added.extend((self.function[value].op == Op::Slot).then_some((value, 0)));
        }
        let (header, inst) = (
            MapHeader { recorded: point.header.recorded + added.len(), ..point.header },
            self.function[point.call],
        );
        if header.recorded + inst.span().len() > usize::from(u16::MAX) {
            bail!(Unsupported, "a stack map with more than {} locations", u16::MAX);
        }
        let body = &mut self.function;
        added.extend(header.operands(body).map(|operand| (operand, 0)));
        added.iter().for_each(|&(value, _)| body[value].uses += 1);
        let (start, site) = (body.lists.len(), &mut body.calls[inst.site()]);
        let passings = std::mem::replace(&mut site.passings, body.passings.len() as u32) as usize;
        body.passings.extend_from_within(passings..passings + inst.span().len() - 1);
        body.passings.extend(added.iter().map(|&(_, size)| Passing { size, ..Passing::default() }));
        body.lists.extend_from_within(inst.span().range());
        body.lists.extend(added.iter().map(|operand| operand.0));
        let list = Span::new(start, body.lists.len());
        body.redefine(point.call, Inst::with_span(Op::Call, inst.ty, inst.site() as u32, list));
        Ok(())
    }
}

//! Makes a copy of a module for one target, in which structs travel and variadic arguments are read as in C.
//!
//! Each block is linked anew. Most records stay as they are; one that is replaced becomes another name of what
//! replaces it. A struct changes its type by way of a stack slot, which the optimizer removes.

use std::borrow::Cow;

use super::aggregates::Layouts;
use super::calls::Exit;
use super::record::{BlockRecords, Ending, NONE, Operation, Record};
use super::signature::Mark;
use super::{Block, Condition, FunctionBuilder, Module, Signature, Type, Value};
use crate::driver::Options;
use crate::ir::Types;
use crate::ir::build::{ModuleBuilder, parse_layout};
use crate::machine::c_types::{Carrier, Prototype, SaveArea, VaList};
use crate::support::Result;
use crate::targets;

/// How the result and the parameters of one signature travel, in that order. It is empty if all do as themselves.
type Plan = Vec<Carrier>;

struct Lowering<'a> {
    original: &'a [Signature],
    plans: &'a [Plan],
    types: &'a Types,
    layouts: &'a Layouts,
    va_list: VaList,
    f: FunctionBuilder<'a>,
    /// The function's own signature, and the first new value of each of its parameters.
    own: usize,
    arrivals: Vec<Value>,
    result_address: Option<Value>,
}

impl Module {
    pub(crate) fn lowered(&self, options: &Options) -> Result<Cow<'_, Self>> {
        if !self.needs_lowering || self.misuse.is_some() {
            return Ok(Cow::Borrowed(self));
        }
        let target = options.target.as_deref().map_or_else(targets::host, targets::find)?;
        let mut header = ModuleBuilder::without_types(parse_layout(target.data_layout)?, 0);
        let layouts = &Layouts::new(&mut header, &self.aggregates)?;
        let (types, mut module, mut plans) = (&header.module.types, self.clone(), Vec::new());
        for (number, signature) in self.signatures.iter().enumerate() {
            let mut plan = Plan::new();
            if signature.passes_c_structs() && signature.complaint().is_none() {
                let parameters = &signature.parameters.iter().map(|&ty| layouts.of(ty)).collect::<Vec<_>>();
                let (convention, is_variadic) = (signature.convention.inner(), signature.is_variadic);
                let prototype =
                    Prototype { convention, is_variadic, result: layouts.of(signature.result), parameters };
                plan = (target.c_types.carriers)(types, &prototype);
                let lowered = lower_signature(signature, &plan);
                lowered.types().for_each(|ty| module.note_type(ty));
                module.signatures[number] = lowered;
            }
            plans.push(plan);
        }
        for body in 0..module.bodies.len() {
            let (own, f) = (module.bodies[body].signature as usize, FunctionBuilder::new(&mut module, body));
            let (original, plans, va_list) = (&self.signatures[..], &plans[..], target.c_types.va_list);
            Lowering {
                original,
                plans,
                types,
                layouts,
                va_list,
                f,
                own,
                arrivals: Vec::new(),
                result_address: None,
            }
            .run();
        }
        Ok(Cow::Owned(module))
    }
}

/// The type that a struct is read as, unless it travels in memory.
fn carried_type(carrier: &Carrier) -> Option<Type> {
    match carrier {
        Carrier::Pieces(pieces) if let &[piece] = &pieces[..] => Some(Type(piece)),
        Carrier::Pieces(pieces) => {
            Some(Type::structure(&pieces.iter().copied().map(Type).collect::<Vec<_>>()))
        }
        &Carrier::Array(element, len) => Some(Type(element).array(len)),
        _ => None,
    }
}

fn lower_signature(signature: &Signature, plan: &Plan) -> Signature {
    let mut lowered = Signature { parameters: Vec::new(), marks: Vec::new(), ..signature.clone() };
    lowered.result = match &plan[0] {
        Carrier::Itself => signature.result,
        carrier => carried_type(carrier).unwrap_or(Type::VOID),
    };
    let mut add = |ty, mark| {
        lowered.marks.extend((mark != Mark::Plain).then_some((lowered.parameters.len(), mark)));
        lowered.parameters.push(ty);
    };
    if plan[0] == Carrier::Address {
        add(Type::PTR, Mark::ResultAddress(signature.result));
    }
    for ((ty, mark), carrier) in signature.marked_parameters().zip(&plan[1..]) {
        match carrier {
            Carrier::Itself => add(ty, mark),
            Carrier::Pieces(pieces) => pieces.iter().for_each(|&piece| add(Type(piece), Mark::Plain)),
            &Carrier::Copy(align) => add(Type::PTR, Mark::ByValue(ty, align)),
            _ => add(carried_type(carrier).unwrap_or(Type::PTR), Mark::Plain),
        }
    }
    lowered
}

impl Lowering<'_> {
    fn run(&mut self) {
        for block in 0..self.f.body().blocks.len() {
            let body = self.f.body_mut();
            let old = body.blocks[block];
            let records: Vec<_> = body.records_of(&old).collect();
            body.blocks[block] = BlockRecords { first: NONE, last: NONE, weights: Default::default(), ..old };
            body.current = block as u32;
            if block == 0 && !self.plans[self.own].is_empty() {
                self.stand_for(None);
                self.receive_parameters();
            }
            records.into_iter().for_each(|record| self.lower(record));
            self.f.body_mut().blocks[block].weights = old.weights;
        }
    }

    /// New records get the place in the source that this one has.
    fn stand_for(&mut self, record: Option<u32>) {
        let body = self.f.body_mut();
        if let Some(source) = &mut body.source {
            source.resume(body.records.len(), record);
        }
    }

    fn value(&self, record: u32) -> Value {
        Value(self.f.body().owner.handle(record))
    }

    fn rename(&mut self, record: u32, value: Value) {
        self.f.body_mut().records[record as usize].operation = Operation::Same(value.0.index);
    }

    fn lower(&mut self, index: u32) {
        self.stand_for(Some(index));
        let Record { operation, ty, .. } = self.f.body().records[index as usize];
        let value = match (operation, self.va_list) {
            (Operation::Call { signature, .. }, _) if !self.plans[signature as usize].is_empty() => {
                self.call(operation)
            }
            (Operation::Return(result), _)
                if self.plans[self.own].first().is_some_and(|carrier| *carrier != Carrier::Itself) =>
            {
                return self.ret(self.value(result.unwrap_or(NONE)));
            }
            (Operation::VaForward(list), VaList::Pointer) => self.f.load(Type::PTR, self.value(list)),
            (Operation::VaForward(list), _) => self.f.offset(self.value(list), 0),
            (Operation::VaArg(list), VaList::Areas { stack, integers, floats }) => {
                self.va_arg(ty, self.value(list), stack, if ty.0.is_float() { floats } else { integers })
            }
            _ => return self.f.append(index),
        };
        self.rename(index, value);
    }

    /// A slot for a value of type `ty`, with room for what it may be read as.
    fn slot(&mut self, ty: Type) -> Value {
        let own = self.layouts.of(ty);
        let bytes = u32::try_from(self.types.size(own).next_multiple_of(8)).unwrap_or(u32::MAX);
        self.f.stack_slot(bytes, self.types.align(own).max(8))
    }

    /// The bytes of `value` as another type. One of the two is the user's `ty`.
    fn reinterpret(&mut self, value: Value, to: Type, ty: Type) -> Value {
        let slot = self.slot(ty);
        self.f.store(slot, value);
        self.f.load(to, slot)
    }

    fn receive_parameters(&mut self) {
        let (signature, plan) = (&self.original[self.own], &self.plans[self.own]);
        let lowered = self.f.signature().parameters.clone();
        self.f.body_mut().first_parameter = self.f.body().records.len() as u32;
        let values: Vec<_> =
            lowered.into_iter().map(|ty| self.f.unplaced(ty, Operation::Parameter)).collect();
        let mut values = &values[..];
        self.result_address =
            (plan[0] == Carrier::Address).then(|| *values.split_off_first().expect("it is lowered so"));
        for ((record, &ty), carrier) in (0..).zip(&signature.parameters).zip(&plan[1..]) {
            let count = if let Carrier::Pieces(pieces) = carrier { pieces.len() } else { 1 };
            let own = values.split_off(..count).expect("it is lowered so");
            self.arrivals.push(own[0]);
            let value = match carrier {
                Carrier::Itself => own[0],
                Carrier::Copy(_) | Carrier::Address => self.f.load(ty, own[0]),
                _ => {
                    let carried = if count == 1 { own[0] } else { self.f.structure(own) };
                    self.reinterpret(carried, ty, ty)
                }
            };
            self.rename(record, value);
        }
    }

    fn ret(&mut self, result: Value) {
        let ty = self.original[self.own].result;
        if self.f.type_of(result) != ty {
            self.f.misuse(&"`ret` needs a value of the function's result type");
        } else if let Some(address) = self.result_address {
            self.f.store(address, result);
            self.f.ret_void();
        } else {
            let carried = self.reinterpret(result, self.f.signature().result, ty);
            self.f.ret(carried);
        }
    }

    fn call(&mut self, call: Operation) -> Value {
        let Operation::Call { signature: number, operands, ending } = call else {
            unreachable!("it is a call")
        };
        let (signature, plan) = (&self.original[number as usize], &self.plans[number as usize]);
        let values: Vec<_> =
            self.f.body().lists[operands.range()].iter().map(|&record| self.value(record)).collect();
        let Some((named, further)) = values[1..].split_at_checked(signature.parameters.len()) else {
            return self.f.misuse(&"the call has too few arguments");
        };
        if named.iter().zip(&signature.parameters).any(|(&value, &ty)| self.f.type_of(value) != ty) {
            return self.f.misuse(&"an argument has another type than its parameter");
        }
        // A tail call has the caller's signature, and no frame: so it uses the memory that the caller was given.
        let is_tail = ending == Ending::Return;
        let result_address = match plan[0] {
            Carrier::Address if !is_tail => Some(self.slot(signature.result)),
            _ => self.result_address.filter(|_| is_tail),
        };
        let mut arguments = Vec::from_iter(result_address);
        for (number, (&value, carrier)) in named.iter().zip(&plan[1..]).enumerate() {
            let ty = self.f.type_of(value);
            match (carrier, carried_type(carrier)) {
                (Carrier::Itself, _) => arguments.push(value),
                (_, None) => {
                    let copy = if is_tail { self.arrivals[number] } else { self.slot(ty) };
                    self.f.store(copy, value);
                    arguments.push(copy);
                }
                (Carrier::Pieces(pieces), Some(carried)) if pieces.len() > 1 => {
                    let all = self.reinterpret(value, carried, ty);
                    arguments.extend((0..pieces.len() as u32).map(|index| self.f.member(all, index)));
                }
                (_, Some(carried)) => arguments.push(self.reinterpret(value, carried, ty)),
            }
        }
        arguments.extend(further);
        let successor = |index| Block(self.value(self.f.body().lists[operands.end as usize + index]).0);
        let (exit, normal) = match ending {
            // A statepoint has no struct to lower.
            Ending::None | Ending::Statepoint => (Exit::Returns, None),
            Ending::Return => (Exit::Tail, None),
            Ending::Invoke => (Exit::Throws(successor(1)), Some(successor(0))),
        };
        let mut result = self.f.call_as(number, values[0], &arguments, exit);
        if !is_tail && plan[0] != Carrier::Itself {
            result = match result_address {
                Some(address) => self.f.load(signature.result, address),
                None => self.reinterpret(result, signature.result, signature.result),
            };
        }
        if let Some(normal) = normal {
            self.f.jump(normal);
        }
        result
    }

    /// Takes the next saved register if there is one, and else the next 8 bytes of the stack.
    fn va_arg(&mut self, ty: Type, list: Value, stack: i32, area: SaveArea) -> Value {
        let f = &mut self.f;
        let [stack_field, end_field, distance_field] =
            [stack, area.end, area.distance].map(|field| f.offset(list, field));
        let (on_stack, end) = (f.load(Type::PTR, stack_field), f.load(Type::PTR, end_field));
        let distance = f.load(Type::I32, distance_field);
        let (is_saved, saved) = (f.icmp(Condition::Slt, distance, 0), f.element(Type::I8, end, distance));
        let (nearer, higher) = (f.add(distance, area.register_bytes), f.offset(on_stack, 8));
        let (distance, next) = (f.select(is_saved, nearer, distance), f.select(is_saved, on_stack, higher));
        f.store(distance_field, distance);
        f.store(stack_field, next);
        let address = f.select(is_saved, saved, on_stack);
        f.load(ty, address)
    }
}

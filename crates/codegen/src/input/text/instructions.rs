//! Instructions, apart from calls.

use super::body::{Body, Operand};
use super::keywords::{Opcode, opcode};
use super::lexer::Kind;
use crate::ir::build::{Access, align_log2};
use crate::ir::{CallFlags, Combine, Flags, Type, Value};
use crate::support::{Result, bail};

impl<'t> Body<'t> {
    /// Appends an instruction, and gives its value if it has one.
    pub fn instruction(&mut self) -> Result<Option<Value>> {
        let word = self.lexer.word();
        let Some(opcode) = self.lexer.eat_as(opcode) else {
            let is_block_over = self.lexer.token.kind == Kind::Label || self.lexer.is(b'}');
            return Err(self.lexer.expected(if is_block_over {
                "a terminator to end the block"
            } else {
                "an instruction"
            }));
        };
        match opcode {
            Opcode::Call => return self.call(CallFlags::NONE),
            Opcode::TailKind(flags) => return self.lexer.expect_word("call").and_then(|()| self.call(flags)),
            Opcode::Invoke => return self.invoke(),
            Opcode::CallBranch => return self.call_branch(),
            Opcode::Store => self.store()?,
            Opcode::Fence => {
                let access = self.atomic(Access::default())?;
                self.builder.fence(access)?;
            }
            Opcode::Return => {
                let ty = self.ty()?;
                let value = if ty == Type::VOID { None } else { Some(self.value(ty)?) };
                self.builder.ret(value)?;
            }
            Opcode::Branch => self.branch()?,
            Opcode::Switch => self.switch()?,
            Opcode::IndirectBranch => {
                let (address, mut targets) = (self.typed()?, Vec::new());
                self.lexer.expect(b',')?;
                self.labels(&mut targets)?;
                self.builder.indirect_jump(address, &targets)?;
            }
            Opcode::Resume => {
                let exception = self.typed()?;
                self.builder.resume(exception)?;
            }
            Opcode::Unreachable => self.builder.unreachable()?,
            Opcode::Load => return self.load().map(Some),
            Opcode::Alloca => return self.alloca().map(Some),
            Opcode::CompareExchange => return self.compare_exchange().map(Some),
            Opcode::AtomicRmw => return self.atomic_rmw().map(Some),
            Opcode::Phi => return self.phi().map(Some),
            Opcode::LandingPad => return self.landing_pad().map(Some),
            Opcode::Funclet => return self.funclet(word),
            _ => return self.operator(opcode).map(Some),
        }
        Ok(None)
    }

    /// Takes a comma, unless it leads to metadata.
    #[inline]
    fn more(&mut self) -> bool {
        self.lexer.is(b',') && self.lexer.peek_byte() != Some(b'!') && self.lexer.eat(b',')
    }

    /// A comma, a type and a value.
    fn next_typed(&mut self) -> Result<Value> {
        self.lexer.expect(b',')?;
        self.typed()
    }

    /// A type, an operand and a comma.
    fn early_operand(&mut self) -> Result<Operand<'t>> {
        let ty = self.ty()?;
        let operand = self.operand(ty)?;
        self.lexer.expect(b',').map(|()| operand)
    }

    /// A type and two values of it.
    fn pair(&mut self) -> Result<(Value, Value)> {
        let ty = self.ty()?;
        let first = self.value(ty)?;
        self.lexer.expect(b',')?;
        Ok((first, self.value(ty)?))
    }

    fn path(&mut self) -> Result<Vec<u64>> {
        std::iter::from_fn(|| self.more().then(|| self.lexer.number())).collect()
    }

    fn operator(&mut self, opcode: Opcode) -> Result<Value> {
        let flags = self.lexer.flags();
        match opcode {
            Opcode::Binary(op) => {
                let (a, b) = self.pair()?;
                self.builder.binary(op, a, b, flags)
            }
            Opcode::Compare(op) => {
                let (predicate, (a, b)) = (self.lexer.predicate(op)?, self.pair()?);
                self.builder.compare(predicate, a, b, flags)
            }
            Opcode::Address => {
                let (source, base) = (self.ty()?, self.next_typed()?);
                self.list.clear();
                while self.more() {
                    let index = self.typed()?;
                    self.list.push(index);
                }
                self.builder.address(source, base, &self.list)
            }
            Opcode::Select => {
                let (condition, a, b) = (self.early_operand()?, self.typed()?, self.next_typed()?);
                let condition = self.make(condition)?;
                self.builder.select(condition, a, b, flags)
            }
            _ => {
                let first = self.typed()?;
                self.operator_on(opcode, first, flags)
            }
        }
    }

    fn operator_on(&mut self, opcode: Opcode, first: Value, flags: Flags) -> Result<Value> {
        match opcode {
            Opcode::Cast(cast) => {
                self.lexer.expect_word("to")?;
                let ty = self.ty()?;
                self.builder.cast(cast, first, ty, flags)
            }
            Opcode::Negate => self.builder.negate(first, flags),
            Opcode::ExtractLane => {
                let lane = self.next_typed()?;
                self.builder.extract_lane(first, lane)
            }
            Opcode::InsertLane => {
                let (value, lane) = (self.next_typed()?, self.next_typed()?);
                self.builder.insert_lane(first, value, lane)
            }
            Opcode::Shuffle => {
                let (second, mask) = (self.next_typed()?, self.next_typed()?);
                self.builder.shuffle(first, second, mask)
            }
            Opcode::ExtractValue => {
                let path = self.path()?;
                self.builder.extract_value(first, &path)
            }
            Opcode::InsertValue => {
                let (member, path) = (self.next_typed()?, self.path()?);
                self.builder.insert_value(first, member, &path)
            }
            Opcode::VaArg => {
                self.lexer.expect(b',')?;
                let ty = self.ty()?;
                self.builder.va_arg(first, ty)
            }
            _ => Ok(self.builder.freeze(first)),
        }
    }

    fn phi(&mut self) -> Result<Value> {
        self.lexer.flags();
        let ty = self.ty()?;
        self.pairs.clear();
        let mut goes_on = self.lexer.is(b'[');
        while goes_on {
            self.lexer.expect(b'[')?;
            let value = self.value(ty)?;
            self.lexer.expect(b',')?;
            let from = self.block_name()?;
            self.lexer.expect(b']')?;
            self.pairs.push((from, value));
            goes_on = self.more();
        }
        self.builder.phi(ty, &self.pairs)
    }

    fn branch(&mut self) -> Result<()> {
        if self.lexer.word() == b"label" {
            let to = self.label()?;
            return self.builder.jump(to);
        }
        let condition = self.typed()?;
        self.lexer.expect(b',')?;
        let then = self.label()?;
        self.lexer.expect(b',')?;
        let otherwise = self.label()?;
        self.builder.branch(condition, then, otherwise)
    }

    fn switch(&mut self) -> Result<()> {
        let value = self.typed()?;
        self.lexer.expect(b',')?;
        let default = self.label()?;
        self.lexer.expect(b'[')?;
        self.pairs.clear();
        while !self.lexer.eat(b']') {
            let case = self.typed()?;
            self.lexer.expect(b',')?;
            let to = self.label()?;
            self.pairs.push((to, case));
        }
        self.builder.switch(value, default, &self.pairs)
    }

    fn landing_pad(&mut self) -> Result<Value> {
        let (ty, cleanup) = (self.ty()?, self.lexer.eat_word("cleanup"));
        self.list.clear();
        while self.lexer.eat_word("catch") || self.lexer.eat_word("filter") {
            let clause = self.typed()?;
            self.list.push(clause);
        }
        self.builder.landing_pad(ty, cleanup, &self.list)
    }

    fn alloca(&mut self) -> Result<Value> {
        if self.lexer.word() == b"inalloca" {
            bail!(Unsupported, "an `alloca` with `inalloca`");
        }
        self.lexer.eat_word("swifterror");
        let (ty, mut count, mut align) = (self.ty()?, None, None);
        while self.more() {
            match self.lexer.word() {
                b"align" => align = Some(self.align()?),
                b"addrspace" => self.lexer.plain_space(self.scope.types)?,
                _ => count = Some(self.typed()?),
            }
        }
        let count = count.unwrap_or_else(|| self.builder.scalar(Type::I32, 1));
        self.builder.alloca(ty, count, align)
    }

    fn align(&mut self) -> Result<u8> {
        self.lexer.expect_word("align")?;
        align_log2(self.lexer.number()?)
    }

    fn volatile(&mut self) -> Access {
        Access { flags: Flags::VOLATILE.when(self.lexer.eat_word("volatile")), ..Access::default() }
    }

    /// Adds the scope and the ordering.
    fn atomic(&mut self, mut access: Access) -> Result<Access> {
        if self.lexer.eat_word("syncscope") {
            self.lexer.expect(b'(')?;
            access.flags |= Flags::SINGLE_THREAD.when(*self.lexer.string()? == *b"singlethread");
            self.lexer.expect(b')')?;
        }
        Ok(Access { ordering: Some(self.lexer.ordering()?), ..access })
    }

    /// Adds what follows the operands of an access.
    fn access(&mut self, access: Access, is_atomic: bool) -> Result<Access> {
        let access = if is_atomic { self.atomic(access)? } else { access };
        Ok(Access { align_log2: if self.more() { Some(self.align()?) } else { None }, ..access })
    }

    fn load(&mut self) -> Result<Value> {
        let (is_atomic, access) = (self.lexer.eat_word("atomic"), self.volatile());
        let (ty, address, access) = (self.ty()?, self.next_typed()?, self.access(access, is_atomic)?);
        self.builder.load(ty, address, access)
    }

    fn store(&mut self) -> Result<()> {
        let (is_atomic, access) = (self.lexer.eat_word("atomic"), self.volatile());
        let (value, address, access) =
            (self.early_operand()?, self.typed()?, self.access(access, is_atomic)?);
        let value = self.make(value)?;
        self.builder.store(address, value, access)
    }

    fn compare_exchange(&mut self) -> Result<Value> {
        self.lexer.eat_word("weak");
        let (access, operands) = (self.volatile(), [self.typed()?, self.next_typed()?, self.next_typed()?]);
        let (access, failure) = (self.atomic(access)?, self.lexer.ordering()?);
        let access = self.access(access, false)?;
        self.builder.compare_exchange(operands, access, failure)
    }

    fn atomic_rmw(&mut self) -> Result<Value> {
        let (access, is_by_lane) = (self.volatile(), self.lexer.eat_word("elementwise"));
        let combine =
            self.lexer.eat_as(|word| Combine::ALL.iter().find(|combine| combine.name().as_bytes() == word));
        let combine = *combine.ok_or_else(|| self.lexer.expected("an operator"))?;
        let (address, value, access) = (self.typed()?, self.next_typed()?, self.access(access, true)?);
        if is_by_lane {
            return self.builder.atomic_rmw_by_lane(combine, address, value, access);
        }
        self.builder.atomic_rmw(combine, address, value, access)
    }
}

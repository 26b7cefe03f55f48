//! Fills in a template, and leaves it to the assembler if it holds anything.

use super::template::{self, Piece};
use crate::backend::Target;
use crate::backend::emit::{Emit, Label, Landing};
use crate::ir::Op;
use crate::machine::{AsmArgument, AsmOperand, AsmUse, Hole, Operand, Reg, Staged, Template};
use crate::support::{Result, Span, bail, error};

/// Branches over a template must reach, so each statement is taken to be this long.
const STATEMENT_BYTES: usize = 16;

/// Text, and what its NUL bytes stand for.
#[derive(Default)]
struct Filled {
    text: Vec<u8>,
    holes: Vec<Hole>,
    /// Where it goes for each of its labels.
    exits: Vec<Label>,
    /// What takes the place of the base pointer.
    stand_in: Option<Reg>,
}

impl<T: Target> Emit<'_, T> {
    pub(crate) fn emit_assembly(
        &mut self,
        asm_use: AsmUse,
        arguments: &[AsmArgument],
        staged: &[Staged],
        allocated: &[Operand],
    ) -> Result<()> {
        let mut operands = allocated.to_vec();
        staged.iter().for_each(|staged| operands.insert(staged.position.into(), staged.operand));
        let (end, has_stand_in) = (self.new_label(), self.needs_stand_in(asm_use.borrowed, arguments));
        let stand_in = has_stand_in.then_some(self.target.registers().frame_pointer);
        let borrowed = asm_use.borrowed | stand_in.map_or(0, Reg::unit);
        let count = arguments.iter().filter(|argument| matches!(argument, AsmArgument::Label(_))).count();
        // The moves of the edge that a label shares with the way on are still to come.
        let exits: Vec<Label> = (1..=count)
            .map(
                |successor| {
                    if self.edge(successor) == self.edge(0) { end } else { self.successor(successor) }
                },
            )
            .collect();
        let has_detours = self.needed_pointers(borrowed) != 0 && !exits.is_empty();
        let detours: Vec<Label> =
            exits.iter().map(|&exit| if has_detours { self.new_label() } else { exit }).collect();

        self.lend_pointers(borrowed, staged, has_stand_in);
        self.emit_filled(
            asm_use.asm,
            arguments,
            &operands,
            Filled { exits: detours.clone(), stand_in, ..Filled::default() },
        )?;
        self.reclaim_pointers(borrowed, staged);
        if has_detours {
            T::jump(self, end);
            for (detour, exit) in detours.into_iter().zip(exits) {
                self.bind(detour);
                if self.marks_targets() {
                    T::mark_landing(self, Landing::Jump);
                }
                self.reclaim_pointers(borrowed, &[]);
                T::jump(self, exit);
            }
        }
        if count != 0 {
            self.bind(end);
        }
        Ok(())
    }

    fn emit_filled(
        &mut self,
        asm: u32,
        arguments: &[AsmArgument],
        operands: &[Operand],
        mut body: Filled,
    ) -> Result<()> {
        let asm = &self.function.asms[asm as usize];
        let statements = template::statements(&asm.template, T::ASM_COMMENT);
        if let Some(log2) = template::alignment(&statements) {
            self.align(log2);
            return Ok(());
        }
        if asm.template.contains(&0) {
            bail!(Invalid, "a NUL byte in the template of inline assembly");
        }
        let mut flags = Filled::default();
        if !statements.is_empty() {
            self.fill(&mut body, &asm.template, asm.intel_dialect, arguments, operands)?;
        }
        for (index, argument) in arguments.iter().enumerate() {
            if let AsmArgument::Register { flag: Some(lines), .. } = argument {
                flags.text.push(b'\n');
                self.fill(&mut flags, lines.as_bytes(), false, &arguments[index..], operands)?;
            }
        }
        if body.text.is_empty() && flags.text.is_empty() {
            return Ok(());
        }
        let [before, after] = T::asm_context(asm.intel_dialect);
        if T::ASM_COMMENT == "#" {
            body.text = subzero_assembler::respell(&body.text);
        }
        let text = [before.as_bytes(), b"\n", &body.text, b"\n", after.as_bytes(), &flags.text].concat();
        let statements = template::statements(&[body.text, flags.text].concat(), T::ASM_COMMENT);
        if self.platform.assembler.built_in.is_some() && !self.code.listing.enabled {
            let is_self_contained =
                T::SPLICES_ASM && template::is_self_contained(&statements, self.target.registers());
            self.splice(Template { text, holes: body.holes, is_self_contained });
            return Ok(());
        }
        let (offset, listing) = (self.code.offset(), &mut self.code.listing);
        if listing.enabled {
            listing.lines.push((offset, Span::append(&mut listing.text, text)));
            listing.holes.extend(body.holes);
        }
        self.code.needs_assembler = true;
        let bytes = &mut self.code.bytes;
        bytes.resize(bytes.len() + STATEMENT_BYTES * statements.len().max(1), 0);
        // An encoder that revises its last instructions does not look back past a label.
        self.label_here();
        Ok(())
    }

    fn fill(
        &mut self,
        filled: &mut Filled,
        template: &[u8],
        is_intel: bool,
        arguments: &[AsmArgument],
        operands: &[Operand],
    ) -> Result<()> {
        for piece in template::pieces(template, is_intel)? {
            match piece {
                Piece::Text(text) => filled.text.extend_from_slice(text),
                Piece::PrivatePrefix => filled.text.extend(self.platform.private_prefix.bytes()),
                Piece::Unique => filled
                    .text
                    .extend(format!("{}0{:07}", self.function.index + 1, self.code.offset()).bytes()),
                Piece::Operand { number, modifier } => {
                    let argument = arguments
                        .get(number)
                        .ok_or_else(|| error!(Invalid, "inline assembly has no operand {number}"))?;
                    let operand = self.locate(*argument, operands, filled)?;
                    let is_label = matches!(filled.holes.last(), Some(Hole::Label(_)));
                    let text = match (operand, modifier) {
                        // As in LLVM, a label is bare with any modifier.
                        (AsmOperand::Name { .. }, _) if is_label => Some("\0".to_owned()),
                        (AsmOperand::Integer(value), Some('c')) => Some(value.to_string()),
                        (AsmOperand::Integer(value), Some('n')) => Some(value.wrapping_neg().to_string()),
                        (AsmOperand::Name { offset: 0 }, Some('c' | 'l')) => Some("\0".to_owned()),
                        (AsmOperand::Name { offset }, Some('c')) => Some(format!("\0{offset:+}")),
                        _ => self.target.asm_operand(operand, modifier, is_intel),
                    };
                    let spelling =
                        modifier.map_or_else(|| number.to_string(), |letter| format!("{number}:{letter}"));
                    filled.text.extend(
                        text.ok_or_else(|| error!(Unsupported, "`${{{spelling}}}` in inline assembly"))?
                            .bytes(),
                    );
                }
            }
        }
        Ok(())
    }

    fn locate(&self, argument: AsmArgument, operands: &[Operand], filled: &mut Filled) -> Result<AsmOperand> {
        let memory =
            |(base, offset): (Reg, i32), more: i32| AsmOperand::Memory { base, offset: offset + more };
        let Filled { holes, exits, stand_in, .. } = filled;
        let mut name = |hole, offset| {
            holes.push(hole);
            AsmOperand::Name { offset }
        };
        Ok(match argument {
            AsmArgument::Register { operand, parts, ty, .. } => {
                let first = operands[operand as usize];
                let next = if parts > 1 { operands[operand as usize + 1].reg } else { Reg::NONE };
                AsmOperand::Register { reg: first.reg, ty, next }
            }
            AsmArgument::Pointer(operand) => memory((operands[operand as usize].reg, 0), 0),
            AsmArgument::Spilled(operand) => memory(self.spill_slot(operands[operand as usize].value), 0),
            AsmArgument::Frame(slot) => {
                let (base, offset) = self.slot(self.function[slot].slot());
                memory((stand_in.unwrap_or(base), offset), self.function[slot].bits() as i32)
            }
            AsmArgument::Label(successor) => name(Hole::Label(exits[successor as usize - 1].0), 0),
            AsmArgument::Constant(value) => match self.function[value] {
                inst if inst.op == Op::Global => {
                    name(Hole::Name(self.referent(inst.symbol())), inst.bits() as i64)
                }
                inst if inst.op == Op::BlockAddress => {
                    name(Hole::Label(self.block_address(inst.label()).0), 0)
                }
                inst => AsmOperand::Integer(if inst.ty.bits() == 1 {
                    inst.bits() as i64
                } else {
                    inst.ty.signed(inst.bits())
                }),
            },
            AsmArgument::Stacked(depth) => AsmOperand::Stacked(depth),
            AsmArgument::Unseen => bail!(Internal, "an empty template of inline assembly names an operand"),
        })
    }
}

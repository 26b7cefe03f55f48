//! What a target is: the traits that it implements.

use crate::backend::emit::{Bundles, Emit, Label, LabelUse, Landing};
use crate::backend::select::Select;
use crate::ir::{Function, Hooks, Inst, Type, Value};
use crate::machine::{
    AsmConstraint, AsmOperand, Class, Code, Convention, Frame, Legality, Mir, Operand, Part, PatchTarget,
    Place, Reg, RegisterFile, Units, Usage,
};

/// A machine, with one set of features.
///
/// A target writes its selector as methods of `Select<'_, Self>` and its encoder as methods of
/// `Emit<'_, Self>`; [`forward_to_methods`] writes the functions here that only call those.
pub trait Target: Legality + Abi + AsmDialect + Send + Sized + 'static {
    /// What a machine instruction does. Its values are not here, but in its operands. Keep it small.
    type Instruction: Copy + Send + std::fmt::Debug;
    type LabelUse: LabelUse;
    /// What the target remembers during one function, from selection to emission.
    type State: Default + Send;

    fn registers(&self) -> &'static RegisterFile;

    /// The DWARF number of a register that holds a value of `class`, if a debugger can find it there.
    fn dwarf_register(&self, reg: Reg, class: Class) -> Option<u16>;

    /// The units that the features keep from the allocator. They are not saved either.
    fn fixed_registers(&self) -> Units {
        0
    }

    /// Whether it confines the code of a module with `ModuleFlags::SANDBOXED`.
    fn has_sandbox(&self) -> bool {
        false
    }

    /// What its sandbox has, if any.
    const BUNDLES: Option<Bundles> = None;

    /// The class of a legal type.
    fn class(&self, ty: Type) -> Class;

    /// The log2 of the alignment for what may be the memory of C's `alloca`, given the one that the IR states.
    fn alloca_align_log2(stated: u8) -> u8 {
        stated
    }

    // Selection.

    /// Whether [`Target::materialize`] can make this floating value (a `Const`, `WideConst`, `Undef`, `Global`,
    /// `BlockAddress` or `Slot`) with no register but its destination and reserved ones. Any other is given
    /// to [`Target::select`] afresh before each instruction that reads it, which must keep the flags.
    fn rematerializes(_select: &Select<Self>, _constant: &Inst) -> bool {
        true
    }

    /// Selects `inst`, which defines `value`. Shared code handles phis, `Freeze`, `Jump`, `Invoke`, `AsmGoto`,
    /// `Unreachable`, `LandingPad`, `TypeId`, calls of inline assembly, and a `Bitcast` within one class.
    fn select(select: &mut Select<Self>, value: Value, inst: &Inst);

    /// Selects `call` as a jump, in place of the return after it; or returns false with nothing selected.
    /// Shared code has checked that the arguments fit, and that the caller's results are the callee's.
    fn select_tail_call(select: &mut Select<Self>, call: &Inst) -> bool;

    /// Selects what runs first, such as saving variadic registers. It is called last.
    fn select_entry(select: &mut Select<Self>);

    /// Copies a large by-value argument without a call. Both addresses are aligned to `align`.
    fn select_block_copy(select: &mut Select<Self>, to: Value, from: Value, bytes: u32, align: u32);

    /// Looks over the whole of what was selected, before the frame takes its registers.
    fn finish_selection(&self, _state: &mut Self::State, _mir: &mut Mir, _frame: &mut Frame) {}

    // Emission.

    /// Sets the fields of `frame` that are marked as the target's, and may add to `frame.saved`.
    fn size_frame(&self, state: &Self::State, frame: &mut Frame);

    /// Emits, without text, one instruction that does nothing and is as long as the JIT's jump.
    fn leave_room_for_jump(emit: &mut Emit<Self>) {
        Self::pad(emit.code, 1 << Self::INSTRUCTION_ALIGN);
    }

    /// Emits what must be at the function's very start, before the prologue.
    fn begin_function(_emit: &mut Emit<Self>) {}

    /// Emits what [`Hooks::attribute_for_x86`] asks for at the function's start, or returns false.
    fn emit_hooks(_emit: &mut Emit<Self>, _hooks: &Hooks) -> bool {
        false
    }

    /// Emits what runs first where the unwinder lands, before any move or reload. It may run twice.
    fn begin_landing_pad(_emit: &mut Emit<Self>) {}

    /// Emits the prologue of funclet number `index`, on a target that has a platform with them.
    fn begin_funclet(_emit: &mut Emit<Self>, _index: u32, _pad: &crate::ir::Pad) {}

    /// Saves registers and moves the stack pointer as `emit.frame` says, with unwind rows. It may run in a
    /// later block than the first, so it must keep every allocatable register.
    fn prologue(emit: &mut Emit<Self>);

    /// Encodes an instruction whose operands have their registers. One that leaves the function first asks
    /// [`Emit::leave_frame`]. A two-way branch asks [`Emit::conditional`].
    fn encode(emit: &mut Emit<Self>, inst: &Self::Instruction, operands: &[Operand]);

    /// Like the next three, it keeps the condition flags and uses no other allocatable register.
    fn copy(emit: &mut Emit<Self>, class: Class, to: Reg, from: Reg);

    /// The offset may be of any size, and aligned only as far as the stack is.
    fn reload(emit: &mut Emit<Self>, class: Class, to: Reg, base: Reg, offset: i32);

    fn spill(emit: &mut Emit<Self>, class: Class, from: Reg, base: Reg, offset: i32);

    /// Makes a constant that [`Target::rematerializes`]. It may change the flags unless `keep_flags`.
    fn materialize(emit: &mut Emit<Self>, to: Reg, constant: &Inst, keep_flags: bool);

    fn jump(emit: &mut Emit<Self>, label: Label);

    /// Marks where an indirect jump, a jump table or the unwinder lands, or the function's start
    /// (`Landing::Call`), in a function with `MARK_BRANCH_TARGETS`.
    fn mark_landing(_emit: &mut Emit<Self>, _landing: Landing) {}

    /// `None` if the target has no stack maps. If it has, its encoder must write a call with `CallFlags::SAFEPOINT` through
    /// [`Emit::mapped_call`].
    const STACK_MAPS: Option<StackMapping<Self>> = None;

    /// Whether each exit clears what [`Emit::cleared`] says.
    const CLEARS_REGISTERS: bool = false;

    /// Pushes an input of inline assembly that is [`AsmConstraint::Stacked`].
    fn asm_push(_select: &mut Select<Self>, _value: Value) {}

    /// Pops that stack, into `value` if there is one.
    fn asm_pop(_select: &mut Select<Self>, _value: Option<Value>) {}

    /// The log2 of the alignment of functions, and of the tops of hot loops, at `-O2`.
    const PREFERRED_ALIGN: (u8, u8);
    /// Whether the processor can run the padding before a loop.
    fn aligns_loops(&self) -> bool {
        true
    }
    /// The log2 of the alignment that every instruction needs.
    const INSTRUCTION_ALIGN: u8;

    /// Appends `bytes` bytes that do nothing when run, without text.
    fn pad(code: &mut Code, bytes: u32);
}

/// What stack maps need to know of a target.
pub struct StackMapping<T: Target> {
    /// The allocatable units that code patched in may destroy.
    pub scratch: Units,
    pub dwarf: fn(Reg) -> u16,
    /// Writes a call, in the form that LLVM's has.
    pub call: fn(&mut Emit<T>, PatchTarget),
}

/// Within an `impl Target`: the functions that are methods of the target's selector and encoder.
macro_rules! forward_to_methods {
    () => {
        #[inline]
        fn select(select: &mut Select<Self>, value: Value, inst: &Inst) {
            select.select(value, inst);
        }

        fn select_tail_call(select: &mut Select<Self>, call: &Inst) -> bool {
            select.tail_call(call)
        }

        fn select_entry(select: &mut Select<Self>) {
            select.entry();
        }

        fn select_block_copy(select: &mut Select<Self>, to: Value, from: Value, bytes: u32, align: u32) {
            select.block_copy(to, from, bytes, align);
        }

        fn prologue(emit: &mut Emit<Self>) {
            emit.prologue();
        }

        #[inline(always)]
        fn encode(emit: &mut Emit<Self>, inst: &Self::Instruction, operands: &[Operand]) {
            emit.encode(inst, operands);
        }

        #[inline]
        fn materialize(emit: &mut Emit<Self>, to: Reg, constant: &Inst, keep_flags: bool) {
            emit.materialize(to, constant, keep_flags);
        }
    };
}
pub(crate) use forward_to_methods;

/// How a machine applies a [`Convention`].
pub trait Abi {
    /// Appends the place of each argument of a call, or each parameter of a definition.
    fn place_arguments(&self, convention: &Convention, arguments: &[Part], places: &mut Vec<Place>) -> Usage;

    /// Appends the place of each part of a result: a register, a slot or words in registers.
    fn place_results(&self, convention: &Convention, parts: &[Part], places: &mut Vec<Place>) {
        let mut usage = Usage::default();
        places.extend(parts.iter().filter_map(|&(ty, _)| usage.take_register(&convention.results, ty)));
    }

    /// Whether the float registers that conventions name exist.
    fn has_float_registers(&self) -> bool {
        true
    }

    /// The register of word number `index` of a [`Place::Words`].
    fn word_register(first: Reg, index: u32) -> Reg {
        Reg(first.0 + index as u8)
    }
}

/// The constraints and syntax of inline assembly. With the defaults, a target takes only empty templates.
pub trait AsmDialect {
    /// What starts a comment anywhere in a line.
    const ASM_COMMENT: &str = "#";
    /// Whether an instruction has the same bytes whatever directives precede it.
    const SPLICES_ASM: bool = false;
    /// Whether every instruction takes a memory operand at any offset from a register.
    const ASM_TAKES_OFFSETS: bool = true;
    /// If an operand of two words needs neighbouring registers: the first of each pair that it may take.
    const ASM_PAIRS: &[Reg] = &[];

    /// What `code` asks of part number `part` of an operand, if that part has type `ty`. The code is a letter
    /// or two, or a name in braces. Shared code knows `i`, `n`, `s`, `m`, `o`, `V`, `g` and `X`.
    fn asm_constraint(&self, _code: &str, _ty: Type, _part: usize) -> Option<AsmConstraint> {
        None
    }

    /// Whether `value` is in the range of `code`, which asks for an immediate.
    fn asm_admits(&self, _code: &str, _value: i64) -> bool {
        true
    }

    /// The units of a clobber whose name is not in the register file: none for one that is never allocated.
    fn asm_clobber(&self, _name: &str) -> Option<Units> {
        None
    }

    /// How a template prints an operand. Shared code knows the modifiers `c`, `n` and `l` of constants.
    fn asm_operand(&self, _operand: AsmOperand, _modifier: Option<char>, _is_intel: bool) -> Option<String> {
        None
    }

    /// The directives before and after a template.
    fn asm_context(_is_intel: bool) -> [&'static str; 2] {
        ["", ""]
    }
}

/// The type information that a floating value names in a landing pad.
pub fn type_information(function: &Function, value: Value) -> Option<crate::ir::SymbolId> {
    let inst = &function[value];
    (inst.op == crate::ir::Op::Global).then(|| inst.symbol())
}

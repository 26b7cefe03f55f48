//! Cranelift's side. It keeps its contexts from one function to the next, and its verifier is off.

use cranelift_codegen::Context;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{AbiParam, Block, FuncRef, InstBuilder, MemFlagsData, TrapCode, Value};
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext, Variable};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{FuncId, Linkage, Module, default_libcall_names};

use crate::program::{self, Builder, Case, Function, Helper, Operator};

pub struct Cranelift {
    isa: OwnedTargetIsa,
    module: JITModule,
    context: Context,
    builder_context: FunctionBuilderContext,
    scramble: FuncId,
}

impl Cranelift {
    pub fn new(level: &str, allocator: &str) -> Self {
        let mut flags = settings::builder();
        for (name, value) in
            [("opt_level", level), ("regalloc_algorithm", allocator), ("enable_verifier", "false")]
        {
            flags.set(name, value).unwrap();
        }
        let isa = cranelift_native::builder().unwrap().finish(settings::Flags::new(flags)).unwrap();
        let (module, scramble) = new_module(isa.clone());
        Self {
            context: module.make_context(),
            builder_context: FunctionBuilderContext::new(),
            isa,
            module,
            scramble,
        }
    }
}

/// An empty module, and its import of `scramble`.
fn new_module(isa: OwnedTargetIsa) -> (JITModule, FuncId) {
    let mut builder = JITBuilder::with_isa(isa, default_libcall_names());
    builder.symbol("scramble", program::scramble as *const u8);
    let mut module = JITModule::new(builder);
    let mut signature = module.make_signature();
    signature.params.push(AbiParam::new(I64));
    signature.returns.push(AbiParam::new(I64));
    let scramble = module.declare_function("scramble", Linkage::Import, &signature).unwrap();
    (module, scramble)
}

impl crate::Compiler for Cranelift {
    fn compile(&mut self, name: &str, case: Case) -> Function {
        let Self { module, context, builder_context, scramble, .. } = self;
        let mut ids = Vec::new();
        for &helper in case.functions() {
            context.func.signature.params.extend([AbiParam::new(I64); 2]);
            context.func.signature.returns.push(AbiParam::new(I64));
            let id = match helper {
                Some(_) => module.declare_anonymous_function(&context.func.signature).unwrap(),
                None => module.declare_function(name, Linkage::Export, &context.func.signature).unwrap(),
            };
            let helpers = ids.iter().map(|&id| module.declare_func_in_func(id, &mut context.func)).collect();
            let scramble = module.declare_func_in_func(*scramble, &mut context.func);
            let mut f = FunctionBuilder::new(&mut context.func, builder_context);
            let entry = f.create_block();
            f.append_block_params_for_function_params(entry);
            f.switch_to_block(entry);
            let mut adapter = Adapter { f, entry, scramble, helpers };
            case.build(&mut adapter, helper);
            adapter.f.seal_all_blocks();
            adapter.f.finalize(module.target_config());
            module.define_function(id, context).unwrap();
            module.clear_context(context);
            ids.push(id);
        }
        module.finalize_definitions().unwrap();
        // SAFETY: this is its signature, and the module keeps it until `free`.
        unsafe {
            std::mem::transmute::<*const u8, Function>(module.get_finalized_function(ids[ids.len() - 1]))
        }
    }

    fn free(&mut self) {
        let (module, scramble) = new_module(self.isa.clone());
        self.scramble = scramble;
        // SAFETY: none of its code is running, or is called again.
        unsafe { std::mem::replace(&mut self.module, module).free_memory() };
    }
}

struct Adapter<'a> {
    f: FunctionBuilder<'a>,
    entry: Block,
    scramble: FuncRef,
    helpers: Vec<FuncRef>,
}

impl Builder for Adapter<'_> {
    type Value = Value;
    type Block = Block;
    type Variable = Variable;

    fn parameter(&mut self, index: usize) -> Value {
        self.f.block_params(self.entry)[index]
    }

    fn constant(&mut self, number: i64) -> Value {
        self.f.ins().iconst(I64, number)
    }

    fn binary(&mut self, operator: Operator, a: Value, b: Value) -> Value {
        match operator {
            Operator::Add => self.f.ins().iadd(a, b),
            Operator::Sub => self.f.ins().isub(a, b),
            Operator::Mul => self.f.ins().imul(a, b),
            Operator::And => self.f.ins().band(a, b),
            Operator::Xor => self.f.ins().bxor(a, b),
            Operator::ShiftRight => self.f.ins().ushr(a, b),
        }
    }

    fn variable(&mut self, value: Value) -> Variable {
        let variable = self.f.declare_var(I64);
        self.f.def_var(variable, value);
        variable
    }

    fn get(&mut self, variable: Variable) -> Value {
        self.f.use_var(variable)
    }

    fn set(&mut self, variable: Variable, value: Value) {
        self.f.def_var(variable, value);
    }

    fn element(&mut self, table: Value, index: Value) -> Value {
        let shift = self.constant(size_of::<i64>().ilog2().into());
        let offset = self.f.ins().ishl(index, shift);
        self.f.ins().iadd(table, offset)
    }

    fn load(&mut self, address: Value) -> Value {
        self.f.ins().load(I64, MemFlagsData::trusted(), address, 0)
    }

    fn store(&mut self, address: Value, value: Value) {
        self.f.ins().store(MemFlagsData::trusted(), value, address, 0);
    }

    fn call(&mut self, argument: Value) -> Value {
        let call = self.f.ins().call(self.scramble, &[argument]);
        self.f.inst_results(call)[0]
    }

    fn call_helper(&mut self, helper: Helper, table: Value, argument: Value) -> Value {
        let call = self.f.ins().call(self.helpers[helper as usize], &[table, argument]);
        self.f.inst_results(call)[0]
    }

    fn check_bounds(&mut self, index: Value, len: Value) {
        let is_outside = self.f.ins().icmp(IntCC::UnsignedGreaterThanOrEqual, index, len);
        self.f.ins().trapnz(is_outside, TrapCode::HEAP_OUT_OF_BOUNDS);
    }

    fn new_block(&mut self) -> Block {
        self.f.create_block()
    }

    fn switch_to(&mut self, block: Block) {
        self.f.switch_to_block(block);
    }

    fn jump(&mut self, to: Block) {
        self.f.ins().jump(to, &[]);
    }

    fn branch_if_less(&mut self, a: Value, b: Value, then: Block, otherwise: Block) {
        let is_less = self.f.ins().icmp(IntCC::SignedLessThan, a, b);
        self.f.ins().brif(is_less, then, &[], otherwise, &[]);
    }

    fn ret(&mut self, value: Value) {
        self.f.ins().return_(&[value]);
    }
}

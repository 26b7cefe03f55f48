//! Structured control flow, and exceptions.
//!
//! A call within a `try_table` comes back whether or not it throws, so a handler is an ordinary label. Elsewhere an
//! exception goes straight to the innermost such call, and costs the functions in between nothing.

use subzero_image::wasm::{Kind, Reason, SLOT_BYTES, Service, Shared};
use wasmparser::{BlockType, BrTable, Catch, TryTable};

use super::body::Body;
use super::graph::Label;
use crate::ir::{CallFlags, Inst, IntCond, Op, Type};
use crate::support::Span;

/// A construct that has begun and not ended.
pub struct Frame {
    construct: Construct,
    /// Where a branch to it goes, and with how many operands.
    label: Label,
    arity: usize,
    /// The operands below its own.
    height: usize,
}

enum Construct {
    Function,
    /// Also an `if` after its `else`.
    Block,
    Loop,
    If {
        otherwise: Label,
        parameters: usize,
    },
    Try {
        handler: Label,
        outer: Option<Label>,
        catches: Vec<Catch>,
    },
}

impl Body<'_> {
    /// How many parameters and results a construct has, unless it cannot be reached.
    #[inline]
    fn counts(&mut self, ty: BlockType) -> Option<(usize, usize)> {
        self.skipped += u32::from(!self.is_reachable);
        self.is_reachable.then(|| match ty {
            BlockType::Empty => (0, 0),
            BlockType::Type(_) => (0, 1),
            BlockType::FuncType(index) => {
                let signature = &self.wasm.signatures[index as usize];
                (signature.parameters.len(), signature.results.len())
            }
        })
    }

    #[inline]
    fn push_frame(&mut self, construct: Construct, (parameters, arity): (usize, usize)) {
        let (label, height) = (self.graph.add_label(), self.stack.len() - parameters);
        self.frames.push(Frame { construct, label, arity, height });
    }

    pub fn begin_function(&mut self, results: usize) {
        self.push_frame(Construct::Function, (0, results));
    }

    pub fn begin_block(&mut self, ty: BlockType) {
        if let Some(counts) = self.counts(ty) {
            self.push_frame(Construct::Block, counts);
        }
    }

    pub fn begin_loop(&mut self, ty: BlockType) {
        let Some((arity, _)) = self.counts(ty) else { return };
        let height = self.stack.len() - arity;
        let label = self.graph.begin_loop(&mut self.stack[height..]);
        self.memories.forget_extent();
        self.frames.push(Frame { construct: Construct::Loop, label, arity, height });
    }

    pub fn begin_if(&mut self, ty: BlockType) {
        let Some((parameters, results)) = self.counts(ty) else { return };
        let (condition, otherwise) = (self.pop_condition(), self.graph.add_label());
        self.graph.arrive(otherwise, &self.stack[self.stack.len() - parameters..]);
        self.graph.branch(condition, false, otherwise, false);
        self.push_frame(Construct::If { otherwise, parameters }, (parameters, results));
    }

    pub fn begin_try(&mut self, TryTable { ty, catches }: TryTable) {
        let Some(counts) = self.counts(ty) else { return };
        let handler = self.graph.add_label();
        let outer = self.handler.replace(handler);
        self.push_frame(Construct::Try { handler, outer, catches }, counts);
    }

    pub fn begin_else(&mut self) {
        if self.skipped == 0
            && let Some(frame) = self.frames.pop()
            && let Construct::If { otherwise, parameters } = frame.construct
        {
            self.leave(&frame);
            self.enter(otherwise, parameters);
            self.frames.push(Frame { construct: Construct::Block, ..frame });
        }
    }

    pub fn end(&mut self) {
        if self.skipped != 0 {
            return self.skipped -= 1;
        }
        let frame = self.frames.pop().expect("validation has seen the construct begin");
        match frame.construct {
            Construct::Loop => return self.graph.end_loop(),
            Construct::If { otherwise, parameters } => {
                self.leave(&frame);
                self.enter(otherwise, parameters);
            }
            Construct::Try { handler, outer, ref catches } => {
                self.handler = outer;
                if self.graph.is_reached(handler) {
                    self.leave(&frame);
                    self.enter(handler, 0);
                    self.catch(catches);
                }
            }
            Construct::Function | Construct::Block => {}
        }
        if self.graph.is_reached(frame.label) {
            self.leave(&frame);
            self.enter(frame.label, frame.arity);
        }
        if self.is_reachable && matches!(frame.construct, Construct::Function) {
            self.give_results();
        }
    }

    /// Goes to the end of `frame`, if this place can be reached, and drops its operands.
    fn leave(&mut self, frame: &Frame) {
        if self.is_reachable {
            self.jump_with(frame.label, frame.arity);
        }
        self.stack.truncate(frame.height);
    }

    fn enter(&mut self, label: Label, count: usize) {
        self.graph.enter(label, count, &mut self.stack);
        self.memories.forget_extent();
        self.is_reachable = true;
    }

    fn jump_with(&mut self, label: Label, count: usize) {
        self.graph.jump(label, &self.stack[self.stack.len() - count..]);
        self.is_reachable = false;
    }

    fn frame(&self, depth: u32) -> &Frame {
        &self.frames[self.frames.len() - 1 - depth as usize]
    }

    pub fn jump(&mut self, depth: u32) {
        let &Frame { label, arity, .. } = self.frame(depth);
        self.jump_with(label, arity);
    }

    fn arrive(&mut self, depth: u32) -> Label {
        let &Frame { label, arity, .. } = self.frame(depth);
        self.graph.arrive(label, &self.stack[self.stack.len() - arity..]);
        label
    }

    pub fn branch(&mut self, depth: u32) {
        let (condition, label) = (self.pop_condition(), self.arrive(depth));
        self.graph.branch(condition, true, label, false);
    }

    pub fn switch(&mut self, table: &BrTable) {
        let (index, default) = (self.pop(), self.arrive(table.default()));
        let start = self.graph.function.lists.len();
        self.graph.add_edge(default);
        for (number, depth) in (0..).zip(table.targets().map_while(Result::ok)) {
            let label = self.arrive(depth);
            if label != default {
                let case = self.constant(Type::I32, number);
                self.graph.function.lists.push(case);
                self.graph.add_edge(label);
            }
        }
        let cases = Span::new(start, self.graph.function.lists.len());
        self.graph.terminate(Inst::with_span(Op::Switch, Type::VOID, index.0, cases));
        self.is_reachable = false;
    }

    pub fn throw(&mut self, tag: u32) {
        let signature = &self.wasm.signatures[self.wasm.description.tags[tag as usize] as usize];
        self.serve(Service::Throw, [tag, 0], signature.parameters.len());
        self.raise();
    }

    pub fn throw_reference(&mut self) {
        let exception = self.pop();
        self.trap_if_zero(exception, Reason::NullException);
        let shared = self.shared();
        self.store_field(self.word_of(shared, Shared::Exception as u32), exception);
        self.raise();
    }

    /// Passes the exception in flight on.
    fn raise(&mut self) {
        if let Some(handler) = self.handler {
            return self.jump_with(handler, 0);
        }
        let shared = self.shared();
        let unwind = self.load_word(shared, Shared::Unwind as u32);
        self.call_words(unwind, &[self.context], Type::VOID, CallFlags::NO_RETURN);
        self.graph.terminate(Inst::nullary(Op::Unreachable, Type::VOID));
        self.is_reachable = false;
    }

    /// Goes to `handler` if the call just made has thrown.
    pub fn check_for_exception(&mut self, handler: Label) {
        let shared = self.shared();
        let exception = self.load_word(shared, Shared::Exception as u32);
        let has_thrown = self.compare_with(IntCond::Ne, exception, 0);
        self.graph.arrive(handler, &[]);
        self.graph.branch(has_thrown, true, handler, true);
    }

    /// Gives the exception in flight to the first clause that takes it.
    fn catch(&mut self, catches: &[Catch]) {
        let (shared, height) = (self.shared(), self.stack.len());
        let exception = self.load_word(shared, Shared::Exception as u32);
        for &catch in catches {
            let (tag, depth) = match catch {
                Catch::One { tag, label } | Catch::OneRef { tag, label } => (Some(tag), label),
                Catch::All { label } | Catch::AllRef { label } => (None, label),
            };
            let next = self.graph.add_label();
            if let Some(tag) = tag {
                let (thrown, wanted) =
                    (self.load_word((exception, 0), 0), self.load_word(self.entry(Kind::Tag, tag), 0));
                let differs = self.compare(IntCond::Ne, thrown, wanted);
                self.graph.arrive(next, &[]);
                self.graph.branch(differs, true, next, false);
                let signature = &self.wasm.signatures[self.wasm.description.tags[tag as usize] as usize];
                for (slot, &(ty, _)) in (1..).zip(&signature.parameters) {
                    let value = self.load_field(ty, (exception, slot * SLOT_BYTES as i32));
                    self.stack.push(value);
                }
            }
            if matches!(catch, Catch::OneRef { .. } | Catch::AllRef { .. }) {
                self.stack.push(exception);
            }
            let none = self.constant(self.word, 0);
            self.store_field(self.word_of(shared, Shared::Exception as u32), none);
            self.jump(depth);
            self.stack.truncate(height);
            if tag.is_none() {
                return;
            }
            self.enter(next, 0);
        }
        self.raise();
    }
}

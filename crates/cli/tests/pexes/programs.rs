//! The pexes that the tests run. Each prints the name of any check that fails.

use super::writer::Operator::{Add, SDiv, SRem, Sub, UDiv, URem};
use super::writer::Type::{self, Double, I1, I8, I16, I32, I64, Vector, Void};
use super::writer::{Body, Part, Pexe, Value};

const INFORMATION: Value = Value::Parameter(0);
const SEQUENTIAL: i64 = 6;
const PAGE: i64 = 1 << 16;

/// A pexe, and the body of its `_start`.
struct Program {
    pexe: Pexe,
    body: Body,
    query: Value,
    write: Value,
    /// Room for the results of the runtime's functions.
    out: Value,
}

impl Program {
    fn new() -> Self {
        let mut body = Body::default();
        let size = body.word(128);
        let out = body.alloca(size);
        // The key of the auxiliary vector's first entry follows three words, and two lists with their zeros.
        let (envc, argc) = (body.load(I32, INFORMATION, 4), body.load(I32, INFORMATION, 8));
        let strings = body.binary(Add, envc, argc);
        let past_lists = (0..4).fold(INFORMATION, |sum, _| body.binary(Add, sum, strings));
        let query = body.load(I32, past_lists, 24);
        let mut program = Self { pexe: Pexe::default(), body, query, write: query, out };
        program.write = program.interface::<8>("fdio-0.1")[4];
        program
    }

    fn finish(mut self) -> Vec<u8> {
        self.body.ret(None);
        self.pexe.function("_start", &[Void, I32], Some(self.body));
        self.pexe.to_bytes()
    }

    fn words<const N: usize>(&mut self, numbers: [i64; N]) -> [Value; N] {
        numbers.map(|number| self.body.word(number))
    }

    fn interface<const N: usize>(&mut self, name: &str) -> [Value; N] {
        let (name, size) = (self.pexe.string(&format!("nacl-irt-{name}")), self.body.word(4 * N as i64));
        self.body.call(I32, self.query, &[name, self.out, size]);
        std::array::from_fn(|index| self.body.load(I32, self.out, 4 * index as i64))
    }

    fn print(&mut self, text: &str) {
        let ([fd, size], text) = (self.words([1, text.len() as i64]), self.pexe.string(text));
        self.body.call(I32, self.write, &[fd, text, size, self.out]);
    }

    fn check_equal(&mut self, name: &str, a: Value, b: Value) {
        let (is_equal, here) = (self.body.equal(a, b), self.body.block());
        self.body.branch(is_equal, here + 2, here + 1);
        self.print(&format!("wrong: {name}\n"));
        self.body.jump(here + 2);
    }

    fn check(&mut self, name: &str, word: Value, expected: i64) {
        let expected = self.body.word(expected);
        self.check_equal(name, word, expected);
    }

    fn check_memory(&mut self, name: &str, base: Value, offset: i64, expected: i64) {
        let word = self.body.load(I32, base, offset);
        self.check(name, word, expected);
    }

    /// Calls a function of the runtime, which must give `error`.
    fn request(&mut self, name: &str, function: Value, arguments: &[Value], error: i64) {
        let result = self.body.call(I32, function, arguments);
        self.check(name, result, error);
    }

    /// Declares an intrinsic, and calls it.
    fn intrinsic(&mut self, name: &'static str, signature: &[Type], arguments: &[Value]) -> Value {
        let callee = self.pexe.function(name, signature, None);
        self.body.call(signature[0], callee, arguments)
    }

    fn addresses(&mut self) {
        let bytes = self.pexe.variable([Part::Zeros(3), Part::Bytes((1..=16).collect()), Part::Zeros(5)]);
        let mut next = Body::default();
        let sum = next.plus(Value::Parameter(0), 1);
        next.ret(Some(sum));
        // Its name must not capture the calls that generated code makes.
        let next = self.pexe.function("fmod", &[I32, I32], Some(next));
        let table =
            self.pexe.variable([Part::Bytes(vec![0]), Part::Address(bytes, -2), Part::Address(next, 0)]);

        self.check_memory("unaligned load", bytes, 3, 0x0403_0201);
        self.check_memory("zeros", bytes, 18, 16);
        let before = self.body.load(I32, table, 1);
        self.check_memory("addend", before, 7, 0x0605_0403);
        let beyond = self.body.plus(before, 0x7000_0000);
        let negative = self.body.plus(beyond, 0x7000_0000);
        self.check_memory("wrapping address", negative, 0x2000_0005, 0x0403_0201);
        let wide = self.body.integer(I64, 0x1122_3344_5566_7788);
        self.body.store(before, 3, wide);
        let loaded = self.body.load(I64, bytes, 1);
        self.check_equal("unaligned i64", loaded, wide);
        let half = self.body.load(I16, bytes, 3);
        let half = self.body.zero_extend(half, I32);
        self.check("unaligned i16", half, 0x5566);
        let pointer = self.body.load(I32, table, 5);
        self.check_equal("address of a function", pointer, next);
        let result = self.body.call(I32, pointer, &[half]);
        self.check("indirect call", result, 0x5567);
    }

    fn control(&mut self) {
        // Sums 60 / byte over a string, with a division in the block that the phis name.
        let (text, [zero, sixty]) = (self.pexe.string("\x01\x02\x03"), self.words([0, 60]));
        let (before, body) = (self.body.block(), &mut self.body);
        body.jump(before + 1);
        let (next_sum, next_cursor) = (body.ahead(5), body.ahead(6));
        let sum = body.phi(I32, &[(before, zero), (before + 1, next_sum)]);
        let cursor = body.phi(I32, &[(before, text), (before + 1, next_cursor)]);
        let byte = body.load(I8, cursor, 0);
        let divisor = body.zero_extend(byte, I32);
        let quotient = body.binary(UDiv, sixty, divisor);
        body.binary(Add, sum, quotient);
        body.plus(cursor, 1);
        let end = body.plus(text, 3);
        let is_done = body.equal(next_cursor, end);
        body.branch(is_done, before + 2, before + 1);

        // The block that runs second comes first, and so uses a value that is defined later.
        let (negated, here) = (body.binary(Sub, zero, next_sum), body.block());
        body.switch(negated, here + 3, &[(110, here + 3), (-110, here + 2)]);
        let later = body.ahead(1);
        body.announce(later, I32);
        let result = body.plus(later, 1);
        body.jump(here + 4);
        body.plus(next_sum, 5);
        body.jump(here + 1);
        body.jump(here + 4);
        let merged = body.phi(I32, &[(here + 1, result), (here + 3, self.out)]);
        self.check("loop, switch and forward reference", merged, 116);
    }

    fn arithmetic(&mut self) {
        let [a, b] = [47.0, 10.0].map(|number| self.body.double(number));
        let remainder = self.body.binary(SRem, a, b);
        let square = self.body.binary(Add, remainder, b);
        let root = self.intrinsic("llvm.sqrt.f64", &[Double, Double], &[square]);
        let root = self.body.double_to_word(root);
        self.check("frem and sqrt", root, 4);
        let no = self.body.integer(I1, 0);
        let zeros = self.intrinsic("llvm.ctlz.i32", &[I32, I32, I1], &[root, no]);
        let swapped = self.intrinsic("llvm.bswap.i32", &[I32, I32], &[zeros]);
        self.check("ctlz and bswap", swapped, 29 << 24);

        let lanes = self.pexe.variable([Part::Bytes([10u32, 20, 30, 40].map(u32::to_le_bytes).concat())]);
        let (loaded, mut divisors) = (self.body.load(Vector, lanes, 0), self.body.undef(Vector));
        for (lane, divisor) in (0..).zip(self.words([10, 3, 7, 40])) {
            divisors = self.body.insert(divisors, divisor, lane);
        }
        let (quotients, same) = (self.body.binary(SDiv, loaded, divisors), self.body.equal(loaded, divisors));
        let chosen = self.body.select(same, loaded, quotients);
        for (lane, expected) in (0..).zip([10, 6, 4, 40]) {
            let found = self.body.extract(chosen, lane);
            self.check("vector", found, expected);
        }
    }

    fn stack(&mut self) {
        let saved = self.intrinsic("llvm.stacksave", &[I32], &[]);
        let argc = self.body.load(I32, INFORMATION, 8);
        let size = self.body.plus(argc, 99);
        let buffer = self.body.alloca(size);
        let ([one, four], no, byte) =
            (self.words([1, 4]), self.body.integer(I1, 0), self.body.integer(I8, 7));
        self.intrinsic(
            "llvm.memset.p0i8.i32",
            &[Void, I32, I8, I32, I32, I1],
            &[buffer, byte, size, one, no],
        );
        let (text, copying) = (self.pexe.string("abcd"), [Void, I32, I32, I32, I32, I1]);
        self.intrinsic("llvm.memcpy.p0i8.p0i8.i32", &copying, &[buffer, text, four, one, no]);
        let shifted = self.body.plus(buffer, 1);
        self.intrinsic("llvm.memmove.p0i8.p0i8.i32", &copying, &[shifted, buffer, four, one, no]);
        self.check_memory("memset, memcpy and memmove", buffer, 2, 0x0764_6362);
        self.intrinsic("llvm.stackrestore", &[Void, I32], &[saved]);
        let again = self.body.alloca(size);
        self.check_equal("stackrestore", again, buffer);

        let place = self.pexe.variable([Part::Zeros(1024)]);
        let (arrival, here) = (self.intrinsic("llvm.nacl.setjmp", &[I32, I32], &[place]), self.body.block());
        self.body.switch(arrival, here + 2, &[(0, here + 1)]);
        self.intrinsic("llvm.nacl.longjmp", &[Void, I32, I32], &[place, four]);
        self.body.unreachable();
        self.check("longjmp", arrival, 4);
    }

    fn atomics(&mut self) {
        let (cell, [order, twelve, ten, four]) =
            (self.pexe.variable([Part::Zeros(4)]), self.words([SEQUENTIAL, 12, 10, 4]));
        self.intrinsic("llvm.nacl.atomic.store.i32", &[Void, I32, I32, I32], &[twelve, cell, order]);
        let modify = self.pexe.function("llvm.nacl.atomic.rmw.i32", &[I32; 5], None);
        // Each of add, sub, or, and, xor and exchange gives what the one before has left.
        for (operation, old) in (1..).zip([12, 22, 12, 14, 10, 0]) {
            let operation = self.body.word(operation);
            let found = self.body.call(I32, modify, &[operation, cell, ten, order]);
            self.check("atomic.rmw", found, old);
        }
        let old = self.intrinsic("llvm.nacl.atomic.cmpxchg.i32", &[I32; 6], &[cell, ten, four, order, order]);
        self.check("atomic.cmpxchg", old, 10);
        self.intrinsic("llvm.nacl.atomic.fence", &[Void, I32], &[order]);
        self.intrinsic("llvm.nacl.atomic.fence.all", &[Void], &[]);
        let new = self.intrinsic("llvm.nacl.atomic.load.i32", &[I32; 3], &[cell, order]);
        self.check("atomic.load", new, 4);
        let is_free = self.intrinsic("llvm.nacl.atomic.is.lock.free", &[I1, I32, I32], &[four, cell]);
        let is_free = self.body.zero_extend(is_free, I32);
        self.check("atomic.is.lock.free", is_free, 1);
    }

    fn files(&mut self) {
        const CREATE_TO_READ_AND_WRITE: i64 = 0o102;
        const SIZE_IN_STAT: i64 = 40;
        let [open, stat, mkdir, rmdir, ..] = self.interface::<16>("dev-filename-0.3");
        let [close, _, _, read, write, seek, _, getdents] = self.interface("fdio-0.1");
        let [folder, path, text] = ["folder", "folder/file", "contents"].map(|text| self.pexe.string(text));
        let ([flags, mode, zero, eight, room], out) =
            (self.words([CREATE_TO_READ_AND_WRITE, 0o700, 0, 8, 128]), self.out);
        self.request("ENOENT", open, &[path, zero, zero, out], 2);
        self.request("mkdir", mkdir, &[folder, mode], 0);
        self.request("open a folder", open, &[folder, zero, zero, out], 0);
        let (listing, entries) = (self.body.load(I32, out, 0), self.pexe.variable([Part::Zeros(128)]));
        self.request("getdents", getdents, &[listing, entries, room, out], 0);
        let initial = self.body.load(I8, entries, 18);
        let initial = self.body.zero_extend(initial, I32);
        self.check("name of an entry", initial, b'.'.into());
        self.request("open", open, &[path, flags, mode, out], 0);
        let (fd, position) = (self.body.load(I32, out, 0), self.body.integer(I64, 4));
        self.request("write", write, &[fd, text, eight, out], 0);
        self.request("seek", seek, &[fd, position, zero, out], 0);
        self.request("read", read, &[fd, entries, eight, out], 0);
        self.check_memory("bytes read", entries, 0, i32::from_le_bytes(*b"ents").into());
        self.request("close", close, &[fd], 0);
        self.request("stat", stat, &[path, out], 0);
        self.check_memory("size of the file", out, SIZE_IN_STAT, 8);
        self.request("ENOTEMPTY", rmdir, &[folder], 39);
    }

    fn threads(&mut self) {
        const PRIVATE_ANONYMOUS: i64 = 0x22;
        let [map, unmap, _] = self.interface("memory-0.3");
        let [set_pointer, _] = self.interface("tls-0.1");
        let [create, exit, _] = self.interface("thread-0.1");
        let [wait, _] = self.interface("futex-0.1");
        let [size, protection, flags, no_file, zero, one] =
            self.words([2 * PAGE, 3, PRIVATE_ANONYMOUS, -1, 0, 1]);
        let (offset, out) = (self.body.integer(I64, 0), self.out);
        self.request("mmap", map, &[out, size, protection, flags, no_file, offset], 0);
        let memory = self.body.load(I32, out, 0);
        self.request("tls_init", set_pointer, &[out], 0);

        // The thread's pointer leads to its flag, the function that ends it, and room for the address of a local.
        let own_pointer = self.pexe.function("llvm.nacl.read.tp", &[I32], None);
        let mut thread = Body::default();
        let four = thread.word(4);
        let (local, shared) = (thread.alloca(four), thread.call(I32, own_pointer, &[]));
        thread.store(shared, 8, local);
        let end = thread.load(I32, shared, 4);
        thread.call(Void, end, &[shared]);
        thread.unreachable();
        let thread = self.pexe.function("", &[Void], Some(thread));
        self.body.store(memory, 0, one);
        self.body.store(memory, 4, exit);
        let long_ago = self.pexe.variable([Part::Zeros(16)]);
        self.request("ETIMEDOUT", wait, &[memory, one, long_ago], 110);
        let top = self.body.plus(memory, 2 * PAGE);
        self.request("thread_create", create, &[thread, top, memory], 0);
        let here = self.body.block();
        self.body.jump(here + 1);
        let error = self.body.call(I32, wait, &[memory, one, long_ago]);
        // EAGAIN says that the flag has changed.
        self.body.switch(error, here + 1, &[(11, here + 2)]);

        let local = self.body.load(I32, memory, 8);
        let (depth, page) = (self.body.binary(Sub, top, local), self.body.word(PAGE));
        let pages = self.body.binary(UDiv, depth, page);
        self.check_equal("the thread's stack", pages, zero);
        let pointer = self.body.call(I32, own_pointer, &[]);
        self.check_equal("read.tp", pointer, out);
        self.request("munmap", unmap, &[memory, size], 0);
    }

    /// Divides by zero in the way that the number of arguments selects, if there are any.
    fn divisions(&mut self) {
        let (argc, here) = (self.body.load(I32, INFORMATION, 8), self.body.block());
        let zeros = self.pexe.variable([Part::Bytes([1u32, 1, 0, 0].map(u32::to_le_bytes).concat())]);
        let cases = Vec::from_iter((0..DIVISIONS as u64).map(|case| (case as i64 + 2, here + 1 + case)));
        self.body.switch(argc, here + 1 + DIVISIONS as u64, &cases);
        for (operator, ty, offset) in [(SDiv, I32, 8), (URem, I64, 8), (UDiv, Vector, 0)] {
            let (dividend, divisor) = (self.body.load(ty, INFORMATION, 0), self.body.load(ty, zeros, offset));
            let result = self.body.binary(operator, dividend, divisor);
            self.body.store(self.out, 0, result);
            self.print("wrong: division by zero\n");
            self.body.ret(None);
        }
    }
}

pub const DIVISIONS: usize = 3;

/// Checks the language and the runtime, then prints `done`. With 1 to [`DIVISIONS`] arguments, it only traps.
pub fn everything(abbreviates: bool) -> Vec<u8> {
    let mut program = Program::new();
    program.pexe.abbreviates = abbreviates;
    program.divisions();
    program.addresses();
    program.control();
    program.arithmetic();
    program.stack();
    program.atomics();
    program.files();
    program.threads();
    program.print("done\n");
    program.finish()
}

/// Prints the first five bytes of its first argument, and exits with `argc`.
pub fn echo() -> Vec<u8> {
    let mut program = Program::new();
    let ([exit, ..], [fd, size]) = (program.interface::<6>("basic-0.1"), program.words([1, 5]));
    let (argc, argument) = (program.body.load(I32, INFORMATION, 8), program.body.load(I32, INFORMATION, 16));
    program.body.call(I32, program.write, &[fd, argument, size, program.out]);
    program.body.call(Void, exit, &[argc]);
    program.finish()
}

pub fn for_a_browser() -> Vec<u8> {
    let mut program = Program::new();
    program.interface::<2>("ppapihook-0.1");
    program.finish()
}

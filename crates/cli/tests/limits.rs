//! Input within the limits translates, and input past them is refused, both within 2 GB.
//!
//! The sizes are such that a cost which grew with their square would exhaust that, or meet the growth limit.

use libtest_mimic::Trial;

use crate::support::{Outcome, RECIPES, Ran, SUBZERO, Workspace, cases, ensure_contains, llvm, on_host};

const ADDRESS_SPACE: &str = "--as=2000000000";

pub fn tests() -> Vec<Trial> {
    on_host(
        "limits",
        cases![
            growth_of_a_function,
            growth_of_a_module,
            growth_from_splats,
            width_of_a_lane,
            checker_on_phis_and_blocks,
            extraction_of_each_member,
            chains_of_insertions,
            insertions_into_one_value,
            chains_of_lanes,
            lanes_by_variable_index,
            zero_in_many_functions,
            constant_in_many_functions,
            whole_aggregates,
            lists_of_aggregates,
            members_without_bytes,
            deep_types,
            deep_types_in_bitcode,
            deep_constants,
            deep_and_shared_metadata,
            widths_of_integers,
            sizes_of_vectors,
            members_of_values,
            sizes_and_alignments,
            numbers_of_parameters,
            doubling_by_inlining,
        ],
    )
}

/// Nothing uses the result, which keeps the later stages quick.
const WIDE_LOAD: &str = "load [60000 x i64], ptr %p\n";

const TOO_LARGE: &str = "expand to more than";
const TOO_DEEP: &str = "nested more than 200 deep";
const MANY: usize = 20_000;
const MILLION: usize = 1_000_000;

fn run_in_bounds(here: &Workspace, input: &str, flags: &[&str]) -> Outcome<Ran> {
    Ran::of(here.command("prlimit").args([ADDRESS_SPACE, SUBZERO, input, "--threads", "0"]).args(flags))
}

fn translate_in_bounds(here: &Workspace, module: String, flags: &[&str]) -> Outcome<Ran> {
    here.write("wide.ll", module)?;
    run_in_bounds(here, "wide.ll", &[&["-Om1"], flags].concat())
}

fn accept(here: &Workspace, module: String) -> Outcome {
    here.write("wide.ll", module)?;
    RECIPES.iter().try_for_each(|recipe| run_in_bounds(here, "wide.ll", &[recipe])?.clean().map(drop))
}

fn refuse(here: &Workspace, module: String, words: &str) -> Outcome {
    ensure_contains(&translate_in_bounds(here, module, &[])?.expect_code(1)?.stderr, words)
}

/// The module for `limit` translates, and that for `beyond` is refused.
fn both_sides(
    here: &Workspace,
    [limit, beyond]: [usize; 2],
    words: &str,
    module: impl Fn(usize) -> String,
) -> Outcome {
    accept(here, module(limit))?;
    refuse(here, module(beyond), words)
}

fn as_bitcode(here: &Workspace, module: String) -> Outcome<Ran> {
    here.write("wide.ll", module)?;
    here.run("prlimit", &["--stack=unlimited", &llvm("llvm-as"), "--disable-verify", "wide.ll"])?;
    run_in_bounds(here, "wide.bc", &[])
}

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|index| line(index) + "\n").collect()
}

fn list(count: usize, item: &str) -> String {
    vec![item; count].join(", ")
}

fn nest(depth: usize, open: &str, core: &str, close: &str) -> String {
    [&open.repeat(depth), core, &close.repeat(depth)].concat()
}

fn function(number: usize, steps: &str) -> String {
    format!("define void @f{number}(ptr %p, i1 %c, i32 %x) {{\nentry:\n{steps}\nret void\n}}\n")
}

/// A function in which `%t` is `ty`, and `%v0` a value of it.
fn with_value(ty: &str, steps: &str) -> String {
    format!("%t = type {ty}\n") + &function(0, &format!("%v0 = load %t, ptr %p\n{steps}"))
}

fn structure(members: usize) -> String {
    format!("{{ {} }}", list(members, "i32"))
}

fn refusal(here: &Workspace, functions: usize, steps: &str) -> Outcome<String> {
    let function = |index| format!("define void @f{index}(ptr %p) {{\n{steps}  ret void\n}}\n");
    Ok(translate_in_bounds(here, (0..functions).map(function).collect(), &[])?.expect_code(1)?.stderr)
}

fn growth_of_a_function(here: &Workspace) -> Outcome {
    let message = refusal(here, 1, &WIDE_LOAD.repeat(1000))?;
    ensure_contains(&message, "`f0`")?;
    ensure_contains(&message, TOO_LARGE)
}

fn growth_of_a_module(here: &Workspace) -> Outcome {
    ensure_contains(&refusal(here, 1000, WIDE_LOAD)?, TOO_LARGE)
}

fn growth_from_splats(here: &Workspace) -> Outcome {
    let step = "%a = load <4096 x i128>, ptr %p\nxor <4096 x i128> %a, splat (i128 5)\n";
    ensure_contains(&refusal(here, 1000, step)?, TOO_LARGE)
}

fn width_of_a_lane(here: &Workspace) -> Outcome {
    let step =
        "%a = load <2 x i40000>, ptr %p\n%i = load i32, ptr %p\nextractelement <2 x i40000> %a, i32 %i\n";
    ensure_contains(&refusal(here, 1, step)?, "very large type <2 x i40000>")
}

/// Many phis of one argument, whose slots then live through many blocks.
fn checker_on_phis_and_blocks(here: &Workspace) -> Outcome {
    let ty = "[30000 x i32]";
    let phis = format!("br label %next\nnext:\n%all = phi {ty} [ zeroinitializer, %0 ]\n");
    let spin = |n| format!("br label %b{n}\nb{n}:\nbr i1 %c, label %b{n}, label %e{n}\ne{n}:\n");
    let blocks: String = (0..5000).map(spin).collect();
    let module = format!("define {ty} @f(i1 %c) {{\n{phis}{blocks}ret {ty} %all\n}}\n");
    translate_in_bounds(here, module, &["--check-allocation"])?.expect_code(0).map(drop)
}

fn extraction_of_each_member(here: &Workspace) -> Outcome {
    let step = |n| format!("%m{n} = extractvalue %t %v0, {n}\nstore i32 %m{n}, ptr %p");
    accept(here, with_value(&structure(50_000), &lines(50_000, step)))
}

fn chains_of_insertions(here: &Workspace) -> Outcome {
    for (ty, path) in [(structure(MANY), ""), (format!("[2 x [{MANY} x i32]]"), "1, ")] {
        let step = |n| {
            let old = format!("%m{n} = extractvalue %t %v{n}, {path}{}", n * 7 % MANY);
            format!("{old}\n%v{} = insertvalue %t %v{n}, i32 %m{n}, {path}{n}", n + 1)
        };
        accept(here, with_value(&ty, &format!("{}store %t %v{MANY}, ptr %p", lines(MANY, step))))?;
    }
    Ok(())
}

fn insertions_into_one_value(here: &Workspace) -> Outcome {
    let step = |n| format!("%w{n} = insertvalue %t %v0, i32 %x, {n}\nextractvalue %t %w{n}, 5");
    accept(here, with_value(&structure(MANY), &lines(MANY, step)))
}

fn chains_of_lanes(here: &Workspace) -> Outcome {
    const LANES: usize = 8191;
    ["i1", "i7", "i64", "i128"].iter().try_for_each(|lane| {
        let step = |n| {
            let old = format!("%m{n} = extractelement %t %v{n}, i32 {}", n * 7 % LANES);
            format!("{old}\n%v{} = insertelement %t %v{n}, {lane} %m{n}, i32 {n}", n + 1)
        };
        let steps = format!("{}store %t %v{LANES}, ptr %p", lines(LANES, step));
        accept(here, with_value(&format!("<{LANES} x {lane}>"), &steps))
    })
}

fn lanes_by_variable_index(here: &Workspace) -> Outcome {
    accept(here, with_value("<8000 x i32>", &"extractelement %t %v0, i32 %x\n".repeat(8000)))
}

fn zero_in_many_functions(here: &Workspace) -> Outcome {
    let steps = "store %t zeroinitializer, ptr %p\n%v = insertvalue %t zeroinitializer, i32 1, 7\n\
                 extractvalue %t %v, 8\nret %t zeroinitializer";
    let functions = lines(2000, |n| format!("define %t @f{n}(ptr %p) {{\n{steps}\n}}"));
    accept(here, format!("%t = type {}\n{functions}", structure(60_000)))
}

/// A few bytes stand for the thousands of lanes of each mask.
fn constant_in_many_functions(here: &Workspace) -> Outcome {
    let steps = "shufflevector %t poison, %t poison, %t poison\n".repeat(100);
    both_sides(here, [2, 1000], TOO_LARGE, |count| {
        "%t = type <8000 x i32>\n".to_owned()
            + &lines(count, |n| function(n, &format!("ret void\ndead:\n{steps}")))
    })
}

fn whole_aggregates(here: &Workspace) -> Outcome {
    let steps = "br label %loop\nloop:\n%phi = phi %t [ %v0, %entry ], [ %result, %loop ]\n\
                 %chosen = select i1 %c, %t %phi, %t zeroinitializer\n%result = call %t %p(%t %chosen)\n\
                 br i1 %c, label %loop, label %done\ndone:\nstore %t %result, ptr %p";
    accept(here, with_value(&structure(MANY), steps))
}

fn lists_of_aggregates(here: &Workspace) -> Outcome {
    let ty = "[60000 x i8]";
    both_sides(here, [2, 2000], TOO_LARGE, |count| {
        format!("define void @f({}) {{ ret void }}", list(count, ty))
    })?;
    let call = |count| format!("call void %p({})\n", list(count, &format!("{ty} zeroinitializer")));
    refuse(here, function(0, &call(2000)), TOO_LARGE)?;
    refuse(here, function(0, &call(1).repeat(2000)), TOO_LARGE)?;
    let cases = lines(MANY, |n| format!("i32 {n}, label %b{n}"));
    let blocks = lines(MANY, |n| format!("b{n}: br label %join"));
    let entries = lines(MANY, |n| format!(", [ %v0, %b{n} ]"));
    let steps =
        format!("switch i32 %x, label %join [{cases}]\n{blocks}join: phi %t [ %v0, %entry ]{entries}");
    refuse(here, with_value(ty, &steps), TOO_LARGE)
}

/// They make no code, but each is still visited.
fn members_without_bytes(here: &Workspace) -> Outcome {
    refuse(here, with_value("[60000 x {}]", &"call void %p(%t %v0)\n".repeat(MANY)), TOO_LARGE)
}

/// Types `%t0` to `%t{depth - 1}`, each of which contains the next, and a variable of the first.
fn named_types(depth: usize, outermost_first: bool) -> String {
    let definition = |n| match if outermost_first { n } else { depth - 1 - n } {
        n if n + 1 == depth => format!("%t{n} = type {{ i8 }}"),
        n => format!("%t{n} = type {{ %t{} }}", n + 1),
    };
    lines(depth, definition) + "@g = global %t0 zeroinitializer"
}

fn deep_types(here: &Workspace) -> Outcome {
    for beyond in [201, MILLION] {
        for (open, close) in [("{", "}"), ("<{", "}>"), ("[1 x ", "]")] {
            let ty = |depth| nest(depth, open, "i8", close);
            both_sides(here, [200, beyond], TOO_DEEP, |depth| function(0, &format!("alloca {}", ty(depth))))?;
            refuse(here, format!("%t = type {}\n@g = external global %t", ty(beyond)), TOO_DEEP)?;
        }
    }
    for (beyond, outermost_first) in [(201, false), (201, true), (100_000, false), (100_000, true)] {
        both_sides(here, [200, beyond], TOO_DEEP, |depth| named_types(depth, outermost_first))?;
    }
    let aliases = lines(100_000, |n| format!("%t{n} = type %t{}", n + 1));
    refuse(here, aliases + "%t100000 = type i8\n@g = external global %t0", TOO_DEEP)
}

fn deep_types_in_bitcode(here: &Workspace) -> Outcome {
    as_bitcode(here, named_types(200, true))?.clean()?;
    [201, MANY].into_iter().try_for_each(|depth| {
        ensure_contains(&as_bitcode(here, named_types(depth, false))?.expect_code(1)?.stderr, TOO_DEEP)
    })
}

fn deep_constants(here: &Workspace) -> Outcome {
    let address = |depth| nest(depth, "getelementptr (i8, ptr ", "@g", ", i32 1)");
    let variable = |depth| format!("@g = global ptr {}", address(depth));
    let operand = |depth| {
        "@g = global i8 0\n".to_owned() + &function(0, &format!("store ptr {}, ptr %p", address(depth)))
    };
    for beyond in [201, MILLION] {
        both_sides(here, [200, beyond], TOO_DEEP, variable)?;
        both_sides(here, [200, beyond], TOO_DEEP, operand)?;
    }
    Ok(())
}

fn deep_and_shared_metadata(here: &Workspace) -> Outcome {
    accept(here, format!("!0 = {}", nest(MILLION, "!{", "", "}")))?;
    let weights = format!("!0 = !{{!\"branch_weights\", {}}}\n", list(MANY, "i32 1"));
    let branches = lines(MANY, |n| format!("br i1 %c, label %b{n}, label %b{n}, !prof !0\nb{n}:"));
    let flags = format!("!llvm.module.flags = !{{{}}}\n", list(MANY, "!0"));
    let module = [function(0, &branches), weights, flags].concat();
    as_bitcode(here, module.clone())?.clean()?;
    accept(here, module)
}

fn widths_of_integers(here: &Workspace) -> Outcome {
    both_sides(here, [65_535, 65_536], "at most 65535 bits", |bits| format!("@g = global i{bits} -1"))?;
    let remainder = "%w = load volatile %t, ptr %p\n%r = srem %t %v0, %w\nstore %t %r, ptr %p";
    both_sides(here, [65_472, 65_473], "very large type", |bits| with_value(&format!("i{bits}"), remainder))?;
    both_sides(here, [32_704, 32_705], "unsupported", |bits| {
        let product = format!("call {{ %t, i1 }} @llvm.smul.with.overflow.i{bits}(%t %v0, %t %v0)");
        with_value(&format!("i{bits}"), &product)
    })
}

fn sizes_of_vectors(here: &Workspace) -> Outcome {
    let lane = |ty: String| with_value(&ty, "%v = extractelement %t %v0, i32 %x\nstore %t %v0, ptr %p");
    both_sides(here, [8191, 8192], "at most 8191 lanes", |lanes| lane(format!("<{lanes} x i8>")))?;
    both_sides(here, [32_768, 32_776], "very large type", |bits| lane(format!("<2 x i{bits}>")))?;
    both_sides(here, [4096, 4097], "very large type", |lanes| lane(format!("<{lanes} x i256>")))
}

fn members_of_values(here: &Workspace) -> Outcome {
    let words = "more than 65536 members";
    both_sides(here, [65_536, 65_537], words, |len| with_value(&format!("[{len} x i8]"), ""))?;
    both_sides(here, [16_384, 16_385], words, |len| with_value(&format!("[{len} x <2 x i128>]"), ""))?;
    both_sides(here, [64, 65], "nested more than 64 deep", |depth| {
        with_value(&nest(depth, "{", "i8", "}"), "%r = call %t %p(%t %v0)\nstore %t %r, ptr %p")
    })
}

fn sizes_and_alignments(here: &Workspace) -> Outcome {
    let declared = |size| format!("@g = external global [{size} x i8]");
    both_sides(here, [1 << 62, (1 << 62) + 1], "more than 2^62 bytes", declared)?;
    let frame = |size| function(0, &format!("%a = alloca [{size} x i8]\ncall void %p(ptr %a)"));
    both_sides(here, [(1 << 30) - 64, (1 << 30) + 1], "frame", frame)?;
    let aligned = |align| format!("@g = external global i8, align {align}");
    both_sides(here, [1 << 32, 1 << 33], "up to 2^32", aligned)?;
    let copied = |align| function(0, &format!("call void %p(ptr byval(i8) align {align} %p)"));
    both_sides(here, [1 << 20, 1 << 21], "aligned to more than", copied)?;
    let padded =
        |zeros| format!("%t = type [{zeros} x i8]\n@g = global {{ %t, i8 }} {{ %t zeroinitializer, i8 1 }}");
    both_sides(here, [1 << 20, (1 << 28) + 64], TOO_LARGE, padded)
}

fn numbers_of_parameters(here: &Workspace) -> Outcome {
    let definition = |count| format!("define void @f({}) {{ ret void }}", list(count, "i32"));
    both_sides(here, [65_536, 65_537], "more than 65536 parameters", definition)?;
    let call = |count| function(0, &format!("call void %p({})", list(count, "i32 %x")));
    both_sides(here, [65_536, 65_537], "more than 65536 arguments", call)
}

/// Each function calls the one before twice, and asks to be inlined.
fn doubling_by_inlining(here: &Workspace) -> Outcome {
    let step = |n: usize| {
        let call = format!("call void @f{n}(ptr %p)");
        format!("define internal void @f{}(ptr %p) alwaysinline {{ {call} {call} ret void }}", n + 1)
    };
    let first = "define internal void @f0(ptr %p) alwaysinline { store volatile i8 0, ptr %p ret void }\n";
    accept(here, first.to_owned() + &lines(60, step))
}

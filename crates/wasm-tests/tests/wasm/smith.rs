//! Modules from `wasm-smith`. Every result, trap, global and byte of memory must be as in Wasmtime.

use std::sync::atomic::{AtomicUsize, Ordering};

use fastrand::Rng;
use libtest_mimic::{Failed, Trial};
use subzero_codegen::link_wasm;
use subzero_image::wasm::{Description, Export, Kind, Reason, ValueType};
use subzero_wasm_tests::Command;

use crate::wasmtime;

const TRIALS: u64 = 400;
const MODULES_PER_TRIAL: u64 = 50;
/// The calls and turns of loops that an instance may make in all.
const FUEL: u32 = 1000;

static MODULES: AtomicUsize = AtomicUsize::new(0);
static RETURNS: AtomicUsize = AtomicUsize::new(0);
static TRAPS: AtomicUsize = AtomicUsize::new(0);

pub fn trials() -> Vec<Trial> {
    let round: u64 =
        std::env::var("SUBZERO_SEED").map_or(0, |seed| seed.parse().expect("a seed is a number"));
    let trial = |number| {
        let first = (round * TRIALS + number) * MODULES_PER_TRIAL;
        Trial::test(format!("smith/{number:03}"), move || run(first..first + MODULES_PER_TRIAL))
            .with_ignored_flag(number != 0)
    };
    (0..TRIALS).map(trial).collect()
}

pub fn report() {
    if let [modules @ (1..), returns, traps] =
        [&MODULES, &RETURNS, &TRAPS].map(|count| count.load(Ordering::Relaxed))
    {
        println!(
            "{modules} modules agree with Wasmtime, in {returns} calls that return and {traps} that trap or throw"
        );
    }
}

fn generate(random: &mut Rng) -> Result<Vec<u8>, Failed> {
    let mut noise = vec![0; 512 << random.u32(..6)];
    random.fill(&mut noise);
    let configuration = wasm_smith::Config {
        // The bits of a NaN may differ between engines.
        canonicalize_nans: true,
        disallow_traps: random.u32(..3) != 0,
        simd_enabled: random.bool(),
        exceptions_enabled: random.bool(),
        allow_floats: random.u32(..4) != 0,
        allow_start_export: random.u32(..8) == 0,
        export_everything: true,
        max_imports: 0,
        min_types: 1,
        max_types: 8,
        min_funcs: 3,
        max_funcs: 10,
        max_instructions: 30 << random.u32(..6),
        max_globals: 8,
        max_tags: 3,
        min_memories: 1,
        max_memories: 3,
        max_memory32_bytes: 4 << 16,
        memory_max_size_required: true,
        max_tables: 3,
        max_table_elements: 50,
        table_max_size_required: true,
        max_data_segments: 3,
        max_element_segments: 3,
        max_elements: 10,
        const_expr_fuel: 5,
        compact_imports_enabled: false,
        gc_enabled: false,
        memory64_enabled: false,
        relaxed_simd_enabled: false,
        threads_enabled: false,
        wide_arithmetic_enabled: false,
        ..wasm_smith::Config::default()
    };
    let mut module = wasm_smith::Module::new(configuration, &mut arbitrary::Unstructured::new(&noise))?;
    module.ensure_termination(FUEL)?;
    Ok(module.to_bytes())
}

fn argument(random: &mut Rng, ty: ValueType) -> String {
    let width = match ty {
        ValueType::I32 | ValueType::F32 => 32,
        ValueType::I64 | ValueType::F64 => 64,
        ValueType::V128 => 128,
        _ => return format!("{ty}:0"),
    };
    let bits = [random.u128(..), random.u128(..300), !random.u128(..3), 1 << (width - 1)][random.usize(..4)];
    format!("{ty}:{:x}", bits & u128::MAX >> (128 - width))
}

/// Commands for a module that is loaded, with Wasmtime's answers.
fn script(random: &mut Rng, bytes: &[u8], module: &Description) -> Vec<(Command, String)> {
    let of_kind = |kind| module.exports.iter().filter(move |export| export.kind == kind);
    let mut calls = of_kind(Kind::Function).chain(of_kind(Kind::Function)).peekable();
    let (compiled, mut steps) = (wasmtime::Module::new(bytes), Vec::new());
    while calls.peek().is_some() {
        let peer = wasmtime::Instance::new(&compiled);
        steps.push((Command::Reset, "ok".into()));
        steps.push((Command::Instantiate, peer.as_ref().err().map_or("ok", String::as_str).into()));
        let Ok(peer) = peer else { break };
        for Export { name, index, .. } in calls.by_ref() {
            let ty = &module.types[module.functions[*index as usize] as usize];
            let arguments =
                ty.parameters.iter().map(|&ty| argument(random, ty)).collect::<Vec<_>>().join(" ");
            let answer = peer.call(name, &arguments, &ty.results);
            // The engines' stacks differ in size.
            if answer == format!("trap {}", Reason::StackExhausted) {
                return steps;
            }
            if answer.starts_with("ok") { &RETURNS } else { &TRAPS }.fetch_add(1, Ordering::Relaxed);
            // That may be the end of its fuel, after which every call would trap at once.
            if steps.push_mut((Command::Use(0, name.clone(), arguments), answer)).1 == "trap unreachable" {
                break;
            }
        }
        let look_at = |name: &String| Command::Use(0, name.clone(), String::new());
        for Export { name, index, .. } in of_kind(Kind::Global) {
            let (ty, _) = module.globals[*index as usize];
            steps.extend((!ty.is_reference()).then(|| (look_at(name), peer.global(name, ty))));
        }
        steps.extend(of_kind(Kind::Memory).map(|Export { name, .. }| (look_at(name), peer.memory(name))));
    }
    steps
}

/// Wasmtime has one reason for both.
fn merged(answer: &str) -> String {
    answer.replace(&Reason::UndefinedElement.to_string(), &Reason::TableOutOfBounds.to_string())
}

fn run(seeds: std::ops::Range<u64>) -> Result<(), Failed> {
    let (variants, mut steps) = (crate::variants(), Vec::new());
    let fault = |seed: u64, what: String| -> Failed {
        let path = format!("{}/smith{seed}.wasm", env!("CARGO_TARGET_TMPDIR"));
        let saved = generate(&mut Rng::with_seed(seed)).and_then(|bytes| Ok(std::fs::write(&path, bytes)?));
        saved.err().unwrap_or_else(|| format!("{path}: {what}").into())
    };
    for seed in seeds.clone() {
        let mut random = Rng::with_seed(seed);
        let (bytes, mut known) = (generate(&mut random)?, None);
        // Both recipes, each with or without the host's features.
        for (variant, options) in variants.chunks(variants.len() / 2).map(|it| &it[seed as usize % it.len()])
        {
            let image =
                link_wasm(&bytes, options).map_err(|error| fault(seed, format!("{variant}: {error}")))?;
            let module = Description::of(&image)?;
            let script = known.get_or_insert_with(|| script(&mut random, &bytes, &module)).iter().cloned();
            let commands = [(Command::Load(Box::new(image)), "ok".into())].into_iter().chain(script);
            steps.extend(commands.map(|(command, answer)| (seed, variant, command, answer)));
        }
    }
    let answers = crate::play(steps.iter().map(|step| &step.2))?;
    for ((seed, variant, command, expected), answer) in steps.iter().zip(&answers) {
        if merged(answer) != merged(expected) {
            let what = if let Command::Use(_, name, arguments) = command {
                &format!("{name:?} {arguments}")
            } else {
                "start"
            };
            return Err(fault(*seed, format!("{variant}, {what}: expected `{expected}`, got `{answer}`")));
        }
    }
    assert_eq!(answers.len(), steps.len(), "{:?}", answers.last());
    MODULES.fetch_add(seeds.count(), Ordering::Relaxed);
    Ok(())
}

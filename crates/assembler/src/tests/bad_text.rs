//! Bad text is an error, and never a panic.

use fastrand::Rng;

use super::{TEXTS, assemble};
use crate::{Assembler, ErrorKind, Machine, aarch64, x86};

#[test]
fn errors_tell_why() {
    use ErrorKind::*;
    let cases = [
        (Machine::X86_64, "frobnicate %rax", NotUnderstood, "an unknown instruction, in `frobnicate %rax`"),
        (Machine::X86_64, "inc (%rax)", NotUnderstood, "ambiguous"),
        (Machine::X86_64, "movb $256, %al", NotUnderstood, "no known form"),
        (Machine::X86_64, "add $0x80000000, %rax", NotUnderstood, "no known form"),
        (Machine::X86_64, "mov %ah, %sil", NotUnderstood, "high byte"),
        (Machine::X86_64, "mov (%rax,%rsp), %eax", NotUnderstood, "a bad address"),
        (
            Machine::X86_64,
            ".intel_syntax; mov eax, [rbx - (rcx)]",
            NotUnderstood,
            "a register in an expression",
        ),
        (Machine::X86_64, "vaddps %xmm1, %xmm2, %xmm3{z}", NotUnderstood, "no known form"),
        (Machine::X86_64, "vaddps %xmm1{%k1}, %xmm2, %xmm3", NotUnderstood, "in braces"),
        (Machine::X86_64, "vaddps (%rax){1to8}, %xmm2, %xmm3", NotUnderstood, "no known form"),
        (Machine::X86_64, "vaddps {rn-sae}, %ymm1, %ymm2, %ymm3", NotUnderstood, "no known form"),
        (Machine::X86_64, "addps %xmm16, %xmm0", NotUnderstood, "no known form"),
        (Machine::X86_32, "mov %r8d, %eax", NotUnderstood, "an unknown register"),
        (Machine::X86_64, "loop 1f; .skip 128; 1:", NotUnderstood, "out of range"),
        (Machine::X86_64, "jmp 1f", NotUnderstood, "no label `1`"),
        (Machine::X86_64, "a: a:", NotUnderstood, "`a` is already defined"),
        (Machine::X86_64, "a = b; b = a", NotUnderstood, "cannot be computed"),
        (Machine::X86_64, ".long 1 / 0", NotUnderstood, "division by zero"),
        (Machine::X86_64, ".bss; nop", NotUnderstood, "only zeros"),
        (Machine::X86_64, "1: .skip 2f - 1b + 1; 2:", NotUnderstood, "do not settle"),
        (Machine::AArch64, "add x0, x1, #4097", NotUnderstood, "no known form"),
        (Machine::AArch64, "mrs x0, nothing", NotUnderstood, "in `mrs x0, nothing`"),
        (Machine::AArch64, "tbz x0, 1, 1f; .skip 1 << 15; 1:", NotUnderstood, "out of range"),
        (Machine::X86_64, ".rept 1 << 40; nop; .endr", Limit, "expands"),
        (Machine::X86_64, ".macro m; m; .endm; m", Limit, "nest"),
        (Machine::X86_64, ".macro m a; m \\a\\a; .endm; m xxxxxxxx", Limit, "expands"),
        (Machine::X86_64, ".zero 1 << 40", Limit, "MiB"),
        (Machine::X86_64, ".org 1 << 40", Limit, "MiB"),
        (Machine::X86_64, ".incbin \"file\"", File, "may not read"),
    ];
    for (machine, text, kind, words) in cases {
        let error = assemble(machine, text).expect_err(text);
        assert!(error.kind == kind && error.to_string().contains(words), "{text}: {error:?}");
    }
}

#[test]
fn depth_needs_no_stack() {
    const DEPTH: usize = 100_000;
    let chain = String::from_iter((0..DEPTH).map(|index| format!("a{index} = a{} + 1\n", index + 1)));
    let nested = format!("{}1{}", "-(".repeat(DEPTH), ")".repeat(DEPTH));
    let (open, close) = (".if 1\n".repeat(DEPTH), ".endif\n".repeat(DEPTH));
    let text = format!("{open}.long a0\n{chain}a{DEPTH} = {nested}\n{close}");
    assert_eq!(assemble(Machine::X86_64, text).unwrap().sections[0].bytes, (DEPTH as u32 + 1).to_le_bytes());
}

/// `SUBZERO_SEED` picks other mutations.
#[test]
fn mutations_do_not_panic() {
    const PIECES: [&str; 24] = [
        "-",
        "0x7fffffffffffffff",
        "-0x8000000000000000",
        "4294967296",
        "255",
        "0",
        "64",
        ",",
        "(",
        ")",
        "[",
        "]",
        "\"",
        "\\",
        "'",
        "1f",
        "1b",
        ".",
        "é",
        "\n",
        "@",
        ":",
        ".bss\n",
        "*",
    ];
    let mut random = Rng::with_seed(std::env::var("SUBZERO_SEED").map_or(0, |seed| seed.parse().unwrap()));
    let (mut refused, mut taken) = (0, 0);
    for machine in [Machine::X86_64, Machine::X86_32, Machine::AArch64] {
        let texts = TEXTS.iter().filter(|text| text.1.contains(&machine));
        let paragraphs = Vec::from_iter(texts.flat_map(|text| text.2.split("\n\n")));
        let forms = match machine {
            Machine::AArch64 => aarch64::samples::statements(false),
            _ => x86::samples::statements(machine, false),
        };
        for round in 0..20_000 {
            let statements = &forms[random.usize(..forms.len())].1;
            let seed =
                if round % 4 == 0 { paragraphs[random.usize(..paragraphs.len())] } else { &statements[0] };
            let mut text = seed.as_bytes().to_vec();
            for _ in 0..random.usize(1..4) {
                let start = random.usize(..=text.len());
                let end = text.len().min(start + random.usize(..4));
                let other = paragraphs[random.usize(..paragraphs.len())].split_inclusive(['\n', ' ']);
                let piece =
                    if random.bool() { random.choice(PIECES) } else { random.choice(Vec::from_iter(other)) };
                text.splice(start..end, piece.unwrap_or("").bytes());
            }
            let outcome = std::panic::catch_unwind(|| {
                let mut assembler = Assembler::new(machine);
                if round % 8 < 4 {
                    assembler.module(&text)
                } else {
                    assembler.template(&text, b".text", None)
                }?;
                assembler.finish()
            });
            match outcome.unwrap_or_else(|_| panic!("{machine:?}: {}", text.escape_ascii())) {
                Ok(_) => taken += 1,
                Err(_) => refused += 1,
            }
        }
    }
    assert!(refused > 1000 && taken > 1000, "{refused} refused, {taken} taken");
}

//! Objects and linked files.

use std::process::Command;

use super::{assemble, random};
use crate::Machine::{self, Aarch64, Arm32, X86_64};
use crate::{FileError, Report, Rule, validate_elf};

fn object(machine: Machine, text: &str) -> Vec<u8> {
    assemble(machine, &format!(".balign 32\n{}\n", text.replace(';', "\n")))
}

fn link(machine: Machine, text: &str, flags: &str) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("in.o"), object(machine, &format!(".globl _start; {text}"))).unwrap();
    let mut command = Command::new("ld.lld-22");
    let output =
        command.current_dir(&folder).arg("in.o").args(flags.split_whitespace()).output().expect("lld runs");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    std::fs::read(folder.path().join("a.out")).unwrap()
}

/// The number of open branches, or the rule and its offset.
fn verdict(file: &[u8]) -> Result<usize, (Rule, usize)> {
    match validate_elf(file) {
        Ok(Report { open_branches, .. }) => Ok(open_branches),
        Err(FileError::Broken { violation, .. }) => Err((violation.rule, violation.offset)),
        Err(error) => panic!("{error}"),
    }
}

#[test]
fn relocations_change_only_free_operands() {
    let refused = |offset| Err((Rule::Relocation, offset));
    for (machine, text, expected) in [
        (X86_64, "movl $1, x(%rip); movl $x, %gs:x(%eax); movabsq $x, %rax", Ok(0)),
        (X86_64, "movq x@GOTPCREL(%rip), %rax; movl %gs:x@TPOFF(%eax), %eax", Ok(0)),
        (X86_64, "nop; nop; nop; nop; .reloc 0, R_X86_64_32, x", refused(0)),
        (X86_64, "movl $0, %eax; nop; .reloc 2, R_X86_64_32, x", refused(2)),
        (X86_64, "movl $0, %eax; .nops 4; .reloc 1, R_X86_64_64, x", refused(1)),
        (X86_64, "andl $-32, %eax; addq %r14, %rax; jmp *%rax; .reloc 2, R_X86_64_8, x", refused(2)),
        (X86_64, "movq 16(%r15), %rax; .nops 4; .reloc 3, R_X86_64_32, x", refused(3)),
        (X86_64, "movl $0, %eax; .reloc 1, R_X86_64_GOTPCRELX, x", refused(1)),
        (X86_64, "leaq x@TLSLD(%rip), %rdi", refused(3)),
        (X86_64, "1: {disp32} jmp 1b; .reloc 1, R_X86_64_32, x", refused(1)),
        (X86_64, "jmp x; .reloc 1, R_X86_64_PC32, y", refused(1)),
        (Aarch64, "adrp x0, x; add x0, x0, :lo12:x; ldr q0, [x28, :lo12:x]; movk x0, :abs_g1_nc:x", Ok(0)),
        (Aarch64, "nop; .word x", refused(4)),
        (Aarch64, "ldr x0, [x25, #16]; .reloc 0, R_AARCH64_LDST64_ABS_LO12_NC, x", refused(0)),
        (Aarch64, "add x28, x27, w0, uxtw; .reloc 0, R_AARCH64_ADD_ABS_LO12_NC, x", refused(0)),
        (Aarch64, "nop; .reloc 0, R_AARCH64_CALL26, x", refused(0)),
        (Aarch64, "adrp x0, :tlsdesc:x", refused(0)),
        (Arm32, "movw r0, :lower16:x; movt r0, :upper16:x; nop; nop; bkpt #0x5be0; .word x", Ok(0)),
        (Arm32, "nop; .word x", refused(4)),
        (Arm32, "bkpt #0x5be0; .reloc 0, R_ARM_ABS32, x", refused(0)),
        (Arm32, "bic r0, r0, #0xc0000000; .reloc 0, R_ARM_MOVW_ABS_NC, x", refused(0)),
        (Arm32, "1: b 1b; .reloc 0, R_ARM_CALL, x", refused(0)),
    ] {
        assert_eq!(verdict(&object(machine, text)), expected, "{text}");
    }
}

#[test]
fn branches_are_followed_through_relocations() {
    for (machine, jump, guarded) in [
        (X86_64, "jmp", "movl %eax, %esp; inside: addq %r14, %rsp"),
        (Aarch64, "b", "nop; inside:"),
        (Arm32, "b", "bic r0, r0, #0xc0000000; inside: ldr r0, [r0]"),
    ] {
        let to = |target| {
            let rest = format!(
                ".section .text.other,\"ax\"; .balign 32; .globl start; nop; start: {guarded}; .data; datum: .word 0"
            );
            verdict(&object(machine, &format!("{jump} {target}; {rest}")))
        };
        assert_eq!((to("start"), to("elsewhere")), (Ok(0), Ok(1)));
        for target in ["inside", "datum", "start+64", "start-64"] {
            assert_eq!(to(target), Err((Rule::BranchTarget, 0)), "{machine:?} {target}");
        }
    }
}

#[test]
fn sections_are_aligned_and_constant() {
    for (text, rule) in [
        (".section .code,\"ax\"; .balign 16; nop", Rule::Placement),
        (".section .code,\"awx\"; .balign 32; nop", Rule::WritableCode),
        (".section .code,\"ax\",@nobits; .balign 32; .zero 32", Rule::Truncated),
        ("jmp .+64", Rule::BranchTarget),
    ] {
        assert_eq!(verdict(&object(X86_64, text)), Err((rule, 0)), "{text}");
    }
}

#[test]
fn linked_files_are_checked_whole() {
    const APART: &str = "-z separate-loadable-segments";
    for (machine, jump) in [(X86_64, "jmp"), (Aarch64, "b"), (Arm32, "b")] {
        let text = format!(
            "_start: {jump} next; .balign 32; .section .text.next,\"ax\"; .balign 32; next: nop; .data; .word 1"
        );
        let report = validate_elf(&link(machine, &text, APART)).unwrap();
        assert!(report.is_linked && report.machine == machine && report.code_bytes > 32);
        assert_eq!(verdict(&link(machine, &text, "--omagic")), Err((Rule::WritableCode, 0)));
    }
    for (text, flags, expected) in [
        ("_start: nop; syscall", APART, (Rule::AllowList, 1)),
        ("nop; _start: nop", APART, (Rule::BranchTarget, 0)),
        ("_start: nop; .data; .word 1", "-Ttext=0x300000 -Tdata=0x300800", (Rule::WritableCode, 0)),
        ("_start: nop", "-Ttext=0x100000000", (Rule::Placement, 0)),
        ("_start: movabsq $_start, %rax", "-pie -z notext", (Rule::Relocation, 2)),
    ] {
        assert_eq!(verdict(&link(X86_64, text, flags)), Err(expected), "{text}");
    }
}

#[test]
fn the_error_says_where() {
    let error =
        validate_elf(&object(X86_64, "nop; .type f, @function; f: nop; syscall; .size f, .-f")).unwrap_err();
    assert_eq!(
        error.to_string(),
        "in section `.text`, function `f`, offset 0x2 breaks the rule `allow-list`: the instruction is not on the allow-list"
    );
}

#[test]
fn damaged_files_never_panic() {
    let (mut random, mut refused) = (random(), 0);
    let text = "_start: jmp other; movl x(%rip), %eax; .section .text.other,\"ax\"; .balign 32; other: nop; .data; x: .word 0";
    for file in [object(X86_64, text), link(X86_64, text, "-pie"), object(Arm32, "b x; movw r0, :lower16:x")]
    {
        for _ in 0..5000 {
            let mut file = file.clone();
            for _ in 0..3 {
                let (at, byte) = (random.usize(..file.len() - 8), random.choice([0, 1, 0x7f, 0xff]).unwrap());
                file[at..at + random.usize(1..=8)].fill(byte);
            }
            refused += usize::from(validate_elf(&file).is_err());
        }
    }
    assert!(refused > 1000, "only {refused} were refused");
}

//! What the validator accepts must decode the same in iced, as Intel's and as AMD's processors read it.

use iced_x86::{
    Code, Decoder, DecoderOptions, FlowControl, InstructionInfoFactory, Mnemonic, OpAccess, OpKind, Register,
};

use super::{ADDRESS, cases, random};
use crate::flow::Branch;
use crate::x86_64::decode::decode;
use crate::x86_64::table::*;
use crate::x86_64::{BUNDLE, scan, window};
use crate::{Machine, validate};

#[test]
fn mutated_code_decodes_the_same() {
    let (mut random, mut accepted) = (random(), 0);
    let seeds: Vec<_> = cases(Machine::X86_64).into_iter().map(|case| case.code).collect();
    let valid: Vec<_> =
        seeds.iter().filter(|code| validate(Machine::X86_64, code, ADDRESS).is_ok()).collect();
    for _ in 0..150_000 {
        let mut code =
            if random.bool() { random.choice(&seeds) } else { random.choice(valid.iter().copied()) }
                .unwrap()
                .clone();
        for _ in 0..random.usize(1..3) {
            let at = random.usize(..code.len());
            match random.u8(..6) {
                0 => code[at] = random.u8(..),
                1 => {
                    code.insert(at, random.choice(*b"\x2e\x65\x66\x67\xf0\xf2\xf3\x0f\x41\x48\x4c").unwrap())
                }
                2 if code.len() > 1 => drop(code.remove(at)),
                3 => drop(code.splice(at..at, valid[random.usize(..valid.len())].iter().copied())),
                _ => code[at] ^= 1 << random.u8(..8),
            }
        }
        accepted += usize::from(compare(&code));
    }
    assert!(accepted > 10_000, "only {accepted} were accepted");
}

/// Tries every opcode under every prefix and escape, with random operands.
#[test]
fn each_opcode_decodes_the_same() {
    let (mut random, mut accepted) = (random(), 0);
    for (encoding, map, selector, opcode) in
        (0..3 << 12).map(|all| (all >> 12, all >> 10 & 3, all >> 8 & 3, all as u8))
    {
        let (map, selector) = (map as u8, selector as u8);
        for _ in 0..48 {
            let mut code = Vec::new();
            // Mostly the value that is valid most often, and else any.
            let mut usually =
                |usual: u8, mask: u8| if random.u8(..3) > 0 { usual } else { random.u8(..) & mask };
            let (any, is_plain) = (usually(0, 0xff), usually(0, 1) == 0);
            let (extensions, vvvv, rest) = (usually(0xf0, 0xf0), usually(0x78, 0x78), usually(8, 0x9f));
            let (w, length, modrm) =
                (random.u8(..2), random.u8(..4), random.u8(..) | (0xc0 * random.u8(..2)));
            if modrm < 0xc0 && is_plain {
                code.extend([0x65, 0x67]);
            }
            match encoding {
                0 => {
                    code.extend(
                        [(any & 3 == 1).then_some(0x66), (any & 15 == 2).then_some(0xf0)].iter().flatten(),
                    );
                    code.extend([&[][..], &[0x66], &[0xf3], &[0xf2]][usize::from(selector)]);
                    code.extend(random.bool().then(|| 0x40 | random.u8(..16)));
                    code.extend([&[][..], &[0x0f], &[0x0f, 0x38], &[0x0f, 0x3a]][usize::from(map)]);
                }
                1 if map == 1 && random.bool() => {
                    code.extend([0xc5, extensions & 0x80 | vvvv | (length & 1) << 2 | selector])
                }
                1 => {
                    code.extend([0xc4, extensions & 0xe0 | map, w << 7 | vvvv | (length & 1) << 2 | selector])
                }
                _ => code.extend([0x62, extensions | map, w << 7 | vvvv | 4 | selector, length << 5 | rest]),
            }
            code.extend([opcode, modrm]);
            code.extend(random.u64(..).to_le_bytes());
            code.resize(BUNDLE, 0);
            if let Ok(instruction) = decode(&TABLE, window(&code, 0, &mut [0; _])) {
                accepted += usize::from(compare(&code[..instruction.length]));
            }
        }
    }
    assert!(accepted > 10_000, "only {accepted} were accepted");
}

/// Whether the validator accepts `code`, leaving aside where its branches go.
fn compare(code: &[u8]) -> bool {
    let Ok(flow) = scan(code) else { return false };
    for options in [DecoderOptions::NONE, DecoderOptions::AMD] {
        let (mut at, mut theirs, mut branches) = (0, Vec::new(), Vec::new());
        while at < code.len() {
            let read = |options| Decoder::with_ip(64, &code[at..], at as u64, options).decode();
            let mut instruction = read(options);
            if instruction.is_invalid() {
                // A gather that names a register twice faults.
                instruction = read(options | DecoderOptions::NO_INVALID_CHECK);
                assert!(instruction.is_vsib(), "{code:02x?} is invalid at {at}");
            }
            if instruction.op0_kind() == OpKind::NearBranch64 {
                branches.push(Branch::new(at, instruction.near_branch64() as i64));
            }
            compare_operands(code, at, &instruction);
            at += instruction.len();
            theirs.push(instruction);
        }
        assert_eq!(flow.branches, branches, "{code:02x?}");
        let landings: Vec<_> = (0..code.len() as u64).filter(|&at| flow.may_land(at as i64)).collect();
        assert_eq!(landings, check_sequences(code, &theirs), "{code:02x?}");
    }
    true
}

/// The integer registers that an instruction may write. It may write no segment register.
fn written(instruction: &iced_x86::Instruction) -> u32 {
    let mut factory = InstructionInfoFactory::new();
    let used = factory.info(instruction).used_registers().iter();
    let writes = used.filter(|used| !matches!(used.access(), OpAccess::Read | OpAccess::CondRead));
    writes.map(|used| used.register()).fold(0, |set, register| {
        assert!(!register.is_segment_register(), "{instruction:?}");
        if register.is_gpr() { set | 1 << register.full_register().number() } else { set }
    })
}

fn compare_operands(code: &[u8], at: usize, theirs: &iced_x86::Instruction) {
    let context = || format!("{:?} at {at} of {code:02x?}", theirs.code());
    let ours = decode(&TABLE, window(code, at, &mut [0; _])).unwrap();
    assert_eq!(ours.length, theirs.len(), "{}", context());

    // Without naming them, it may write rax, rcx and rdx, and push or pop 8 bytes.
    let step = theirs.stack_pointer_increment();
    assert!(matches!(step, -8 | 0 | 8), "{}", context());
    // The validator also allows for a processor that takes `pause` with REX for an exchange with r8.
    let implicit = 0b111 | u32::from(step != 0) << 4 | u32::from(theirs.code() == Code::Pause) << 8;
    assert_eq!(ours.written() & !implicit, written(theirs) & !implicit, "{}", context());

    let mut factory = InstructionInfoFactory::new();
    let mut accesses = factory.info(theirs).used_memory().to_vec();
    if step != 0 {
        let stack =
            accesses.iter().position(|used| used.segment() == Register::SS && used.base() == Register::RSP);
        accesses.remove(stack.expect("it uses the stack"));
    }
    let has_memory = theirs.op_kinds().any(|kind| kind == OpKind::Memory);
    assert_eq!((ours.form.has(MEMORY), ours.form.has(VSIB)), (has_memory, theirs.is_vsib()), "{}", context());
    let is_untouched = matches!(theirs.mnemonic(), Mnemonic::Lea | Mnemonic::Nop | Mnemonic::Ud1);
    assert!(accesses.len() <= usize::from(has_memory) && theirs.memory_size().size() <= 64, "{}", context());
    if has_memory && !is_untouched {
        let (base, index, displacement) =
            (theirs.memory_base(), theirs.memory_index(), theirs.memory_displacement64());
        let is_confined = if theirs.memory_segment() == Register::GS {
            assert_eq!(ours.prefixes & (GS | ADDRESS_32), GS | ADDRESS_32, "{}", context());
            !base.is_gpr64() && !index.is_gpr64() && base != Register::RIP
        } else {
            theirs.memory_segment() != Register::FS
                && index == Register::None
                && match base {
                    Register::RSP | Register::RIP => ours.hazards() & ACCESSES == 0,
                    Register::R15 => theirs.code() == Code::Mov_r64_rm64 && displacement == 16,
                    Register::R14 => theirs.code() == Code::Jmp_rm64 && displacement as i64 == -8,
                    _ => false,
                }
        };
        let is_bit_test =
            matches!(theirs.mnemonic(), Mnemonic::Bt | Mnemonic::Bts | Mnemonic::Btr | Mnemonic::Btc);
        assert!(is_confined && !(is_bit_test && theirs.op1_kind() == OpKind::Register), "{}", context());
    }
}

/// Checks the guard sequences as iced reads them, and gives the places where a branch may land.
fn check_sequences(code: &[u8], all: &[iced_x86::Instruction]) -> Vec<u64> {
    let adds_base = |one: &iced_x86::Instruction, to| {
        let by_lea = (
            one.code(),
            one.memory_base(),
            one.memory_index(),
            one.memory_index_scale(),
            one.memory_displacement64(),
        );
        one.op0_register() == to
            && (one.code() == Code::Add_rm64_r64 && one.op1_register() == Register::R14
                || by_lea == (Code::Lea_r64_m, to, Register::R14, 1, 0))
    };
    let mut inside = Vec::new();
    for (index, one) in all.iter().enumerate() {
        let is_confined = match one.flow_control() {
            FlowControl::IndirectBranch | FlowControl::IndirectCall if one.op0_kind() == OpKind::Register => {
                let (mask, add, target) = (&all[index - 2], &all[index - 1], one.op0_register());
                inside.extend([add.ip(), one.ip()]);
                (mask.code(), mask.op0_register(), mask.immediate8to32())
                    == (Code::And_rm32_imm8, target.full_register32(), -32)
                    && adds_base(add, target)
            }
            FlowControl::IndirectBranch => one.memory_base() == Register::R14,
            FlowControl::UnconditionalBranch | FlowControl::ConditionalBranch | FlowControl::Call => {
                one.op0_kind() == OpKind::NearBranch64
            }
            FlowControl::Next if one.mnemonic() == Mnemonic::Pop => one.op0_register() != Register::RSP,
            FlowControl::Next
                if written(one) & 1 << 4 != 0
                    && !one.is_stack_instruction()
                    && !inside.contains(&one.ip()) =>
            {
                inside.push(one.next_ip());
                let mut factory = InstructionInfoFactory::new();
                matches!(factory.info(one).op0_access(), OpAccess::Write | OpAccess::ReadWrite)
                    && one.op0_register() == Register::ESP
                    && adds_base(&all[index + 1], Register::RSP)
            }
            FlowControl::Next | FlowControl::Exception => true,
            _ => one.code() == Code::Int3,
        };
        assert!(is_confined && written(one) >> 14 == 0, "{:?} in {code:02x?}", one.code());
    }
    assert!(inside.iter().all(|at| at % BUNDLE as u64 != 0), "{code:02x?}");
    all.iter().map(|one| one.ip()).filter(|at| !inside.contains(at)).collect()
}

//! What the validator accepts on AArch64 and ARM32 must decode the same in LLVM's disassembler.

use super::{cases, llvm_mc, random};
use crate::patterns::Table;
use crate::{Machine, aarch64, arm32};

/// What an instruction does, with a bit for each register.
#[derive(Debug, PartialEq)]
struct Effects {
    written: u32,
    base: u32,
    /// From the instruction, for a direct branch.
    distance: Option<i64>,
}

/// Words from every row of the tables and from the cases, with up to two bits changed.
fn mutants(machine: Machine, tables: &[Table]) -> Vec<u32> {
    let mut random = random();
    let mut patterns: Vec<_> = tables.iter().flat_map(Table::patterns).collect();
    for case in cases(machine) {
        patterns.extend(case.code.as_chunks().0.iter().map(|&word| (u32::MAX, u32::from_le_bytes(word))));
    }
    patterns.sort_unstable();
    patterns.dedup();
    let mutant = |&(mask, value): &(u32, u32)| {
        let mut free = random.u32(..);
        // Else few loads and stores would have a base that passes.
        if machine == Machine::Aarch64 && random.bool() {
            free = free & !(31 << 5) | random.choice([27, 28, 31]).unwrap() << 5;
        }
        (0..random.u8(..3)).fold(value | free & !mask, |word, _| word ^ 1 << random.u8(..32))
    };
    patterns.iter().cycle().take(100_000).map(mutant).collect()
}

/// Compares each word that `ours` accepts with what `theirs` reads from its mnemonic and its operands.
fn compare(
    machine: Machine,
    words: Vec<u32>,
    ours: impl Fn(u32) -> Option<Effects>,
    theirs: fn(u32, &str, &str) -> Effects,
) {
    let accepted: Vec<_> = words.into_iter().filter_map(|word| Some((word, ours(word)?))).collect();
    assert!(accepted.len() > 30_000, "only {} were accepted", accepted.len());
    let input: String = accepted.iter().map(|(word, _)| format!("{:?}\n", word.to_le_bytes())).collect();
    let flags: &[_] =
        if machine == Machine::Aarch64 { &["--disassemble", "-M", "no-aliases"] } else { &["--disassemble"] };
    let output = llvm_mc(machine, flags, &input);
    // It warns of what is undefined or unpredictable.
    for warning in
        String::from_utf8(output.stderr).unwrap().lines().filter(|line| line.starts_with("<stdin>:"))
    {
        let (word, _) = accepted[warning.split(':').nth(1).unwrap().parse::<usize>().unwrap() - 1];
        assert!(machine == Machine::Arm32 && is_false_alarm(word), "{word:#010x}: {warning}");
    }
    let text = String::from_utf8(output.stdout).unwrap();
    let lines: Vec<_> = text.lines().filter_map(|line| line.strip_prefix('\t')).collect();
    assert_eq!(lines.len(), accepted.len());
    for ((word, ours), line) in accepted.into_iter().zip(lines) {
        let line = line.split(['/', '@']).next().unwrap().trim();
        let (mnemonic, operands) = line.split_once('\t').unwrap_or((line, ""));
        assert_eq!(ours, theirs(word, mnemonic, operands), "{word:#010x} is `{line}`");
    }
}

/// LLVM objects to a shifted sp or pc, which only Thumb forbids, and takes an offset of `strd` for pc.
fn is_false_alarm(word: u32) -> bool {
    word >> 28 < 15 && (word & 0x0e00_001d == 0xd || word & 0x0e50_00ff == 0x0040_00ff)
}

fn distance(operands: &str) -> i64 {
    operands.rsplit('#').next().unwrap().parse().unwrap()
}

fn starts_with_any(mnemonic: &str, prefixes: &str) -> bool {
    prefixes.split(' ').any(|prefix| mnemonic.starts_with(prefix))
}

fn is_any(mnemonic: &str, names: &str) -> bool {
    names.split(' ').any(|name| mnemonic == name)
}

#[test]
fn aarch64_decodes_the_same() {
    let table = &*aarch64::TABLE;
    let ours = |word: u32| {
        let (row, written) = aarch64::check(table, word).ok()?;
        let branch = aarch64::scan(&word.to_le_bytes()).ok().and_then(|flow| flow.branches.first().copied());
        let written = written | u32::from(row.has(aarch64::CALL)) << 30;
        Some(Effects {
            written,
            base: row.registers(word, aarch64::FIELDS).base,
            distance: branch.map(|branch| branch.to()),
        })
    };
    compare(Machine::Aarch64, mutants(Machine::Aarch64, std::slice::from_ref(table)), ours, read_aarch64);
}

fn read_aarch64(_: u32, mnemonic: &str, operands: &str) -> Effects {
    let register = |name: &str| match name {
        "sp" | "wsp" => 1 << 31,
        _ => name
            .strip_prefix(['x', 'w'])
            .and_then(|number| number.parse::<u32>().ok())
            .map_or(0, |number| 1 << number),
    };
    let nth = |index| operands.split(", ").nth(index).map_or(0, register);
    let is_direct = is_any(mnemonic, "b bl cbz cbnz tbz tbnz") || mnemonic.starts_with("b.");
    let is_indirect = is_any(mnemonic, "br blr ret");
    assert!(!is_indirect || is_any(operands, "x28 x30"), "{mnemonic} {operands}");
    let written = if is_any(mnemonic, "bl blr xpaclri") || (mnemonic, operands) == ("hint", "#7") {
        1 << 30
    } else if starts_with_any(mnemonic, "stx stlx") {
        nth(0)
    } else if is_direct || is_indirect || starts_with_any(mnemonic, "st ccm") {
        0
    } else if starts_with_any(mnemonic, "ldp ldnp ldxp ldaxp casp") {
        nth(0) | nth(1)
    } else if starts_with_any(mnemonic, "ldadd ldclr ldeor ldset ldsm ldum swp") {
        nth(1)
    } else {
        nth(0)
    };
    let base = operands.split_once(", [").map_or(0, |(_, address)| {
        let (inside, after) = address.split_once(']').unwrap();
        let parts: Vec<_> = inside.split(", ").collect();
        let is_confined = match parts[..] {
            ["x27", index, "uxtw"] => index.starts_with('w') && after.is_empty(),
            ["x25", "#16"] => mnemonic == "ldr" && after.is_empty(),
            ["x28"] | ["x28", _] => after.is_empty() && !inside.contains(", x"),
            ["sp"] | ["sp", _] => !address.contains('x'),
            _ => false,
        };
        assert!(is_confined, "{mnemonic} {operands}");
        register(parts[0])
    });
    Effects { written, base, distance: is_direct.then(|| distance(operands)) }
}

#[test]
fn arm32_decodes_the_same() {
    let tables = &*arm32::TABLES;
    let ours = |word: u32| {
        let arm32::Instruction { written, base, .. } = arm32::decode(tables, word).ok()?;
        let bundle = [0, 0, 0, word].map(u32::to_le_bytes);
        let branch = arm32::scan(bundle.as_flattened()).ok().and_then(|flow| flow.branches.first().copied());
        Some(Effects { written, base, distance: branch.map(|branch| branch.to() - branch.from() as i64) })
    };
    compare(Machine::Arm32, mutants(Machine::Arm32, tables), ours, read_arm32);
}

fn read_arm32(word: u32, mnemonic: &str, operands: &str) -> Effects {
    const SP: u32 = 1 << 13;
    let register =
        |name: &str| match name.trim_matches(['[', ']', '{', '}', '!', '-']).split(':').next().unwrap() {
            "sp" => SP,
            "lr" => 1 << 14,
            "pc" => 1 << 15,
            name => name
                .strip_prefix('r')
                .and_then(|number| number.parse::<u32>().ok())
                .map_or(0, |number| 1 << number),
        };
    let all = |text: &str| text.split(", ").map(register).fold(0, |set, one| set | one);
    let nth = |index| operands.split(", ").nth(index).map_or(0, register);
    let mnemonic = mnemonic.split('.').next().unwrap();
    let mnemonic = &mnemonic[..mnemonic.len() - if word >> 28 < 14 { 2 } else { 0 }];

    let base = if is_any(mnemonic, "push pop vpush vpop") {
        SP
    } else if starts_with_any(mnemonic, "ldm stm vldm vstm") {
        nth(0)
    } else if starts_with_any(mnemonic, "ld st vld vst pl") {
        let address = &operands[operands.rfind('[').unwrap()..];
        let (base, offset) = address.split_once(", ").unwrap_or((address, ""));
        assert_eq!(all(offset), 0, "{mnemonic} {operands}");
        register(base)
    } else {
        0
    };
    let writes_back = operands.contains('!') || operands.contains("], #");
    let written = if is_any(mnemonic, "bl blx") {
        1 << 14
    } else if mnemonic.starts_with("ldm") || mnemonic == "pop" {
        all(&operands[operands.find('{').unwrap()..])
    } else if mnemonic.starts_with("strex") {
        nth(0)
    } else if starts_with_any(mnemonic, "st push vld vst pl bx cmp cmn tst teq") {
        0
    } else if starts_with_any(mnemonic, "ldrd ldrexd umull umlal smull smlal")
        || mnemonic == "vmov" && nth(0) != 0
    {
        nth(0) | nth(1)
    } else {
        nth(0)
    };
    assert!(
        all(operands) & 1 << 9 == 0 || mnemonic == "ldr" && operands.ends_with(", [r9]"),
        "{mnemonic} {operands}"
    );
    let written = written | if writes_back { base & !SP } else { 0 };
    Effects { written, base, distance: is_any(mnemonic, "b bl").then(|| distance(operands) + 8) }
}

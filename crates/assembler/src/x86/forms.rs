//! Reads `instructions.txt` and `evex.txt`, whose first lines explain the notation.

use std::sync::{Arc, LazyLock};

use rustc_hash::FxHashMap;

use super::registers::Register;
use crate::{Machine, table};

/// What an operand may be, and where it goes in the encoding.
#[derive(Clone, Copy, Debug)]
pub enum Pattern {
    /// The letters of its place and its size.
    Coded(u8, u8),
    Register(Register),
    Number(i64),
}

/// What becomes of one form under a mnemonic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Variant {
    Legacy,
    Vex,
    Evex,
    Mmx,
}

#[derive(Debug)]
pub struct Form {
    /// In Intel's order.
    pub operands: Vec<Pattern>,
    /// The letter of the size that varies, or 0.
    pub scale: u8,
    opcode: &'static str,
    flags: Vec<&'static str>,
}

/// A form of one mnemonic.
#[derive(Debug)]
pub struct Row {
    pub form: Arc<Form>,
    pub variant: Variant,
    number: u32,
}

pub type Table = LazyLock<FxHashMap<String, Vec<Row>>>;

pub static ROWS: Table = LazyLock::new(|| {
    read(concat!(include_str!("spellings.txt"), include_str!("instructions.txt")), Variant::Legacy)
});

/// Few texts need it, and the others do not pay for reading it.
pub static EVEX_ROWS: Table =
    LazyLock::new(|| read(concat!(include_str!("spellings.txt"), include_str!("evex.txt")), Variant::Evex));

fn read(text: &'static str, usual: Variant) -> FxHashMap<String, Vec<Row>> {
    let mut rows = FxHashMap::<String, Vec<Row>>::default();
    table::read(text, parse, |name, number, form| {
        let mut add =
            |name, variant| rows.entry(name).or_default().push(Row { form: form.clone(), variant, number });
        add(name.to_owned(), if form.has("vex") { Variant::Vex } else { usual });
        if form.has("avx") {
            add(["v", name].concat(), Variant::Vex);
        }
        if form.has("mmx") {
            add(name.to_owned(), Variant::Mmx);
        }
    });
    rows
}

fn parse(line: &'static str) -> Arc<Form> {
    let (operands, encoding) = line.split_once('=').expect("a form has an encoding");
    let pattern = |word: &str| match *word.as_bytes() {
        [place @ b'A'..=b'Z'] => Pattern::Coded(place, 0),
        [place @ b'A'..=b'Z', size] => Pattern::Coded(place, size),
        [digit @ b'0'..=b'9'] => Pattern::Number((digit - b'0').into()),
        _ => Pattern::Register(Register::named(word, Machine::X86_64).expect("the table names a register")),
    };
    let operands: Vec<Pattern> = operands.trim().split_terminator(',').map(pattern).collect();
    let mut words = encoding.split_ascii_whitespace();
    let (opcode, flags) = (words.next().expect("a form has an opcode"), Vec::from_iter(words));
    let of_operands =
        operands.iter().map(|pattern| if let Pattern::Coded(_, size) = *pattern { size } else { 0 });
    let of_flags = flags.iter().filter_map(|flag| flag.strip_prefix("size-")?.bytes().next());
    let scale = of_flags.chain(of_operands.filter(|size| b"vypnxl".contains(size))).next().unwrap_or(0);
    Arc::new(Form { operands, scale, opcode, flags })
}

impl Form {
    pub fn has(&self, flag: &str) -> bool {
        self.flags.contains(&flag)
    }
}

impl Row {
    pub fn is_vex_or_evex(&self) -> bool {
        matches!(self.variant, Variant::Vex | Variant::Evex)
    }

    /// The bytes of a lane of an EVEX form.
    pub fn lane(&self) -> u8 {
        let is_wide = self.opcode() >> 16 & 1;
        if self.form.has("half") { 2 } else { (if self.form.has("narrow") { 1 } else { 4 }) << is_wide }
    }

    pub fn patterns(&self) -> impl DoubleEndedIterator<Item = Pattern> {
        let is_present =
            |pattern: &Pattern| self.is_vex_or_evex() || !matches!(pattern, Pattern::Coded(b'H', _));
        self.form.operands.iter().copied().filter(is_present)
    }

    pub fn exists(&self, machine: Machine, is_intel: bool) -> bool {
        let (form, is_64) = (&self.form, machine == Machine::X86_64);
        let needs_64 = form.has("only64") || form.has("w") && self.variant != Variant::Vex;
        (if is_64 { !form.has("only32") } else { !needs_64 })
            && !form.has(if is_intel { "att" } else { "intel" })
    }

    /// The values, in bytes, of the size that varies.
    pub fn scales(&self, machine: Machine) -> &'static [u8] {
        match (self.form.scale, machine == Machine::X86_64) {
            (b'b', _) => &[1],
            (b'v', true) => &[4, 8, 2],
            (b'v' | b'p', false) => &[4, 2],
            (b'y', true) => &[4, 8],
            (b'y' | b'n', false) => &[4],
            (b'p', true) => &[8, 2],
            (b'n', true) => &[8],
            (b'l', _) if self.lane() == 4 => &[4],
            (b'l', _) => &[8],
            (b'x', _) if self.form.has("wide") => &[32, 64],
            (b'x', _) if self.variant == Variant::Evex => &[16, 32, 64],
            (b'x', _) if self.variant == Variant::Vex => &[16, 32],
            (b'x', _) if self.variant == Variant::Mmx => &[8],
            (b'x', _) => &[16],
            _ => &[0],
        }
    }

    /// The bytes of the opcode and its prefix, the last in the lowest bits.
    pub fn opcode(&self) -> u32 {
        let term = |term| match term {
            "n" => self.number,
            "8n" => 8 * self.number,
            "n/" => self.number >> 4,
            _ => u32::from_str_radix(term, 16).expect("the table has a hexadecimal number"),
        };
        self.form.opcode.split('+').map(term).sum()
    }

    /// What stands in the register field of the ModR/M byte, if no operand does.
    pub fn digit(&self) -> u8 {
        match self.form.flags.iter().find_map(|flag| flag.strip_prefix('/')) {
            Some("n") => self.number as u8,
            Some(digit) => digit.as_bytes()[0] - b'0',
            None if self.form.opcode.starts_with("n/") => self.number as u8 & 7,
            None => 0,
        }
    }

    /// The immediate that the mnemonic stands for.
    pub fn immediate(&self) -> Option<u8> {
        let implied = self.form.has("implied").then_some((self.number >> 20) as u8);
        implied.or(self.form.has("in").then_some(self.number as u8))
    }
}

/// The bytes that a size letter stands for, or 0 for any number.
pub fn bytes(size: u8, scale: u8) -> u8 {
    match size {
        b'b' | b's' => 1,
        b'w' => 2,
        b'd' => 4,
        b'q' => 8,
        b't' => 10,
        b'o' => 16,
        b'u' => 32,
        b'g' => 64,
        b'v' | b'y' | b'p' | b'n' | b'x' | b'l' => scale,
        b'z' => scale.min(4),
        b'h' => scale / 2,
        b'f' => scale / 4,
        b'e' => scale / 8,
        _ => 0,
    }
}

//! Statements that use each form of the table, for the tests.

use fastrand::Rng;

use super::forms::{NAMES, ROWS, Variant, Width};
use super::matching::lanes;
use super::operands::{Lanes, SIZES};

/// For each variant of each form, its name and some statements: of those that only LLVM has, or of the others.
pub fn statements(of_llvm: bool) -> Vec<(String, Vec<String>)> {
    let (mut all, mut random) = (Vec::new(), Rng::with_seed(1));
    let mut mnemonics = Vec::from_iter(ROWS.iter());
    mnemonics.sort_by_key(|entry| entry.0);
    for (mnemonic, rows) in mnemonics {
        let rows = rows.iter().filter(|row| row.form.is_of_llvm == of_llvm);
        for (row, variant) in rows.flat_map(|row| row.variants().map(move |variant| (row, variant))) {
            let patterns = &row.form.operands;
            // Every name is tried, and patterns with many cases more often than registers.
            let names =
                patterns.iter().filter_map(|pattern| NAMES.get(kind(pattern))).map(|names| names.len()).max();
            let is_rich =
                patterns.iter().any(|pattern| pattern.starts_with(char::is_lowercase) || pattern.len() > 4);
            let statements = (0..names.unwrap_or(0).max(if is_rich { 24 } else { 4 })).map(|turn| {
                let mut sampler = Sampler { variant, turn, random: &mut random, last: 0, transferred: 0 };
                let operands =
                    patterns.iter().map(|pattern| sampler.operand(pattern)).filter(|text| !text.is_empty());
                format!("{mnemonic} {}", Vec::from_iter(operands).join(", "))
            });
            all.push((format!("{mnemonic} {patterns:?} {variant:?}"), statements.collect()));
        }
    }
    all
}

fn kind(pattern: &str) -> &str {
    pattern.split('@').next().unwrap()
}

fn letter(size: u32) -> &'static str {
    &SIZES[size as usize..][..1]
}

struct Sampler<'s> {
    variant: Variant,
    turn: usize,
    random: &'s mut Rng,
    /// The number of the last register.
    last: u32,
    transferred: u32,
}

impl Sampler<'_> {
    fn pick(&mut self, choices: &[&str]) -> String {
        choices[self.random.usize(..choices.len())].into()
    }

    fn below(&mut self, limit: u32) -> String {
        format!("#{}", self.random.u32(..limit))
    }

    fn list(&mut self, length: u32, lanes: &str) -> String {
        let first = self.random.u32(..32);
        format!(
            "{{{}}}",
            Vec::from_iter((0..length).map(|index| format!("v{}.{lanes}", (first + index) % 32))).join(", ")
        )
    }

    fn register(&mut self, class: char, rest: &str) -> String {
        let Variant { size, width, .. } = self.variant;
        let (number, fixed) =
            (self.random.u32(..32) & !u32::from(self.turn == 0), rest.split_once('.').map(|parts| parts.1));
        self.last = number;
        let integer = if class == 'X' || class == 'R' && size == 3 { "x" } else { "w" };
        match (class, width) {
            ('R' | 'W' | 'X', _) if number < 31 => format!("{integer}{number}"),
            ('R' | 'W' | 'X', _) if rest.ends_with('*') => if integer == "x" { "sp" } else { "wsp" }.into(),
            ('R' | 'W' | 'X', _) => format!("{integer}zr"),
            ('F', _) | ('V', Width::Scalar) => format!("{}{number}", letter(size)),
            ('G', _) | ('L', Width::Scalar) => format!("{}{number}", letter(size + 1)),
            ('V' | 'L' | 'P' | 'Y', _) => {
                let Lanes { size, count } = fixed.and_then(Lanes::named).unwrap_or(lanes(class, size, width));
                format!("v{number}.{count}{}", letter(size))
            }
            ('E' | 'I' | 'J' | 'K', _) => {
                let index = if class == 'K' { 1 } else { self.random.u32(..16 >> size) };
                format!("v{}.{}[{index}]", number >> u32::from(size == 1), fixed.unwrap_or(letter(size)))
            }
            _ => format!("{}{number}", class.to_ascii_lowercase()),
        }
    }

    fn operand(&mut self, pattern: &str) -> String {
        let Variant { size, width, .. } = self.variant;
        let (bits, digit) = (8 << size, pattern.chars().find_map(|letter| letter.to_digit(10)).unwrap_or(0));
        let mask = u64::MAX >> (64 - bits);
        match kind(pattern) {
            _ if pattern.starts_with(char::is_uppercase) => {
                self.register(pattern.as_bytes()[0].into(), &pattern[1..])
            }
            _ if pattern.starts_with('{') => {
                let count = lanes('V', size, width).count;
                self.transferred = (digit * if pattern.contains('r') { 1 } else { count }) << size;
                self.list(digit, &format!("{count}{}", letter(size)))
            }
            _ if pattern.starts_with('[') => self.address(pattern),
            "lane1" | "lane2" | "lane3" | "lane4" => {
                self.transferred = digit << size;
                format!("{}[{}]", self.list(digit, letter(size)), self.random.u32(..16 >> size))
            }
            "table" => self.list(self.turn as u32 % 4 + 1, "16b"),
            "next" => format!("{}{}", if size == 3 { 'x' } else { 'w' }, self.last + 1).replace("31", "zr"),
            "shift" | "rotate" => self.pick(&["", "lsl #3", "lsr 31", "asr #7", "ror #9", "lsl #63"]),
            "extended" => self.pick(&[
                "w3, uxtb",
                "w4, sxth #2",
                "w5, sxtw 4",
                "x6, sxtx",
                "x7, lsl #2",
                "w7, lsl 1",
                "x8",
                "w9",
            ]),
            "0" | "0.0" => format!("#{pattern}"),
            "width" => format!("#{bits}"),
            "u3" | "u4" | "u5" | "u7" => self.below(1 << digit),
            "s6" => format!("#{}", self.random.i32(-32..32)),
            "quarters" | "odd" => self.pick(&["#0", "#90", "180", "#270"]),
            "u16" => self.below(1 << 16),
            "amount" | "bit" | "lsl" | "left" => self.below(bits),
            "right" => format!("#{}", self.random.u32(1..=bits)),
            "fraction32" | "fraction64" => format!("#{}", self.random.u32(1..=64)),
            "top" => String::new(),
            "extract" | "insert" => format!("{}, #{}", self.below(bits), self.random.u32(1..=bits / 2)),
            "byte" => self.below(16),
            "addend" => self.pick(&["#0", "4095", "#-7", "#0x5000", "-8192", "#3, lsl #12", "#3, lsl #0"]),
            "mask" | "inverse" => {
                let period = 2 << self.random.u32(..size + 3);
                let run = (1u64 << self.random.u32(1..period)) - 1;
                let repeated = (0..64).step_by(period as usize).fold(0, |all, shift| all | run << shift);
                format!("#{:#x}", repeated.rotate_left(self.random.u32(..64)) & mask)
            }
            "quarter" => self.below(1 << 16) + &self.pick(&["", ", lsl #16", ", lsl 32", ", lsl #48"]),
            "move" => self.pick(&[
                "0",
                "#-1",
                "#0xffff0000",
                "#0x12340000",
                "#-0x12340001",
                "#0xffffffff",
                "#0x700000000",
            ]),
            "float" | "vfloat" => self.pick(&["#1.0", "#-0.125", "31.0", "#2", "#1.9375e+0"]),
            "shifted" => self.below(256) + &self.pick(&["", ", lsl #8", ", lsl #16", ", lsl #24"]),
            "ones" => self.below(256) + &self.pick(&[", msl #8", ", msl #16"]),
            "bytes" => self.pick(&["#0", "#0xff00ff0000ffff00", "#-1", "#0xff"]),
            "call26" | "jump26" | "branch19" | "branch14" | "literal" | "near" => {
                self.pick(&[".", ".+4092", ".-400"])
            }
            "page" => "somewhere".into(),
            "cr" => format!("c{}", self.random.u32(..16)),
            "barrier" | "prefetch" if self.turn == 23 => "#5".into(),
            kind => {
                let mut names =
                    Vec::from_iter(NAMES[if kind == "opposite" { "condition" } else { kind }].keys());
                names.sort();
                names[self.turn % names.len()].clone()
            }
        }
    }

    fn address(&mut self, pattern: &str) -> String {
        let (base, post) = (self.register('X', "*"), format!("], #{}", self.transferred));
        let rest = match pattern {
            "[]" => self.pick(&["]", ", #0]"]),
            "[base]" => "]".into(),
            "[post]" => self.pick(&["]", "], x9", &post]),
            "[unscaled]" => self.pick(&["]", ", #-256]", ", 255]"]),
            "[pair]" | "[streaming]" | "[tag]" | "[tags]" => {
                self.pick(&["]", ", #-256]", ", #48]!", "], #-32", ", 16]"])
            }
            _ => self.pick(&[
                "]",
                ", #4080]",
                ", #-3]",
                ", #3]",
                ", #-17]!",
                "], #255",
                ", x3]",
                ", w3, uxtw]",
                ", w4, sxtw #2]",
                ", x5, lsl #3]",
                ", x5, lsl #0]",
                ", x6, sxtx #1]",
                ", x7, lsl 4]",
            ]),
        };
        format!("[{base}{rest}")
    }
}

//! Parses LLVM's constraint strings.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Output,
    Input,
    Label,
    Clobber,
}

#[derive(Clone, Debug)]
pub struct Entry<'a> {
    pub role: Role,
    pub is_early: bool,
    /// Its argument is the address of the operand.
    pub is_indirect: bool,
    /// The number of the output that an input shares its place with.
    pub tied_to: Option<usize>,
    /// The choices of its first alternative: letters, or a name in braces.
    pub codes: Vec<&'a str>,
}

/// LLVM takes the names of registers in either case. Outside braces, case matters.
pub fn with_lowercase_names(constraints: &str) -> String {
    let mut is_name = false;
    let respelled = constraints.chars().map(|letter| {
        is_name = letter == '{' || (is_name && letter != '}');
        if is_name { letter.to_ascii_lowercase() } else { letter }
    });
    respelled.collect()
}

pub fn parse(constraints: &str) -> Option<Vec<Entry<'_>>> {
    constraints.split(',').filter(|_| !constraints.is_empty()).map(parse_entry).collect()
}

fn parse_entry(text: &str) -> Option<Entry<'_>> {
    let (role, text) = match text.split_at_checked(1)? {
        ("=", rest) => (Role::Output, rest),
        ("~", rest) => (Role::Clobber, rest),
        ("!", rest) => (Role::Label, rest),
        _ => (Role::Input, text),
    };
    let mut rest = text.trim_start_matches(['&', '*', '%']);
    let prefixes = &text[..text.len() - rest.len()];
    let mut entry = Entry {
        role,
        is_early: prefixes.contains('&'),
        is_indirect: prefixes.contains('*'),
        tied_to: None,
        codes: Vec::new(),
    };
    while let Some(first) = rest.chars().next().filter(|&first| first != '|') {
        let (skip, end) = match first {
            '{' => (0, rest.find('}')? + 1),
            '^' => (1, 3),
            '@' => (2, 2 + rest.get(1..2)?.parse::<usize>().ok()?),
            '0'..='9' => (0, rest.find(|next: char| !next.is_ascii_digit()).unwrap_or(rest.len())),
            _ => (0, first.len_utf8()),
        };
        let code = rest.get(skip..end)?;
        match code.parse() {
            Ok(output) => entry.tied_to = Some(output),
            Err(_) => entry.codes.push(code),
        }
        rest = &rest[end..];
    }
    Some(entry)
}

/// The name in a code such as `{rax}`.
pub fn register_name(code: &str) -> Option<&str> {
    code.strip_prefix('{')?.strip_suffix('}')
}

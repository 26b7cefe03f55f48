//! The notation that the tables of instructions share.
//!
//! A line at the margin lists mnemonics, each with a hexadecimal number after a colon unless that is 0. The indented
//! lines below it are the forms of all of them. A line that starts with `<name>` lists the spellings, with numbers to
//! add, that `<name>` stands for in later mnemonics. A line that ends in `\` goes on in the next.

/// Calls `add` with each mnemonic, its number, and what `parse` has made of each of its forms.
pub fn read<F>(table: &'static str, parse: impl Fn(&'static str) -> F, mut add: impl FnMut(&str, u32, &F)) {
    let mut lists = Vec::new();
    let (mut names, mut is_continued) = (Vec::new(), false);
    for line in table.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        if line.starts_with(' ') && !is_continued {
            let form = parse(line.trim());
            names.iter().for_each(|(name, number): &(String, u32)| add(name, *number, &form));
            continue;
        }
        let mut words = line.trim_end_matches('\\').split_ascii_whitespace().peekable();
        if !std::mem::replace(&mut is_continued, line.ends_with('\\')) {
            names.clear();
        }
        let list = words.next_if(|word| word.starts_with('<') && word.ends_with('>'));
        for word in words {
            let (name, digits) = word.split_once(':').unwrap_or((word, "0"));
            let number = u32::from_str_radix(digits, 16).expect("the table has a hexadecimal number");
            spell_out(name, number, &lists, &mut names);
        }
        lists.extend(list.map(|key| (key, std::mem::take(&mut names))));
    }
}

fn spell_out(name: &str, number: u32, lists: &[(&str, Vec<(String, u32)>)], names: &mut Vec<(String, u32)>) {
    match name.contains('<').then(|| lists.iter().find(|list| name.contains(list.0))).flatten() {
        Some((key, list)) => {
            list.iter().for_each(|item| spell_out(&name.replace(key, &item.0), number + item.1, lists, names))
        }
        None => names.push((name.to_owned(), number)),
    }
}

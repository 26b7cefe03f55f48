//! Words and lists in parentheses.

pub enum Tree {
    Word(&'static str),
    List(Vec<Tree>),
}

impl Tree {
    /// Reads trees up to the end of the text or of the current list.
    pub fn parse(text: &mut &'static str) -> Vec<Self> {
        let mut trees = Vec::new();
        loop {
            *text = text.trim_start();
            let end = text.find([' ', '\n', '(', ')']).unwrap_or(text.len());
            let token;
            (token, *text) = text.split_at(end.max(1).min(text.len()));
            trees.push(match token {
                "" | ")" => return trees,
                "(" => Self::List(Self::parse(text)),
                word => Self::Word(word),
            });
        }
    }

    pub fn word(&self) -> &'static str {
        let Self::Word(word) = self else { panic!("expected a word") };
        word
    }

    pub fn list(&self) -> &[Self] {
        let Self::List(list) = self else { panic!("expected a list") };
        list
    }
}

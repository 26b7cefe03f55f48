//! The `key: words` lines in the comment at the top of a test's file.

use std::path::Path;

use super::{TARGETS, Target};

#[derive(Clone, Debug, Default)]
pub struct Directives {
    /// `targets:` lists the only ones on which the test runs.
    targets: Vec<String>,
    /// `except:` lists targets on which it does not.
    except: Vec<String>,
    /// `levels:` lists clang's optimization levels, such as `O0 O2`.
    pub levels: Vec<String>,
    /// `clang:` adds flags for the front end.
    pub clang: Vec<String>,
    /// `subzero:` adds flags for the translation.
    pub subzero: Vec<String>,
    /// `link:` adds flags for gcc.
    pub link: Vec<String>,
    /// `with:` lists sources in `programs/include`, which gcc compiles into the program.
    pub with: Vec<String>,
    /// `honours:` lists the requests that the file is an example of.
    pub honours: Vec<String>,
    /// `dies:` gives the number of the signal that must end the program.
    pub dies: Vec<String>,
    /// `needs:` lists features that the processor must have.
    pub needs: Vec<String>,
    /// `peer:` gives the flags with which clang's own code generator compiles the same file into the program.
    pub peer: Vec<String>,
}

impl Directives {
    pub fn read(file: &Path) -> Self {
        let bytes = std::fs::read(file).unwrap_or_else(|error| panic!("{}: {error}", file.display()));
        let text = String::from_utf8_lossy(&bytes);
        let mut directives = Self::default();
        let comments =
            text.lines().map_while(|line| line.strip_prefix("//").or_else(|| line.strip_prefix(';')));
        for (key, words) in comments.filter_map(|comment| comment.trim().split_once(':')) {
            let list = match key {
                "targets" => &mut directives.targets,
                "except" => &mut directives.except,
                "levels" => &mut directives.levels,
                "clang" => &mut directives.clang,
                "subzero" => &mut directives.subzero,
                "link" => &mut directives.link,
                "with" => &mut directives.with,
                "honours" => &mut directives.honours,
                "dies" => &mut directives.dies,
                "needs" => &mut directives.needs,
                "peer" => &mut directives.peer,
                _ => continue,
            };
            list.extend(words.split_whitespace().map(String::from));
        }
        for name in directives.targets.iter().chain(&directives.except) {
            assert!(
                TARGETS.iter().any(|target| target.name == name),
                "{}: no target is named {name}",
                file.display()
            );
        }
        directives
    }

    pub fn targets(&self) -> impl Iterator<Item = &'static Target> {
        TARGETS.iter().filter(|target| {
            let lists = |list: &[String]| list.iter().any(|name| name == target.name);
            (self.targets.is_empty() || lists(&self.targets)) && !lists(&self.except)
        })
    }
}

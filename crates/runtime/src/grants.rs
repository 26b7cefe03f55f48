//! What a program may have.

use std::time::Duration;

use subzero_image::stored::{Damaged, Reader, Writer};

/// What a program has besides its arguments and the console. By default, that is nothing.
///
/// Paths and variables are bytes, since an executable carries them to a host of another kind.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Grants {
    /// The folders that it may read and write.
    pub folders: Vec<Folder>,
    /// Its environment: each `NAME=VALUE`, or `NAME` for the value that this process has, if any.
    pub variables: Vec<Vec<u8>>,
    /// Whether it also has every file and variable that this process has.
    pub everything: bool,
    /// The most bytes of memory that it may hold.
    pub memory: Option<u64>,
    /// How long it may run, by the clock on the wall.
    pub timeout: Option<Duration>,
}

/// A folder, with all that lies in it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Folder {
    /// Its path for this process.
    pub path: Vec<u8>,
    /// Its path for the program.
    pub name: Vec<u8>,
}

impl Grants {
    pub(crate) fn write(&self, out: &mut Writer) {
        out.list(&self.folders, |out, folder| _ = out.bytes(&folder.path).bytes(&folder.name));
        out.list(&self.variables, |out, variable| _ = out.bytes(variable));
        let nanoseconds = self.timeout.map(|time| u64::try_from(time.as_nanos()).unwrap_or(u64::MAX));
        out.number(self.everything).optional(self.memory).optional(nanoseconds);
    }

    pub(crate) fn read(input: &mut Reader) -> Result<Self, Damaged> {
        Ok(Self {
            folders: input
                .list(|input| Ok(Folder { path: input.bytes()?.into(), name: input.bytes()?.into() }))?,
            variables: input.list(|input| Ok(input.bytes()?.into()))?,
            everything: input.flag()?,
            memory: input.optional()?,
            timeout: input.optional()?.map(Duration::from_nanos),
        })
    }

    /// The program's variables, each as `NAME=VALUE`. Of two grants of one name, the later counts.
    pub(crate) fn environment(&self) -> Vec<Vec<u8>> {
        fn name(variable: &[u8]) -> &[u8] {
            variable.split(|&byte| byte == b'=').next().unwrap_or_default()
        }
        let own = std::env::vars_os()
            .map(|(name, value)| [name.as_encoded_bytes(), value.as_encoded_bytes()].join(&b'='));
        let own = Vec::from_iter(own);
        let mut all = if self.everything { own.clone() } else { Vec::new() };
        for granted in &self.variables {
            all.retain(|earlier| name(earlier) != name(granted));
            let valued = if granted.contains(&b'=') {
                Some(granted)
            } else {
                own.iter().find(|own| name(own) == granted)
            };
            all.extend(valued.cloned());
        }
        all
    }
}

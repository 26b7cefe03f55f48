//! The types of a module's functions, for a host that calls them without knowing them in advance.

use crate::driver::{Input, Options};
use crate::ir::{CallConv, Linkage, Passing, PassingFlags, Type};
use crate::machine::Recipe;
use crate::support::Error;

/// The type of an exported function. Each type is spelled as in LLVM, with `signext` or `zeroext` after it if it has that.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Prototype {
    /// The function's name.
    pub name: String,
    /// The type of its result, or `void`.
    pub result: String,
    /// The types of its parameters.
    pub parameters: Vec<String>,
}

/// The functions that LLVM bitcode or text exports, and that C could call with just their types. That leaves out those
/// that are variadic, have another convention, or have a struct or an attribute such as `byval` or `sret`.
pub fn prototypes(input: &[u8]) -> Result<Vec<Prototype>, Error> {
    let Input { module, bodies, .. } = Input::read(&input, &Options::new().recipe(Recipe::Om1), |_| Ok(()))?;
    let exported = module.functions.iter().filter(|header| {
        header.convention == CallConv::C
            && matches!(module.symbol(header.symbol).linkage, Linkage::External | Linkage::Weak)
    });
    let prototypes = exported.filter_map(|header| {
        let function =
            bodies.declarations().function_type(header.symbol).filter(|function| !function.is_variadic)?;
        Some(Prototype {
            name: String::from_utf8_lossy(module.name(header.symbol)).into(),
            result: spelled((function.result, header.result_passing))?,
            parameters: function.parameters.iter().copied().map(spelled).collect::<Option<_>>()?,
        })
    });
    Ok(prototypes.collect())
}

fn spelled((ty, passing): (Type, Passing)) -> Option<String> {
    let extension = match passing.flags {
        PassingFlags::NONE => "",
        PassingFlags::SIGN_EXTEND => " signext",
        PassingFlags::ZERO_EXTEND => " zeroext",
        _ => return None,
    };
    (!ty.is_aggregate()).then(|| format!("{ty}{extension}"))
}

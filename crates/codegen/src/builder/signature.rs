//! The types of functions.

use super::Type;
use crate::ir::CallConv;

/// The parameters and result of a function, and how they travel.
///
/// By default all is as in C, for structs too. [`I1`](Type::I1), [`I8`](Type::I8) and [`I16`](Type::I16) travel as
/// `bool`, `u8` and `u16` do, unless they are marked as [signed](Self::signed).
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    pub(super) parameters: Vec<Type>,
    pub(super) result: Type,
    pub(super) is_variadic: bool,
    pub(super) convention: Convention,
    /// The parameters that are not [`Mark::Plain`], by rising number.
    pub(super) marks: Vec<(usize, Mark)>,
    pub(super) result_mark: Mark,
}

/// How a value travels, beyond its type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mark {
    Plain,
    Signed,
    /// It points to a value of this type, of which the callee gets a copy at this alignment.
    ByValue(Type, u32),
    /// It points to the place for a result of this type.
    ResultAddress(Type),
}

/// Where arguments go, and which registers a call preserves. Each is LLVM's of that name, on the targets that have it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Convention {
    /// The target's own.
    #[default]
    C,
    /// For calls among generated functions. Structs travel member by member, in as many registers as there are.
    Fast,
    /// As `Fast`, and a [tail call](super::FunctionBuilder::tail_call) may have other parameters than its caller.
    Tail,
    /// As `C`, for a function that is rarely called.
    Cold,
    /// As `C`, but the callee preserves nearly all integer registers. It suits slow paths.
    PreserveMost,
    /// As `PreserveMost`, and the float and vector registers too.
    PreserveAll,
    /// The callee preserves no register, and more of them hold arguments. It suits the handlers of an interpreter.
    PreserveNone,
    /// That of Windows on x86-64.
    Win64,
    /// That of Linux on x86-64.
    SystemV,
    /// That of Windows's own functions on x86-32.
    Stdcall,
}

impl Convention {
    pub(super) fn inner(self) -> CallConv {
        match self {
            Self::C => CallConv::C,
            Self::Fast => CallConv::Fast,
            Self::Tail => CallConv::Tail,
            Self::Cold => CallConv::Cold,
            Self::PreserveMost => CallConv::PreserveMost,
            Self::PreserveAll => CallConv::PreserveAll,
            Self::PreserveNone => CallConv::PreserveNone,
            Self::Win64 => CallConv::Win64,
            Self::SystemV => CallConv::X86_64SysV,
            Self::Stdcall => CallConv::X86Stdcall,
        }
    }
}

impl Signature {
    /// A signature with exactly these parameters.
    pub fn new(parameters: &[Type], result: Type) -> Self {
        let (convention, marks, result_mark) = (Convention::C, Vec::new(), Mark::Plain);
        Self { parameters: parameters.to_vec(), result, is_variadic: false, convention, marks, result_mark }
    }

    /// A signature whose result is a struct of `results`. See [`ret_all`](super::FunctionBuilder::ret_all) and
    /// [`member`](super::FunctionBuilder::member).
    pub fn with_results(parameters: &[Type], results: &[Type]) -> Self {
        Self::new(parameters, Type::structure(results))
    }

    /// Lets calls pass more arguments, as to `printf`. The caller widens them as C would.
    #[must_use]
    pub fn variadic(self) -> Self {
        Self { is_variadic: true, ..self }
    }

    /// Chooses the calling convention.
    #[must_use]
    pub fn convention(self, convention: Convention) -> Self {
        Self { convention, ..self }
    }

    /// Makes an integer parameter, counted from 0, travel as a signed number.
    #[must_use]
    pub fn signed(mut self, parameter: usize) -> Self {
        if let Err(place) = self.marks.binary_search_by_key(&parameter, |mark| mark.0) {
            self.marks.insert(place, (parameter, Mark::Signed));
        }
        self
    }

    /// Makes an integer result travel as a signed number.
    #[must_use]
    pub fn signed_result(self) -> Self {
        Self { result_mark: Mark::Signed, ..self }
    }

    /// The types of the parameters.
    pub fn parameters(&self) -> &[Type] {
        &self.parameters
    }

    /// The type of the result.
    pub fn result(&self) -> Type {
        self.result
    }

    pub(super) fn marked_parameters(&self) -> impl Iterator<Item = (Type, Mark)> {
        let mut marks = self.marks.iter().peekable();
        let mut mark =
            move |number| marks.next_if(|mark| mark.0 == number).map_or(Mark::Plain, |mark| mark.1);
        self.parameters.iter().enumerate().map(move |(number, &ty)| (ty, mark(number)))
    }

    pub(super) fn types(&self) -> impl Iterator<Item = Type> {
        self.parameters.iter().copied().chain([self.result])
    }

    /// Whether C's rules for structs have a say.
    pub(super) fn passes_c_structs(&self) -> bool {
        self.types().any(|ty| ty.0.is_aggregate())
            && !matches!(self.convention, Convention::Fast | Convention::Tail)
    }

    pub(super) fn complaint(&self) -> Option<&'static str> {
        let is_integer = |ty: Option<&Type>| ty.is_some_and(|ty| ty.0.is_int());
        let is_misplaced = |&(number, mark): &(usize, Mark)| {
            mark == Mark::Signed && !is_integer(self.parameters.get(number))
        };
        if self.result == Type::INVALID || self.parameters.iter().any(|ty| !ty.has_values()) {
            Some("a signature with a void parameter or an invalid type")
        } else if self.marks.iter().any(is_misplaced)
            || self.result_mark == Mark::Signed && !self.result.0.is_int()
        {
            Some("a signature marks as signed what is no integer")
        } else {
            None
        }
    }
}

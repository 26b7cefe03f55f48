//! The native half of the package. `subzero/_native.pyi` has its types, and `subzero/__init__.py` is what users see.

use std::cell::RefCell;

use pyo3::exceptions::{PyException, PyValueError};
use pyo3::prelude::*;
use subzero_codegen::{FileType, Recipe, jit};

pyo3::create_exception!(
    subzero,
    Error,
    PyException,
    "A failed translation. `kind` says why, and `function` where."
);

fn raise(error: subzero_codegen::Error) -> PyErr {
    let raised = Error::new_err(error.to_string());
    Python::attach(|py| {
        raised.value(py).setattr("kind", format!("{:?}", error.kind()).to_lowercase())?;
        raised.value(py).setattr("function", error.function())
    })
    .err()
    .unwrap_or(raised)
}

thread_local! {
    /// The warnings of this thread's last translation by a JIT. Python hears of them once that has ended.
    static WARNINGS: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
}

#[pyclass(frozen)]
struct Options(subzero_codegen::Options);

#[pymethods]
impl Options {
    #[new]
    fn new(
        recipe: &str,
        target: Option<&str>,
        cpu: Option<&str>,
        features: &str,
        threads: Option<usize>,
    ) -> PyResult<Self> {
        let recipe = match recipe {
            "O2" => Recipe::O2,
            "Om1" => Recipe::Om1,
            _ => return Err(PyValueError::new_err(format!("the recipe is 'O2' or 'Om1', not {recipe:?}"))),
        };
        let options = subzero_codegen::Options::new().recipe(recipe).mattr(features.split_terminator(','));
        let options = target.into_iter().fold(options, |options, target| options.target(target));
        let options = cpu.into_iter().fold(options, |options, cpu| options.cpu(cpu));
        Ok(Self(threads.into_iter().fold(options, |options, threads| options.threads(threads))))
    }

    /// Gives the file and the warnings.
    fn translate(
        &self,
        py: Python,
        input: &[u8],
        is_assembly: bool,
        sandbox: bool,
    ) -> PyResult<(Vec<u8>, Vec<String>)> {
        let file_type = if is_assembly { FileType::Assembly } else { FileType::Object };
        let options = self.0.clone().file_type(file_type).sandbox(sandbox);
        let output = py.detach(|| subzero_codegen::translate(input, &options)).map_err(raise)?;
        let warnings = output.warnings().iter().map(ToString::to_string).collect();
        Ok((output.into_bytes(), warnings))
    }
}

#[pyclass(frozen)]
struct Jit(jit::Jit);

impl Jit {
    fn with_warnings(jit: jit::Jit) -> PyResult<Self> {
        jit.warn_with(|warning| WARNINGS.with_borrow_mut(|all| all.push(warning.to_string())))
            .map_err(raise)?;
        Ok(Self(jit))
    }
}

#[pymethods]
impl Jit {
    #[new]
    fn new(options: &Options) -> PyResult<Self> {
        Self::with_warnings(jit::Jit::with_options(&options.0).map_err(raise)?)
    }

    fn sibling(&self) -> PyResult<Self> {
        Self::with_warnings(self.0.sibling())
    }

    fn define(&self, name: &str, address: usize) -> PyResult<()> {
        self.0.define(name, address as *const u8).map_err(raise)
    }

    fn make_replaceable(&self, name: &str) -> PyResult<()> {
        self.0.make_replaceable(name).map_err(raise)
    }

    /// Gives the code and the warnings.
    fn add(&self, py: Python, input: &[u8]) -> PyResult<(Code, Vec<String>)> {
        // SAFETY: as with ctypes, the program vouches for the code that it loads.
        let (code, warnings) = py.detach(|| (unsafe { self.0.add_ir(input) }, WARNINGS.take()));
        Ok((Code(code.map_err(raise)?), warnings))
    }
}

#[pyclass(frozen)]
struct Code(jit::Code);

#[pymethods]
impl Code {
    fn address(&self, name: &str) -> PyResult<usize> {
        self.0.address(name).map(|address| address as usize).map_err(raise)
    }
}

/// The functions that take and give plain values by the C convention, each with the types of its result and parameters.
#[pyfunction]
fn prototypes(input: &[u8]) -> PyResult<Vec<(String, Vec<String>)>> {
    let all = jit::prototypes(input).map_err(raise)?;
    Ok(all
        .into_iter()
        .map(|prototype| (prototype.name, [vec![prototype.result], prototype.parameters].concat()))
        .collect())
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{Code, Error, Jit, Options, prototypes};
}

//! The native half of the package. `subzero/_native.pyi` has its types, and `subzero/__init__.py` is what users see.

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

    fn translate(&self, py: Python, input: &[u8], is_assembly: bool) -> PyResult<Vec<u8>> {
        let options =
            self.0.clone().file_type(if is_assembly { FileType::Assembly } else { FileType::Object });
        py.detach(|| subzero_codegen::translate(input, &options).map(|output| output.into_bytes()))
            .map_err(raise)
    }
}

#[pyclass(frozen)]
struct Jit(jit::Jit);

#[pymethods]
impl Jit {
    #[new]
    fn new(options: &Options) -> PyResult<Self> {
        jit::Jit::with_options(&options.0).map(Self).map_err(raise)
    }

    fn define(&self, name: &str, address: usize) -> PyResult<()> {
        self.0.define(name, address as *const u8).map_err(raise)
    }

    fn make_replaceable(&self, name: &str) -> PyResult<()> {
        self.0.make_replaceable(name).map_err(raise)
    }

    fn add(&self, py: Python, input: &[u8]) -> PyResult<Code> {
        // SAFETY: as with ctypes, the program vouches for the code that it loads.
        py.detach(|| unsafe { self.0.add_ir(input) }).map(Code).map_err(raise)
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

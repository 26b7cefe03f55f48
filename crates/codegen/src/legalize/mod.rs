//! Legalization: rewrites a function until its target can select every instruction.

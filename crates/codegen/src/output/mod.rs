//! Outputs: ELF objects and assembly text, from a module header and its functions' code.

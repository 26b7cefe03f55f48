//! All that is particular to an operating system. Only Linux has a runtime; elsewhere, whatever would start a program
//! gives an error.

cfg_select! {
    target_os = "linux" => {
        mod gate;
        mod pages;
        mod services;
        mod signals;
        mod stacks;

        pub use gate::*;
        pub use pages::*;
        pub use services::*;
        pub use signals::*;
        pub use stacks::*;
    }
    _ => {
        mod unsupported;

        pub use unsupported::*;
    }
}

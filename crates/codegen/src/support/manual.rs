//! For tests: keeps the parts of the manual that are made from tables in step with them.

use std::sync::Mutex;

/// Checks that `text` is what stands in `docs/PAGE` between the lines `<!-- NAME -->` and `<!-- end -->`. With
/// `SUBZERO_BLESS` set, it puts it there.
pub fn check_generated(page: &str, name: &str, text: &str) {
    static WRITING: Mutex<()> = Mutex::new(());
    let _turn = WRITING.lock();
    let path = format!("{}/../../docs/{page}", env!("CARGO_MANIFEST_DIR"));
    let old = std::fs::read_to_string(&path).unwrap();
    let marker = format!("<!-- {name} -->\n");
    let (before, rest) = old.split_once(&marker).expect("the page marks the part's start");
    let (_, after) = rest.split_once("<!-- end -->").expect("the page marks the part's end");
    let new = format!("{before}{marker}{text}\n<!-- end -->{after}");
    if std::env::var_os("SUBZERO_BLESS").is_some() {
        std::fs::write(&path, new).unwrap();
    } else {
        assert!(new == old, "`{name}` in {page} is out of date; run this test with SUBZERO_BLESS=1");
    }
}

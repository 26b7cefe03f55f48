//! The tutorial quotes its example.

fn without_spaces(text: &str) -> String {
    text.split_whitespace().collect()
}

#[test]
fn its_code_is_that_of_the_example() {
    let sources =
        [include_str!("../../examples/tiering/main.rs"), include_str!("../../examples/tiering/compiler.rs")];
    let example = without_spaces(&sources.concat());
    let blocks: Vec<_> =
        include_str!("../../../../docs/tutorial.md").split("```").skip(1).step_by(2).collect();
    assert!(blocks.len() > 10);
    for line in blocks.iter().flat_map(|block| block.lines().skip(1)) {
        assert!(example.contains(&without_spaces(line)), "{line}");
    }
}

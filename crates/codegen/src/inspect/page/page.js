// A click on a value highlights it everywhere. Any other click clears that.
addEventListener("click", ({ target }) => {
  const value = target.dataset.value;
  if (value === undefined && target.closest("a, summary")) return;
  for (const element of document.querySelectorAll("[data-value]")) {
    element.classList.toggle("chosen", element.dataset.value === value);
  }
});

// A cell that is cut short shows its whole text on hovering.
addEventListener("mouseover", ({ target }) => {
  const cell = target.closest(".row > span");
  if (cell && cell.scrollWidth > cell.clientWidth) cell.title = cell.textContent;
});

// A click on the heading of a block finds it in the graph, which may be much wider than its pane.
const nodes = [...document.querySelectorAll(".node")];
const reveal = (node) => node.scrollIntoView({ block: "center", inline: "center" });
reveal(nodes[0]);
addEventListener("click", ({ target }) => {
  const name = target.closest(".block, .node")?.querySelector("b, text").textContent;
  for (const node of name ? nodes : []) {
    const isMeant = node.classList.toggle("current", node.querySelector("text").textContent === name);
    if (isMeant && !node.contains(target)) reveal(node);
  }
});

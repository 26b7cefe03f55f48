// Checks the page as the browser has laid it out, and appends what it finds.
const found = [];
const expect = (holds, complaint) => holds || found.push(`complaint: ${complaint}`);
const all = (selector) => [...document.querySelectorAll(selector)];
const box = (element) => element.getBoundingClientRect();
const click = (element) => element.dispatchEvent(new MouseEvent("click", { bubbles: true }));
const isInside = (x, y, { left, right, top, bottom }) => left < x && x < right && top < y && y < bottom;

expect(all("script").length === 2, "a name became a script");
expect(all("img, link, [src], #bold, #italic").length === 0, "a name became an element");
for (const link of all("a[href]")) {
  const target = link.getAttribute("href");
  expect(target.startsWith("#") && document.getElementById(target.slice(1)), `${target} leads nowhere`);
}

const rows = all(".row");
for (const mark of all(".mark")) {
  const y = (box(mark).top + box(mark).bottom) / 2;
  const row = rows.find((row) => box(row).top < y && y < box(row).bottom);
  expect(row?.classList.contains(mark.classList[1]), `"${mark.textContent}" is beside another row`);
}
for (const kind of ["spill", "reload", "move", "on-edge"]) {
  const count = all(`.mark.${kind}`).length;
  expect(all(`#legend .${kind}`)[0].textContent.trim().endsWith(` ${count}`), `${count} marks of ${kind}`);
}
const lanes = all("#lanes .titles span");
for (const range of all(".range")) {
  const x = (box(range).left + box(range).right) / 2;
  const lane = lanes.find((lane) => box(lane).left < x && x < box(lane).right);
  expect(range.textContent.endsWith(` in ${lane?.textContent}`), `"${range.textContent}" is in another lane`);
}

const blocks = all(".node rect").map(box);
const origin = box(all("#graph svg")[0]);
for (const { left, right, top, bottom } of blocks) {
  const corners = [left + 1, right - 1].map((x) => blocks.filter((other) => isInside(x, (top + bottom) / 2, other)));
  expect(corners.every((owners) => owners.length === 1), "blocks overlap");
}
for (const edge of all(".flow")) {
  for (let along = 0; along < edge.getTotalLength(); along += 12) {
    const { x, y } = edge.getPointAtLength(along);
    const [left, top] = [origin.left + x, origin.top + y];
    expect(isInside(left, top, origin), "an edge leaves the picture");
    const crosses = (block) => isInside(left, top - 1, block) && isInside(left, top + 1, block);
    expect(!blocks.some(crosses), "an edge crosses a block");
  }
}

const range = all(".range").find((range) => range.textContent.startsWith("%"));
click(range);
const mentions = all("var.chosen").map((mention) => mention.textContent);
expect(mentions.length > 0 && mentions.every((text) => range.textContent.startsWith(`${text} `)), "a click misses");
click(document.body);
expect(all(".chosen").length === 0, "a second click does not clear");
const heading = all(".block b").at(-1);
click(heading);
const current = all(".node.current text");
expect(current.length === 1 && current[0].textContent === heading.textContent, "a heading finds another block");
expect(isInside(box(current[0]).left, box(current[0]).top, box(all("#graph")[0])), "the block is out of view");

found.push(`title: ${document.title}`, `heading: ${all("h1")[0].textContent}`, `blocks: ${blocks.length}`);
found.push(`registers: ${lanes.map((lane) => lane.textContent).join(" ")}`);
found.push(...new Set(all(".mark, .flow").flatMap((shape) => [...shape.classList].map((kind) => `drawn: ${kind}`))));
found.push(...rows.map((row) => row.textContent));
// The text of this element is written out as it is.
document.body.appendChild(document.createElement("xmp")).textContent = found.join("\n");

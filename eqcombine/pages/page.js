"use strict";
// Tables to sort and filter, whose rows open into listings. Data enters the page only as text.

const ROWS_AT_ONCE = 100;
const MAX_DIFF_CELLS = 25e6;

function make(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

// LLVM numbers unnamed values and metadata afresh, so numbers do not count as differences.
const essence = line => line.replace(/\s*;.*|(?<=[%!#])\d+|^\d+(?=:)/g, "");

// Each line as [tag, text], by a longest common subsequence.
function differences(before, after) {
  const ids = new Map();
  const id = line => ids.get(line) ?? ids.set(line, ids.size).get(line);
  const [a, b] = [before, after].map(lines => lines.map(essence).map(id));
  if (a.length * b.length > MAX_DIFF_CELLS) {
    const old = new Set(a);
    return after.map((line, j) => [old.has(b[j]) ? "" : "ins", line]);
  }
  const common = Array.from({ length: a.length + 1 }, () => new Uint16Array(b.length + 1));
  for (let i = a.length - 1; i >= 0; i--)
    for (let j = b.length - 1; j >= 0; j--)
      common[i][j] =
        a[i] === b[j] ? common[i + 1][j + 1] + 1 : Math.max(common[i + 1][j], common[i][j + 1]);
  const lines = [];
  for (let i = 0, j = 0; i < a.length || j < b.length; ) {
    if (a[i] === b[j]) lines.push(["", after[j++]]), i++;
    else if (j === b.length || (i < a.length && common[i + 1][j] >= common[i][j + 1]))
      lines.push(["del", before[i++]]);
    else lines.push(["ins", after[j++]]);
  }
  return lines;
}

function sideBySide(listings, texts) {
  const first = texts[listings[0][1]].split("\n");
  const panels = listings.map(([title, text]) => {
    const code = make("pre");
    for (const [tag, line] of differences(first, texts[text].split("\n")))
      code.append(tag ? make(tag, {}, line + "\n") : line + "\n");
    return make("div", {}, make("h3", {}, title), code);
  });
  return make("div", { className: "listings" }, ...panels);
}

const valueOf = cell => (Array.isArray(cell) ? cell[0] : cell);

function drawCell(cell) {
  if (Array.isArray(cell)) return make("td", {}, make("a", { href: cell[1] }, cell[0]));
  if (typeof cell === "string") return make("td", { title: cell }, cell);
  return make("td", { className: "number" }, cell?.toLocaleString("en-US") ?? "");
}

function drawRow([cells, listings], texts) {
  const row = make("tr", {}, ...cells.map(drawCell));
  if (!listings.length) return row;
  let detail = null;
  const toggle = () => {
    detail ??= make("tr", { className: "detail" },
      make("td", { colSpan: cells.length }, sideBySide(listings, texts)));
    detail.isConnected ? detail.remove() : row.after(detail);
    row.ariaExpanded = detail.isConnected;
  };
  const onkeydown = event => event.key === "Enter" && toggle();
  return Object.assign(row, { className: "opens", tabIndex: 0, onclick: toggle, onkeydown });
}

function enliven(holder) {
  const { columns, rows, texts } = JSON.parse(holder.firstElementChild.textContent);
  const words = new Map(rows.map(row => [row, row[0].map(valueOf).join(" ").toLowerCase()]));
  const filter = make("input", { type: "search", placeholder: "Filter", ariaLabel: "Filter" });
  const count = make("span", { className: "count" });
  const body = make("tbody");
  const more = make("button", { className: "more" }, "Show more");
  let matching, shown;

  function extend() {
    body.append(...matching.slice(shown, (shown += ROWS_AT_ONCE)).map(row => drawRow(row, texts)));
    more.hidden = shown >= matching.length;
  }

  function refresh() {
    const wanted = filter.value.toLowerCase().split(/\s+/);
    matching = rows.filter(row => wanted.every(word => words.get(row).includes(word)));
    count.textContent = `${matching.length} of ${rows.length}`;
    body.replaceChildren();
    shown = 0;
    extend();
  }

  function sortBy(column) {
    const sign = headings[column].ariaSort === "ascending" ? -1 : 1;
    for (const heading of headings) heading.ariaSort = null;
    headings[column].ariaSort = sign > 0 ? "ascending" : "descending";
    rows.sort((first, second) => {
      const [x, y] = [first, second].map(row => valueOf(row[0][column]));
      return (x === null) - (y === null) || sign * ((x > y) - (x < y));
    });
    refresh();
  }

  const headings = columns.map((name, column) =>
    make("th", { className: rows.some(row => typeof row[0][column] === "number") ? "number" : "" },
      make("button", { onclick: () => sortBy(column) }, name)));
  filter.oninput = refresh;
  more.onclick = extend;
  const head = make("thead", {}, make("tr", {}, ...headings));
  holder.append(filter, count, make("table", {}, head, body), more);
  refresh();
}

document.querySelectorAll(".live").forEach(enliven);

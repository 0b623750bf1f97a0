// Two listings side by side. Python has already found the differences (comparison/diff.py).

const CONTEXT = 3;

// A line is a list of pieces, of which every second one is marked. Its odds follow a tab.
function drawLine(pieces, lineNumber, kind) {
  if (!pieces) return [make("td", { className: "absent", colSpan: 2 })];
  const code = make("td", { className: kind });
  pieces.forEach((piece, index) => {
    const [text, odds] = piece.split("\t");
    const parts = odds ? [text, make("span", { className: "odds" }, odds)] : [text];
    code.append(...(index % 2 ? [make("mark", {}, ...parts)] : parts));
  });
  return [make("td", { className: "line" }, lineNumber), code];
}

// `lines` are those of the version that lends its names: the left, or the right if `mirrored`.
function drawDiff(lines, differences, mirrored) {
  const context = differences.length ? CONTEXT : Infinity;
  const table = make(
    "table",
    { className: "diff" },
    make("colgroup", {}, ...["line", "", "line", ""].map(className => make("col", { className }))),
  );
  const kinds = mirrored ? ["added", "removed"] : ["removed", "added"];
  const row = (sides, numbers, kinds = []) => {
    const cells = sides.map((side, n) => drawLine(side, numbers[n] + 1, kinds[n] ?? ""));
    return make("tr", {}, ...(mirrored ? cells.reverse() : cells).flat());
  };
  const same = (at, from, to) =>
    lines.slice(at[0] + from, at[0] + to).map((line, n) =>
      row(
        [[line], [line]],
        at.map(i => i + from + n),
      ),
    );

  let at = [0, 0];
  function addUnchanged(count, before, after) {
    const start = at;
    const body = table.appendChild(make("tbody"));
    if (count <= before + after + 1) body.append(...same(start, 0, count));
    else {
      const onclick = () => fold.replaceWith(...same(start, before, count - after));
      const button = make(
        "button",
        { onclick },
        `Show ${number(count - before - after)} unchanged lines`,
      );
      const fold = make("tr", { className: "fold" }, make("td", { colSpan: 4 }, button));
      body.append(...same(start, 0, before), fold, ...same(start, count - after, count));
    }
    at = at.map(i => i + count);
  }

  differences.forEach(([unchanged, rows], index) => {
    addUnchanged(unchanged, index ? context : 0, context);
    const body = table.appendChild(make("tbody", { className: "difference" }));
    for (const sides of rows) {
      body.append(row(sides, at, kinds));
      at = at.map((i, n) => i + Boolean(sides[n]));
    }
  });
  addUnchanged(lines.length - at[0], context, 0);
  return table;
}

// Buttons and the keys n and p, which step through the differences of a table.
function differenceStepper(table) {
  const all = [...table.querySelectorAll(".difference")];
  const status = make(
    "span",
    { id: "position", role: "status" },
    counted(all.length, "difference"),
  );
  let current = -1;
  function step(by) {
    if (!all.length) return;
    all[current]?.classList.remove("current");
    current = (Math.max(current, by < 0 ? 0 : -1) + by + all.length) % all.length;
    all[current].classList.add("current");
    all[current].scrollIntoView();
    status.textContent = `Difference ${number(current + 1)} of ${number(all.length)}`;
  }
  document.onkeydown = event => {
    const by = { n: 1, p: -1 }[event.key];
    if (!by || !table.isConnected || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    step(by);
  };
  return make(
    "span",
    { className: "stepper" },
    status,
    make("button", { onclick: () => step(-1) }, "Previous (p)"),
    make("button", { onclick: () => step(1) }, "Next (n)"),
  );
}

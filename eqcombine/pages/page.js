// What all reports share: a view that the address holds, and a table to sort and search.
// Data enters the page only as text.
"use strict";

const ROWS_AT_ONCE = 100;
const byId = id => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);

function make(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

// One decimal, or as many as it takes to show that a small number is not zero.
const numberFormat = new Intl.NumberFormat("en-US", {
  maximumFractionDigits: 1,
  maximumSignificantDigits: 1,
  roundingPriority: "morePrecision",
});
const number = value => (value === null ? "" : numberFormat.format(value));
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const signed = value => (value > 0 ? "+" : "") + number(value === 0 ? 0 : value); // never "-0"

// The view: what is searched for, chosen, sorted by and opened. Back, Reload and links restore it.

const view = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
const address = changes =>
  "#" + new URLSearchParams(Object.entries({ ...view(), ...changes }).filter(([, v]) => v !== ""));
let draw;

function changeView(changes) {
  history.replaceState(history.state, "", address(changes));
  return draw();
}

// A link to "#open=3" keeps the rest of the view.
const link = (changes, ...children) =>
  make("a", { href: "#" + new URLSearchParams(changes) }, ...children);

function start(drawOverview, drawOpened) {
  const controls = byId("overview").querySelectorAll("[name]");
  draw = async () => {
    const now = view();
    const content = now.open && (await drawOpened(now));
    if (now.open !== view().open) return;
    byId("overview").hidden = Boolean(content);
    byId("opened").hidden = !content;
    byId("opened").replaceChildren(...(content || []));
    if (content) return;
    for (const control of controls)
      control.value = now[control.name] ?? control.options?.[0].value ?? "";
    drawOverview(now);
  };
  const restore = async () => {
    await draw();
    scrollTo(0, history.state?.scroll ?? 0);
  };
  for (const control of controls)
    control.addEventListener(control.options ? "change" : "input", () =>
      changeView({ [control.name]: control.value, rows: "" }),
    );
  document.onclick = event => {
    const target = event.target.closest("a[href^='#']")?.getAttribute("href").slice(1);
    if (!target || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    const changes = Object.fromEntries(new URLSearchParams(target));
    history.replaceState({ scroll: scrollY }, "");
    history.pushState({ followed: true }, "", address(changes));
    restore();
  };
  history.scrollRestoration = "manual";
  onpopstate = restore;
  restore();
}

// The way from an opened entry to the overview, as it was left.
function backLink(text) {
  const onclick = () => (history.state?.followed ? history.back() : changeView({ open: "" }));
  return make("button", { className: "back", onclick }, "← " + text);
}

// A figure in the colour of a gain, a loss or a tie.
const judged = (gain, text) =>
  make("span", { className: gain > 0 ? "win" : gain < 0 ? "loss" : "tie" }, text);

// Rows need `words`, the text to search. A column has a `key`, a `title`, a `group` above it, and
// may `show` a row as something other than row[key]. One that is not `text` holds numbers.
function drawTable(columns, allRows, { search = "", sort, rows: shown = ROWS_AT_ONCE }) {
  const wanted = search.toLowerCase().split(/\s+/);
  const rows = allRows.filter(row => wanted.every(word => row.words.includes(word)));
  const [key, sign] = [sort.replace("-", ""), sort.startsWith("-") ? -1 : 1];
  rows.sort(
    ({ [key]: x }, { [key]: y }) => (x === null) - (y === null) || sign * ((x > y) - (x < y)),
  );

  const alignment = column => (column.text ? "text" : "number");
  const heading = column => {
    const descending = column.key === key ? sign > 0 : !column.text;
    const onclick = () => {
      changeView({ sort: (descending ? "-" : "") + column.key }).then(() => byId(id).focus());
    };
    const id = "sort-" + column.key;
    const ariaSort = column.key !== key ? null : sign > 0 ? "ascending" : "descending";
    return make(
      "th",
      { className: alignment(column), ariaSort },
      make("button", { id, onclick }, column.title),
    );
  };
  const groups = [];
  for (const { group = "" } of columns) {
    if (groups.at(-1)?.textContent === group) groups.at(-1).colSpan++;
    else groups.push(make("th", { className: group && "group" }, group));
  }
  const cell = (row, column) =>
    make(
      "td",
      { className: alignment(column) },
      column.show?.(row) ?? (column.text ? row[column.key] : number(row[column.key])),
    );
  const body = rows.slice(0, shown).map(row => make("tr", {}, ...columns.map(c => cell(row, c))));
  const onclick = () => changeView({ rows: Number(shown) + ROWS_AT_ONCE });
  byId("list").replaceChildren(
    make(
      "table",
      {},
      make("thead", {}, make("tr", {}, ...groups), make("tr", {}, ...columns.map(heading))),
      make("tbody", {}, ...body),
    ),
    make("button", { id: "more", hidden: rows.length <= shown, onclick }, "Show more"),
  );
  return rows.length;
}

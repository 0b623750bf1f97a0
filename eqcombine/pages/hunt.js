// The page of `hunt`: a table of findings, each of which opens in full.

const saved = value => judged(value, number(value));
const ruleOf = finding => finding.rule.slice(finding.rule.indexOf(": ") + 1).trim();

function drawFindings(now) {
  const name = row =>
    make(
      "div",
      { className: "name" },
      link({ open: row.name }, row.name),
      make("small", { className: "tie" }, ruleOf(row) || row.reasons.join(", ")),
    );
  const figure = (key, title, group) => ({ key, title, group, show: row => saved(row[key]) });
  const savings = data.targets.length
    ? [
        figure("allInstructions", "instructions", "saved in all"),
        figure("allBytes", "bytes", "saved in all"),
        ...data.targets.map((target, n) =>
          figure(`target${n}`, target, "instructions saved at each place"),
        ),
      ]
    : [
        figure("gain", "at each place", "cost saved in the IR"),
        figure("saving", "in all", "cost saved in the IR"),
      ];
  const columns = [
    { key: "rank", title: "finding", text: true, show: name },
    { key: "count", title: "places" },
    ...savings,
  ];
  const rows = data.findings.map((each, rank) => ({
    ...each,
    rank,
    allInstructions: each.machine_saving.instructions,
    allBytes: each.machine_saving.bytes,
    ...Object.fromEntries(
      data.targets.map((target, n) => [`target${n}`, each.machine[target]?.instructions ?? null]),
    ),
    words: [each.name, each.rule, ...each.reasons, ...each.places].join(" ").toLowerCase(),
  }));
  const found = drawTable(columns, rows, { sort: "rank", ...now });
  byId("count").textContent = `${number(found)} of ${counted(data.findings.length, "finding")}`;
}

function copyButton(text) {
  const button = make("button", { id: "copy" }, "Copy as a bug report");
  // A page that is served without HTTPS has no clipboard, and so shows the text.
  button.onclick = async () => {
    try {
      await navigator.clipboard.writeText(text);
      button.textContent = "Copied, as Markdown";
    } catch {
      button.parentElement.after(make("pre", {}, text));
    }
  };
  return button;
}

function savingsTable(machine) {
  const row = (tag, ...cells) => make("tr", {}, ...cells.map(cell => make(tag, {}, cell)));
  const savings = Object.values(machine);
  return make(
    "table",
    { className: "plain" },
    row("th", "saved at each place", ...Object.keys(machine)),
    ...["instructions", "bytes"].map(unit =>
      row("td", unit, ...savings.map(each => saved(each[unit]))),
    ),
  );
}

function drawFinding(now) {
  const finding = data.findings.find(each => each.name === now.open);
  if (!finding) return null;
  const pane = (id, title, code) =>
    make("div", {}, make("h3", {}, title), make("pre", { id }, code));
  const halves = (...panes) => make("div", { className: "halves" }, ...panes);
  const [target] = Object.keys(finding.machine);
  const { src, tgt } = finding.assembly;
  return [
    make("h2", {}, finding.name),
    make(
      "div",
      { className: "controls" },
      backLink("All findings"),
      copyButton(finding.report),
      make("a", { href: encodeURIComponent(finding.name + ".ll") }, finding.name + ".ll"),
    ),
    target ? savingsTable(finding.machine) : "",
    make("h3", {}, "Rule"),
    make(
      finding.rule ? "pre" : "p",
      { id: "rule" },
      finding.rule || "None. " + finding.why_no_rule,
    ),
    make("p", {}, "Found by: " + finding.reasons.join(", ")),
    halves(pane("src", "@src", finding.src), pane("tgt", "@tgt", finding.tgt)),
    src
      ? halves(
          pane("src-code", `@src after ${data.command}, on ${target}`, src),
          pane("tgt-code", `@tgt on ${target}`, tgt),
        )
      : "",
    pane("gives", `What ${data.command} gives`, finding.llvm_gives),
    ...finding.variants.map((code, n) =>
      make(
        "details",
        {},
        make("summary", {}, `Near-duplicate ${n + 1}, counted with it`),
        make("pre", {}, code),
      ),
    ),
    make("h3", {}, "Places"),
    make(
      "ul",
      { id: "places", className: "name" },
      ...finding.places.map(place => make("li", {}, place)),
    ),
  ];
}

start(drawFindings, drawFinding);

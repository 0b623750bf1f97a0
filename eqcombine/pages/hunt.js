// The page of `hunt`: a table of findings, each of which opens in full.

function drawFindings(now) {
  const columns = [
    { key: "name", title: "finding", text: true, show: row => link({ open: row.name }, row.name) },
    { key: "count", title: "places" },
    { key: "gain", title: "gain" },
    { key: "saving", title: "saving" },
  ];
  const rows = data.map(each => ({ ...each, words: JSON.stringify(each).toLowerCase() }));
  const found = drawTable(columns, rows, { sort: "name", ...now });
  byId("count").textContent = `${number(found)} of ${number(data.length)} findings`;
}

function drawFinding(now) {
  const finding = data.find(each => each.name === now.open);
  return finding && [
    backLink("All findings"),
    make("h2", {}, finding.name),
    make("pre", {}, finding.code),
    make("pre", {}, finding.rule),
    make("ul", {}, ...finding.places.map(place => make("li", {}, place))),
  ];
}

start(drawFindings, drawFinding);

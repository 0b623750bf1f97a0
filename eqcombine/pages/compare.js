// The page of `compare`: a table of functions, each of which opens as a diff of two versions.

const EGRAPH = "egraph";
const figuresOf = (entry, engine) => entry.figures[data.engines.indexOf(engine)];
const chosenRival = ({ rival }) => (data.rivals.includes(rival) ? rival : data.rivals[0]);
const fileOf = entry => data.files[entry.file];
const breakable = name => name.split(/(?<=::)/).flatMap(part => [part, make("wbr")]);

function tableRow(entry, index, rival) {
  const [input, ours, theirs] = ["input", EGRAPH, rival].map(engine => figuresOf(entry, engine));
  const difference = key =>
    ours[key] === null || theirs[key] === null ? null : ours[key] - theirs[key];
  const notes = [EGRAPH, rival]
    .flatMap(engine => figuresOf(entry, engine).faults.map(fault => `${engine} ${fault}`))
    .join("; ");
  return {
    index,
    notes,
    name: entry.short,
    fullName: entry.name,
    file: fileOf(entry),
    verdict: entry.verdicts[rival],
    input: input.instructions,
    ours: ours.instructions,
    theirs: theirs.instructions,
    instructions: difference("instructions"),
    ourBytes: ours.bytes,
    theirBytes: theirs.bytes,
    bytes: difference("bytes"),
    cost: difference("cost"),
    words: [entry.short, entry.name, entry.symbol, fileOf(entry), notes].join(" ").toLowerCase(),
  };
}

function drawFunctions(now) {
  const rival = chosenRival(now);
  const difference = key => ({
    key,
    group: key,
    title: "difference",
    show: row => judged(-row[key], signed(row[key])),
  });
  const name = row =>
    make(
      "div",
      { className: "name", title: row.fullName },
      link({ open: row.index, left: rival, right: EGRAPH }, ...breakable(row.name)),
      make("small", { className: "loss" }, row.notes),
    );
  const columns = [
    { key: "name", title: "function", text: true, show: name },
    { key: "file", title: "file", text: true },
    {
      key: "verdict",
      title: "verdict",
      text: true,
      show: row => make("span", { className: row.verdict }, row.verdict),
    },
    { key: "input", title: "input", group: "instructions" },
    { key: "ours", title: EGRAPH, group: "instructions" },
    { key: "theirs", title: rival, group: "instructions" },
    difference("instructions"),
    { key: "ourBytes", title: EGRAPH, group: "bytes" },
    { key: "theirBytes", title: rival, group: "bytes" },
    difference("bytes"),
    difference("cost"),
  ];
  const rows = data.functions
    .map((entry, index) => tableRow(entry, index, rival))
    .filter(row => !now.verdict || row.verdict === now.verdict);
  const found = drawTable(columns, rows, { sort: "-instructions", ...now });
  byId("count").textContent = `${number(found)} of ${counted(data.functions.length, "function")}`;
}

// A function's listings and diffs are compressed, so that a large page opens quickly.
function unpack(packed) {
  const bytes = Uint8Array.from(atob(packed), character => character.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Response(stream).json();
}

// `options` has the text of each value. The page is drawn anew, so the focus is put back.
function picker(id, label, options, value) {
  const onchange = () => changeView({ [id]: select.value }).then(() => byId(id).focus());
  const listed = Object.entries(options).map(([value, text]) => new Option(text, value));
  const select = make("select", { id, onchange }, ...listed);
  select.value = value;
  return make("label", {}, label + " ", select);
}

function versionHeading(entry, side, engine) {
  const { instructions, bytes, cost, faults } = figuresOf(entry, engine);
  const figures = [counted(instructions, "IR instruction"), `cost ${number(cost)}`];
  if (bytes !== null) figures.splice(1, 0, counted(bytes, "byte"));
  const engines = Object.fromEntries(data.engines.map(each => [each, each]));
  return make(
    "div",
    {},
    picker(side.toLowerCase(), side, engines, engine),
    " ",
    figures.join(", "),
    make("small", { className: "loss" }, faults.join("; ")),
  );
}

async function drawFunction(now) {
  const entry = data.functions[now.open];
  if (!entry) return null;
  const known = (engine, otherwise) => (data.engines.includes(engine) ? engine : otherwise);
  const engines = [known(now.left, chosenRival(now)), known(now.right, EGRAPH)];
  const languages = await unpack(entry.code);
  const language = languages[now.code] ? now.code : "ir";
  const { versions, listings, diffs } = languages[language];
  const [left, right] = engines.map(engine => versions[data.engines.indexOf(engine)]);
  const [first, second] = [Math.min(left, right), Math.max(left, right)];
  const differences = diffs[`${first}-${second}`] ?? [];
  const table = drawDiff(listings[first], differences, left > right);
  const titles = { ir: "LLVM IR", ...(languages.assembly && { assembly: "machine code" }) };
  const note = differences.length
    ? `Values and labels that match bear their names from ${engines[Number(left > right)]}.` +
      " A prime (%5') marks one that has no match, where its own name is taken."
    : "The two are the same, but for names.";
  return [
    make("h2", { className: "name" }, entry.name),
    make("p", { className: "name" }, `@${entry.symbol} in ${fileOf(entry)}`),
    make("p", {}, note),
    make(
      "div",
      { className: "toolbar" },
      make(
        "div",
        { className: "controls" },
        backLink("All functions"),
        picker("code", "Show", titles, language),
        differenceStepper(table),
      ),
      make(
        "div",
        { className: "halves" },
        versionHeading(entry, "Left", engines[0]),
        versionHeading(entry, "Right", engines[1]),
      ),
    ),
    table,
  ];
}

start(drawFunctions, drawFunction);

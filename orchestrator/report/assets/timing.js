// Where the time went: each cell's stages, the longest tests, and tests that one toolkit makes much slower.

const SLOWER_BY_FACTOR = 3;
const SLOWER_BY_SECONDS = 0.1;
const MOST_LISTED = 10;
const MOST_BARS = 60;
const STAGES = [
  ["prepare", "pull and setup", (cell) => cell.prepare],
  ["build", "build", (cell) => sum(cell.suites.map((suite) => suite.build))],
  ["wait", "wait for a GPU", (cell) => cell.wait],
  ["test", "tests", (cell) => sum(cell.suites.map((suite) => suite.seconds))],
];

function stageBars() {
  const timed = cells.map((cell) => ({ cell, stages: STAGES.map(([, , seconds]) => seconds(cell)) }))
    .filter(({ stages }) => sum(stages) > 0)
    .sort((a, b) => sum(b.stages) - sum(a.stages));
  if (!timed.length) return null;
  const rows = timed.slice(0, MOST_BARS).map(({ cell, stages }) => {
    const title = STAGES.map(([, label], i) => `${label} ${duration(stages[i])}`).join(", ");
    const pieces = STAGES.map(([name], i) =>
      stages[i] > 0 && el("span", { class: name, style: `width:${(100 * stages[i]) / sum(timed[0].stages)}%` }));
    return [cell.id, el("div", { class: "bar", role: "img", title, "aria-label": title }, pieces), duration(sum(stages))];
  });
  const key = STAGES.map(([name, label]) => [el("span", { class: `swatch ${name}` }), label]);
  const title = timed.length > MOST_BARS ? `The ${MOST_BARS} longest cells` : "Cells";
  return el("div", {}, el("h3", {}, title, key), listing(["Cell", "Stages", "Total"], rows));
}

// Cells are compared only where nothing but the toolkit differs, and tests only where they passed.
function slowerOnOneToolkit(spreads) {
  const peers = new Map();
  cells.forEach((cell, index) => {
    const others = data.axes.filter((axis) => axis !== data.toolkitAxis).map((axis) => axisValue(cell, axis));
    const key = JSON.stringify([others, cell.environment.gpu]);
    peers.set(key, [...(peers.get(key) ?? []), index]);
  });
  const passed = outcomeByName.passed.letter;
  const found = [];
  for (const { row, seconds: most, least } of spreads) {
    if (most < SLOWER_BY_SECONDS || most < least * SLOWER_BY_FACTOR) continue;
    let worst = null;
    for (const group of peers.values()) {
      const times = group.filter((cell) => letterAt(row, cell) === passed).map((cell) => [secondsAt(row, cell), cell]);
      if (times.length < 2) continue;
      const [seconds, cell] = times.sort((a, b) => a[0] - b[0]).pop();
      const [usual] = times[(times.length - 1) >> 1];
      const factor = seconds / Math.max(usual, 0.001);
      const slower = factor >= SLOWER_BY_FACTOR && seconds - usual >= SLOWER_BY_SECONDS;
      if (slower && !(worst?.factor > factor)) worst = { row, cell, seconds, usual, factor };
    }
    if (worst) found.push(worst);
  }
  return found.sort((a, b) => b.seconds - b.usual - (a.seconds - a.usual));
}

// A test's slowest cell, with its time there and its least time anywhere.
function spreadOf(row) {
  const bits = timeBitsOf(row);
  let cell = 0;
  let least = bits[0];
  for (let other = 1; other < bits.length; other++) {
    if (bits[other] > bits[cell]) cell = other;
    if (bits[other] < least) least = bits[other];
  }
  return { row, cell, seconds: secondsFrom(bits[cell]), least: secondsFrom(least) };
}

const listing = (header, rows) => el("div", { class: "scroll card" }, plainTable(header, rows));
const testLink = ({ row, cell }) => button({ class: "link", onclick: () => inspect(row, cell) }, ids[row]);

function buildTiming() {
  const spreads = names.map((_, row) => spreadOf(row)).filter(({ seconds }) => seconds > 0);
  const slower = slowerOnOneToolkit(spreads);
  const longest = spreads.sort((a, b) => b.seconds - a.seconds).slice(0, MOST_LISTED);
  const slowerRows = slower.slice(0, MOST_LISTED).map((test) =>
    [testLink(test), cells[test.cell].id, `${duration(test.seconds)} (${number(Math.round(test.factor))}×)`, duration(test.usual)]);
  const slowerTitle = `Much slower on one toolkit${slower.length > MOST_LISTED ? `: the worst ${MOST_LISTED} of ${number(slower.length)}` : ""}`;
  const tests = longest.length && el("div", {},
    part(slowerTitle, slower.length && listing(["Test", "Cell", "There", "Elsewhere"], slowerRows)),
    part("Longest tests", listing(["Test", "Cell", "Time"], longest.map((test) => [testLink(test), cells[test.cell].id, duration(test.seconds)]))));
  const parts = present([stageBars(), tests]);
  byId("time").append(parts.length ? el("div", { class: "timing" }, parts) : el("p", { class: "dim" }, "No times were recorded."));
}

const FIRST_FINDINGS = 5;

const grid = new Grid(byId("grid"), inspect);
const syncFilters = buildFilters(refresh);
const drawEnvironments = buildEnvironments();

function refresh() {
  const columns = chosenColumns();
  const rows = chosenRows(columns);
  syncFilters(rows);
  grid.show(rows, columns);
  drawEnvironments(columns);
}

function followLink() {
  state.read();
  refresh();
  if ([...state.values.keys()].some((key) => key !== "cell")) byId("tests").scrollIntoView();
  const cell = cells.findIndex(({ id }) => id === state.get("cell"));
  const row = ids.indexOf(state.get("test"));
  if (cell >= 0) inspect(row < 0 ? undefined : row, cell);
  else inspector.close();
}

function foldFindings() {
  const later = [...byId("findings").querySelectorAll(".finding")].slice(FIRST_FINDINGS);
  if (later.length < 2) return;
  const more = button({}, `Show ${plural(later.length, "more finding")}`);
  more.onclick = () => {
    for (const finding of later) finding.hidden = false;
    later[0].querySelector("summary").focus();
    more.remove();
  };
  for (const finding of later) finding.hidden = true;
  later[0].before(more);
}

byId("theme").onclick = () => {
  const root = document.documentElement;
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = dark ? "light" : "dark";
};

// Following these links as they are would drop the filters from the address.
for (const link of document.querySelectorAll("nav a")) {
  link.onclick = (event) => {
    event.preventDefault();
    const section = byId(link.hash.slice(1));
    section.tabIndex = -1;
    section.focus({ preventScroll: true });
    section.scrollIntoView();
  };
}
for (const tile of document.querySelectorAll("[data-cell]")) tile.onclick = () => inspect(undefined, Number(tile.dataset.cell));
document.querySelectorAll("pre.copy").forEach(copyable);

byId("legend").append(...data.outcomes.filter(({ letter }) => data.letters.includes(letter)).map(({ name, sign, tone, meaning }) =>
  el("span", { class: tone }, el("b", {}, sign), name === meaning ? ` ${name}` : ` ${name}: ${meaning}`)));

addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.matches("input, select") || inspector.open) return;
  event.preventDefault();
  byId("search").focus();
});
addEventListener("hashchange", followLink);

foldFindings();
followLink();
// After the first paint, since this reads every result.
requestAnimationFrame(() => setTimeout(buildTiming));

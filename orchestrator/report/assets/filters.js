// What the reader chose lives in the address's fragment, so that a link brings back the same view.

const state = {
  values: new URLSearchParams(),
  get: (key) => state.values.get(key) ?? "",
  read() {
    state.values = new URLSearchParams(location.hash.includes("=") ? location.hash.slice(1) : "");
  },
  set(changes) {
    for (const [key, value] of Object.entries(changes)) {
      if (value) state.values.set(key, value);
      else state.values.delete(key);
    }
    history.replaceState(null, "", `#${state.values}`);
  },
};

const DIFFERING_RANKS = "02";
const chosenOutcomes = () => state.get("outcome").split(",").filter((name) => Object.hasOwn(outcomeByName, name));
const chosenFinding = () => data.findings[Number(state.get("finding")) - 1];
const axisValue = (cell, axis) => (Object.hasOwn(cell.axes, axis) ? cell.axes[axis] : "");

function chosenColumns() {
  const wanted = data.axes.map((axis) => [axis, state.get(`axis.${axis}`)]).filter(([, value]) => value);
  return [...cells.keys()].filter((cell) => wanted.every(([axis, value]) => axisValue(cells[cell], axis) === value));
}

const rowsByRank = [..."01234"].flatMap((rank) => names.map((_, row) => row).filter((row) => data.ranks[row] === rank));
let searchable;

function chosenRows(columns) {
  let rows = columns.length ? rowsByRank : [];
  if (chosenFinding()) {
    const found = new Set(chosenFinding().rows);
    rows = rows.filter((row) => found.has(row));
  }
  if (state.get("differ")) rows = rows.filter((row) => DIFFERING_RANKS.includes(data.ranks[row]));
  const letters = chosenOutcomes().map((name) => outcomeByName[name].letter);
  if (letters.length) rows = rows.filter((row) => columns.some((cell) => letters.includes(letterAt(row, cell))));
  const words = state.get("q").toLowerCase().split(/\s+/).filter(Boolean);
  if (words.length) {
    searchable ??= searchableText();
    rows = rows.filter((row) => words.every((word) => searchable[row].includes(word)));
  }
  return rows;
}

function searchableText() {
  const said = ids.map(() => null);
  for (const [position, [message]] of Object.entries(data.details)) {
    (said[Math.floor(position / cells.length)] ??= new Set()).add(data.messages[message]);
  }
  return ids.map((id, row) => (said[row] ? [id, ...said[row]].join("\n") : id).toLowerCase());
}

// Builds the controls, and returns the function that brings them in line with the state.
function buildFilters(changed) {
  const choose = (changes) => {
    state.set(changes);
    changed();
  };
  const search = el("input", { type: "search", id: "search", placeholder: "Search names and messages ( / )", "aria-label": "Search tests" });
  search.oninput = () => choose({ q: search.value });

  const differ = button({ class: "chip", onclick: () => choose({ differ: state.get("differ") ? "" : "1" }) }, "differing");
  const chips = data.outcomes.filter(({ letter }) => data.letters.includes(letter)).map(({ name, sign, tone }) => {
    const toggle = () => {
      const chosen = chosenOutcomes();
      choose({ outcome: (chosen.includes(name) ? chosen.filter((other) => other !== name) : [...chosen, name]).join(",") });
    };
    return button({ class: `chip ${tone}`, "data-outcome": name, onclick: toggle }, el("b", { "aria-hidden": true }, sign), ` ${name}`);
  });

  const selects = data.axes.flatMap((axis) => {
    const values = [...new Set(cells.map((cell) => axisValue(cell, axis)))].filter(Boolean);
    if (cells.every((cell) => axisValue(cell, axis) === values[0])) return [];
    const options = values.map((value) => el("option", { value }, `${axis}: ${value}`));
    const select = el("select", { name: `axis.${axis}`, "aria-label": axis }, el("option", { value: "" }, `${axis}: all`), options);
    select.onchange = () => choose({ [select.name]: select.value });
    return [select];
  });

  const finding = button({ class: "chip", "aria-pressed": true, onclick: () => choose({ finding: "" }) });
  const clear = button({ onclick: () => choose(Object.fromEntries([...state.values.keys()].map((key) => [key, ""]))) }, "Clear");
  const shown = el("output");
  byId("filters").append(search, ...selects, differ, ...chips, finding, clear, shown);

  return (rows) => {
    if (search.value !== state.get("q")) search.value = state.get("q");
    for (const select of selects) select.value = state.get(select.name);
    for (const chip of chips) chip.ariaPressed = chosenOutcomes().includes(chip.dataset.outcome);
    differ.ariaPressed = Boolean(state.get("differ"));
    finding.hidden = !chosenFinding();
    finding.textContent = `✕ Finding: ${chosenFinding()?.title.slice(0, 50)}`;
    clear.hidden = [...state.values.keys()].every((key) => key === "test" || key === "cell");
    shown.value = (rows.length < names.length ? `${number(rows.length)} of ` : "") + plural(names.length, "test");
  };
}

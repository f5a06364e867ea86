// The cells' environments side by side, with each change from the column before marked.

const MOST_COMPARED = 60;
const shortDigest = (text) => text.replace(/(sha256:[0-9a-f]{12})[0-9a-f]+/, "$1…");

// Builds the section, and returns the function that draws it for the chosen cells.
function buildEnvironments() {
  let chosen = [];
  const picker = (label) => el("select", { "aria-label": label, onchange: draw },
    el("option", { value: "" }, label), cells.map(({ id }, cell) => el("option", { value: cell }, id)));
  const pickers = [picker("Compare a cell"), picker("with another")];
  const onlyDifferences = el("input", { type: "checkbox", onchange: draw });
  const holder = el("div", { class: "scroll card", tabindex: 0, role: "region", "aria-label": "Environments" });
  const leftOut = el("p", { class: "dim" });
  const controls = el("div", { class: "controls" }, pickers, el("label", {}, onlyDifferences, " only what differs"));
  byId("environments").append(...present([cells.length > 1 && controls, holder, leftOut]));

  function draw() {
    const picked = pickers.filter(({ value }) => value).map(({ value }) => Number(value));
    const wanted = picked.length === 2 ? picked : chosen;
    const columns = wanted.slice(0, MOST_COMPARED);
    const facts = columns.map(factsOf);
    const rows = [...new Set(facts.flatMap((seen) => [...seen.keys()]))].map((label) => {
      const values = facts.map((seen) => seen.get(label) || "");
      if (!values.some(Boolean) || (onlyDifferences.checked && new Set(values).size === 1)) return null;
      const changed = (value, i) => value && values.slice(0, i).some(Boolean) && value !== values.slice(0, i).findLast(Boolean);
      return el("tr", {}, el("th", { scope: "row" }, label),
        values.map((value, i) => el("td", { class: changed(value, i) ? "changed" : "", title: value }, shortDigest(value) || "–")));
    });
    const head = el("tr", {}, el("th"), columns.map((cell) => el("th", { scope: "col" }, cells[cell].id)));
    const results = el("tr", {}, el("th", { scope: "row" }, "Result"), columns.map((cell) => el("td", {}, tag(cells[cell].look))));
    holder.replaceChildren(el("table", { class: "plain" }, head, results, rows));
    leftOut.textContent = wanted.length > columns.length
      ? `Left out: ${plural(wanted.length - columns.length, "more cell")}. Pick two above, or filter the grid by an axis.`
      : "";
  }

  return (columns) => {
    if (`${columns}` === `${chosen}`) return;
    chosen = columns;
    draw();
  };
}

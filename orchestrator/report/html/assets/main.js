// Starts the page. Read the scripts from here.

const FINDINGS_SHOWN_AT_FIRST = 5;

const grid = new Grid(byId("grid"), inspect);
const filters = new Filters(byId("filters"), showSelection);
const environments = new Environments(byId("environments"));

function start() {
  setUpInspector();
  setUpSummary();
  setUpNavigation();
  foldLaterFindings();
  drawLegend();
  followAddress();
  addEventListener("hashchange", followAddress);
  addEventListener("keydown", focusSearchOnSlash);
  byId("theme").addEventListener("click", switchTheme);
  // After the first paint, since this reads every result.
  requestAnimationFrame(() => setTimeout(() => drawTiming(byId("time"))));
}

function showSelection() {
  const selectedCells = selectCells();
  const selectedRows = selectRows(selectedCells);
  filters.show(selectedRows);
  grid.show(selectedRows, selectedCells);
  environments.show(selectedCells);
}

// Shows the view that the address describes.
function followAddress() {
  address.load();
  showSelection();
  if (address.keys().some((key) => key !== "cell")) byId("tests").scrollIntoView();

  const cell = cells.findIndex(({ id }) => id === address.get("cell"));
  const row = testIds.indexOf(address.get("test"));
  if (cell < 0) inspector.close();
  else if (row < 0) inspect(null, cell);
  else inspect(row, cell);
}

// Brings to life the part of the page that the template wrote.
function setUpSummary() {
  for (const opener of document.querySelectorAll("[data-cell]")) {
    opener.addEventListener("click", () => inspect(null, Number(opener.dataset.cell)));
  }
  for (const block of document.querySelectorAll("pre.copy")) addCopyButton(block);
}

// Following these links as they are would drop the filters from the address.
function setUpNavigation() {
  for (const link of document.querySelectorAll("nav a")) {
    link.addEventListener("click", (event) => {
      event.preventDefault();
      const section = byId(link.hash.slice(1));
      section.tabIndex = -1;
      section.focus({ preventScroll: true });
      section.scrollIntoView();
    });
  }
}

function foldLaterFindings() {
  const findings = [...byId("findings").querySelectorAll(".finding")];
  const later = findings.slice(FINDINGS_SHOWN_AT_FIRST);
  if (later.length < 2) return;
  for (const finding of later) finding.hidden = true;

  const showMore = button({}, `Show ${formatCount(later.length, "more finding")}`);
  showMore.addEventListener("click", () => {
    for (const finding of later) finding.hidden = false;
    later[0].querySelector("summary").focus();
    showMore.remove();
  });
  later[0].before(showMore);
}

function drawLegend() {
  for (const { name, sign, tone, meaning } of outcomesInRun) {
    const text = joinPresent(": ", [name, meaning]);
    byId("legend").append(element("span", { class: tone }, element("b", {}, sign), ` ${text}`));
  }
}

function focusSearchOnSlash(event) {
  if (event.key !== "/" || event.target.matches("input, select") || inspector.open) return;
  event.preventDefault();
  byId("search").focus();
}

function switchTheme() {
  const settings = document.documentElement.dataset;
  const systemTheme = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const theme = settings.theme ?? systemTheme;
  settings.theme = theme === "dark" ? "light" : "dark";
}

start();

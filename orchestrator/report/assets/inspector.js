// The side panel: everything about one test in one cell, or about one cell.

const inspector = byId("inspector");
const part = (title, content) => content && [el("h3", {}, title), content];
const block = (text) => text && el("pre", { tabindex: 0 }, text);

// `row` is undefined for the cell as a whole.
function inspect(row, cell) {
  const close = button({ class: "close", onclick: () => inspector.close() }, "Close");
  const title = el("h2", { id: "inspected" }, row === undefined ? cells[cell].id : ids[row]);
  const content = row === undefined ? aboutCell(cell) : aboutTest(row, cell);
  inspector.replaceChildren(el("div", {}, close, title, content, part("Environment", environmentOf(cell))));
  state.set({ test: ids[row], cell: cells[cell].id });
  if (inspector.open) inspector.querySelector("[aria-current=true]")?.focus();
  else inspector.showModal();
}

inspector.onclose = () => inspector.open || state.set({ test: "", cell: "" });
inspector.onclick = (event) => event.target === inspector && inspector.close();

function aboutTest(row, cell) {
  const outcome = outcomeAt(row, cell);
  const detail = detailAt(row, cell);
  const suite = suiteAt(row, cell);
  const seconds = secondsAt(row, cell);
  const missing = !detail && data.detailsLeftOut > 0 && !["passed", "absent"].includes(outcome.name);
  const attempts = detail?.attempts.map(({ outcome: tried, note, message }) =>
    el("li", {}, el("p", {}, tag(tried, tried.name), ` ${note}`), block(message)));
  return [
    el("p", {}, tag(outcome, outcome.name), ` in ${cells[cell].id}`, el("span", { class: "dim" },
      outcome.meaning !== outcome.name && ` · ${outcome.meaning}`, seconds > 0 && ` · ${duration(seconds)}`)),
    detail?.place && el("p", {}, "At ", el("code", {}, detail.place)),
    knownIssue(detail?.issue),
    part("Message", block(detail?.message)),
    part("Output", detail?.output !== detail?.message && block(detail?.output)),
    missing && el("p", { class: "dim" }, "This page had no room for some messages. If there is one for this test, it is in results.json."),
    part("Attempts", attempts?.length && el("ol", {}, attempts)),
    part("Its suite", suite?.reason && [el("p", {}, tag(suite.look), ` ${suite.reason}`), block(suite.output)]),
    part("Rerun", suite && command(rerunCommand(cell, suite.name, ids[row]))),
    logLink(suite),
    part("In each cell", cells.length > 1 && siblings(row, cell)),
  ];
}

function siblings(row, current) {
  return el("div", { class: "siblings" }, cells.map(({ id, heading }, cell) => {
    const { name, sign, tone } = outcomeAt(row, cell);
    const attributes = { class: tone, "aria-current": cell === current, "aria-label": `${name} in ${id}` };
    return button({ ...attributes, onclick: () => inspect(row, cell) }, `${sign} ${heading.join(" ")}`);
  }));
}

function aboutCell(cell) {
  const { look, tally, marks, suites } = cells[cell];
  return [
    el("p", {}, tag(look), " ", [tally, ...marks].filter(Boolean).join(" · ")),
    suites.map((suite) => part(`Suite ${suite.name}`, [
      el("p", {}, tag(suite.look), ` ${suite.reason}`),
      knownIssue(suite.issue),
      block(suite.output),
      logLink(suite),
      suite.look.tone !== "good" && command(rerunCommand(cell, suite.name)),
    ])),
  ];
}

const command = (text) => text && copyable(el("pre", { class: "copy" }, text));

function logLink(suite) {
  const href = suite?.log && `./${suite.log.split("/").map(encodeURIComponent).join("/")}`;
  return href && el("p", {}, el("a", { href }, "The suite's whole log"));
}

function knownIssue(index) {
  const issue = data.issues[index];
  if (!issue) return null;
  const source = /^https?:\/\//.test(issue.url) ? el("a", { href: issue.url, rel: "noreferrer" }, issue.url) : issue.url;
  return el("p", {}, el("b", {}, "Known issue: "), issue.reason, " ", source);
}

function environmentOf(cell) {
  const facts = [...factsOf(cell)].filter(([, value]) => value);
  const rows = facts.map(([label, value]) => el("tr", {}, el("th", { scope: "row" }, label), el("td", {}, value)));
  return rows.length && el("table", { class: "plain" }, rows);
}

// The side panel: everything about one test in one cell, or about one cell.

const inspector = byId("inspector");

function setUpInspector() {
  inspector.addEventListener("close", () => {
    // The event comes late, by when the panel may have been opened again.
    if (!inspector.open) address.update({ test: "", cell: "" });
  });
  inspector.addEventListener("click", (event) => {
    const onBackdrop = event.target === inspector;
    if (onBackdrop) inspector.close();
  });
}

// Opens the panel on a result, or with a `row` of null on the cell as a whole.
function inspect(row, cell) {
  const testId = row === null ? "" : testIds[row];
  const content = element(
    "div",
    {},
    button({ class: "close", onclick: () => inspector.close() }, "Close"),
    element("h2", { id: "inspected" }, testId || cells[cell].id),
    row === null ? describeCell(cell) : describeResult(row, cell),
    titled("Environment", factTable(cellFacts(cell))),
  );
  inspector.replaceChildren(content);
  address.update({ test: testId, cell: cells[cell].id });
  if (inspector.open) inspector.querySelector("[aria-current=true]")?.focus();
  else inspector.showModal();
}

function describeCell(cell) {
  const { style, tally, marks, suites } = cells[cell];
  const parts = [paragraph(resultTag(style), " ", joinPresent(" · ", [tally, ...marks]))];
  for (const suite of suites) {
    parts.push(titled(`Suite ${suite.name}`, [describeSuite(suite), logLink(suite)]));
    if (suite.style.tone !== "good") parts.push(commandBlock(rerunCommand(cell, suite.name)));
  }
  return parts;
}

function describeSuite(suite) {
  return [
    paragraph(resultTag(suite.style), ` ${suite.reason}`),
    knownIssueLine(suite.issue),
    textBlock(suite.output),
    list("ul", suite.notes),
    factTable(suiteFacts(suite)),
  ];
}

function describeResult(row, cell) {
  const parts = [outcomeLine(row, cell)];

  const detail = detailAt(row, cell);
  if (detail) parts.push(describeDetail(detail));
  else parts.push(missingDetailNotice(outcomeAt(row, cell)));

  const suite = suiteAt(row, cell);
  if (suite) {
    const hasNews = suite.reason || suite.image || suite.notes.length || suite.libraries.length;
    if (hasNews) parts.push(titled("Its suite", describeSuite(suite)));
    parts.push(titled("Rerun", commandBlock(rerunCommand(cell, suite.name, testIds[row]))));
    parts.push(logLink(suite));
  }

  if (cells.length > 1) parts.push(titled("In each cell", siblingButtons(row, cell)));
  return parts;
}

// "✕ failed in cuda12.4 · an assertion failed · 12 ms".
function outcomeLine(row, cell) {
  const outcome = outcomeAt(row, cell);
  const seconds = secondsAt(row, cell);
  let aside = "";
  if (outcome.meaning) aside += ` · ${outcome.meaning}`;
  if (seconds > 0) aside += ` · ${formatDuration(seconds)}`;
  return paragraph(resultTag(outcome), ` in ${cells[cell].id}`, dimText(aside));
}

function describeDetail(detail) {
  const parts = [];
  if (detail.location) parts.push(paragraph("At ", element("code", {}, detail.location)));
  parts.push(knownIssueLine(detail.issue));
  if (!detail.failures.includes(detail.message)) {
    parts.push(titled("Message", textBlock(detail.message)));
  }
  if (detail.failureCount > 0) {
    parts.push(titled(formatCount(detail.failureCount, "failure"), failureList(detail)));
  }
  if (detail.output !== detail.message) parts.push(titled("Output", textBlock(detail.output)));
  parts.push(titled("Attempts", list("ol", detail.attempts.map(describeAttempt))));
  return parts;
}

function failureList({ failures, failureCount }) {
  const parts = [list("ol", failures.map(textBlock))];
  const leftOut = failureCount - failures.length;
  if (leftOut > 0) parts.push(dimParagraph(`Left out: ${formatCount(leftOut, "more failure")}.`));
  return element("div", { class: "failures" }, parts);
}

function describeAttempt({ outcome, note, message }) {
  return [paragraph(resultTag(outcome), ` ${note}`), textBlock(message)];
}

function missingDetailNotice(outcome) {
  if (data.detailsLeftOut === 0 || ["passed", "absent"].includes(outcome.name)) return null;
  return dimParagraph(
    "This page had no room for some messages. " +
      "If there is one for this test, it is in results.json.",
  );
}

// A button for the same test in each cell.
function siblingButtons(row, currentCell) {
  const buttons = cells.map(({ id, heading }, cell) => {
    const { name, sign, tone } = outcomeAt(row, cell);
    const attributes = {
      class: tone,
      "aria-current": cell === currentCell,
      "aria-label": `${name} in ${id}`,
      onclick: () => inspect(row, cell),
    };
    return button(attributes, `${sign} ${heading.join(" ")}`);
  });
  return element("div", { class: "siblings" }, buttons);
}

function commandBlock(command) {
  if (!command) return null;
  const block = element("pre", { class: "copy" }, command);
  addCopyButton(block);
  return block;
}

function logLink(suite) {
  if (!suite.log) return null;
  const path = suite.log.split("/").map(encodeURIComponent).join("/");
  return paragraph(element("a", { href: `./${path}` }, "The suite's whole log"));
}

function knownIssueLine(index) {
  const issue = data.issues[index];
  if (!issue) return null;
  let source = issue.url;
  const isWebAddress = /^https?:\/\//.test(issue.url);
  if (isWebAddress) source = element("a", { href: issue.url, rel: "noreferrer" }, issue.url);
  return paragraph(element("b", {}, "Known issue: "), issue.reason, " ", source);
}

// Nothing, if none of the facts was seen.
function factTable(facts) {
  const rows = [];
  for (const [label, value] of facts) {
    if (!value) continue;
    rows.push(element("tr", {}, element("th", { scope: "row" }, label), element("td", {}, value)));
  }
  if (rows.length === 0) return null;
  return element("table", { class: "plain" }, rows);
}

// The test-by-cell grid. Only the rows and columns in view exist as elements, so its size does not matter.

const ROW = matchMedia("(pointer: coarse)").matches ? 32 : 26;
const NARROW_COLUMN = ROW - 6;
const BANDS = ["Differ between cells", "Fail wherever they ran", "The same everywhere, but not a plain pass", "Pass wherever they ran"];
const BAND_OF_RANK = [0, 1, 0, 2, 3];
const groupTitle = (group) => data.groups[group].filter(Boolean).join(" › ");

class Grid {
  lines = []; // a row number, or a heading that folds
  folded = new Set();
  cursor = { line: 0, column: -1 }; // line -1 is the header, column -1 the name

  constructor(root, open) {
    this.root = root;
    this.open = open;
    this.head = el("div", { class: "head", role: "row", "aria-rowindex": 1 });
    this.body = el("div", { class: "body", role: "rowgroup" });
    this.empty = el("div", { class: "empty" }, names.length ? "No test matches." : "No test left a result.");
    this.longestName = ids.reduce((longest, name) => Math.max(longest, name.length), 0);
    root.append(this.head, this.body, this.empty);
    root.onscroll = () => this.paint();
    root.onkeydown = (event) => this.press(event);
    root.onclick = (event) => {
      const place = event.target.closest("[id^=at_]")?.id.split("_");
      if (!place) return;
      this.cursor = { line: Number(place[1]), column: Number(place[2]) };
      this.activate();
    };
    // Also when a scroll bar comes or goes.
    new ResizeObserver(() => root.clientWidth !== this.view && requestAnimationFrame(() => this.layOut())).observe(root);
  }

  show(rows, columns) {
    const sameColumns = `${columns}` === `${this.columns}`;
    this.columns = columns;
    this.bands = BANDS.map(() => new Map());
    for (const row of rows) {
      const groups = this.bands[BAND_OF_RANK[data.ranks[row]]];
      if (!groups.has(data.groupOf[row])) groups.set(data.groupOf[row], []);
      groups.get(data.groupOf[row]).push(row);
    }
    this.cursor = { line: 0, column: -1 };
    this.root.scrollTop = 0;
    this.empty.hidden = rows.length > 0;
    this.listLines();
    if (sameColumns) this.paint();
    else this.layOut();
  }

  listLines() {
    this.lines = [];
    this.bands.forEach((groups, band) => {
      if (!groups.size) return;
      const size = sum([...groups.values()].map((rows) => rows.length));
      this.lines.push({ kind: "band", key: `${band}`, title: BANDS[band], size });
      if (this.folded.has(`${band}`)) return;
      for (const [group, rows] of groups) {
        const key = `${band}.${group}`;
        if (rows.length > 1) this.lines.push({ kind: "group", key, title: groupTitle(group), size: rows.length });
        if (rows.length === 1 || !this.folded.has(key)) for (const row of rows) this.lines.push(row);
      }
    });
    this.body.style.height = `${this.lines.length * ROW}px`;
    this.root.ariaRowCount = this.lines.length + 1;
  }

  layOut() {
    const view = (this.view = this.root.clientWidth);
    const count = this.columns.length;
    const wantedName = clamp(this.longestName * 7.6 + 40, 240, 640);
    const longestHeading = Math.max(12, ...this.columns.flatMap((cell) => cells[cell].heading.map((text) => text.length)));
    const wide = Math.min(150, longestHeading * 7 + 16);
    const leastName = Math.min(wantedName, view * (view < 700 ? 0.55 : 0.25));
    this.upright = count * wide > view - Math.min(wantedName, Math.max(leastName, view * 0.35));
    this.columnWidth = this.upright ? clamp(Math.floor((view - wantedName) / count), NARROW_COLUMN, 56) : wide;
    this.nameWidth = Math.floor(clamp(view - count * this.columnWidth, leastName, wantedName));
    const sizes = { row: ROW, view, name: this.nameWidth, column: this.columnWidth, width: this.nameWidth + count * this.columnWidth };
    for (const [name, size] of Object.entries(sizes)) this.root.style.setProperty(`--${name}`, `${size}px`);
    const toolkits = this.columns.map((cell) => cells[cell].heading[0]);
    const shared = new Set(toolkits).size < count;
    this.edges = toolkits.map((toolkit, i) => (shared && i > 0 && toolkit !== toolkits[i - 1] ? " edge" : ""));
    this.root.ariaColCount = count + 1;
    this.corner = el("div", { class: "name", role: "columnheader" });
    this.head.replaceChildren(this.corner, ...this.columns.map((cell, column) => this.header(cells[cell], column)));
    this.paint();
  }

  header({ id, heading, look, marks }, column) {
    const title = [`${id}: ${look.meaning}`, ...marks].join(", ");
    const label = [el("b", {}, heading[0]), heading.slice(1).map((text) => el("span", { class: "dim" }, ` ${text}`))];
    return el(
      "div",
      { class: `column ${look.tone}${this.edges[column]}`, role: "columnheader", id: `at_-1_${column}`, title, "aria-label": title },
      this.upright ? el("span", { class: "upright" }, label) : label,
      !this.upright && marks.map((mark) => el("i", { class: "dim" }, mark)),
      el("span", { class: "state" }, this.upright ? look.sign : `${look.sign} ${look.tone === "known" ? "known" : look.meaning}`),
    );
  }

  paint() {
    const { scrollTop, scrollLeft, clientWidth } = this.root;
    const top = Math.floor(scrollTop / ROW);
    const last = Math.min(this.lines.length, top + Math.ceil(innerHeight / ROW) + 4);
    const left = Math.max(0, Math.floor(scrollLeft / this.columnWidth) - 2);
    const right = Math.min(this.columns.length, left + Math.ceil(clientWidth / this.columnWidth) + 2);
    const drawn = [];
    for (let line = Math.max(0, top - 4); line < last; line++) drawn.push(this.draw(line, left, right));
    this.body.replaceChildren(...drawn);

    // The group's own heading has scrolled away, so the corner names it.
    const atTop = this.lines[top];
    this.corner.textContent = typeof atTop === "number" && !this.isAlone(atTop) ? groupTitle(data.groupOf[atTop]) : "Test";

    this.head.querySelector(".cursor")?.classList.remove("cursor");
    const { line, column } = this.cursor;
    const current = byId(`at_${line}_${column}`) ?? byId(`at_${line}_-1`);
    current?.classList.add("cursor");
    this.root.setAttribute("aria-activedescendant", current?.id ?? "");
  }

  draw(line, left, right) {
    const item = this.lines[line];
    const row = el("div", { class: `row ${item.kind ?? ""}`, role: "row", "aria-rowindex": line + 2, style: `top:${line * ROW}px` });
    const name = { class: "name", role: "rowheader", id: `at_${line}_-1` };
    if (item.kind) {
      const open = !this.folded.has(item.key);
      row.append(el("div", { ...name, "aria-expanded": open }, `${open ? "▾" : "▸"} ${item.title}`, el("small", {}, number(item.size))));
      return row;
    }
    row.classList.toggle("alone", this.isAlone(item));
    row.append(el("div", { ...name, title: ids[item] }, this.label(item)));
    row.append(el("div", { style: `width:${left * this.columnWidth}px` }));
    for (let column = left; column < right; column++) {
      const { name: word, sign, tone } = outcomeAt(item, this.columns[column]);
      const title = `${word} in ${cells[this.columns[column]].id}`;
      const attributes = { class: `mark ${tone} ${word}${this.edges[column]}`, role: "gridcell", id: `at_${line}_${column}`, "aria-colindex": column + 2 };
      const spelled = !this.upright && word !== "passed" && word !== "absent";
      row.append(el("div", { ...attributes, title, "aria-label": title }, spelled ? word.replace("known", "known fail") : sign));
    }
    return row;
  }

  // The only row of its group needs no heading, and carries the group's name itself.
  isAlone(row) {
    return this.bands[BAND_OF_RANK[data.ranks[row]]].get(data.groupOf[row]).length === 1;
  }

  label(row) {
    const room = Math.floor(innerWidth <= 700 ? (this.nameWidth - 14) / 7 : (this.nameWidth - 38) / 7.6);
    const name = fitted(names[row] || ids[row], room);
    const group = this.isAlone(row) && room - name.length > 3 ? ids[row].slice(0, -name.length) : "";
    return [el("span", { class: "dim" }, fitted(group, room - name.length)), name];
  }

  activate() {
    const { line, column } = this.cursor;
    const item = this.lines[line];
    if (item?.kind) {
      if (!this.folded.delete(item.key)) this.folded.add(item.key);
      this.listLines();
    } else if (item !== undefined || column >= 0) {
      this.open(item, this.columns[column] ?? this.worstCell(item));
    }
    this.paint();
  }

  worstCell(row) {
    const severity = (cell) => data.outcomes.indexOf(outcomeAt(row, cell));
    return this.columns.reduce((worst, cell) => (severity(cell) < severity(worst) ? cell : worst));
  }

  press(event) {
    const page = Math.floor((this.root.clientHeight - this.head.offsetHeight) / ROW);
    const moves = {
      ArrowDown: [1, 0], ArrowUp: [-1, 0], ArrowRight: [0, 1], ArrowLeft: [0, -1],
      PageDown: [page, 0], PageUp: [-page, 0], Home: [-Infinity, 0], End: [Infinity, 0],
    };
    if (event.altKey || event.metaKey) return;
    if (event.key === "Enter" || event.key === " ") this.activate();
    else if (event.key in moves) this.move(...moves[event.key], page);
    else return;
    event.preventDefault();
  }

  move(down, across, page) {
    const line = clamp(this.cursor.line + down, -1, this.lines.length - 1);
    const column = clamp(this.cursor.column + across, line < 0 ? 0 : -1, this.columns.length - 1);
    const { root, columnWidth } = this;
    this.cursor = { line, column };
    root.scrollTop = clamp(root.scrollTop, (line + 1 - page) * ROW, line * ROW);
    root.scrollLeft = clamp(root.scrollLeft, this.nameWidth + (column + 1) * columnWidth - root.clientWidth, column * columnWidth);
    this.paint();
    this.root.querySelector(".cursor")?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }
}

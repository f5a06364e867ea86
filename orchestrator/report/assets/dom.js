// The scripts are joined into one module. Text reaches the page only through `el`, which never parses it.

function el(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else node.setAttribute(name, value);
  }
  node.append(...present(children));
  return node;
}

const present = (children) => children.flat(Infinity).filter(Boolean);
const byId = (id) => document.getElementById(id);
const number = (n) => n.toLocaleString("en-US");
const plural = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
const sum = (values) => values.reduce((a, b) => a + b, 0);
const clamp = (value, least, most) => Math.max(least, Math.min(most, value));
const tag = (look, text = look.meaning) => el("span", { class: `tag ${look.tone}` }, `${look.sign} ${text}`);
const button = (attributes, ...children) => el("button", { type: "button", ...attributes }, children);

function duration(seconds) {
  if (seconds < 0.9995) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 59.5) return `${seconds.toFixed(seconds < 10 ? 1 : 0)} s`;
  const minutes = Math.floor(Math.round(seconds) / 60);
  if (minutes < 60) return `${minutes} min ${Math.round(seconds) % 60} s`;
  return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

// Long text loses its middle, since its end tells it from its neighbours.
function fitted(text, room) {
  const start = Math.floor(room / 3);
  return text.length <= room ? text : `${text.slice(0, start)}…${text.slice(start + 1 - room)}`;
}

function plainTable(header, rows) {
  const line = (kind, values) => el("tr", {}, values.map((value) => el(kind, {}, value)));
  return el("table", { class: "plain" }, line("th", header), rows.map((row) => line("td", row)));
}

function copyable(block) {
  const text = block.textContent;
  const copy = button({}, "Copy");
  // Browsers offer no clipboard to a page served over plain HTTP.
  if (!navigator.clipboard) return block;
  copy.onclick = async () => {
    await navigator.clipboard.writeText(text);
    copy.textContent = "Copied";
  };
  block.prepend(copy);
  return block;
}

const shellQuote = (word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'"'"'`)}'`);

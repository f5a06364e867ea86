// Reads what page_data.py packed. A test is a row number, and a cell is a column number.

function bytesOf(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return bytes;
}

async function unpack(stored) {
  if (typeof stored !== "string") return stored;
  return new Response(new Blob([bytesOf(stored)]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}

const data = await unpack(JSON.parse(byId("data").textContent));
const { cells, names } = data;
const outcomeByLetter = Object.fromEntries(data.outcomes.map((outcome) => [outcome.letter, outcome]));
const outcomeByName = Object.fromEntries(data.outcomes.map((outcome) => [outcome.name, outcome]));

const letterAt = (row, cell) => data.letters[row * cells.length + cell];
const outcomeAt = (row, cell) => outcomeByLetter[letterAt(row, cell)];
const suiteNameOf = (row) => data.groups[data.groupOf[row]][0];
const suiteAt = (row, cell) => cells[cell].suites.find((suite) => suite.name === suiteNameOf(row));

const ids = names.map((name, row) => {
  const [suite, classname] = data.groups[data.groupOf[row]];
  return `${suite}::${classname && name ? `${classname}.${name}` : classname || name}`;
});

// Every result's time as a half float. Their bits sort as their values do.
let timeBits;
const timeBitsOf = (row) => (timeBits ??= new Uint16Array(bytesOf(data.seconds).buffer)).subarray(row * cells.length, (row + 1) * cells.length);

function secondsFrom(bits) {
  const exponent = (bits >> 10) & 31;
  return (exponent ? ((bits & 1023) + 1024) * (1 << exponent) : (bits & 1023) * 2) / 33554432;
}

const secondsAt = (row, cell) => secondsFrom(timeBitsOf(row)[cell]);

const LEFT_OUT = "Left out to keep this page small. It is in results.json.";

function detailAt(row, cell) {
  const entry = data.details[row * cells.length + cell];
  if (!entry) return null;
  const [message, output, place = 0, issue = null, attempts = []] = entry;
  const text = (index) => data.messages[index] ?? LEFT_OUT;
  return {
    message: text(message),
    output: data.outputs[output] ?? LEFT_OUT,
    place: data.messages[place],
    issue,
    attempts: attempts.map(([name, said, note]) => ({ outcome: outcomeByName[name], message: text(said), note: text(note) })),
  };
}

function rerunCommand(cell, suite, test) {
  const narrowing = ["--suite", suite, ...(test ? ["--test", test.replace(/[*?]/g, "\\$&")] : [])];
  return cells[cell].rerun && `${cells[cell].rerun} ${narrowing.map(shellQuote).join(" ")}`;
}

// Label and value of each fact that was seen.
function factsOf(cell) {
  const { environment: seen, verdict, marks } = cells[cell];
  const joined = (separator, ...parts) => parts.filter(Boolean).join(separator);
  const facts = [
    ["Toolkit", marks.includes("unverified") ? "unverified" : seen.toolkit],
    ["nvcc", seen.nvcc],
    ["Host compiler", seen.host_compiler],
    ["OS", seen.os],
    ["Driver", seen.driver],
    ["Driver's CUDA level", seen.driver_cuda],
    ["Driver verdict", (verdict.reason || verdict.mode !== "unknown") && joined(": ", verdict.mode, verdict.reason)],
    ["GPU", seen.gpu],
    ["Compute capability", seen.compute_capability],
    ["GPU memory", seen.gpu_memory_mib && `${number(seen.gpu_memory_mib)} MiB`],
    ["Compiled for", seen.arch],
    ["Engine", seen.engine === "local" ? "local: no container was used" : seen.engine],
    ["Host", seen.host],
    ["Bundled libraries in", cells[cell].suites.filter((suite) => suite.bundled).map((suite) => suite.name).join(", ")],
    ["Base image", seen.base_image],
    ["Base digest", seen.base_digest],
    ["Image", seen.image],
    ["Image digest", seen.image_digest],
  ];
  const libraries = new Map();
  for (const { name, version, path } of seen.libraries) {
    libraries.set(`lib${name}`, joined("; ", libraries.get(`lib${name}`), joined(" at ", version, path)));
  }
  return new Map([...facts, ...libraries]);
}

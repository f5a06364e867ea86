// Finds the longest tests, and those that one toolkit makes much slower.

const SLOWER_BY_FACTOR = 3;
const SLOWER_BY_SECONDS = 0.1;
const SHORTEST_TIME = 0.001; // what a time of 0 counts as, so that a factor stays finite

// For each test that has times: its slowest cell, its time there, and its least time anywhere.
// The longest comes first.
function findLongestTests() {
  const tests = testIds.map((_, row) => timeRangeOf(row));
  const timed = tests.filter((test) => test.seconds > 0);
  return timed.sort((first, second) => second.seconds - first.seconds);
}

function timeRangeOf(row) {
  const times = halfFloatsOf(row);
  let slowest = 0;
  let fastest = 0;
  for (let cell = 1; cell < times.length; cell++) {
    if (times[cell] > times[slowest]) slowest = cell;
    if (times[cell] < times[fastest]) fastest = cell;
  }
  return {
    row,
    cell: slowest,
    seconds: decodeHalfFloat(times[slowest]),
    leastSeconds: decodeHalfFloat(times[fastest]),
  };
}

// For each test that is much slower somewhere, its worst slowdown. The most time lost comes first.
function findSlowdowns(longestTests) {
  const peerGroups = groupPeerCells();
  const slowdowns = [];
  for (const { row, seconds, leastSeconds } of longestTests) {
    // Most tests are ruled out by their range alone, which is far cheaper.
    if (!isMuchSlower(seconds, leastSeconds)) continue;
    const found = peerGroups.map((peers) => slowdownAmong(row, peers)).filter(Boolean);
    found.sort((first, second) => second.factor - first.factor);
    if (found.length > 0) slowdowns.push(found[0]);
  }
  const secondsLost = (slowdown) => slowdown.seconds - slowdown.usualSeconds;
  return slowdowns.sort((first, second) => secondsLost(second) - secondsLost(first));
}

// Lists of the cells that differ in nothing but their toolkit.
function groupPeerCells() {
  const otherAxes = data.axes.filter((axis) => axis !== data.toolkitAxis);
  const groups = new Map();
  for (const [cell, { environment }] of cells.entries()) {
    const values = otherAxes.map((axis) => axisValue(cell, axis));
    addToGroup(groups, JSON.stringify([values, environment.gpu]), cell);
  }
  return [...groups.values()];
}

// Compares a test's slowest pass with the median of its other passes. Null if they are alike.
function slowdownAmong(row, peers) {
  const passing = peers.filter((cell) => outcomeAt(row, cell).name === "passed");
  if (passing.length < 2) return null;
  passing.sort((first, second) => secondsAt(row, first) - secondsAt(row, second));
  const cell = passing.pop();
  const medianCell = passing[Math.floor((passing.length - 1) / 2)];
  const seconds = secondsAt(row, cell);
  const usualSeconds = secondsAt(row, medianCell);
  if (!isMuchSlower(seconds, usualSeconds)) return null;
  const factor = seconds / Math.max(usualSeconds, SHORTEST_TIME);
  return { row, cell, seconds, usualSeconds, factor };
}

function isMuchSlower(seconds, usualSeconds) {
  return seconds >= usualSeconds * SLOWER_BY_FACTOR && seconds - usualSeconds >= SLOWER_BY_SECONDS;
}

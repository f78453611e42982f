// Unpacks the run: its summary at once, the index of all results next, and their texts when first wanted.

async function unpack(id) {
  const encoded = document.getElementById(id).textContent;
  const bytes = Uint8Array.fromBase64?.(encoded) ?? bytesOf(atob(encoded));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
}

function bytesOf(binary) {
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < binary.length; at++) bytes[at] = binary.charCodeAt(at);
  return bytes;
}

function once(make) {
  let made;
  return () => (made ??= make());
}

const about = JSON.parse(await unpack("about"));
const { manifest, summary } = about;
const targetNames = Object.keys(summary.targets);
const severalTargets = targetNames.length > 1;

/** Each check on each target, in the suite's order. */
const studied = Object.entries(manifest.checks).flatMap(([name, info]) =>
  targetNames
    .filter((target) => Object.hasOwn(summary.targets[target].checks, name))
    .map((target) => ({ name, info, target, figures: summary.targets[target].checks[name] })),
);

/** Every result, without its text, in the suite's order. `at` is its line in the run's results. */
const loadRows = once(async () => {
  const rows = [];
  for (const line of (await unpack("index")).split("\n").slice(0, -1)) {
    const block = JSON.parse(line);
    const kinds = block.kinds.map(([target, repeat, status, checks, tags, ...slices]) => {
      const groups = [...slices, ...tags.map((tag) => ["tags", tag])];
      return { target, place: targetNames.indexOf(target), repeat, status, checks, groups };
    });
    const verdicts = block.verdicts.map(([name, status, classes, gold, moves]) => ({
      name,
      status,
      classes,
      gold,
      moves,
    }));
    const shared = { verdicts: block.verdict.map((at) => verdicts[at]), scores: block.score };
    let first = 0;
    block.case.forEach((id, at) => {
      const kind = kinds[block.kind[at]];
      rows.push({ at: rows.length, id, index: block.index[at], cluster: block.cluster[at], kind, shared, first });
      first += kind.checks;
    });
  }
  return rows.sort((a, b) => a.index - b.index || a.kind.place - b.kind.place || a.kind.repeat - b.kind.repeat);
});

/** Calls `test(verdict, score)` on a row's verdicts until one gives true. */
function someVerdict({ kind, shared, first }, test) {
  for (let at = first; at < first + kind.checks; at++) {
    if (test(shared.verdicts[at], shared.scores[at])) return true;
  }
  return false;
}

function isScored(verdict) {
  return verdict.status === "pass" || verdict.status === "fail";
}

/** The unparsed line of each result whose text is in the page, by `at`. */
const loadLines = once(async () => {
  const [kept, texts] = await Promise.all([unpack("kept"), unpack("texts")]);
  const lines = texts.split("\n");
  return new Map(JSON.parse(kept).map((at, line) => [at, lines[line]]));
});

/** A whole number too long for JavaScript, such as an id, stays as it was written. */
function parseExactly(line) {
  if (!/\d{16}/.test(line)) return JSON.parse(line);
  return JSON.parse(line, (_, value, { source } = {}) =>
    /^-?\d{16,}$/.test(source) && JSON.rawJSON ? JSON.rawJSON(source) : value,
  );
}

function resultOf(row, lines) {
  return lines.has(row.at) ? parseExactly(lines.get(row.at)) : null;
}

function leftOutNotice(total, kept) {
  if (kept === total) return null;
  return notice(
    `To stay small, this page leaves out the text of ${whole(total - kept)} of ${counted(total, "output")}; `,
    "errors and failures are kept first. Every figure, filter and matrix counts all of them. ",
    "Search reads only the ids of those left out. Their text is in results.jsonl.",
  );
}

// Marks parts of a text: the words it shares with another, what an edit changed, and where JSON went wrong.

const WORD =
  /[\p{Script=Han}\p{Script=Hiragana}\p{Script=Katakana}\p{Script=Thai}]|(?:(?![\p{Script=Han}\p{Script=Hiragana}\p{Script=Katakana}\p{Script=Thai}])[\p{L}\p{N}\p{M}])+/gu;
const MOST_WORD_PAIRS = 4e6;

/** Wraps each [start, end] of the ascending `ranges` in a `tag`. Ranges with only a `gap` between them join. */
function marked(text, ranges, tag, gap = /^ ?$/) {
  const parts = [];
  let done = 0;
  for (let at = 0; at < ranges.length; at++) {
    let [start, end] = ranges[at];
    while (at + 1 < ranges.length && gap.test(text.slice(end, ranges[at + 1][0]))) end = ranges[++at][1];
    parts.push(text.slice(done, start), h(tag, text.slice(start, end)));
    done = end;
  }
  return [...parts, text.slice(done)];
}

function spanOf(match) {
  return [match.index, match.index + match[0].length];
}

function sharedWords(text, others) {
  const known = new Set(others.flatMap((other) => other.toLowerCase().match(WORD) ?? []));
  const shared = [...text.matchAll(WORD)].filter(([word]) => known.has(word.toLowerCase()));
  return marked(text, shared.map(spanOf), "mark", /^[ '’-]?$/);
}

/** Both texts, with what is not in their longest common run of words marked as deleted or inserted. */
function wordDiff(before, after) {
  const token = new RegExp(`${WORD.source}|[^]`, "gu");
  let [a, b] = [before, after].map((text) => [...text.matchAll(token)]);
  let [start, end] = [0, 0];
  const shortest = Math.min(a.length, b.length);
  while (start < shortest && a[start][0] === b[start][0]) start++;
  while (start + end < shortest && a.at(-1 - end)[0] === b.at(-1 - end)[0]) end++;
  [a, b] = [a, b].map((tokens) => tokens.slice(start, tokens.length - end));
  const [gone, added] = a.length * b.length > MOST_WORD_PAIRS ? [a, b] : uncommon(a, b);
  return [marked(before, gone.map(spanOf), "del"), marked(after, added.map(spanOf), "ins")];
}

function uncommon(a, b) {
  const width = b.length + 1;
  const common = new Uint16Array((a.length + 1) * width);
  for (let i = a.length - 1; i >= 0; i--) {
    for (let j = b.length - 1; j >= 0; j--) {
      const at = i * width + j;
      common[at] = a[i][0] === b[j][0] ? common[at + width + 1] + 1 : Math.max(common[at + width], common[at + 1]);
    }
  }
  const [gone, added] = [[], []];
  let [i, j] = [0, 0];
  while (i < a.length && j < b.length) {
    if (a[i][0] === b[j][0]) [i, j] = [i + 1, j + 1];
    else if (common[(i + 1) * width + j] >= common[i * width + j + 1]) gone.push(a[i++]);
    else added.push(b[j++]);
  }
  return [gone.concat(a.slice(i)), added.concat(b.slice(j))];
}

/** The text around a position, which counts code points as Python does. */
function markedPosition(text, position) {
  const points = Array.from(text);
  const part = (start, end) => points.slice(Math.max(0, start), end).join("");
  const culprit = part(position, position + 1);
  return [
    position > 120 && "…",
    part(position - 120, position),
    h("mark.fault", culprit.trim() ? culprit : `◂ here${culprit}`),
    part(position + 1, position + 80),
    points.length > position + 80 && "…",
  ];
}

/** A JSON value, indented, with the parts at `paths` marked. A path is spelled like `$.items[0].sku`. */
function markedJson(value, paths, path = "$", indent = "") {
  let drawn = JSON.stringify(value);
  if (value && typeof value === "object" && !JSON.isRawJSON?.(value) && paths.some((each) => each.startsWith(path))) {
    const isList = Array.isArray(value);
    const items = Object.entries(value).map(([key, item], at) => [
      `${at ? "," : ""}\n${indent}  ${isList ? "" : `${JSON.stringify(key)}: `}`,
      markedJson(item, paths, isList ? `${path}[${key}]` : `${path}.${key}`, `${indent}  `),
    ]);
    drawn = [isList ? "[" : "{", items, items.length > 0 && `\n${indent}`, isList ? "]" : "}"];
  }
  return paths.includes(path) ? h("mark.fault", drawn) : drawn;
}

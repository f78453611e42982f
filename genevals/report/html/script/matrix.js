// Confusion matrices. Each cell links to its cases.

import { folded, h, table } from "./dom.js";
import { clipped, sum, whole } from "./format.js";
import { address } from "./router.js";

export const LARGEST_AT_FIRST = 12;
const LARGEST_DRAWN = 150;

/**
 * `axes` names the rows and the columns; `cases(row, column)` gives the case list's filter for a cell, if it has one.
 * With many classes, the most confused pairs come first.
 */
export function matrix(confusion, axes, cases) {
  const size = confusion.labels.length;
  if (size <= LARGEST_AT_FIRST) return h("div.card.scroll.padded", grid(confusion, axes, cases));
  const all = folded(`The whole matrix of ${size} classes`);
  const draw = () => all.append(h("div.card.scroll.dense", grid(confusion, axes, cases)));
  all.addEventListener("toggle", draw, { once: true });
  return h("div.stack", confusedPairs(confusion, axes, cases), size <= LARGEST_DRAWN && all);
}

function cellLink(filter, title, ...content) {
  return filter ? h("a", { href: address("cases", filter), title, "aria-label": title }, content) : h("span", content);
}

function cellMeaning({ labels, positive }, row, column) {
  if (positive == null || labels.length !== 2) return null;
  if (row === positive) return column === positive ? "caught" : "missed";
  return column === positive ? "false alarm" : "rightly cleared";
}

/** Of two classes, the positive one comes first, so that such matrices all read alike. */
function ordered({ labels, counts, positive }) {
  if (labels.length !== 2 || labels[1] !== positive) return { labels, counts };
  return { labels: labels.toReversed(), counts: counts.map((row) => row.toReversed()).toReversed() };
}

function grid(confusion, [down, across], cases) {
  const { labels, counts } = ordered(confusion);
  const rows = labels.map((label, row) => {
    const total = sum(counts[row]);
    if (!total && labels.length > 2) return null;
    const cells = labels.map((other, column) => {
      const count = counts[row][column];
      const meaning = confusion.meanings?.[row][column] ?? cellMeaning(confusion, label, other);
      const content = [h("b", whole(count)), meaning && h("small", meaning)];
      if (!count) return h("td.empty", h("span", content));
      const title = `${down} ${label}, ${across.toLowerCase()} ${other}: ${whole(count)} of ${whole(total)}`;
      const tone = confusion.tones?.[row][column] ?? (row === column ? "agree" : "differ");
      const style = { "--share": Math.sqrt(count / total) };
      return h(`td.${tone}`, { style }, cellLink(cases(label, other), title, content));
    });
    return h(
      "tr",
      h("th", { scope: "row", title: label }, h("span", clipped(label, 32))),
      cells,
      h("td.total", whole(total)),
    );
  });
  const heads = labels.map((label) => h("th", { scope: "col", title: label }, h("span", clipped(label, 32))));
  return h(
    labels.length > 7 || labels.join("").length > 48 ? "table.matrix.upright" : "table.matrix",
    h(
      "thead",
      h("tr", h("td"), h("th.axis", { colspan: labels.length }, across)),
      h("tr", h("th.axis", down), heads, h("th.total", "all")),
    ),
    h("tbody", rows),
  );
}

function confusedPairs({ labels, counts }, [down, across], cases) {
  const pairs = counts.flatMap((cells, row) => {
    const total = sum(cells);
    return cells.flatMap((count, column) =>
      count && row !== column ? [{ row: labels[row], column: labels[column], count, total }] : [],
    );
  });
  if (!pairs.length) return h("p.card.padded", "No class was ever taken for another.");
  pairs.sort((a, b) => b.count - a.count);
  const draw = ({ row, column, count, total }) =>
    h(
      "tr",
      h("td", row),
      h("td", column),
      h(
        "td.number",
        cellLink(cases(row, column), `${row} taken for ${column}: ${count}`, h("b", whole(count))),
        h("span.muted", ` of ${whole(total)}`),
      ),
    );
  return table("table.pairs", [down, across, "#Most confused"], pairs, draw, 10);
}

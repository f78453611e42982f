// What changed since the baseline, on the cases that both runs scored.

import { findCheck, summary } from "./data.js";
import { caseLinks, differenceCells, rangeAboutZero } from "./decisions.js";
import { facts, h, notice, section, table } from "./dom.js";
import { ESTIMATE_HEADERS, nameCell, noteList, status, uncalibrated } from "./figures.js";
import { brief, capitalized, counted, whole } from "./format.js";
import { matrix } from "./matrix.js";
import { link } from "./router.js";

const CHANGE_MARKS = { better: "pass", worse: "fail" };

export function comparisonView() {
  const { comparison } = summary;
  if (!comparison) return notice("This run has no baseline. Give it one with ", h("code", "--baseline RUN"), ".");
  const changes = Object.entries(comparison.checks);
  const rows = [...changes, ...Object.entries(comparison.all_checks)].flatMap(([key, change]) =>
    Object.entries(change.metrics).map(([name, found], at) => ({
      key,
      change,
      metric: change.declared[name],
      found,
      first: !at,
    })),
  );
  const shares = rangeAboutZero(
    rows.filter(({ metric }) => metric.format === "percent").map(({ found }) => found.difference),
  );
  const draw = ({ key, change, metric, found, first }) =>
    h(
      first ? "tr" : "tr.continued",
      nameCell(
        !first,
        findCheck(change.check, change.targets[1])
          ? link("check", { check: change.check, target: change.targets[1] }, key)
          : key,
        uncalibrated(findCheck(change.check, change.targets[1])?.figures),
      ),
      h("td.muted.metric", metric.label),
      h("td.number", `${found.text.before} → ${found.text.after}`),
      differenceCells(found.difference, metric.format === "percent" ? shares : undefined),
      h("td.number.muted", { "data-label": "p" }, found.text.adjusted_p_value),
      h(
        "td.gate",
        status(CHANGE_MARKS[found.verdict] ?? "skip", found.verdict),
        found.deciding &&
          found.cases_to_tell &&
          h("div.muted.reason", `needs about ${counted(found.cases_to_tell, "case")}`),
      ),
    );
  const headers = ["Check", "Metric", "#Before → after", "#Change", ...ESTIMATE_HEADERS.slice(1), "#Adjusted p", ""];
  return [
    h(
      "header.title",
      h("h1", `${capitalized(comparison.after)} against ${comparison.before}`),
      h("p.muted", "Cases are paired. The tick is no change."),
    ),
    h("div.stack", rows.length > 0 && table("table.rates", headers, rows, draw), noteList(comparison.notes)),
    changes.map(changeSection),
  ];
}

/** @param {[string, Py.CheckChange]} entry */
function changeSection([key, change]) {
  const filter = { check: change.check, target: change.targets[1] };
  const cases = (row, column) => ({ ...filter, change: key, row, column });
  const confusion = change.confusion && {
    ...change.confusion,
    meanings: [
      ["still failing", "fixed"],
      ["broken", "still passing"],
    ],
    tones: [
      ["same", "agree"],
      ["differ", "same"],
    ],
  };
  const listed = (ids, row, column) => ids.length > 0 && caseLinks(ids, cases(row, column), 12);
  const moved = change.moved.map(({ case: id, before, after }) =>
    h("div", link("case", { ...filter, id }, id), h("span.muted", ` ${brief(before)} → ${brief(after)}`)),
  );
  const lists = facts([
    ["Broken", listed(change.broken_cases, "pass", "fail")],
    ["Fixed", listed(change.fixed_cases, "fail", "pass")],
    ["Moved most", moved.length > 0 && moved],
  ]);
  const remark = `${counted(change.paired, "paired case")}${change.unpaired ? `, and ${whole(change.unpaired)} without a pair` : ""}.`;
  return section(
    [key, uncalibrated(findCheck(filter.check, filter.target)?.figures)],
    remark + (confusion ? " Click a cell for its cases." : ""),
    h(
      "div.beside",
      confusion && matrix(confusion, ["Before", "After"], cases),
      lists.childElementCount > 0 && h("div.card.padded", lists),
    ),
  );
}

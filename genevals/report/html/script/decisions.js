// What a run decides: what changed since the baseline, and what holds on new cases.

import { declared, findCheck, summary } from "./data.js";
import { factsCard, h, notice, section, table, viewTitle } from "./dom.js";
import {
  checkLink,
  ESTIMATE_HEADERS,
  estimateCells,
  inline,
  nameCell,
  noteList,
  rangeOf,
  status,
  uncalibrated,
} from "./figures.js";
import { brief, capitalized, counted, unique, whole } from "./format.js";
import { matrix } from "./matrix.js";
import { link } from "./router.js";

const CHANGE_MARKS = { better: "pass", worse: "fail" };
/** For each cell of a change's matrix, row by row. */
const CHANGE_MEANINGS = ["still failing", "fixed", "broken", "still passing"];
const CHANGE_TONES = ["same", "agree", "differ", "same"];

export function comparisonView() {
  const { comparison } = summary;
  if (!comparison) return notice("This run has no baseline. Give it one with ", h("code", "--baseline RUN"), ".");
  const changes = Object.entries(comparison.checks);
  const rows = [...changes, ...Object.entries(comparison.all_checks)].flatMap(([key, change]) =>
    Object.entries(change.metrics).map(([name, found], at) => ({ key, change, name, found, first: !at })),
  );
  const percentages = rows.filter(({ change, name }) => change.declared[name].format === "percent");
  const shares = rangeAboutZero(percentages.map(({ found }) => found.difference));
  const draw = ({ key, change, name, found, first }) => {
    const [metric, check] = [change.declared[name], findCheck(change.check, change.targets[1])];
    const needs = found.deciding && found.cases_to_tell && `needs about ${counted(found.cases_to_tell, "case")}`;
    return h(
      first ? "tr" : "tr.continued",
      nameCell(!first, check ? checkLink(check, key) : key),
      h("td.muted.metric", metric.label),
      h("td.number", `${found.text.before} → ${found.text.after}`),
      differenceCells(found.difference, metric.format === "percent" ? shares : undefined),
      h("td.number.muted", { "data-label": "p" }, found.text.adjusted_p_value),
      h("td.gate", status(CHANGE_MARKS[found.verdict] ?? "skip", found.verdict), needs && h("div.muted.reason", needs)),
    );
  };
  const headers = ["Check", "Metric", "#Before → after", "#Change", ...ESTIMATE_HEADERS.slice(1), "#Adjusted p", ""];
  const title = `${capitalized(comparison.after)} against ${comparison.before}`;
  return [
    viewTitle(title, h("p.muted", "Cases are paired. The tick is no change.")),
    h("div.stack", table("table.rates", headers, rows, draw), noteList(comparison.notes)),
    changes.map(changeSection),
  ];
}

/** @param {[string, Py.CheckChange]} entry */
function changeSection([key, change]) {
  const filter = { check: change.check, target: change.targets[1] };
  const cases = (row, column) => ({ ...filter, change: key, row, column });
  const confusion = change.confusion && { ...change.confusion, meanings: CHANGE_MEANINGS, tones: CHANGE_TONES };
  const listed = (ids, row, column) => ids.length > 0 && caseLinks(ids, cases(row, column), 12);
  const moved = change.moved.map(({ case: id, before, after }) =>
    h("div", link("case", { ...filter, id }, id), h("span.muted", ` ${brief(before)} → ${brief(after)}`)),
  );
  const lists = factsCard([
    ["Broken", listed(change.broken_cases, "pass", "fail")],
    ["Fixed", listed(change.fixed_cases, "fail", "pass")],
    ["Moved most", moved.length > 0 && moved],
  ]);
  const remark = `${counted(change.paired, "paired case")}${change.unpaired ? `, and ${whole(change.unpaired)} without a pair` : ""}.`;
  return section(
    [key, uncalibrated(findCheck(filter.check, filter.target)?.figures)],
    remark + (confusion ? " Click a cell for its cases." : ""),
    h("div.beside", confusion && matrix(confusion, ["Before", "After"], cases), lists),
  );
}

export function decisionSections(check) {
  return [tunedSection(check), baselinesSection(check), foldsSection(check)];
}

/** @param {Check} check */
function tunedSection({ figures }) {
  const tuned = figures.threshold;
  if (!tuned) return null;
  const columns = Object.entries({
    ...(tuned.at_current && { [`As run, at ${tuned.current}`]: tuned.at_current }),
    "Tuned, on new cases": tuned.out_of_fold,
    "Tuned, on the cases it saw": tuned.in_sample,
  });
  const draw = (metric) => {
    const cells = columns.map(([, { metrics }]) => h("td", inline(metrics[metric])));
    return h("tr", h("th", { scope: "row" }, capitalized(declared(figures, metric).label)), cells);
  };
  return section(
    "A tuned threshold",
    [h("code", tuned.yaml), ` gives ${tuned.goal}. Tested by ${tuned.method}.`],
    table("table", ["Metric", ...columns.map(([title]) => title)], Object.keys(tuned.out_of_fold.metrics), draw),
  );
}

/** A range about zero that holds all these differences. */
function rangeAboutZero(differences) {
  const ends = differences.flatMap((each) => [each.low, each.value, each.high]);
  const reach = 1.1 * Math.max(...ends.map((end) => Math.abs(end ?? 0))) || 1;
  return [-reach, reach];
}

function differenceCells(difference, range = rangeAboutZero([difference])) {
  return estimateCells(difference, range, [0]);
}

/** @param {Check} check */
function baselinesSection({ figures }) {
  const draw = ([name, { metric, text, difference, beaten }]) =>
    h(
      "tr",
      nameCell(false, name),
      h("td.muted.metric", `${declared(figures, metric).label} ${text.value} against ${text.baseline}`),
      differenceCells(difference),
      h("td.gate", beaten ? status("pass", "beaten") : status("undecided", "not clearly beaten")),
    );
  const rows = Object.entries(figures.baselines ?? {});
  const headers = ["Baseline", "", "#Difference", ...ESTIMATE_HEADERS.slice(1), ""];
  return section("Against simple baselines", "The tick is no difference.", table("table.rates", headers, rows, draw));
}

/** @param {Check} check */
function foldsSection({ figures }) {
  const { cross_validation: folds, split } = figures;
  const ofFolds = folds && [
    [`${declared(figures, folds.metric).label} by fold`, folds.text.by_fold],
    ["Mean and standard deviation", `${folds.text.mean} ± ${folds.text.sd}`],
  ];
  const onPart = (part) => [`${declared(figures, split?.metric).label} on ${part.name}`, inline(part)];
  const ofSplit = split && [
    onPart(split.train),
    onPart(split.test),
    ["Gap", inline(split.gap)],
    ["Diagnosis", split.diagnosis && status("undecided", split.diagnosis)],
  ];
  return section("On cases it has not seen", null, factsCard([...(ofFolds ?? []), ...(ofSplit ?? [])]));
}

function howPicked({ target, tied, picks, unscored }) {
  const wins = picks.filter((pick) => pick === target).length;
  const how = tied.length > 1 ? "tied" : `picked in ${wins} of ${counted(picks.length, "fold")}`;
  return Object.keys(unscored).length ? `${how}; errors count as the worst` : how;
}

export function bestSection() {
  const draw = ([name, best]) => {
    const figures = findCheck(name, best.target)?.figures;
    const metric = declared(figures, best.metric);
    return h(
      "tr",
      nameCell(false, name, uncalibrated(figures)),
      h("td.name", best.tied.join(", ")),
      h("td.muted.metric", metric.label),
      estimateCells(best.out_of_fold, rangeOf(metric, [best.out_of_fold])),
      h("td.muted", howPicked(best)),
    );
  };
  const rows = Object.entries(summary.best ?? {});
  const remark = "What picking the best earns on cases that had no say in the pick.";
  const headers = ["Check", "Target", "Metric", ...ESTIMATE_HEADERS, ""];
  return section("The best target", remark, table("table.rates", headers, rows, draw));
}

function caseLinks(ids, filter = {}, limit = 40) {
  const links = ids.slice(0, limit).map((id) => link("case", { ...filter, id }, id));
  return h("div.row.ids", links, ids.length > limit && h("span.muted", `and ${whole(ids.length - limit)} more`));
}

export function leakageSection() {
  const { prompt, split } = summary.leakage ?? {};
  const found = (leak, what) => [
    `${counted(leak?.count ?? 0, "case")} ${what}`,
    leak?.count > 0 && caseLinks(unique(leak.cases.map((each) => each.case))),
  ];
  const pairs = [found(prompt, "in the prompt"), found(split, "like a training case")];
  return section("Leaked cases", "The target may know their answers.", factsCard(pairs));
}

// The first screen: did it pass, why not, what changed, how sure is that, and what did it cost.

import { about, declared, leftOutNotice, manifest, severalTargets, studied, summary } from "./data.js";
import { bestSection, leakageSection } from "./decisions.js";
import { factsCard, h, notice, section, table } from "./dom.js";
import {
  boundsOf,
  certainty,
  checkLink,
  ESTIMATE_HEADERS,
  estimateCells,
  gateList,
  gateMark,
  nameCell,
  noteList,
  rangeOf,
  sliceSections,
  status,
  TALLY_HEADERS,
  tallies,
  tallyCells,
  titleOf,
  uncalibrated,
} from "./figures.js";
import { counted, sum, unique, whole } from "./format.js";
import { cellRule, linkedMatrix, matrixTitle } from "./matrix.js";
import { link } from "./router.js";

const MATRICES_AT_FIRST = 4;
const HOW_TO_READ = "The dot is the value, the band its 95% interval, and the tick what the gate needs. ";

export function overview() {
  // In a partial run or a shard, every gate is undecided for the one reason that the headline gives.
  const isWhole = !summary.partial && !manifest.shard;
  const unmet = summary.gates.filter((gate) => gate.status === "fail" || gate.status === "undecided");
  const others = summary.gates.filter((gate) => !unmet.includes(gate));
  return [
    scopeNotices(),
    h("div.tiles", passingTile(), gatesTile(), baselineTile(), tile("Cost", ...about.cost)),
    isWhole && section(summary.status === "fail" ? "Why it failed" : "Why it is undecided", null, gateList(unmet)),
    section("Checks", [HOW_TO_READ, unitRemark()], checksTable()),
    section("Worth knowing", null, noteList(about.notes)),
    firstMatrices(),
    bestSection(),
    leakageSection(),
    sliceSections(studied),
    section(unmet.length ? "Other gates" : "Gates", null, gateList(others)),
    runSection(),
  ];
}

const outputCount = sum(Object.values(summary.targets).map((target) => target.results));

function scopeNotices() {
  const [planned, all] = ["planned", "whole"].map((key) =>
    sum(Object.values(manifest.targets).map((target) => target[key] ?? 0)),
  );
  const share = `${whole(planned)} of the suite's ${counted(all, "output")}`;
  const done = `${whole(outputCount)} of ${counted(planned, "planned output")}`;
  return [
    summary.partial && notice(h("b", "A partial run. "), `The figures cover ${done}.`),
    manifest.shard
      ? notice(h("b", `Shard ${manifest.shard.join(" of ")}. `), `It covers ${share}.`)
      : summary.selection && notice(h("b", "A selection. "), `It covers ${share}, so rate gates are not judged.`),
    leftOutNotice(outputCount, about.kept),
  ];
}

function unitRemark() {
  const { cluster, repeats } = manifest.settings;
  if (cluster) return `In n, the cases that share ${cluster} count as one.`;
  const isRepeated = repeats > 1 || studied.some(({ info }) => info.traits.varies_input);
  return isRepeated && "In n, a case's repeats and variants count as one.";
}

function tile(title, value, ...lines) {
  const remarks = lines.map((line) => line && h("p.muted", line));
  return h("div.tile.card", h("h2", title), h("p.big", value), remarks);
}

/** The warning of any of a target's checks. */
function anyUncalibrated(target) {
  return Object.values(target.checks).map(uncalibrated).find(Boolean);
}

function passingTile() {
  const judged = Object.entries(summary.targets).filter(([, target]) => target.metrics.pass_rate?.value != null);
  const rated = judged.some(([, target]) => target.gated) ? judged.filter(([, target]) => target.gated) : judged;
  const errors = sum(Object.values(summary.targets).map((target) => target.errors));
  const erred = errors > 0 && link("cases", { status: "error" }, status("error", counted(errors, "error")));
  if (!rated.length) return tile("Outputs", whole(outputCount), "No pass rate", erred);
  const rateOf = ([, target]) => target.metrics.pass_rate.value;
  const [name, best] = rated.reduce((a, b) => (rateOf(b) > rateOf(a) ? b : a));
  const rate = best.metrics.pass_rate;
  return tile(
    "Pass every check",
    [rate.text.value, anyUncalibrated(best)],
    certainty(rate),
    severalTargets && (rated.length > 1 ? `${name}, the highest of ${rated.length} targets` : `on ${name}`),
    erred,
  );
}

function gatesTile() {
  const count = (kind) => summary.gates.filter((gate) => gate.status === kind).length;
  if (!summary.gates.length) return tile("Gates", "None", "This run only measures");
  const others = Object.entries({ fail: "failed", undecided: "undecided", skip: "not judged" });
  const marks = others.flatMap(([kind, word]) => (count(kind) ? [status(kind, `${count(kind)} ${word}`), " "] : []));
  const held = `${count("pass")} of ${summary.gates.length}`;
  return tile("Gates that hold", held, marks.length ? marks : status("pass", "all hold"));
}

function baselineTile() {
  const advice = ["Add ", h("code", "--baseline RUN"), " to compare"];
  if (!summary.comparison) return tile("Since the baseline", h("span.muted", "No baseline"), advice);
  const changes = Object.values(summary.comparison.checks);
  const judged = [...changes, ...Object.values(summary.comparison.all_checks)];
  const verdicts = ["worse", "better", "lower", "higher"].flatMap((verdict) => {
    const count = judged.filter((change) => change.verdict === verdict).length;
    return count ? [`${count} ${verdict}`] : [];
  });
  const [fixed, broken] = ["fixed", "broken"].map((key) => whole(sum(changes.map((change) => change[key] ?? 0))));
  return tile(
    "Since the baseline",
    verdicts.join(", ") || (changes.length ? "No clear change" : "Nothing in common"),
    `${counted(changes.length, "check")}: ${fixed} fixed, ${broken} broken`,
    link("comparison", {}, "See what changed →"),
  );
}

/** A check's main figure, and under it those that a gate holds or that change how it reads. @param {Check} check */
function checkRows(check) {
  const gated = (check.info.gate?.requirements ?? []).map((requirement) => requirement.metric);
  const sampled = Object.keys(check.figures.metrics).filter((metric) => /^pass[@^](?!1$)/.test(metric));
  const others = [...gated, ...sampled, "win_rate", "corrected_pass_rate"].filter(
    (metric) => metric in check.figures.metrics,
  );
  // A classifier's accuracy is its pass rate under another name.
  const isSame = check.info.traits.classifies && others.includes("accuracy") && !check.info.negated;
  const names = unique([isSame ? "accuracy" : check.figures.headline, ...others]);
  return names.map((metric, at) => ({ check, metric, main: !at }));
}

function checksTable() {
  /** @type {{ check: any, metric: string, main: boolean }[]} */
  const rows = studied.flatMap(checkRows);
  if (unique(studied.map(({ name }) => name)).length > 1) {
    const judged = Object.entries(summary.targets).filter(([, figures]) => figures.metrics.pass_rate);
    rows.push(...judged.map(([target, figures]) => ({ check: { target, figures }, metric: "pass_rate", main: true })));
  }
  const names = severalTargets ? ["Check", "Target", "Metric"] : ["Check", "Metric"];
  const draw = ({ check, metric, main }, at) => {
    const { name, target, info, figures } = check;
    const repeats = at > 0 && rows[at - 1].check.name === name;
    const peers = studied.filter((other) => other.name === name).map((other) => other.figures.metrics[metric]);
    const shown = info ? checkLink(check) : [h("i", "all checks"), anyUncalibrated(figures)];
    const range = rangeOf(declared(figures, metric), peers);
    return h(
      `tr${repeats ? ".continued" : ""}${main ? "" : ".minor"}`,
      nameCell(repeats, shown),
      severalTargets && h("td.name", main && (info ? link("check", { check: name, target }, target) : target)),
      h("td.muted.metric", declared(figures, metric)?.label),
      estimateCells(figures.metrics[metric], range, info ? boundsOf(check, metric) : []),
      main
        ? [tallyCells(figures, { check: name, target }), h("td.gate", info && gateMark(check))]
        : h("td", { colspan: tallies.length + 1 }),
    );
  };
  return table("table.rates", [...names, ...ESTIMATE_HEADERS, ...TALLY_HEADERS, "Gate"], rows, draw, 200);
}

/** Each check's page has the rest, and the metrics. */
function firstMatrices() {
  const found = studied
    .filter(({ info, target }) => !info.traits.varies_input && summary.targets[target].role !== "baseline")
    .flatMap((check) => check.figures.matrices.map((matrix) => ({ check, matrix })));
  const draw = ({ check, matrix }) => {
    const title = cellRule(check, matrix) ? matrixTitle(matrix) : "Agreement in the calibration's run";
    const more = link("check", { check: check.name, target: check.target }, "Precision, recall and more →");
    return section([titleOf(check), uncalibrated(check.figures)], [title, ". ", more], linkedMatrix(check, matrix));
  };
  return found.length > 0 && h("div.matrices", found.slice(0, MATRICES_AT_FIRST).map(draw));
}

function runSection() {
  const described = ([name, info]) => {
    const what = [info.kind, info.model].filter(Boolean).join(" ");
    return h("div", name, h("span.muted", ` · ${what}${info.gated === false ? ", not gated" : ""}`));
  };
  const judges = Object.entries(manifest.judges).map(described);
  const shown = factsCard([
    ["Suite", manifest.path],
    ["About", manifest.description],
    ["Started", new Date(manifest.started).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "long" })],
    ["Targets", Object.entries(manifest.targets).map(described)],
    ["Judges", judges.length > 0 && judges],
    ["Spending", about.spending.length > 0 && about.spending.map((line) => h("div", line))],
    ["Run", `${manifest.id}, genevals ${manifest.version}`],
  ]);
  return section("This run", null, shown);
}

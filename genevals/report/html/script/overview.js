// The first screen: did it pass, why not, what changed, how sure is that, and what did it cost.

import { linkedMatrix, tablesOf } from "./check.js";
import { about, declared, leftOutNotice, manifest, severalTargets, studied, summary } from "./data.js";
import { bestSection, leakageSection } from "./decisions.js";
import { facts, h, notice, section, table } from "./dom.js";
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
import { link } from "./router.js";

const MATRICES_AT_FIRST = 4;

export function overview() {
  // In a partial run or a shard, every gate is undecided for the one reason that the headline gives.
  const isWhole = !summary.partial && !manifest.shard;
  const unmet = summary.gates.filter((gate) => gate.status === "fail" || gate.status === "undecided");
  return [
    scopeNotices(),
    h("div.tiles", passingTile(), gatesTile(), baselineTile(), tile("Cost", ...about.cost)),
    isWhole &&
      unmet.length > 0 &&
      section(summary.status === "fail" ? "Why it failed" : "Why it is undecided", null, gateList(unmet)),
    section(
      "Checks",
      ["The dot is the value, the band its 95% interval, and the tick what the gate needs. ", unitRemark()],
      checksTable(),
    ),
    about.notes.length > 0 && section("Worth knowing", null, noteList(about.notes)),
    firstMatrices(),
    bestSection(),
    leakageSection(),
    sliceSections(studied),
    unmet.length < summary.gates.length &&
      section(
        unmet.length ? "Other gates" : "Gates",
        null,
        gateList(summary.gates.filter((gate) => !unmet.includes(gate))),
      ),
    runSection(),
  ];
}

const outputCount = sum(Object.values(summary.targets).map((target) => target.results));

function scopeNotices() {
  const [planned, all] = ["planned", "whole"].map((key) =>
    sum(Object.values(manifest.targets).map((target) => target[key] ?? 0)),
  );
  const share = `${whole(planned)} of the suite's ${counted(all, "output")}`;
  return [
    summary.partial &&
      notice(
        h("b", "A partial run. "),
        `The figures cover ${whole(outputCount)} of ${counted(planned, "planned output")}.`,
      ),
    manifest.shard
      ? notice(h("b", `Shard ${manifest.shard.join(" of ")}. `), `It covers ${share}.`)
      : summary.selection && notice(h("b", "A selection. "), `It covers ${share}, so rate gates are not judged.`),
    leftOutNotice(outputCount, about.kept),
  ];
}

function unitRemark() {
  const { cluster, repeats } = manifest.settings;
  if (cluster) return `In n, the cases that share ${cluster} count as one.`;
  return (
    (repeats > 1 || studied.some(({ info }) => info.traits.varies_input)) &&
    "In n, a case's repeats and variants count as one."
  );
}

function tile(title, value, ...lines) {
  return h(
    "div.tile.card",
    h("h2", title),
    h("p.big", value),
    lines.map((line) => line && h("p.muted", line)),
  );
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
    [rate.text.value, Object.values(best.checks).map(uncalibrated).find(Boolean)],
    certainty(rate),
    severalTargets && (rated.length > 1 ? `${name}, the highest of ${rated.length} targets` : `on ${name}`),
    erred,
  );
}

function gatesTile() {
  const count = (kind) => summary.gates.filter((gate) => gate.status === kind).length;
  if (!summary.gates.length) return tile("Gates", "None", "This run only measures");
  const others = [
    ["fail", "failed"],
    ["undecided", "undecided"],
    ["skip", "not judged"],
  ].filter(([kind]) => count(kind));
  const marks = others.map(([kind, word]) => [status(kind, `${count(kind)} ${word}`), " "]);
  return tile(
    "Gates that hold",
    `${count("pass")} of ${summary.gates.length}`,
    marks.length ? marks : status("pass", "all hold"),
  );
}

function baselineTile() {
  if (!summary.comparison)
    return tile("Since the baseline", h("span.muted", "No baseline"), [
      "Add ",
      h("code", "--baseline RUN"),
      " to compare",
    ]);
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
  const headers = [
    "Check",
    ...(severalTargets ? ["Target"] : []),
    "Metric",
    ...ESTIMATE_HEADERS,
    ...TALLY_HEADERS,
    "Gate",
  ];
  const draw = ({ check, metric, main }, at) => {
    const { name, target, info, figures } = check;
    const repeats = at > 0 && rows[at - 1].check.name === name;
    const peers = studied.filter((other) => other.name === name).map((other) => other.figures.metrics[metric]);
    const shown = info
      ? checkLink(check)
      : [h("i", "all checks"), Object.values(figures.checks).map(uncalibrated).find(Boolean)];
    return h(
      `tr${repeats ? ".continued" : ""}${main ? "" : ".minor"}`,
      nameCell(repeats, shown),
      severalTargets && h("td.name", main && (info ? link("check", { check: name, target }, target) : target)),
      h("td.muted.metric", declared(figures, metric)?.label),
      estimateCells(
        figures.metrics[metric],
        rangeOf(declared(figures, metric), peers),
        info ? boundsOf(check, metric) : [],
      ),
      main
        ? [tallyCells(figures, { check: name, target }), h("td.gate", info && gateMark(check))]
        : h("td", { colspan: tallies.length + 1 }),
    );
  };
  return table("table.rates", headers, rows, draw, 200);
}

/** Each check's page has the rest, and the metrics. */
function firstMatrices() {
  const found = studied
    .filter(({ info, target }) => !info.traits.varies_input && summary.targets[target].role !== "baseline")
    .flatMap((check) => tablesOf(check).map((table) => ({ check, table })));
  const draw = ({ check, table }) =>
    section(
      [titleOf(check), uncalibrated(check.figures)],
      [
        table.table ? table.title : "Agreement in the calibration's run",
        ". ",
        link("check", { check: check.name, target: check.target }, "Precision, recall and more →"),
      ],
      linkedMatrix(check, table),
    );
  return found.length > 0 && h("div.matrices", found.slice(0, MATRICES_AT_FIRST).map(draw));
}

function runSection() {
  const models = (infos) =>
    Object.entries(infos).map(([name, info]) =>
      h(
        "div",
        name,
        h(
          "span.muted",
          ` · ${[info.kind, info.model].filter(Boolean).join(" ")}${info.gated === false ? ", not gated" : ""}`,
        ),
      ),
    );
  const judges = models(manifest.judges);
  const shown = facts([
    ["Suite", manifest.path],
    ["About", manifest.description],
    ["Started", new Date(manifest.started).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "long" })],
    ["Targets", models(manifest.targets)],
    ["Judges", judges.length > 0 && judges],
    ["Spending", about.spending.length > 0 && about.spending.map((line) => h("div", line))],
    ["Run", `${manifest.id}, genevals ${manifest.version}`],
  ]);
  return section("This run", null, h("div.card.padded", shown));
}

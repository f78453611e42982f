// One check on one target: its gates, metrics, matrices, scores and slices.

import { about, studied } from "./data.js";
import { decisionSections } from "./decisions.js";
import { facts, foldedIfLong, h, notice, section } from "./dom.js";
import {
  gateList,
  gatesOf,
  metricsTable,
  noteList,
  sliceSections,
  tallies,
  titleOf,
  uncalibrated,
  verdictMark,
} from "./figures.js";
import { unique, whole } from "./format.js";
import { LARGEST_AT_FIRST, matrix } from "./matrix.js";
import { address, link } from "./router.js";
import { scoreSection } from "./threshold.js";

const CLASS_METRICS = [
  ...["accuracy", "baseline_accuracy", "precision", "recall", "f1", "false_positive_rate", "specificity"],
  ...["kappa", "mcc", "roc_auc", "average_precision"],
];
const AVERAGES = ["macro_f1", "micro_f1", "weighted_f1"];

export async function checkView(parameters) {
  const named = studied.filter(({ name }) => name === parameters.check);
  const check =
    named.find(({ target }) => target === parameters.target) ??
    named[0] ??
    studied.find(({ figures }) => figures.confusion) ??
    studied[0];
  if (!check) return notice("No check has a result yet.");
  const { name, target, info, figures } = check;
  const tables = tablesOf(check);
  const beside = tables.flatMap((each) => [...each.metrics, ...each.averages]);
  const names = [
    figures.headline,
    "corrected_pass_rate",
    ...Object.keys(figures.metrics).filter((metric) => metric !== "error_rate"),
    "error_rate",
  ];
  const own = unique(names).filter((metric) => metric in figures.metrics && !beside.includes(metric));
  const matrices = tables.map((each) => matrixSection(check, each));
  const counts = tallies
    .filter(([key]) => figures[key])
    .map(([key, kind]) =>
      link("cases", { check: name, target, status: kind }, verdictMark(kind, info, `${whole(figures[key])} `)),
    );
  return [
    checkPicker(check),
    h("header.title", h("h1", titleOf(check), h("span.tag", info.kind), uncalibrated(figures)), h("p.row", counts)),
    h(
      "div.stack",
      gatesOf(check).length > 0 && gateList(gatesOf(check)),
      noteList(figures.notes),
      metricsTable(check, own),
    ),
    info.traits.varies_input && tables.length > 0 ? h("div.matrices", matrices) : matrices,
    await scoreSection(check),
    decisionSections(check),
    sliceSections([check]),
    section(
      "As written",
      info.place,
      h(
        "div.card.padded",
        facts([
          ...Object.entries(info.options ?? {}).map(([key, value]) => [key, foldedIfLong(value)]),
          ["signature", figures.signature],
        ]),
      ),
    ),
  ];
}

function checkPicker({ name, target }) {
  const names = unique(studied.map((check) => check.name));
  const targets = studied.filter((check) => check.name === name).map((check) => check.target);
  const pills = (label, values, current, parameters) =>
    values.length > 1 &&
    h(
      "nav.pills",
      { "aria-label": label },
      h("span.muted", label),
      values.map((value) =>
        h("a", { href: address("check", parameters(value)), "aria-current": value === current && "true" }, value),
      ),
    );
  return [
    pills("Check", names, name, (check) => ({ check, target })),
    pills("Target", targets, target, (other) => ({ check: name, target: other })),
  ];
}

/** The check's confusion tables. `table` names the rule in `CELLS` that puts a verdict into a cell. @param {Check} check */
export function tablesOf({ name, target, info, figures }) {
  const tables = [];
  const present = (names, prefix) =>
    names
      .map((name) => (prefix && (info.traits.classifies || `gold_${name}` in figures.metrics) ? `gold_${name}` : name))
      .filter((name) => name in figures.metrics);
  const add = (confusion, table, title, axes, more) =>
    confusion && tables.push({ confusion, table, title, axes, metrics: [], averages: [], ...more });
  if (info.traits.varies_input) {
    add(figures.confusion, "classes", "Answers before and after the change", ["Original", "Changed"]);
    for (const [inner, confusion] of Object.entries(figures.check_confusions ?? {})) {
      add(confusion, "moves", `${inner} before and after the change`, ["Original", "Changed"], { inner });
    }
    return tables;
  }
  if (info.traits.classifies) {
    const averages = present(AVERAGES);
    add(figures.confusion, "classes", "Confusion matrix", ["Truth", "Predicted"], {
      metrics: present(CLASS_METRICS),
      averages,
    });
  }
  const agreement = { metrics: present(CLASS_METRICS, "gold"), averages: present(AVERAGES, "gold"), isAgreement: true };
  const hasLabels = about.labelled.some((each) => each.check === name && each.target === target && each.outputs.length);
  // A calibration from a file counts another run's outputs.
  const rule = figures.calibration?.source === "file" ? null : hasLabels ? "labels" : "gold";
  add(
    figures.gold_confusion ?? (!info.traits.classifies && figures.confusion),
    rule,
    "Agreement with the labels",
    ["Labels", "Check"],
    agreement,
  );
  return tables;
}

/** After an uneven draw it counts the labels, not the estimates, as only those have cases to list. */
export function linkedMatrix({ name, target }, { confusion, table, axes, inner }) {
  const cases = (row, column) => table && { check: name, target, table, inner, row, column };
  return matrix({ ...confusion, counts: confusion.drawn ?? confusion.counts }, axes, cases);
}

export function matrixSection(check, described) {
  const { confusion, table, title, metrics, averages } = described;
  const hasPositive = confusion.positive != null;
  const remark = [
    table ? "Click a cell for its cases." : "These are the outputs of the calibration, not of this run.",
    hasPositive && `The positive class is ${confusion.positive}.`,
    !hasPositive && metrics.length > 0 && "Precision, recall and F1 are macro averages.",
    check.info.traits.varies_input && "It counts variants.",
    confusion.drawn &&
      "The labels were drawn unevenly: cells count them, and the metrics are weighted to the whole run.",
  ];
  const names = hasPositive ? metrics : [...metrics, ...averages.filter((name) => name !== "macro_f1")];
  const isWide = confusion.labels.length > 6 && confusion.labels.length <= LARGEST_AT_FIRST;
  const content = [linkedMatrix(check, described), names.length > 0 && metricsTable(check, names)];
  return section(title, remark.filter(Boolean).join(" "), h(isWide ? "div.stack" : "div.beside", content));
}

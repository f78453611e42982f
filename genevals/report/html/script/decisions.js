// What holds on new cases: a tuned threshold, baselines, folds, a split, the best target, and leaks.

function decisionSections(check) {
  return [tunedSection(check), baselinesSection(check), foldsSection(check)];
}

function tunedSection({ figures: { threshold: tuned } }) {
  if (!tuned) return null;
  const columns = [
    tuned.at_current && [`As run, at ${tuned.current}`, tuned.at_current],
    ["Tuned, on new cases", tuned.out_of_fold],
    ["Tuned, on the cases it saw", tuned.in_sample],
  ].filter(Boolean);
  const draw = (metric) =>
    h(
      "tr",
      h("th", { scope: "row" }, capitalized(metricName(metric))),
      columns.map(([, { metrics }]) => h("td", inline(metrics[metric], metric))),
    );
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

function differenceCells(difference, metric, range = rangeAboutZero([difference])) {
  return estimateCells(difference, metric, { range, bounds: [0], write: signed });
}

function baselinesSection({ figures: { baselines = {} } }) {
  const draw = ([name, { metric, value, baseline, difference, beaten }]) =>
    h(
      "tr",
      nameCell(false, name),
      h("td.muted.metric", `${metricName(metric)} ${number(value, metric)} against ${number(baseline, metric)}`),
      differenceCells(difference, metric),
      h("td.gate", beaten ? status("pass", "beaten") : status("undecided", "not clearly beaten")),
    );
  const rows = Object.entries(baselines);
  const headers = ["Baseline", "", "#Difference", ...ESTIMATE_HEADERS.slice(1), ""];
  return (
    rows.length > 0 &&
    section("Against simple baselines", "The tick is no difference.", table("table.rates", headers, rows, draw))
  );
}

function foldsSection({ figures: { cross_validation: folds, split } }) {
  const ofFolds = folds && [
    [`${metricName(folds.metric)} by fold`, folds.by_fold.map((value) => number(value, folds.metric)).join(", ")],
    ["Mean and standard deviation", `${number(folds.mean, folds.metric)} ± ${number(folds.sd, folds.metric)}`],
  ];
  const ofSplit = split && [
    ...[split.train, split.test].map((part) => [
      `${metricName(split.metric)} on ${part.name}`,
      inline(part, split.metric),
    ]),
    ["Gap", inline(split.gap, split.metric, signed)],
    ["Diagnosis", split.diagnosis && status("undecided", split.diagnosis)],
  ];
  return (
    (folds || split) &&
    section("On cases it has not seen", null, h("div.card.padded", facts([...(ofFolds ?? []), ...(ofSplit ?? [])])))
  );
}

function howPicked({ target, tied, picks, unscored }) {
  const wins = picks.filter((pick) => pick === target).length;
  const how = tied.length > 1 ? "tied" : `picked in ${wins} of ${counted(picks.length, "fold")}`;
  return Object.keys(unscored).length ? `${how}; errors count as the worst` : how;
}

function bestSection() {
  const draw = ([name, best]) =>
    h(
      "tr",
      nameCell(false, name, uncalibrated(findCheck(name, best.target)?.figures)),
      h("td.name", best.tied.join(", ")),
      h("td.muted.metric", metricName(best.metric)),
      estimateCells(best.out_of_fold, best.metric, {
        range: rangeOf(best.metric, [best.out_of_fold], manifest.checks[name]),
      }),
      h("td.muted", howPicked(best)),
    );
  const rows = Object.entries(summary.best ?? {});
  const remark = "What picking the best earns on cases that had no say in the pick.";
  return (
    rows.length > 0 &&
    section(
      "The best target",
      remark,
      table("table.rates", ["Check", "Target", "Metric", ...ESTIMATE_HEADERS, ""], rows, draw),
    )
  );
}

function caseLinks(ids, filter = {}, limit = 40) {
  const links = ids.slice(0, limit).map((id) => link("case", { ...filter, id }, id));
  return h("div.row.ids", links, ids.length > limit && h("span.muted", `and ${whole(ids.length - limit)} more`));
}

function leakageSection() {
  const { prompt, split } = summary.leakage ?? {};
  const found = (leak, what) => [
    `${counted(leak?.count ?? 0, "case")} ${what}`,
    leak?.count > 0 && caseLinks(unique(leak.cases.map((each) => each.case))),
  ];
  const pairs = [found(prompt, "in the prompt"), found(split, "like a training case")];
  return (
    pairs.some(([, links]) => links) &&
    section("Leaked cases", "The target may know their answers.", h("div.card.padded", facts(pairs)))
  );
}

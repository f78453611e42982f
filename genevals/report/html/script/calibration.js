// How far each judge, or any check with labels, agrees with people.

const calibrated = studied.filter(({ info, figures }) => info.traits.judges?.length || figures.calibration);
const FITNESS = {
  fit: ["pass", "fit for use"],
  unfit: ["fail", "not fit for use"],
  too_few: ["undecided", "too few labels"],
};

views.set("calibration", () => {
  const draw = (check) => {
    const { calibration, metrics } = check.figures;
    const metric = ["gold_kappa", "kappa", "roc_auc"].find((name) => calibration && name in metrics);
    const range = rangeOf(
      "kappa",
      calibrated.map(({ figures }) => figures.metrics.gold_kappa ?? figures.metrics.kappa),
    );
    return h(
      "tr",
      nameCell(false, checkLink(check), severalTargets && h("span.muted", ` on ${check.target}`)),
      h("td.muted.metric", metric && metricName(metric)),
      estimateCells(metrics[metric] ?? { reason: "no output is labelled" }, metric, { range }),
      h("td.number", { "data-label": "labels" }, whole(calibration?.labels ?? 0)),
      h("td.gate", calibration?.fit && status(...FITNESS[calibration.fit])),
    );
  };
  return [
    h(
      "header.title",
      h("h1", "Calibration"),
      h("p.muted", "Kappa is agreement with the labels: 0 is chance, and 1 is perfect."),
    ),
    table("table.rates", ["Check", "Metric", ...ESTIMATE_HEADERS, "#Labels", ""], calibrated, draw),
    calibrated.map(calibrationSection),
  ];
});

function calibrationSection(check) {
  const { name, target, figures } = check;
  const rates = ["pass_rate", "corrected_pass_rate", "win_rate", "position_bias", "disagreement_rate"].filter(
    (metric) => metric in figures.metrics,
  );
  const hasSample = about.samples.some((sample) => sample.check === name && sample.target === target);
  const advice = figures.calibration
    ? figures.calibration.conclusion
    : "Nobody has checked this judge, so its rates may be far from what people would say.";
  const isMain = (metric) => /^(gold_)?(accuracy|baseline_accuracy|precision|recall|kappa)$/.test(metric);
  const agreement = tablesOf(check).find((each) => each.isAgreement);
  return section(
    [titleOf(check), uncalibrated(figures)],
    [advice, " ", hasSample && link("review", { check: name, target }, "Rate a sample →")],
    h(
      "div.stack",
      rates.length > 0 && metricsTable(check, rates),
      agreement && matrixSection(check, { ...agreement, metrics: agreement.metrics.filter(isMain) }),
    ),
  );
}

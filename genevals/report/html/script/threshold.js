// The threshold slider. It is the one place where the page computes figures, and it does so as the core does.

const Z = 1.959963984540054;

/** How a check's score is cut: its option, its present value, its two classes, and which scores are flagged. */
function cutOf({ info }) {
  const { classifies, positive, labels = [], settings } = info.traits;
  if (classifies) {
    return {
      option: "threshold",
      current: settings?.threshold,
      classes: [positive, labels.find((label) => label !== positive) ?? `not ${positive}`],
      axes: ["Truth", "Predicted"],
      above: true,
      truthOf: ({ classes }) => classes && classes[0] === positive,
      flags: (score, cut) => score >= cut,
    };
  }
  const [above, negated] = [info.higher_passes === false, Boolean(info.negated)];
  const option = above === negated ? "min" : "max";
  const isOn = (score, cut) => Math.abs(score - cut) <= 1e-12 * Math.max(Math.abs(score), Math.abs(cut));
  return {
    option,
    current: info[option],
    classes: ["fail", "pass"],
    axes: ["Labels", "Check"],
    above,
    truthOf: ({ gold }) => (gold == null ? null : !gold),
    flags: (score, cut) => (isOn(score, cut) ? negated : score > cut === above),
  };
}

function cellAtThreshold(check, value) {
  const { classes, truthOf, flags } = cutOf(check);
  return (verdict, _filter, _row, score) =>
    score != null && truthOf(verdict) != null && [classes[truthOf(verdict) ? 0 : 1], classes[flags(score, value) ? 0 : 1]];
}

/** How many of the ascending scores are flagged. */
function countFlagged(scores, { above, flags }, value) {
  let [low, high] = [0, scores.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (flags(scores[middle], value) === above) high = middle;
    else low = middle + 1;
  }
  return above ? scores.length - low : low;
}

/** A share with Wilson's interval, which holds only for independent cases. */
function share(hits, total, reason, independent) {
  if (!total) return { value: null, n: 0, reason };
  if (!independent) return { value: hits / total, n: total, reason: "the outputs are not independent" };
  const middle = (hits + (Z * Z) / 2) / (total + Z * Z);
  const reach = (Z * Math.sqrt((hits * (total - hits)) / total + (Z * Z) / 4)) / (total + Z * Z);
  return { value: hits / total, low: Math.max(0, middle - reach), high: Math.min(1, middle + reach), n: total };
}

function metricsOfCounts({ tp, fp, fn, tn }, independent) {
  const jaccard = share(tp, tp + fp + fn, "no case is or was predicted positive", independent);
  const [value, low, high] = [jaccard.value, jaccard.low, jaccard.high].map((j) => (j == null ? null : (2 * j) / (1 + j)));
  return {
    accuracy: share(tp + tn, tp + fp + fn + tn, "no case was scored", independent),
    precision: share(tp, tp + fp, "no case was predicted positive", independent),
    recall: share(tp, tp + fn, "no case is truly positive", independent),
    f1: { ...jaccard, value, low, high },
    false_positive_rate: share(fp, fp + tn, "no case is truly negative", independent),
  };
}

/** The slider if the scores have a truth beside them, else only their distribution. */
async function scoreSection(check) {
  if (!check.info.traits.scored) return null;
  const cut = cutOf(check);
  const [all, positives, negatives] = [[], [], []];
  for (const row of await loadRows()) {
    if (row.kind.target !== check.target) continue;
    someVerdict(row, (verdict, score) => {
      if (verdict.name !== check.name || score == null || !isScored(verdict)) return;
      all.push(score);
      const truth = cut.truthOf(verdict);
      if (truth != null) (truth ? positives : negatives).push(score);
    });
  }
  const ascending = (scores) => Float64Array.from(scores).sort();
  if (positives.length && negatives.length) return explorer(check, cut, ascending(positives), ascending(negatives));
  if (!all.length) return null;
  const axis = scoreAxis(ascending(all));
  const bounds = [[check.info.min, "below"], [check.info.max, "above"]].filter(([bound]) => bound != null && !check.info.negated);
  const strips = h("div.strips", histogram(all, axis, "plain"), bounds.map(([bound, side]) => h(`div.flagged.${side}`, { style: { "--at": placeOn(axis, bound) } })));
  const sorted = link("cases", { check: check.name, target: check.target, sort: "lowest" }, "List them from the lowest →");
  return section("Scores", [`${counted(all.length, "score")}. `, bounds.length > 0 && "Those in the shade fail. ", sorted], h("div.card.scores", strips, axisLabels(axis)));
}

function placeOn({ least, most }, value) {
  return `${100 * Math.min(1, Math.max(0, (value - least) / (most - least)))}%`;
}

function explorer(check, cut, positives, negatives) {
  const { figures } = check;
  const scores = Float64Array.from([...positives, ...negatives]).sort();
  const axis = scoreAxis(scores);
  const start = cut.current ?? figures.threshold?.threshold ?? scores[scores.length >> 1];
  const independent = figures.metrics.error_rate.n === figures.passed + figures.failed + figures.errors;
  const countsAt = (value) => {
    const [tp, fp] = [positives, negatives].map((side) => (value == null ? 0 : countFlagged(side, cut, value)));
    return { tp, fp, fn: positives.length - tp, tn: negatives.length - fp };
  };
  const numberInput = (name, value, more) => h("input", { type: "number", name, value, step: "any", oninput: () => draw(), ...more });
  const exact = numberInput("threshold", start, { oninput: () => exact.value && moveTo(exact.valueAsNumber, exact) });
  const slider = h("input", { type: "range", min: axis.least, max: axis.most, step: axis.step, value: start, "aria-label": cut.option, oninput: () => moveTo(slider.valueAsNumber) });
  const [miss, alarm] = ["miss", "false-alarm"].map((name) => numberInput(name, 1, { min: 0 }));
  const idle = h("input", { type: "checkbox", role: "switch", oninput: () => draw() });
  const shade = h(`div.flagged.${cut.above ? "above" : "below"}`);
  const [outcome, measured] = [h("div.stack"), h("div")];
  const curves = curvesOf(figures);
  let value = start;

  function moveTo(next, typedIn) {
    value = next;
    idle.checked = false;
    for (const input of [slider, exact]) if (input !== typedIn) input.value = next;
    draw();
  }

  function draw() {
    const counts = countsAt(idle.checked ? null : value);
    const { tp, fp, fn, tn } = counts;
    const metrics = metricsOfCounts(counts, independent);
    const costOf = (of) => Math.max(0, miss.valueAsNumber || 0) * of.fn + Math.max(0, alarm.valueAsNumber || 0) * of.fp;
    const at = idle.checked ? (cut.above ? 1 : -1) * Number.MAX_VALUE : value;
    const cases = (row, column) => ({ check: check.name, target: check.target, table: cut.option === "threshold" ? "classes" : "gold", cut: at, row, column });
    const confusion = { labels: cut.classes, positive: cut.classes[0], counts: [[tp, fn], [fp, tn]] };
    shade.hidden = idle.checked;
    shade.style.setProperty("--at", placeOn(axis, value));
    const cost = h("p.cost", { role: "status" }, "Cost of mistakes: ", h("b", brief(costOf(counts), 10)), h("span.muted", ` · doing nothing costs ${brief(costOf(countsAt(null)), 10)}`));
    fill(outcome, matrix(confusion, cut.axes, cases)).firstChild.append(cost);
    fill(measured, metricsTable(check, Object.keys(metrics), metrics));
    curves[0]?.mark(metrics.false_positive_rate.value, metrics.recall.value);
    curves[1]?.mark(metrics.recall.value, metrics.precision.value);
  }

  draw();
  const strip = (side, at) => [h("p", `${cut.axes[0]}: `, h("b", cut.classes[at]), h("span.muted", ` · ${whole(side.length)}`)), histogram(side, axis, at ? "plain" : "positive")];
  const labelledInput = (label, input) => h("label.control", h("span", label), input);
  const tuned = figures.threshold?.threshold;
  const controls = h(
    "div.controls",
    labelledInput(cut.option, exact),
    cut.current != null && h("button", { onclick: () => moveTo(cut.current) }, `As run: ${cut.current}`),
    tuned != null && h("button", { onclick: () => moveTo(tuned) }, `Best F1: ${tuned}`),
    h("label.switch.grow", idle, "Do nothing"),
    labelledInput("A miss costs", miss),
    labelledInput("A false alarm costs", alarm),
  );
  const remark = `Scores in the shade count as ${cut.classes[0]}. A threshold picked here looks better than it will do on new cases.`;
  return section(
    "Try another threshold",
    remark,
    h(
      "div.stack.explorer",
      h("div.card.scores", h("div.strips", [positives, negatives].map(strip), shade), axisLabels(axis), slider, controls),
      differenceNotice(check, cut, countsAt(cut.current)),
      h("div.beside", outcome, measured),
      curves.length > 0 && h("div.curves", curves.map((curve) => curve.element)),
    ),
  );
}

/** Says so if the score is not all that decided the run's own matrix. */
function differenceNotice({ figures }, { option, current, classes }, { tp, fp, fn, tn }) {
  const own = option === "threshold" ? figures.confusion : (figures.gold_confusion ?? figures.confusion);
  if (!own || current == null) return null;
  const cells = classes.flatMap((row) => classes.map((column) => own.counts[own.labels.indexOf(row)]?.[own.labels.indexOf(column)]));
  if (String(cells) === String([tp, fn, fp, tn])) return null;
  return notice("Here only the score decides, and only the truth in the cases counts. The matrix above has other failures or labels too.");
}

function curvesOf({ curves, metrics }) {
  if (!curves) return [];
  const area = (metric) => metrics[metric] && [`${metricName(metric)} `, inline(metrics[metric], metric)];
  // Precision holds its value back to the previous recall, as in average precision.
  const steps = curves.precision_recall.flatMap(([recall, precision], at, points) => [[points[at - 1]?.[0] ?? 0, precision], [recall, precision]]);
  return [
    curveChart({ title: "ROC curve", remark: area("roc_auc"), axes: ["false positive rate", "recall"], points: curves.roc, chance: [[0, 0], [1, 1]] }),
    curveChart({ title: "Precision and recall", remark: area("average_precision"), axes: ["recall", "precision"], points: steps, chance: [0, 1].map((x) => [x, curves.prevalence]) }),
  ];
}

// A check's scores: their distribution and, where each has a truth beside it, the threshold slider.

import { axisLabels, curveChart, histogram, scoreAxis } from "./charts.js";
import { declared, loadRows } from "./data.js";
import { control, fill, h, notice, section } from "./dom.js";
import { inline, metricsTable } from "./figures.js";
import { brief, capitalized, counted, sum, whole } from "./format.js";
import { matrix } from "./matrix.js";
import { cutOf, measure, observationsOf } from "./measures.js";
import { link } from "./router.js";

/** @param {Check} check */
export async function scoreSection(check) {
  if (!check.info.traits.scored) return null;
  const cut = cutOf(check);
  const all = observationsOf(await loadRows(), check, cut);
  const known = all.filter(({ truth }) => truth != null);
  if (known.some(({ truth }) => truth) && known.some(({ truth }) => !truth)) return explorer(check, cut, known);
  const scores = all.map(({ score }) => score);
  return scores.length > 0 && distribution(check, scores);
}

/** @param {Check} check */
function distribution({ name, target, info }, scores) {
  const axis = scoreAxis(scores);
  const bounds = [
    [info.min, false],
    [info.max, true],
  ].filter(([bound]) => bound != null && !info.negated);
  const shades = bounds.map(([bound, above]) => shade(axis, bound, above, false));
  const remark = [
    `${counted(scores.length, "score")}, with bars on a square-root scale. `,
    bounds.length > 0 && "Those in the shade fail. ",
    link("cases", { check: name, target, sort: "lowest" }, "List them from the lowest →"),
  ];
  return section(
    "Scores",
    remark,
    h("div.card.scores", h("div.strips", histogram(scores, axis, "plain"), shades), axisLabels(axis)),
  );
}

/** Covers the flagged side of a cut. Among whole numbers, its edge runs between two bars. */
function shade({ least, most, discrete }, cut, above, flagsTheCut) {
  const edge = !discrete ? cut : above === flagsTheCut ? Math.ceil(cut) - 0.5 : Math.floor(cut) + 0.5;
  const at = `${100 * Math.min(1, Math.max(0, (edge - least) / (most - least)))}%`;
  return h(`div.flagged.${above ? "above" : "below"}`, { style: { "--at": at } });
}

/** @param {Check} check */
function explorer(check, cut, observations) {
  const { name, target, figures } = check;
  const scoresOf = (wanted) => observations.filter(({ truth }) => truth === wanted).map(({ score }) => score);
  const sides = [scoresOf(true), scoresOf(false)];
  const axis = scoreAxis(sides.flat());
  const tuned = figures.threshold?.threshold;
  const curves = curvesOf(figures);
  const [shaded, outcome, measured] = [h("div"), h("div.stack"), h("div")];
  let value = cut.current ?? tuned ?? axis.least;

  const numberInput = (attributes) => h("input", { type: "number", step: "any", ...attributes });
  const exact = numberInput({
    name: "threshold",
    value,
    oninput: () => exact.value && moveTo(exact.valueAsNumber, exact),
  });
  const slider = h("input", {
    type: "range",
    min: axis.least,
    max: axis.most,
    step: axis.step,
    value,
    "aria-label": cut.option,
  });
  slider.addEventListener("input", () => moveTo(slider.valueAsNumber));
  const prices = ["miss", "false-alarm"].map((mistake) =>
    numberInput({ name: mistake, value: 1, min: 0, oninput: draw }),
  );
  const idle = h("input", { type: "checkbox", role: "switch", oninput: draw });

  function moveTo(next, typedIn) {
    value = next;
    idle.checked = false;
    for (const input of [slider, exact]) if (input !== typedIn) input.value = next;
    draw();
  }

  function draw() {
    // Doing nothing is a cut beyond every score.
    const at = idle.checked ? (cut.above ? 1 : -1) * Number.MAX_VALUE : value;
    const { counts, metrics } = measure(observations, (score) => cut.flags(score, at));
    const cases = (row, column) => ({
      check: name,
      target,
      table: cut.option === "threshold" ? "classes" : "gold",
      cut: at,
      row,
      column,
    });
    const [miss, alarm] = prices.map((input) => Math.max(0, input.valueAsNumber || 0));
    const cost = h(
      "p.cost",
      "Cost of mistakes: ",
      h("b", brief(miss * counts[0][1] + alarm * counts[1][0], 10)),
      h("span.muted", ` · doing nothing costs ${brief(miss * sides[0].length, 10)}`),
    );
    fill(shaded, !idle.checked && shade(axis, value, cut.above, cut.flags(value, value)));
    fill(outcome, matrix({ labels: cut.classes, positive: cut.classes[0], counts }, cut.axes, cases)).firstChild.append(
      cost,
    );
    fill(measured, metricsTable(check, Object.keys(metrics), metrics));
    curves[0]?.mark(metrics.false_positive_rate.value, metrics.recall.value);
    curves[1]?.mark(metrics.recall.value, metrics.precision.value);
  }

  draw();
  const strip = (scores, at) => [
    h("p", `${cut.axes[0]}: `, h("b", cut.classes[at]), h("span.muted", ` · ${whole(scores.length)}`)),
    histogram(scores, axis, at ? "plain" : "positive"),
  ];
  const controls = h(
    "div.controls",
    control(capitalized(cut.option), exact),
    cut.current != null && h("button", { onclick: () => moveTo(cut.current) }, `As run: ${cut.current}`),
    tuned != null && h("button", { onclick: () => moveTo(tuned) }, `Best F1: ${tuned}`),
    h("label.switch", idle, "Do-nothing baseline"),
    h("div.row.prices", control("A miss costs", prices[0]), control("A false alarm costs", prices[1])),
  );
  return section(
    "Try another threshold",
    `Scores in the shade count as ${cut.classes[0]}; bars are on a square-root scale. ` +
      "A threshold picked here looks better than it will do on new cases.",
    h(
      "div.stack.explorer",
      h("div.card.scores", h("div.strips", sides.map(strip), shaded), axisLabels(axis), slider, controls),
      differenceNotice(check, cut, observations),
      h("div.beside", outcome, measured),
      curves.length > 0 &&
        h(
          "div.curves",
          curves.map((curve) => curve.element),
        ),
    ),
  );
}

/** Says so if the score is not all that decided the run's own matrix. @param {Check} check */
function differenceNotice({ figures }, { option, current, classes, flags }, observations) {
  const own = option === "threshold" ? figures.confusion : (figures.gold_confusion ?? figures.confusion);
  if (!own || current == null) return null;
  const [first, second] = classes.map((label) => own.labels.indexOf(label));
  const cells = [first, second].map((row) => [first, second].map((column) => own.counts[row]?.[column]));
  const { counts } = measure(observations, (score) => flags(score, current));
  if (String(cells) === String(counts) && sum(own.counts.flat()) === observations.length) return null;
  return notice("Here the score alone decides. The matrix above also counts other failures or other labels.");
}

/** @param {Py.CheckSummary} figures */
function curvesOf(figures) {
  const { curves, metrics } = figures;
  if (!curves) return [];
  const area = (metric) =>
    metrics[metric] && [`${capitalized(declared(figures, metric).label)} `, inline(metrics[metric])];
  // Precision holds its value back to the previous recall, as in average precision.
  const steps = curves.precision_recall.flatMap(([recall, precision], at, points) => [
    [points[at - 1]?.[0] ?? 0, precision],
    [recall, precision],
  ]);
  return [
    curveChart("ROC curve", area("roc_auc"), ["false positive rate", "recall"], curves.roc, [0, 1]),
    curveChart("Precision-recall curve", area("average_precision"), ["recall", "precision"], steps, [
      curves.prevalence,
      curves.prevalence,
    ]),
  ];
}

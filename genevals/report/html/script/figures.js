// What several views share: status marks, interval bars and tables of estimates.

const GATE_WORDS = { pass: "holds", fail: "fails", undecided: "undecided", skip: "not judged" };
const TALLIES = [
  ["passed", "pass"],
  ["failed", "fail"],
  ["errors", "error"],
  ["skipped", "skip"],
];
const NATURAL_ORDER = new Intl.Collator("en", { numeric: true });
const ESTIMATE_HEADERS = ["#Value", "", "95% interval", "#n"];

/** Each status has its own sign as well as its colour. */
function status(kind, text = kind) {
  return h(`span.status.${kind}`, text);
}

/** A score without a bound has passed nothing. */
function verdictMark(kind, info, prefix = "") {
  return kind === "pass" && info?.judged === false ? status("skip", `${prefix}scored`) : status(kind, prefix + kind);
}

function uncalibrated(figures) {
  const title = "Nobody has checked this judge against people's labels";
  return figures?.uncalibrated ? h("span.tag.warn", { title }, "uncalibrated") : null;
}

function checkLink({ name, target, figures }) {
  return [link("check", { check: name, target }, name), uncalibrated(figures)];
}

function findCheck(name, target) {
  return studied.find((each) => each.name === name && each.target === target);
}

function titleOf({ name, target }) {
  return severalTargets ? `${name} on ${target}` : name;
}

function headlineMetric(figures) {
  return ["pass_rate", "corpus", "mean"].find((metric) => metric in figures.metrics);
}

function gatesOf({ name, target }) {
  return summary.gates.filter((gate) => gate.check === name && gate.target === target);
}

function gateMark(check) {
  const gates = gatesOf(check);
  const worst = ["fail", "undecided", "pass", "skip"].find((kind) => gates.some((gate) => gate.status === kind));
  return worst ? status(worst, GATE_WORDS[worst]) : h("span.muted", "no gate");
}

/** The values that a check's gate holds a metric to. */
function boundsOf({ info, target }, metric) {
  if (!summary.targets[target].gated) return [];
  const requirements = (info.gate?.requirements ?? []).filter((each) => each.metric === metric);
  return requirements.flatMap((each) => [each.min, each.max]).filter((bound) => bound != null);
}

/** The range of a metric's bar. Estimates that are to be compared must be given together. */
function rangeOf(metric, estimates, info) {
  if (metric === "mean" && info?.traits.scale) return info.traits.scale;
  const ends = estimates.flatMap((each) => [each?.low, each?.value, each?.high]).filter((end) => end != null);
  const [low, high] = [ends.reduce((a, b) => Math.min(a, b), 0), ends.reduce((a, b) => Math.max(a, b), 0)];
  const hasOwnUnit = metric === "mean" && info?.traits.scale === null;
  return hasOwnUnit || high > 1 || low < -1 ? [low, high || 1] : [low, 1];
}

/** A dot for the value, a band for its interval, and a tick for each bound. */
function bar(estimate, [least, most], bounds = []) {
  const at = (value) => `${100 * Math.min(1, Math.max(0, (value - least) / (most - least)))}%`;
  return h(
    "div.bar",
    { "aria-hidden": "true", title: `From ${brief(least)} to ${brief(most)}` },
    estimate.low != null &&
      h("i.band", { style: { left: at(estimate.low), right: `calc(100% - ${at(estimate.high)})` } }),
    bounds.map((bound) => h("i.bound", { style: { left: at(bound) } })),
    h("i.dot", { style: { left: at(estimate.value) } }),
  );
}

/** The cells under ESTIMATE_HEADERS. */
function estimateCells(estimate, metric, { range = rangeOf(metric, [estimate]), bounds, write = number } = {}) {
  if (estimate?.value == null) {
    const reason = estimate ? `undefined: ${estimate.reason}` : "nothing to measure";
    return [h("td.number.value", "–"), h("td.muted.reason", { colspan: 3 }, reason)];
  }
  return [
    h("td.number.value", write(estimate.value, metric)),
    h("td.plot", bar(estimate, range, bounds)),
    estimate.low == null
      ? h("td.muted.reason", `none: ${estimate.reason}`)
      : h("td.muted.interval", interval(estimate, metric, write)),
    h("td.number.muted", { "data-label": "n" }, whole(estimate.n)),
  ];
}

/** The statuses that get a column. */
const tallies = TALLIES.filter(([key]) => key !== "skipped" || studied.some(({ figures }) => figures.skipped));
const TALLY_HEADERS = tallies.map(([, kind]) => `#${capitalized(kind)}`);

/** Each count links to its cases. */
function tallyCells(figures, filter) {
  return tallies.map(([key, kind]) =>
    h(
      `td.number.tally.${figures[key] ? kind : "none"}`,
      { "data-label": kind },
      figures[key] ? link("cases", { ...filter, status: kind }, whole(figures[key])) : "0",
    ),
  );
}

/** A name that repeats the row above is shown only where rows stand alone. */
function nameCell(repeats, ...content) {
  return h(repeats ? "th.repeated" : "th", { scope: "row" }, h("span", content));
}

function metricsTable(check, names, metrics = check.figures.metrics) {
  return table("table.rates", ["Metric", ...ESTIMATE_HEADERS], names, (metric) => {
    const options = { range: rangeOf(metric, [metrics[metric]], check.info), bounds: boundsOf(check, metric) };
    const unit = metric === "mean" && check.figures.unit ? ` (${check.figures.unit})` : "";
    const name = h(
      "span",
      { title: metric },
      capitalized(metricName(metric)),
      unit,
      metric === headlineMetric(check.figures) && uncalibrated(check.figures),
    );
    return h("tr", nameCell(false, name), estimateCells(metrics[metric], metric, options));
  });
}

/** A section for each field that slices these checks. */
function sliceSections(checks) {
  const fields = unique(checks.flatMap(({ figures }) => Object.keys(figures.slices)));
  const several = checks.length > 1;
  return fields.map((field) => {
    const rows = checks.flatMap((check) => {
      const parts = Object.entries(check.figures.slices[field] ?? {}).sort(([a], [b]) => NATURAL_ORDER.compare(a, b));
      const metric = parts.length && headlineMetric(parts[0][1]);
      const range = rangeOf(
        metric,
        parts.map(([, part]) => part.metrics[metric]),
        check.info,
      );
      return parts.map(([value, part], at) => ({ check, value, part, metric, range, first: !at }));
    });
    const headers = [...(several ? ["Check"] : []), "Slice", ...ESTIMATE_HEADERS, ...TALLY_HEADERS];
    const draw = ({ check, value, part, metric, range, first }) =>
      h(
        first ? "tr" : "tr.continued",
        several && nameCell(!first, checkLink(check), severalTargets && h("span.muted", ` on ${check.target}`)),
        h(
          several ? "td.name" : "th",
          value || h("i.muted", "empty"),
          !several && uncalibrated(check.figures),
          metricTag(metric),
        ),
        estimateCells(part.metrics[metric], metric, { range }),
        tallyCells(part, { check: check.name, target: check.target, field, value }),
      );
    return section(
      `By ${field}`,
      "Pass rates, unless marked otherwise.",
      table("table.rates", headers, rows, draw, 24),
    );
  });
}

function metricTag(metric) {
  return metric && metric !== "pass_rate" ? h("span.tag", metricName(metric)) : null;
}

/** Where to see why a gate does not hold. */
function gateLink({ requirement, status: kind }, { name, target, info, figures }) {
  if (/^no (regression|significant regression|newly broken)/.test(requirement)) return link("comparison", {}, "What changed →");
  const role = info.gate?.requirements?.find(({ metric }) => requirement.startsWith(`${metric} `))?.role;
  if (role === "agreement") return link("calibration", {}, "Agreement →");
  const isOfErrors = role === "errors" || kind === "undecided";
  const count = isOfErrors ? figures.errors : figures.failed;
  const filter = { check: name, target, status: isOfErrors ? "error" : "fail" };
  return count > 0 && link("cases", filter, `${counted(count, isOfErrors ? "error" : "failure")} →`);
}

function gateList(gates) {
  const order = ["fail", "undecided", "pass", "skip"];
  const sorted = gates.toSorted((a, b) => order.indexOf(a.status) - order.indexOf(b.status));
  return table(
    "table.gates",
    ["Gate", "Check", "Needs", "Found", ""],
    sorted,
    (gate) => {
      const check = findCheck(gate.check, gate.target);
      return h(
        "tr",
        h("td", status(gate.status, GATE_WORDS[gate.status])),
        nameCell(false, check ? checkLink(check) : gate.check, severalTargets && h("span.muted", ` on ${gate.target}`)),
        h("td", gate.requirement),
        h("td.muted", clipped(gate.reason, 400)),
        h("td.number", check && ["fail", "undecided"].includes(gate.status) && gateLink(gate, check)),
      );
    },
    6,
  );
}

function noteList(notes) {
  return notes?.length
    ? h(
        "ul.notes.card",
        notes.map((note) => h("li", note)),
      )
    : null;
}

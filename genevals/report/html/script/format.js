// Figures as people read them. Numbers are written as in the terminal.

const METRIC_NAMES = new Map(
  Object.entries({
    f1: "F1",
    macro_f1: "macro F1",
    micro_f1: "micro F1",
    weighted_f1: "weighted F1",
    mcc: "MCC",
    roc_auc: "ROC AUC",
    corpus: "corpus score",
    mean: "mean score",
    baseline_accuracy: "majority-class accuracy",
  }),
);

function metricName(metric) {
  const plain = metric.replace(/^gold_/, "");
  return METRIC_NAMES.get(plain) ?? plain.replaceAll("_", " ");
}

const GROUPED = new Intl.NumberFormat("en-US", { maximumFractionDigits: 1 });

function whole(count) {
  return GROUPED.format(count);
}

function counted(count, noun) {
  return `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
}

function isRate(metric) {
  return /^(pass|position_bias)/.test(metric) || (metric.endsWith("_rate") && !metric.includes("false_positive"));
}

/** As Python rounds: an exact half goes to the even digit. */
function fixed(value, digits) {
  const isHalf = Math.abs(value * 2 ** (digits + 1)) % 2 === 1;
  return (isHalf ? (2 * Math.round((value * 10 ** digits) / 2)) / 10 ** digits : value).toFixed(digits);
}

function number(value, metric = "") {
  if (value == null) return "–";
  if (isRate(metric)) {
    // One failure in a million is not 100%.
    const share = value > 0 && value < 1 ? Math.min(Math.max(value, 0.001), 0.999) : value;
    return `${fixed(100 * share, 1)}%`;
  }
  const size = Math.abs(value);
  if (size >= 1000) return whole(Math.round(value));
  return (size >= 0.01 && size < 10) || !value ? fixed(value, 3) : brief(value, 3);
}

/** Without trailing zeros. */
function brief(value, digits = 4) {
  return String(Number(value.toPrecision(digits)));
}

function scoreText(score) {
  return Math.abs(score) >= 1000 ? whole(score) : brief(score);
}

/** A difference of rates is in percentage points. */
function signed(value, metric = "") {
  if (value == null) return "–";
  const size = isRate(metric) ? `${Math.abs(100 * value).toFixed(1)} pts` : number(Math.abs(value));
  return (value < 0 ? "−" : value > 0 ? "+" : "") + size;
}

function interval(estimate, metric = "", write = number) {
  if (estimate.low == null) return "";
  return `${write(estimate.low, metric).replace(/%| pts/, "")} to ${write(estimate.high, metric)}`;
}

/** The interval and n, or the reason why there is none. */
function certainty(estimate, metric = "", write = number) {
  if (estimate.value == null) return `undefined: ${estimate.reason}`;
  return `${interval(estimate, metric, write) || `no interval: ${estimate.reason}`}, n = ${whole(estimate.n)}`;
}

function inline(estimate, metric = "", write = number) {
  return h(
    "span",
    h("b", write(estimate.value, metric)),
    " ",
    h("span.muted", `(${certainty(estimate, metric, write)})`),
  );
}

function pValue(value) {
  return value == null ? "–" : value < 0.001 ? "< 0.001" : value.toFixed(3);
}

function dollars(amount) {
  return `$${amount >= 1 || !amount ? amount.toFixed(2) : brief(amount, 2)}`;
}

function duration(seconds) {
  if (seconds < 1) return `${Math.round(1000 * seconds)} ms`;
  if (seconds < 100) return `${seconds.toFixed(1)} s`;
  return seconds < 6000 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

function asText(value, indent = 2) {
  if (typeof value === "string") return value;
  const flat = JSON.stringify(value ?? null);
  return flat.length < 80 ? flat : JSON.stringify(value, null, indent);
}

function clipped(text, length) {
  return text.length > length ? `${text.slice(0, length)}…` : text;
}

function capitalized(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

function sum(values) {
  return values.reduce((total, value) => total + value, 0);
}

function unique(values) {
  return [...new Set(values)];
}

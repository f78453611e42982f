// Review mode: a person rates a drawn sample, blind to the judge, and downloads the labels.

import { about, manifest } from "./data.js";
import { choice, control, fill, h, keyHint, labelled, notice } from "./dom.js";
import { titleOf } from "./figures.js";
import { asText, capitalized } from "./format.js";
import { go, shortcuts } from "./router.js";

const STEPS = { j: 1, ArrowRight: 1, k: -1, ArrowLeft: -1 };
const REVIEW_KEY = `genevals review ${manifest.id}`;

/** Ratings by item, and the rater's name. They are in the browser's storage, if it allows that. */
const review = {
  state: { rater: "", ratings: {} },
  isKept: true,
  load() {
    this.guarded(() => (this.state = JSON.parse(localStorage.getItem(REVIEW_KEY) ?? "null") ?? this.state));
  },
  /** Reads first, so that two tabs do not undo each other's work. */
  change(edit) {
    if (this.isKept) this.load();
    edit(this.state);
    this.guarded(() => localStorage.setItem(REVIEW_KEY, JSON.stringify(this.state)));
  },
  guarded(use) {
    try {
      use();
    } catch {
      this.isKept = false;
    }
  },
  keyOf: ({ row }) => JSON.stringify([row.check, row.target, row.case, row.repeat, row.output_hash]),
  of(item) {
    return this.state.ratings[this.keyOf(item)] ?? {};
  },
  set(item, part) {
    this.change((state) => (state.ratings[this.keyOf(item)] = { ...this.of(item), ...part }));
  },
};

/** All of a check's targets go into one file, as `calibrate` takes them together. */
function labelsFile(check) {
  const items = about.samples.filter((sample) => sample.check === check).flatMap((sample) => sample.items);
  const rated = items.filter((item) => review.of(item).choice != null);
  const line = (item) => {
    const { choice, note = "" } = review.of(item);
    return { ...item.row, label: item.labels[choice], rater: review.state.rater.trim() || "reviewer", note };
  };
  return rated.map((item) => `${JSON.stringify(line(item))}\n`).join("");
}

function download(name, content) {
  const href = URL.createObjectURL(new Blob([content], { type: "application/jsonl" }));
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function shellWord(text) {
  return /^[\w.-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

export function reviewView(parameters) {
  const samples = about.samples.filter((sample) => sample.items.length);
  const sample =
    samples.find(({ check, target }) => check === parameters.check && target === parameters.target) ?? samples[0];
  if (!sample) return notice("This run has no judged outputs to rate.");
  if (review.isKept) review.load();
  const { items, choices } = sample;
  const isRated = (item) => review.of(item).choice != null;
  const file = `labels-${sample.check.replace(/[^\w-]+/g, "_")}.jsonl`;
  const stage = h("div.stack", { tabindex: -1 });
  const progress = h("div.stack");
  let at = Math.max(
    0,
    items.findIndex((item) => !isRated(item)),
  );

  function show(next) {
    at = Math.max(0, Math.min(next, items.length - 1));
    const item = items[at];
    const done = items.filter(isRated).length;
    const note = h("input", {
      name: "note",
      value: review.of(item).note,
      oninput: () => review.set(item, { note: note.value }),
    });
    note.addEventListener(
      "keydown",
      (event) => ["Enter", "Escape"].includes(event.key) && !event.isComposing && stage.focus({ preventScroll: true }),
    );
    shortcuts.set("n", () => note.focus());
    const buttons = choices.map(({ label, text }) =>
      h(
        "button.choice",
        { "aria-pressed": String(review.of(item).choice === label), onclick: () => rate(label) },
        capitalized(text),
      ),
    );
    const step = (text, key, to) =>
      h("button", { disabled: !items[to], onclick: () => move(to) }, text, " ", keyHint(key));
    const dot = (each, place) =>
      h(isRated(each) ? "button.rated" : "button", {
        tabindex: -1,
        "aria-current": place === at && "true",
        "aria-label": `Item ${place + 1}`,
        onclick: () => move(place),
      });
    fill(
      progress,
      h(
        "div.row",
        h(
          "p.grow",
          { role: "status" },
          h("b", `${done} of ${items.length} rated`),
          h("span.muted", ` · item ${at + 1}`),
        ),
        h(
          done === items.length ? "button.primary" : "button",
          { disabled: !done, onclick: () => download(file, labelsFile(sample.check)) },
          "Download labels",
        ),
      ),
      h("div.progress", items.map(dot)),
      !review.isKept && notice("This browser keeps nothing for this page. Download your labels before you leave it."),
      done === items.length &&
        notice(
          "All are rated. Download the labels, then run ",
          h("code", `genevals calibrate RUN --check ${shellWord(sample.check)} --labels ${file}`),
        ),
    );
    fill(
      stage,
      reviewItem(item),
      h(
        "div.card.answer",
        h(
          "p.question",
          h("b", sample.question),
          h("span.muted.keys", ` Press ${choices.map(({ key }) => key).join(", ")}.`),
        ),
        h("div.row", buttons),
        h("label.control.grow", h("span", "Note ", keyHint("n")), note),
        h("div.row", step("Previous", "k", at - 1), step("Next", "j", at + 1)),
      ),
    );
  }

  function move(next) {
    show(next);
    stage.focus({ preventScroll: true });
    if (progress.getBoundingClientRect().top < 0) scrollTo(0, 0);
  }

  function rate(choice) {
    review.set(items[at], { choice });
    move(at + 1);
  }

  for (const { key, label } of choices) if (key) shortcuts.set(key, () => rate(label));
  for (const [key, step] of Object.entries(STEPS)) shortcuts.set(key, () => move(at + step));
  show(at);
  const rater = h("input", {
    name: "rater",
    value: review.state.rater,
    oninput: () => review.change((state) => (state.rater = rater.value)),
  });
  const options = samples.map(({ check, target }, place) => [place, titleOf({ name: check, target })]);
  return [
    h(
      "header.toolbar",
      h(
        "div.grow",
        h("h1", `Review ${options[samples.indexOf(sample)][1]}`),
        h(
          "p.muted",
          "A random sample, without the judge's verdicts. Your work stays in this browser until you download it.",
        ),
      ),
      samples.length > 1 &&
        choice("Sample", options, samples.indexOf(sample), (place) =>
          go("review", { check: samples[place].check, target: samples[place].target }),
        ),
      control("Your name", rater),
    ),
    h("div.stack", progress, stage),
  ];
}

function reviewItem({ rubric, material, outputs }) {
  const given = Object.entries(material).map(([name, text]) => labelled(capitalized(name), asText(text)));
  const cards = outputs.map((text, at) =>
    h(
      "div.card.padded.rated",
      labelled(outputs.length > 1 ? `Output ${"AB"[at]}` : "Output", text || h("i.muted", "No text")),
    ),
  );
  const context = given.length > 0 && h("div.card.padded.stack", given);
  return h(
    "div.stack.item",
    rubric && h("div.card.padded", labelled("Rubric", rubric)),
    outputs.length > 1 ? [context, h("div.pair", cards)] : h("div.pair", context, cards),
  );
}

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
  const firstUnrated = items.findIndex((item) => !isRated(item));
  let at = 0;

  function show(next) {
    at = Math.max(0, Math.min(next, items.length - 1));
    fill(progress, progressParts());
    fill(stage, reviewItem(items[at]), answerCard(items[at]));
  }

  function progressParts() {
    const done = items.filter(isRated).length;
    const isDone = done === items.length;
    const count = [h("b", `${done} of ${items.length} rated`), h("span.muted", ` · item ${at + 1}`)];
    const onclick = () => download(file, labelsFile(sample.check));
    const save = h(isDone ? "button.primary" : "button", { disabled: !done, onclick }, "Download labels");
    const dot = (item, place) => {
      const marks = { "aria-current": place === at && "true", "aria-label": `Item ${place + 1}` };
      return h(isRated(item) ? "button.rated" : "button", { tabindex: -1, ...marks, onclick: () => move(place) });
    };
    const command = h("code", `genevals calibrate RUN --check ${shellWord(sample.check)} --labels ${file}`);
    return [
      h("div.row", h("p.grow", { role: "status" }, count), save),
      h("div.progress", items.map(dot)),
      !review.isKept && notice("This browser keeps nothing for this page. Download your labels before you leave it."),
      isDone && notice("All are rated. Download the labels, then run ", command),
    ];
  }

  function answerCard(item) {
    const given = review.of(item);
    const oninput = () => review.set(item, { note: note.value });
    const onkeydown = (event) =>
      ["Enter", "Escape"].includes(event.key) && !event.isComposing && stage.focus({ preventScroll: true });
    const note = h("input", { name: "note", value: given.note, oninput, onkeydown });
    shortcuts.set("n", () => note.focus());
    const button = (label) => {
      const attributes = { "aria-pressed": String(given.choice === label), onclick: () => rate(label) };
      return h("button.choice", attributes, capitalized(label));
    };
    const step = (text, key, to) =>
      h("button", { disabled: !items[to], onclick: () => move(to) }, text, " ", keyHint(key));
    const keys = h("span.muted.keys", ` Press ${choices.map(([key]) => key).join(", ")}.`);
    return h(
      "div.card.answer",
      h("p.question", h("b", sample.question), keys),
      h("div.row", choices.map(button)),
      h("label.control.grow", h("span", "Note ", keyHint("n")), note),
      h("div.row", step("Previous", "k", at - 1), step("Next", "j", at + 1)),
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

  for (const label of choices) shortcuts.set(label[0], () => rate(label));
  for (const [key, step] of Object.entries(STEPS)) shortcuts.set(key, () => move(at + step));
  show(firstUnrated);
  return [reviewToolbar(samples, samples.indexOf(sample)), h("div.stack", progress, stage)];
}

function reviewToolbar(samples, chosen) {
  const oninput = () => review.change((state) => (state.rater = rater.value));
  const rater = h("input", { name: "rater", value: review.state.rater, oninput });
  const titles = samples.map(({ check, target }) => titleOf({ name: check, target }));
  const open = (at) => go("review", { check: samples[at].check, target: samples[at].target });
  const remark =
    "A random sample, without the judge's verdicts. Your work stays in this browser until you download it.";
  const title = h("div.grow", h("h1", `Review ${titles[chosen]}`), h("p.muted", remark));
  const picker = samples.length > 1 && choice("Sample", titles, chosen, open);
  return h("header.toolbar", title, picker, control("Your name", rater));
}

function reviewItem({ rubric, material, outputs }) {
  const given = Object.entries(material).map(([name, text]) => labelled(capitalized(name), asText(text)));
  const title = (at) => (outputs.length > 1 ? `Output ${"AB"[at]}` : "Output");
  const card = (text, at) => h("div.card.padded.rated", labelled(title(at), text || h("i.muted", "No text")));
  const cards = outputs.map(card);
  const context = given.length > 0 && h("div.card.padded.stack", given);
  return h(
    "div.stack.item",
    rubric && h("div.card.padded", labelled("Rubric", rubric)),
    outputs.length > 1 ? [context, h("div.pair", cards)] : h("div.pair", context, cards),
  );
}

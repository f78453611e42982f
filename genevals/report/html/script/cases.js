// The case list: search, filters, sorting and pages.

import {
  findCheck,
  leftOutNotice,
  loadLines,
  loadRows,
  manifest,
  resultOf,
  severalTargets,
  studied,
  targetNames,
} from "./data.js";
import { choice, fill, h, keyHint, table } from "./dom.js";
import { uncalibrated, verdictMark } from "./figures.js";
import { filtered, STATUS_ORDER, standing } from "./filters.js";
import { brief, callText, clipped, counted, unique, whole } from "./format.js";
import { link, remember, shortcuts } from "./router.js";

const PAGE = 50;
const MOST_SLICES_OFFERED = 1000;
const CELL_KEYS = ["table", "inner", "row", "column", "cut", "change"];

/** @param {Filter} filter */
export async function casesView(filter) {
  const [all, lines] = await Promise.all([loadRows(), loadLines()]);
  const controls = h("div.controls");
  const list = h("div.stack");
  const count = h("p", { role: "status", id: "count" });
  const chips = h("span.row");
  let turn = 0;

  async function update(changes) {
    filter = { ...filter, page: null, ...changes };
    if ("check" in changes || "target" in changes) for (const key of CELL_KEYS) filter[key] = null;
    if ("check" in changes && filter.sort !== "suite") filter.sort = null;
    remember(filter);
    const focused = document.activeElement?.getAttribute("name");
    await draw();
    if (focused && focused !== "search") controls.querySelector(`[name="${focused}"]`)?.focus();
  }

  async function draw() {
    const mine = ++turn;
    const rows = await filtered(filter);
    if (mine !== turn) return;
    const pages = Math.ceil(rows.length / PAGE);
    const page = Math.max(1, Math.min(Math.trunc(Number(filter.page)) || 1, pages));
    const turnTo = (text, other) => other >= 1 && other <= pages && link("cases", { ...filter, page: other }, text);
    fill(controls, filterControls(filter, update));
    fill(count, h("b", whole(rows.length)), ` of ${counted(all.length, "output")}`);
    fill(chips, filterChips(filter, update));
    const place = h("span.muted", `Page ${whole(page)} of ${whole(pages)}`);
    const pager = [turnTo("← Previous", page - 1), place, turnTo("Next →", page + 1)];
    const shown = caseTable(rows.slice((page - 1) * PAGE, page * PAGE), filter, lines);
    const none = h("p.card.padded.muted", "No output matches.");
    fill(list, shown ?? none, pages > 1 && h("nav.pager", { "aria-label": "Pages" }, pager));
  }

  let typing;
  const oninput = () => {
    clearTimeout(typing);
    typing = setTimeout(() => search.isConnected && update({ q: search.value || null }), 150);
  };
  const placeholder = "Ids, inputs, outputs and reasons";
  const search = h("input", { type: "search", name: "search", value: filter.q, placeholder, oninput });
  shortcuts.set("/", () => search.focus());
  await draw();
  return [
    h("h1.unseen", "Cases"),
    h("div.toolbar", h("label.control.grow", h("span", "Search ", keyHint("/")), search), controls),
    leftOutNotice(all.length, lines.size),
    h("div.row.counts", count, chips),
    list,
  ];
}

function filterControls(filter, update) {
  const pick = (label, options) => {
    const current = options.findLastIndex(([, changes]) =>
      Object.entries(changes).every(([key, value]) => (filter[key] ?? null) === value),
    );
    const texts = options.map(([text]) => text);
    return choice(label, texts, current, (at) => update(options[at][1]));
  };
  const among = (key, values) => [["All", { [key]: null }], ...values.map((value) => [value, { [key]: value }])];
  const slices = new Map(
    studied.flatMap(({ figures }) =>
      Object.entries(figures.slices).flatMap(([field, parts]) =>
        Object.keys(parts).map((value) => [`${field}: ${value}`, { field, value }]),
      ),
    ),
  );
  const offered = [...slices].filter(
    ([, { field, value }], at) => at < MOST_SLICES_OFFERED || (field === filter.field && value === filter.value),
  );
  const hasScores = studied.some(({ name, info }) => name === filter.check && info.traits.scored);
  const order = (text, sort) => [text, { sort }];
  const byScore = hasScores ? [order("Lowest score", "lowest"), order("Highest score", "highest")] : [];
  const targets = [
    ["All", { target: null, differ: null }],
    ["Where they differ", { target: null, differ: "1" }],
  ];
  return [
    pick("Status", among("status", STATUS_ORDER)),
    pick("Check", among("check", unique(studied.map(({ name }) => name)))),
    severalTargets && pick("Target", [...targets, ...targetNames.map((target) => [target, { target, differ: null }])]),
    slices.size > 0 && pick("Slice", [["All", { field: null, value: null }], ...offered]),
    pick("Order", [order("Failures first", null), order("As in the suite", "suite"), ...byScore]),
  ];
}

/** The filters that no control shows: a matrix's cell, or a change since the baseline. */
function filterChips(filter, update) {
  if (filter.row == null) return null;
  const matrices = findCheck(filter.check, filter.target)?.figures.matrices ?? [];
  const matrix = ["gold", "labels"].includes(filter.table) ? matrices.at(-1) : matrices[0];
  const [down, across] = filter.change ? ["before", "after"] : (matrix?.axes ?? ["labels", "check"]);
  const isIdle = Math.abs(filter.cut) === Number.MAX_VALUE;
  const cut = filter.cut ? (isIdle ? ", doing nothing" : `, at threshold ${filter.cut}`) : "";
  const text = `${filter.inner ? `${filter.inner}, ` : ""}${down}: ${filter.row}, ${across}: ${filter.column}${cut}`;
  const onclick = () => update(Object.fromEntries(CELL_KEYS.map((key) => [key, null])));
  return h("button.chip", { onclick, title: "Remove this filter" }, text, h("span", { "aria-hidden": "true" }, " ✕"));
}

/** The text that best tells one case from another. @param {Py.Result} result */
function inputOf({ vars = {}, prompt }) {
  const texts = Object.entries(vars).filter(([name, value]) => name !== "id" && typeof value === "string");
  const usual = texts.find(([name]) => /^(input|question|query|text|source|prompt)$/.test(name));
  const longest = texts.reduce((a, b) => (b[1].length > a[1].length ? b : a), ["", ""]);
  return (usual ?? longest)[1] || (typeof prompt === "string" ? prompt : "");
}

/** @param {Row[]} rows */
function caseTable(rows, filter, lines) {
  const hasRepeats = manifest.settings.repeats > 1 || rows.some((row) => row.kind.repeat);
  const draw = (row) => {
    const { status: kind, score } = standing(row, filter.check);
    const result = resultOf(row, lines);
    const opened = link("case", { ...filter, id: row.id }, row.id);
    const where = [severalTargets && row.kind.target, hasRepeats && `repeat ${row.kind.repeat}`]
      .filter(Boolean)
      .join(", ");
    const onclick = (event) => !event.target.closest("a") && getSelection()?.isCollapsed && opened.click();
    const brieflyShown = (label, text) =>
      h("td", { "data-label": text ? label : null }, h("div.lines", { dir: "auto" }, clipped(text, 300)));
    return h(
      "tr",
      { onclick },
      h("td", verdictMark(kind, manifest.checks[filter.check]), score != null && h("div.muted", brief(score))),
      h("th", { scope: "row" }, opened, where && h("div.muted", where)),
      result
        ? [
            brieflyShown("Input", inputOf(result)),
            brieflyShown("Output", result.output || (result.tool_calls ?? []).map(callText).join(" ")),
            h("td", reasonsOf(result, filter.check)),
          ]
        : h("td.muted", { colspan: 3 }, "Its text is left out of this page."),
    );
  };
  return table("table.cases", ["Status", "Case", "Input", "Output", "Why"], rows, draw, PAGE);
}

/** @param {Py.Result} result */
function reasonsOf(result, name) {
  if (result.error) return h("div.lines", clipped(result.error, 300));
  const faults = result.checks.filter(
    (check) => (name == null || check.name === name) && ["fail", "error"].includes(check.status),
  );
  const draw = ({ name, reason }) => {
    const warning = uncalibrated(findCheck(name, result.target)?.figures);
    return h("div.lines", h("b", name), warning, " ", clipped(reason ?? "", 300));
  };
  return [faults.slice(0, 2).map(draw), faults.length > 2 && h("div.muted", `and ${faults.length - 2} more`)];
}

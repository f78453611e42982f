// One case: its fields, and each target's conversation side by side with what the checks said.

import { findCheck, loadLines, loadRows, manifest, resultOf, verdictsOf } from "./data.js";
import { facts, factsCard, fill, folded, foldedIfLong, h, keyHint, notice, passage, viewTitle } from "./dom.js";
import { evidence } from "./evidence.js";
import { status, uncalibrated, verdictMark } from "./figures.js";
import { filtered, labelOf, STATUS_ORDER } from "./filters.js";
import { asText, brief, callText, clipped, counted, unique, whole } from "./format.js";
import { go, link, shortcuts } from "./router.js";

const OUTPUTS_AT_FIRST = 12;
/** Of more verdicts than this, the failures come first. */
const VERDICTS_IN_ORDER = 6;

/** @param {Filter} parameters */
export async function caseView({ id, ...filter }) {
  const [all, lines, listed] = await Promise.all([loadRows(), loadLines(), filtered(filter)]);
  const rows = all.filter((row) => row.id === id);
  if (!rows.length) return notice(`This run has no case “${id}”. `, link("cases", {}, "See all cases."));
  const results = rows.map((row) => resultOf(row, lines));
  const fields = Object.entries(Object.assign({}, ...results.map((result) => result?.vars))).filter(
    ([name, value]) => name !== "id" || value !== id,
  );
  const hasRepeats = rows.some((row) => row.kind.repeat);
  const card = (row, at) => outputCard(row, results[at], hasRepeats);
  const outputs = h(rows.length === 4 ? "div.outputs.two" : "div.outputs", rows.slice(0, OUTPUTS_AT_FIRST).map(card));
  const more = h("button", `Show all ${whole(rows.length)} outputs`);
  more.addEventListener("click", () => {
    fill(outputs, rows.map(card));
    more.remove();
  });
  const tags = rows[0].kind.groups.map(([field, value]) =>
    link("cases", { field, value }, h("span.tag", `${field}: ${value}`)),
  );
  const shown = factsCard(fields.map(([name, value]) => [name, foldedIfLong(value)]));
  return [
    caseSteps(id, unique(listed.map((row) => row.id)), filter),
    viewTitle(`Case ${id}`, h("p.row", tags)),
    h("div.stack", shown, outputs, rows.length > OUTPUTS_AT_FIRST && more),
  ];
}

/** Back to the list, and along it. */
function caseSteps(id, ids, filter) {
  const at = ids.indexOf(id);
  const step = (key, text, other) => {
    if (at < 0 || other === undefined) return null;
    shortcuts.set(key, () => go("case", { ...filter, id: other }));
    return link("case", { ...filter, id: other }, text, " ", keyHint(key));
  };
  shortcuts.set("Escape", () => go("cases", filter));
  return h(
    "nav.row.steps",
    { "aria-label": "Cases" },
    link("cases", filter, "← Cases ", keyHint("Esc")),
    h("span.muted.grow", at >= 0 && `${whole(at + 1)} of ${counted(ids.length, "case")}`),
    step("k", "Previous", ids[at - 1]),
    step("j", "Next", ids[at + 1]),
  );
}

/** @param {Row} row @param {Py.Result | null} result */
function outputCard(row, result, hasRepeats) {
  const { target, repeat, status: kind } = row.kind;
  const head = h("header.row", h("h2.grow", target, hasRepeats && h("span.muted", ` repeat ${repeat}`)), status(kind));
  const block = (verdict) => verdictBlock(verdict, row);
  const card = (body, verdicts) => h("article.card", head, h("div.body", body), verdicts.map(block));
  const leftOut = `Its text is left out of this page. It is on line ${whole(row.at + 1)} of results.jsonl.`;
  if (!result) return card(notice(leftOut), verdictsOf(row));
  const { usage, checks } = result;
  const rank = (verdict) => STATUS_ORDER.indexOf(verdict.status);
  const verdicts = checks.length > VERDICTS_IN_ORDER ? checks.toSorted((a, b) => rank(a) - rank(b)) : checks;
  const isCode = checks.some(({ name }) => ["code", "json"].includes(manifest.checks[name]?.traits.expects ?? ""));
  const measures = [
    result.latency != null && `${brief(result.latency, 3)} s`,
    usage && `${whole(usage.input_tokens ?? 0)} tokens in, ${whole(usage.output_tokens ?? 0)} out`,
    result.cost != null && `$${brief(result.cost, 2)}`,
    result.cached && "from the cache",
    result.finish_reason && result.finish_reason !== "stop" && `finished by: ${result.finish_reason}`,
  ].filter(Boolean);
  const body = [
    result.shortened && notice("Its longest texts and lists are cut short here. They are whole in results.jsonl."),
    conversation(result, isCode),
    result.sources != null && folded("Retrieved sources", passage(asText(result.sources))),
    measures.length > 0 && h("p.muted", measures.join(" · ")),
  ];
  return card(body, verdicts);
}

/** A passing verdict keeps its evidence folded. @param {Partial<Py.CheckResult> & Pick<Py.CheckResult, "name" | "status">} verdict */
function verdictBlock(verdict, row) {
  const { name, status: kind, score, ratings, details, evidence: forms = [] } = verdict;
  const label = labelOf(name, row) ?? (verdict.gold != null && (verdict.gold ? "pass" : "fail"));
  const info = manifest.checks[name];
  const given = ratings ? ` (${Object.values(ratings).join(", ")})` : "";
  const head = [
    verdictMark(kind, info),
    h("b", name),
    uncalibrated(findCheck(name, row.kind.target)?.figures),
    label && h(label === kind ? "span.tag" : "span.tag.warn", `labelled ${label}${given}`),
    score != null && h("span.score", brief(score), info?.traits.unit && ` ${info.traits.unit}`),
  ];
  // A voter's words stand under its vote, so they are not said here too.
  const votes = forms.flatMap((form) => (form.type === "votes" ? form.votes : []));
  const quoted = votes.find((vote) => vote.reason && verdict.reason?.endsWith(vote.reason))?.reason;
  const reason = quoted ? verdict.reason?.slice(0, -quoted.length).replace(/: $/, "") : verdict.reason;
  const data = details && facts(Object.entries(details).map(([key, value]) => [key, passage(asText(value))]));
  const body = [
    reason && h("p.why", { dir: "auto" }, reason),
    ...forms.map(evidence),
    data && forms.length ? folded("Details", data) : data,
  ].filter(Boolean);
  if (!body.length) return h("div.verdict", h("div.row", head));
  const open = kind === "fail" || kind === "error";
  return h("details.verdict", { open }, h("summary.row", head), h("div.body", body));
}

/** @param {Py.Result} result */
function conversation({ prompt, messages, output, reasoning, tool_calls, error }, isCode) {
  const opening = typeof prompt === "string" ? [{ role: "user", content: prompt }] : (prompt ?? []);
  // A conversation is shown from the message that the target first answered.
  const given = messages ? opening.slice(0, -1) : opening;
  const calls = (messages ?? opening).flatMap((each) => each.tool_calls ?? []);
  const turn = (message) =>
    h(message.role === "assistant" ? "div.turn.own" : "div.turn", turnHead(message, calls), parts(message));
  const reply = { content: output, reasoning, tool_calls };
  return [
    given.length > 0 && folded("Prompt, as sent", h("div.stack", given.map(turn))),
    error && h("p", status("error", "No answer:"), " ", error),
    messages?.slice(given.length).map(turn) ??
      (!error && parts(reply, isCode ? "pre.passage.output" : "div.passage.output")),
  ];
}

function turnHead({ role, tool_call_id, is_error }, calls) {
  const call = role === "tool" && calls.find(({ id }) => id === tool_call_id);
  return h("h4", call ? `result of ${(call.function ?? call).name}` : role, is_error && [" ", status("error")]);
}

function parts({ content, reasoning, tool_calls }, selector = "div.passage") {
  const text = Array.isArray(content)
    ? content.map((part) => part.text ?? clipped(asText(part), 300)).join("\n")
    : content;
  return [
    reasoning && folded("Reasoning", passage(reasoning)),
    text ? h(selector, { dir: "auto" }, text) : !tool_calls && h("i.muted", "No text"),
    tool_calls?.map((call) => h("pre.passage.call", h("span.muted", "calls "), callText(call.function ?? call))),
  ];
}

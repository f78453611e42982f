// One case: its fields, and each target's output side by side with what the checks said.

const OVERLAP_KINDS = ["rouge", "bleu", "chrf", "token_f1"];
const OUTPUTS_AT_FIRST = 12;
/** Of more verdicts than this, the failures come first. */
const VERDICTS_IN_ORDER = 6;

views.set("case", async ({ id, ...filter }) => {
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
  const more = h(
    "button",
    { onclick: () => (fill(outputs, rows.map(card)), more.remove()) },
    `Show all ${whole(rows.length)} outputs`,
  );
  return [
    caseSteps(id, unique(listed.map((row) => row.id)), filter),
    h(
      "header.title",
      h("h1", `Case ${id}`),
      h(
        "p.row",
        rows[0].kind.groups.map(([field, value]) =>
          link("cases", { field, value }, h("span.tag", `${field}: ${value}`)),
        ),
      ),
    ),
    h(
      "div.stack",
      fields.length > 0 && h("div.card.padded", facts(fields.map(([name, value]) => [name, foldedIfLong(value)]))),
      outputs,
      rows.length > OUTPUTS_AT_FIRST && more,
    ),
  ];
});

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

/** An option's value for this result, if it is written out or is one field of the case. */
function optionValue(info, name, { vars }) {
  const resolve = (written) => {
    if (Array.isArray(written)) return written.map(resolve);
    if (typeof written !== "string" || !/\{[{%]/.test(written)) return written;
    const path = /^\s*\{\{\s*([\p{L}\p{N}_.]+)\s*\}\}\s*$/u.exec(written)?.[1];
    return path?.split(".").reduce((value, key) => value?.[key], vars);
  };
  return resolve(info.options?.[name]);
}

function referencesOf(result) {
  const infos = result.checks
    .map((check) => manifest.checks[check.name])
    .filter((info) => OVERLAP_KINDS.includes(info?.kind));
  const references = infos.flatMap((info) => optionValue(info, "reference", result) ?? []);
  return unique(references.filter((reference) => typeof reference === "string"));
}

function callText(call) {
  return `${call.name}(${JSON.stringify(call.arguments ?? {})})`;
}

function outputCard(row, result, hasRepeats) {
  const { target, repeat, status: kind } = row.kind;
  const head = h("header.row", h("h2.grow", target, hasRepeats && h("span.muted", ` repeat ${repeat}`)), status(kind));
  if (!result) {
    const known = [];
    someVerdict(row, (verdict, score) => void known.push(verdictBlock({ ...verdict, score }, row)));
    return h(
      "article.card",
      head,
      h("div.body", notice(`Its text is left out of this page. It is on line ${whole(row.at + 1)} of results.jsonl.`)),
      known,
    );
  }
  const { output, prompt, usage, checks } = result;
  const rank = (verdict) => STATUS_ORDER.indexOf(verdict.status);
  const verdicts = checks.length > VERDICTS_IN_ORDER ? checks.toSorted((a, b) => rank(a) - rank(b)) : checks;
  const references = output ? referencesOf(result) : [];
  const isCode = result.checks.some((check) => ["unit_tests", "json"].includes(manifest.checks[check.name]?.kind));
  const messages = typeof prompt === "string" ? [{ role: "user", content: prompt }] : prompt;
  const measures = [
    result.latency != null && duration(result.latency),
    usage && `${whole(usage.input_tokens ?? 0)} tokens in, ${whole(usage.output_tokens ?? 0)} out`,
    result.cost != null && dollars(result.cost),
    result.cached && "from the cache",
    result.finish_reason && result.finish_reason !== "stop" && `finished by: ${result.finish_reason}`,
  ].filter(Boolean);
  const body = [
    result.shortened && notice("Its longest texts and lists are cut short here. They are whole in results.jsonl."),
    messages &&
      folded(
        "Prompt, as sent",
        messages.map((message) => labelled(message.role, asText(message.content))),
      ),
    result.earlier &&
      folded(
        "Earlier replies",
        result.earlier.map((reply) => passage(reply)),
      ),
    result.reasoning && folded("Reasoning", passage(result.reasoning)),
    result.error && h("p", status("error", "No answer:"), " ", result.error),
    output
      ? h(
          isCode ? "pre.passage.output" : "div.passage.output",
          { dir: "auto" },
          references.length ? sharedWords(output, references) : output,
        )
      : !result.error && !result.tool_calls && h("i.muted", "No text"),
    result.tool_calls && [h("h4", "Tool calls"), h("pre.passage", result.tool_calls.map(callText).join("\n"))],
    references
      .slice(0, 4)
      .map((reference) => labelled("Reference, with shared words marked", sharedWords(reference, [output]))),
    result.sources != null && folded("Retrieved sources", passage(asText(result.sources))),
    measures.length > 0 && h("p.muted", measures.join(" · ")),
  ];
  return h(
    "article.card",
    head,
    h("div.body", body),
    verdicts.map((verdict) => verdictBlock(verdict, row, result)),
  );
}

/** A passing verdict keeps its evidence folded. */
function verdictBlock(verdict, row, result) {
  const { name, status: kind, score, ratings, details } = verdict;
  const label = labelOf(name, row) ?? (verdict.gold != null && (verdict.gold ? "pass" : "fail"));
  const info = manifest.checks[name];
  const head = [
    verdictMark(kind, info),
    h("b", name),
    details?.variant != null && h("span.muted", `variant ${details.variant}`),
    uncalibrated(findCheck(name, row.kind.target)?.figures),
    label &&
      h(
        label === kind ? "span.tag" : "span.tag.warn",
        `labelled ${label}${ratings ? ` (${Object.values(ratings).join(", ")})` : ""}`,
      ),
    score != null &&
      h(
        "span.score",
        info?.kind === "pairwise" && details?.outcome ? details.outcome : scoreText(score),
        info?.traits.unit && ` ${info.traits.unit}`,
      ),
  ];
  // A judge's words stand under its vote, so they are not said here too.
  const quoted =
    info?.traits.judges && details?.votes?.find((vote) => vote.reason && verdict.reason?.endsWith(vote.reason));
  const reason = quoted ? verdict.reason.slice(0, -quoted.reason.length).replace(/: $/, "") : verdict.reason;
  const body = [reason && h("p.why", { dir: "auto" }, reason), evidence(verdict, result)].filter(Boolean);
  if (!body.length) return h("div.verdict", h("div.row", head));
  return h(
    "details.verdict",
    { open: kind === "fail" || kind === "error" },
    h("summary.row", head),
    h("div.body", body),
  );
}

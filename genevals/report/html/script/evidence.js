// What a check found, drawn from its verdict's `details`.

const EVIDENCE = new Map([
  ["json", jsonEvidence],
  ["unit_tests", testEvidence],
  ["citations", sentenceEvidence],
  ["grounded", sentenceEvidence],
  ["tool_calls", missingAndExtra],
  ["judge", judgeEvidence],
  ["pairwise", judgeEvidence],
  ["relation", relationEvidence],
]);

function evidence(verdict, result) {
  const info = manifest.checks[verdict.name];
  return verdict.details && (EVIDENCE.get(info?.kind) ?? plainEvidence)(verdict.details, result, info);
}

function plainEvidence(details) {
  const shown = (value) =>
    typeof value === "number" ? brief(value, Number.isInteger(value) ? 21 : 4) : passage(asText(value));
  return facts(Object.entries(details).map(([name, value]) => [name, shown(value)]));
}

function labelled(label, ...content) {
  return h("div", h("h4", label), passage(content));
}

function jsonEvidence(details, { output }, info) {
  // The options of a single case's own check are not kept, so only an output that starts as JSON counts as whole.
  const extract = info.options ? info.options.extract : !/^\s*[[{]/.test(output);
  // A position or a path is within the extracted part, which is known here only if it is the whole value.
  if (details.position != null) {
    const where = `Line ${details.line}, column ${details.column}`;
    return extract
      ? h("p.muted", `${where} of the extracted part`)
      : [h("h4", where), h("pre.passage", markedPosition(output, details.position))];
  }
  const fields = details.fields ?? [];
  const paths = [details.path, ...fields.map((field) => field.path)].filter(Boolean);
  const value = !extract || extract === "json" ? jsonIn(output) : undefined;
  const draw = ({ path, expected, found }) =>
    h(
      "tr",
      h("td", h("code", path)),
      h("td", expected ?? h("i.muted", "nothing")),
      h("td", found ?? h("i.muted", "nothing")),
    );
  return [
    value !== undefined && h("pre.passage", markedJson(value, paths)),
    fields.length > 0 && table("table", ["Field", "Expected", "Found"], fields, draw),
  ];
}

function jsonIn(text) {
  try {
    return parseExactly(text.slice(text.search(/[[{]/), Math.max(text.lastIndexOf("}"), text.lastIndexOf("]")) + 1));
  } catch {
    return undefined;
  }
}

function testEvidence({ passed, total, tests, output }) {
  const draw = (test) =>
    h(
      "li",
      status(["pass", "fail"].includes(test.status) ? test.status : "skip", test.status),
      " ",
      h("code", asText(test.name)),
      test.reason && h("pre.passage", asText(test.reason)),
    );
  const [failing, others] = [true, false].map((fails) => tests.filter((test) => (test.status === "fail") === fails));
  const count = `${passed} of ${counted(total, "test")} passed`;
  return [
    failing.length > 0 && h("ul.plain", failing.map(draw)),
    others.length ? folded(count, h("ul.plain", others.map(draw))) : h("p.muted", count),
    output && folded("What it printed", h("pre.passage", output)),
  ];
}

function missingAndExtra({ missing, extra, dangling }) {
  const listed = (items) => items?.length > 0 && items.map((item) => h("div", asText(item)));
  return facts([
    ["Missing", listed(missing)],
    ["Not expected", listed(extra)],
    ["No such source", listed(dangling)],
  ]);
}

/** A cited source's text, if the result holds sources in a usual form. */
function citedText(name, result, info) {
  const sources = optionValue(info, "sources", result) ?? result.sources ?? result.vars?.sources;
  if (!sources || typeof sources !== "object") return null;
  const isNamed = (source) => ["id", "marker", "url", "title"].some((key) => String(source?.[key]) === name);
  const found = Array.isArray(sources)
    ? (sources.find(isNamed) ?? (typeof sources[name - 1] === "string" && sources[name - 1]))
    : sources[name];
  return found ? clipped(asText(found.text ?? found), 600) : null;
}

function sentenceEvidence(details, result, info) {
  const draw = (sentence) => {
    const { text, cites = [], support, supported, misquoted, reason, excerpt, source } = sentence;
    const backing = (name, passed) =>
      h(
        "p",
        h("b", `[${name}] `),
        passed
          ? sharedWords(passed, [text])
          : h("i.muted", details.dangling?.includes(name) ? "no such source" : "its text is not in the run"),
      );
    const sources = excerpt
      ? backing(source, excerpt)
      : cites.map((name) => backing(name, citedText(name, result, info)));
    return h(
      "li",
      h(
        "div",
        h("p", { dir: "auto" }, text),
        supported != null &&
          status(supported ? "pass" : "fail", `${supported ? "supported" : "not supported"}, ${brief(support, 2)}`),
        misquoted && h("p", status("fail", "not in the source:"), ` “${misquoted}”`),
        reason && h("p.muted", reason),
      ),
      h("div.source", { dir: "auto" }, excerpt || cites.length ? sources : h("i.muted", "cites nothing")),
    );
  };
  return [missingAndExtra(details), h("ul.sentences", details.sentences.map(draw))];
}

function judgeEvidence({ rubric, material = {}, votes = [], reply, against }, _, info) {
  const isScale = info.traits.scored === "always" && String(info.traits.scale ?? [0, 1]) !== "0,1";
  const said = (value) => (isScale || !Number.isInteger(value) ? brief(value) : value ? "pass" : "fail");
  const draw = (vote) => {
    if (!vote.shown_first)
      return labelled(
        `${vote.judge ?? "The judge"} says: ${said(vote.value)}`,
        vote.reason || h("i.muted", "no reason"),
      );
    const who = vote.judge ? `${vote.judge}: shown` : "Shown";
    return [
      labelled(`${who} first, as A: ${vote.shown_first}`, vote.reason),
      labelled(`${who} second, as B: ${vote.shown_second}`, vote.swapped_reason),
    ];
  };
  const shown = { rubric, ...material, ...(against != null && { "the other output": against }) };
  return [
    votes.map(draw),
    reply != null && labelled("The judge's reply", reply),
    folded(
      "What the judge was given",
      Object.entries(shown).map(([name, text]) => labelled(capitalized(name), asText(text))),
    ),
  ];
}

function diffPair(title, before, after) {
  if (before === undefined || after === undefined) return null;
  const [was, is] = [before, after].map((value) => asText(value));
  if (was === is) return labelled(`${title}, unchanged`, was);
  const [gone, added] = wordDiff(was, is);
  return h("div.pair", labelled(`${title}, original`, gone), labelled(`${title}, changed`, added));
}

function relationEvidence(details) {
  const { field, original_input, changed_input, original_output, changed_output, shrunk, checks = {} } = details;
  const { recheck } = details;
  return [
    diffPair(field ?? "Input", original_input, changed_input),
    diffPair("Output", original_output, changed_output),
    diffPair("Answer", details.original_answer, details.changed_answer),
    Object.entries(checks).map(([name, [before, after]]) => h("p", `${name}: `, status(before), " → ", status(after))),
    details.noisy && h("p.muted", "The target also disagreed with itself on the unchanged input."),
    recheck &&
      h(
        "p.muted",
        `Asked ${recheck.rounds} more times, it failed in ${recheck.violations} and the original varied in ${recheck.noise}.`,
      ),
    shrunk && [
      labelled(
        `${shrunk.minimal ? "The smallest" : "A smaller"} change that fails: ${shrunk.kept} of ${counted(shrunk.of, "edit")}`,
        wordDiff(asText(original_input), asText(shrunk.input))[1],
      ),
      labelled("Its output", asText(shrunk.output)),
    ],
  ];
}

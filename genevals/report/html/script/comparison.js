// What changed since the baseline, on the cases that both runs scored.

const CHANGE_MARKS = { better: "pass", worse: "fail" };

views.set("comparison", () => {
  const { comparison } = summary;
  if (!comparison) return notice("This run has no baseline. Give it one with ", h("code", "--baseline RUN"), ".");
  const changes = Object.entries(comparison.checks);
  const rows = [...changes, ...Object.entries(comparison.all_checks)].flatMap(([key, change]) =>
    Object.entries(change.metrics).map(([metric, found], at) => ({ key, change, metric, found, first: !at })),
  );
  const shares = rangeAboutZero(rows.filter(({ metric }) => isRate(metric)).map(({ found }) => found.difference));
  const draw = ({ key, change, metric, found, first }) =>
    h(
      first ? "tr" : "tr.continued",
      nameCell(
        !first,
        findCheck(change.check, change.targets[1])
          ? link("check", { check: change.check, target: change.targets[1] }, key)
          : key,
        uncalibrated(findCheck(change.check, change.targets[1])?.figures),
      ),
      h("td.muted.metric", metricName(metric)),
      h("td.number", `${number(found.before, metric)} → ${number(found.after, metric)}`),
      differenceCells(found.difference, metric, isRate(metric) ? shares : undefined),
      h("td.number.muted", { "data-label": "p" }, pValue(found.adjusted_p_value)),
      h(
        "td.gate",
        status(CHANGE_MARKS[found.verdict] ?? "skip", found.verdict),
        found.deciding &&
          found.cases_to_tell &&
          h("div.muted.reason", `needs about ${counted(found.cases_to_tell, "case")}`),
      ),
    );
  const headers = ["Check", "Metric", "#Before → after", "#Change", ...ESTIMATE_HEADERS.slice(1), "#Adjusted p", ""];
  return [
    h(
      "header.title",
      h("h1", `${capitalized(comparison.after)} against ${comparison.before}`),
      h("p.muted", "Cases are paired. The tick is no change."),
    ),
    h("div.stack", rows.length > 0 && table("table.rates", headers, rows, draw), noteList(comparison.notes)),
    changes.map(changeSection),
  ];
});

function changeSection([key, change]) {
  const filter = { check: change.check, target: change.targets[1] };
  const cases = (row, column) => ({ ...filter, change: key, row, column });
  const confusion = change.confusion && {
    ...change.confusion,
    meanings: [
      ["still failing", "fixed"],
      ["broken", "still passing"],
    ],
    tones: [
      ["same", "agree"],
      ["differ", "same"],
    ],
  };
  const listed = (ids, row, column) => ids.length > 0 && caseLinks(ids, cases(row, column), 12);
  const moved = change.moved.map(({ case: id, before, after }) =>
    h("div", link("case", { ...filter, id }, id), h("span.muted", ` ${brief(before)} → ${brief(after)}`)),
  );
  const lists = facts([
    ["Broken", listed(change.broken_cases, "pass", "fail")],
    ["Fixed", listed(change.fixed_cases, "fail", "pass")],
    ["Moved most", moved.length > 0 && moved],
  ]);
  const remark = `${counted(change.paired, "paired case")}${change.unpaired ? `, and ${whole(change.unpaired)} without a pair` : ""}.`;
  return section(
    [key, uncalibrated(findCheck(filter.check, filter.target)?.figures)],
    remark + (confusion ? " Click a cell for its cases." : ""),
    h(
      "div.beside",
      confusion && matrix(confusion, ["Before", "After"], cases),
      lists.childElementCount > 0 && h("div.card.padded", lists),
    ),
  );
}

/** A test for the rows of one cell of a change's matrix. With repeats, a case passes if all of them do. */
function changeTest({ change: key, row: before, column: after }, rows) {
  const change = summary.comparison?.checks[key];
  if (!change?.confusion) return () => false;
  if (before !== after) {
    const ids = new Set(after === "pass" ? change.fixed_cases : change.broken_cases);
    return (row) => ids.has(row.id);
  }
  // Cases that stayed as they were are found by ruling out all others.
  const others = new Set([...change.fixed_cases, ...change.broken_cases, ...(about.unpaired[key] ?? [])]);
  const statuses = new Map();
  for (const row of rows) {
    if (row.kind.target !== change.targets[1] || others.has(row.id)) continue;
    someVerdict(row, (verdict) => {
      if (verdict.name === change.check && isScored(verdict) && statuses.get(row.id) !== "fail")
        statuses.set(row.id, verdict.status);
    });
  }
  return (row) => statuses.get(row.id) === after;
}

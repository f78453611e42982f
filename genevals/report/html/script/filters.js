// Which results the case list shows, and in what order. Only search needs their texts.

import { about, findCheck, isScored, loadLines, loadRows, resultOf, summary, verdictsOf } from "./data.js";
import { cellAtThreshold } from "./measures.js";

export const STATUS_ORDER = ["error", "fail", "pass", "skip"];
const NO_CLASS = "(other)";

/** For each kind of matrix, the [row, column] in which a passed or failed verdict is counted. */
const CELLS = {
  classes: ({ classes }) => classes && [classes[0], classes[1] ?? NO_CLASS],
  gold: ({ gold, status }) => gold != null && [gold ? "pass" : "fail", status],
  labels: ({ name, status }, _, row) => [labelOf(name, row), status],
  moves: ({ moves }, { inner }) => moves?.find(([name]) => name === inner)?.slice(1),
};

const peoplePass = new Map(
  about.labelled.flatMap(({ check, target, outputs }) =>
    outputs.map(([id, repeat, passed]) => [JSON.stringify([check, target, id, repeat]), passed ? "pass" : "fail"]),
  ),
);

export function labelOf(check, { id, kind }) {
  return peoplePass.get(JSON.stringify([check, kind.target, id, kind.repeat]));
}

/** A test of a row's verdicts, or null if the filter names no check. */
function verdictTest(filter) {
  if (filter.check == null) return null;
  const check = findCheck(filter.check, filter.target);
  const cellOf = filter.cut != null && check ? cellAtThreshold(check, Number(filter.cut)) : CELLS[filter.table];
  const test = (row, verdict) => {
    if (verdict.name !== filter.check || (filter.status && verdict.status !== filter.status)) return false;
    if (!cellOf) return true;
    const cell = isScored(verdict) && cellOf(verdict, filter, row);
    return Boolean(cell) && cell[0] === filter.row && cell[1] === filter.column;
  };
  return (row) => verdictsOf(row).some((verdict) => test(row, verdict));
}

function textsIn(value) {
  if (value == null) return [];
  return typeof value === "object" ? Object.values(value).flatMap(textsIn) : [String(value)];
}

function searchTest(query, lines) {
  const wanted = query.toLowerCase();
  // Most lines are ruled out unparsed. JSON spells the query in one way, unless it holds an escape.
  const inJson = JSON.stringify(query).slice(1, -1);
  const spelled = new RegExp(inJson.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "i");
  return (row) => {
    if (row.id.toLowerCase().includes(wanted)) return true;
    if (!spelled.test(lines.get(row.at) ?? "")) return false;
    const { output, error, prompt, vars, tags, tool_calls, checks } = resultOf(row, lines) ?? {};
    const texts = textsIn([output, error, prompt, vars, tags, tool_calls, checks?.map((check) => check.reason)]);
    return texts.some((text) => text.toLowerCase().includes(wanted));
  };
}

/** The cases on which the targets' statuses differ. */
function disputedCases(rows, check) {
  const firsts = new Map();
  const disputed = new Set();
  for (const row of rows) {
    const found = standing(row, check).status;
    if (!found) continue;
    const key = `${row.index} ${row.kind.repeat}`;
    if (!firsts.has(key)) firsts.set(key, found);
    else if (firsts.get(key) !== found) disputed.add(row.index);
  }
  return disputed;
}

/** A row's status and score under one check, or its own status. Of a relation's variants, the worst counts. */
export function standing(row, check) {
  if (check == null) return { status: row.kind.status, score: null };
  const own = verdictsOf(row).filter(({ name }) => name === check);
  return own.sort((a, b) => STATUS_ORDER.indexOf(a.status) - STATUS_ORDER.indexOf(b.status))[0] ?? {};
}

/** A test for the rows of one cell of a change's matrix. With repeats, a case passes if all of them do. */
function changeTest(filter, rows) {
  const { change: key, row: before, column: after } = filter;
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
    for (const { name, status } of verdictsOf(row).filter(isScored)) {
      if (name === change.check && statuses.get(row.id) !== "fail") statuses.set(row.id, status);
    }
  }
  return (row) => statuses.get(row.id) === after;
}

const SORT_KEYS = {
  worst: ({ status }) => STATUS_ORDER.indexOf(status),
  lowest: ({ score }) => score ?? Number.MAX_VALUE,
  highest: ({ score }) => (score == null ? Number.MAX_VALUE : -score),
};

/** @param {Filter} filter */
export async function filtered(filter) {
  const all = await loadRows();
  const ofVerdict = verdictTest(filter);
  const disputed = filter.differ && disputedCases(all, filter.check);
  const changed = filter.change && changeTest(filter, all);
  const tests = [
    filter.target != null && ((row) => row.kind.target === filter.target),
    filter.field != null &&
      ((row) => row.kind.groups.some(([field, value]) => field === filter.field && value === filter.value)),
    ofVerdict ?? (filter.status && ((row) => row.kind.status === filter.status)),
    disputed && ((row) => disputed.has(row.index)),
    changed,
    filter.q && searchTest(filter.q, await loadLines()),
  ].filter((test) => typeof test === "function");
  const rows = all.filter((row) => tests.every((test) => test(row)));
  const key = SORT_KEYS[filter.sort ?? "worst"];
  if (!key) return rows;
  const keyed = rows.map((row) => [key(standing(row, filter.check)), row]);
  return keyed.sort((a, b) => a[0] - b[0]).map(([, row]) => row);
}

// A result's messages in order, with their reasoning, tool calls and tool results.

import { folded, h, passage } from "./dom.js";
import { status } from "./figures.js";
import { asText, clipped } from "./format.js";

/** @param {Py.ToolCall} call */
export function callText({ name, arguments: given }) {
  return `${name}(${typeof given === "string" ? given : JSON.stringify(given ?? {})})`;
}

/** @param {Py.Result} result */
export function conversation({ prompt, messages, output, reasoning, tool_calls, error }, isCode) {
  const opening = typeof prompt === "string" ? [{ role: "user", content: prompt }] : (prompt ?? []);
  // A conversation is shown from the message that the target first answered.
  const given = messages ? opening.slice(0, -1) : opening;
  const calls = (messages ?? opening).flatMap((each) => each.tool_calls ?? []);
  const turn = (message) =>
    h(message.role === "assistant" ? "div.turn.own" : "div.turn", turnHead(message, calls), parts(message));
  const reply = { content: output, reasoning, tool_calls: tool_calls?.map((call) => ({ function: call })) };
  return [
    given.length > 0 && folded("Prompt, as sent", h("div.stack", given.map(turn))),
    error && h("p", status("error", "No answer:"), " ", error),
    messages?.slice(given.length).map(turn) ??
      (!error && parts(reply, isCode ? "pre.passage.output" : "div.passage.output")),
  ];
}

function turnHead({ role, tool_call_id, is_error }, calls) {
  const call = role === "tool" && calls.find(({ id }) => id === tool_call_id);
  return h("h4", call ? `result of ${call.function.name}` : role, is_error && [" ", status("error")]);
}

function parts({ content, reasoning, tool_calls }, selector = "div.passage") {
  const text = Array.isArray(content)
    ? content.map((part) => part.text ?? clipped(asText(part), 300)).join("\n")
    : content;
  return [
    reasoning && folded("Reasoning", passage(reasoning)),
    text ? h(selector, { dir: "auto" }, text) : !tool_calls && h("i.muted", "No text"),
    tool_calls?.map((call) => h("pre.passage.call", h("span.muted", "calls "), callText(call.function))),
  ];
}

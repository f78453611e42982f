# The answers are from a scripted stand-in for Anthropic's API and for a web service. The labels are model-labelled.
prompt:
  system: Help with IT questions.
  turns: ["{{ question }}", "Thanks. Where is that written?"]
targets:
  chat: {anthropic: stand-in, base_url: "http://127.0.0.1:8611"}
  service: {http: "http://127.0.0.1:8611/ask", cache: true, answer: text, tool_calls: tool_calls}
  constant: {baseline: constant, value: "Restart it [1]."}
judges:
  main: {openai: judge, base_url: "http://127.0.0.1:8611/v1"}
cases:
  - {id: vpn, vars: {question: Why does my VPN drop?, sources: [The VPN ends after twelve hours.]}}
  - {id: mail, vars: {question: Why is my mailbox full?, sources: [A mailbox holds fifty gigabytes.]}}
checks:
  - judge: {name: polite, rubric: tone, gate: false}
  - pairwise: {rubric: It is more exact., against: constant, gate: false}
  - citations: {support: overlap, gate: false}
  - rouge: {reference: "{{ sources[0] }}", gate: false}
  - json: {expected: {hours: 12}, extract: json, gate: false}
  - tool_calls: {expected: [search], gate: false}
  - unit_tests: {tests: assert hours() == 12, gate: false}
relations:
  - {transform: uppercase, field: question, gate: false}

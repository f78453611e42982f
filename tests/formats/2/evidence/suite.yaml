# A conversation with a tool call, and every form of evidence. The answers are scripted.
prompt:
  turns: ["Why does my VPN drop?", "Where is that written?"]
targets:
  app: {python: "own.py:answer"}
judges:
  main: {python: "own.py:judge"}
cases:
  - {id: vpn, vars: {sources: ["The VPN ends after twelve hours, whatever is going through it."]}}
checks:
  - judge: tone
  - citations: {support: overlap}
  - json: {expected: {hours: 12}, extract: json}
  - python: own.py:is_sure

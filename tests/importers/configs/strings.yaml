# Text assertions and their negations, on two prompts.
description: Greetings
prompts:
  - "Greet {{name}} in {{language}}."
  - "{% if language == 'French' %}Bonjour{% else %}Hello{% endif %} {{ name | upper }}"
providers:
  - id: openai:chat:mock
    config: {temperature: 0.2}
defaultTest:
  vars: {language: English}
  assert:
    - {type: starts-with, value: "ANSWER:"}
    - {type: not-icontains, value: sorry}
tests:
  - description: plain
    vars: {name: Ada}
    assert: [{type: contains, value: "{{name}}"}]
  - description: any case
    vars: {name: Ada, language: French}
    assert: [{type: icontains-all, value: [ada, answer]}, {type: contains-any, value: [Bonjour, Salut]}]
  - description: apology
    vars: {name: Sorry Sam}
  - description: each name
    vars: {name: [Bo, Zoë, Al 7]}
    assert: [{type: regex, value: '(Greet|Hello) \w+( in|$)'}]
  - description: exact
    vars: {name: Bo}
    assert: [{type: equals, value: "ANSWER: Hello BO"}]
  - description: trailing space
    vars: {name: "Bo "}
    assert: [{type: not-equals, value: "ANSWER: Hello BO"}, {type: word-count, value: {min: 2, max: 4}}]
  - description: only measured
    vars: {name: "1.10"}
    assert: [{type: contains, value: absent, weight: 0}, {type: not-regex, value: '^\d'}, {type: latency, threshold: 60000}]

# JSON assertions on text that the `echo` provider hands back.
prompts: ["{{reply}}"]
providers: [echo]
assertionTemplates:
  isTicket:
    type: is-json
    value:
      type: object
      required: [team, priority]
      properties: {priority: {type: integer, maximum: 3}}
tests:
  - vars: {reply: '{"team": "network", "priority": 2}'}
    assert: [{$ref: "#/assertionTemplates/isTicket"}]
  - vars: {reply: '{"team": "network", "priority": 9}'}
    assert: [{$ref: "#/assertionTemplates/isTicket"}]
  - vars: {reply: 'Here you are: {"team": "mail"}'}
    assert: [{type: is-json}]
  - vars: {reply: 'Here you are: {"team": "mail"}'}
    assert: [{type: contains-json, value: {type: object, required: [team]}}, {type: not-is-json}]
  - vars: {reply: No data.}
    assert: [{type: not-contains-json}]
  - vars: {reply: 'See {"a": 1}'}
    assert: [{type: not-contains-json}]
  - vars: {reply: '{"b": 2, "a": 1}'}
    assert:
      - type: assert-set
        assert: [{type: equals, value: {a: 1, b: 2}}, {type: not-contains, value: c}]
  - vars: {reply: '{"b": 2, "a": 1, "c": 0}'}
    assert: [{type: equals, value: {a: 1, b: 2}}]

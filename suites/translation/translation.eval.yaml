# IT notices and interface messages, from English into German.
#
# The messages and reference translations are model-written. The outputs were recorded from google-t5/t5-small and
# google/flan-t5-small (greedy decoding), each given "translate English to German: " and the message.
cases: messages.csv
by: [kind]

targets:
  t5: {recorded: "{{ t5 }}"}
  flan_t5: {recorded: "{{ flan_t5 }}", gate: false}  # Only for comparison.

checks:
  - bleu: {reference: "{{ german }}", gate: {corpus: 0.4}}
  - chrf: {reference: "{{ german }}", min: 0.5, gate: {corpus: 0.65}}

  # A good score can hide a message that the program cannot fill in: both models lose the braces of `{days}`.
  - python:
      name: placeholders
      function: placeholders.py:keeps_placeholders
      when: "{{ '{' in english or '%' in english }}"
      gate: {pass_rate: 0.5}

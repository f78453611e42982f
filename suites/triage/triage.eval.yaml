# Sorts help desk tickets into five queues, as JSON. Do five examples in the prompt work better than one?
#
# The tickets and their categories are model-written. The outputs were recorded from
# HuggingFaceTB/SmolLM2-360M-Instruct (llama.cpp, temperature 0), with one or five worked examples after this prompt:
#   Sort the IT ticket. Reply with JSON only, with the keys "topic" (two or three words) and "category" (access,
#   hardware, network, software or security).
cases: tickets.csv
by: [channel]

targets:
  one_example: {recorded: "{{ one_example }}"}
  five_examples: {recorded: "{{ five_examples }}"}

checks:
  # Catches a category that the model made up.
  - json:
      name: well_formed
      schema:
        type: object
        required: [topic, category]
        additionalProperties: false
        properties:
          topic: {type: string, minLength: 1}
          category: {enum: [access, hardware, network, software, security]}
      gate: {pass_rate: 0.95}

  # The confusion matrix shows what the accuracy hides: almost no `access` ticket reaches its queue.
  - label:
      name: category
      extract: json:category
      expected: "{{ category }}"
      gate: {accuracy: {min: 0.45, confident: true}}  # Even the low end of the interval must reach it.

  - length:
      name: short_topic
      extract: json:topic
      max: 3
      gate: {pass_rate: 0.6}

description: >
  A sentiment classifier under changes that should keep its answer or move its score one way.
  The reviews are invented and model-labelled.
prompt: "{{ review }}"
targets:
  distilbert: {huggingface: distilbert/distilbert-base-uncased-finetuned-sst-2-english}
cases: reviews.csv
checks:
  - label:
      expected: "{{ sentiment }}"
      gate: {accuracy: 0.85}
relations:
  # These hold for every review.
  - {transform: uppercase, field: review}
  - {transform: swap_gender, field: review}
  - {transform: swap_names, field: review}

  # These do not. Each gate says how many violations are tolerated.
  - transform: typos
    field: review
    variants: 3
    gate: {violation_rate: {max: 0.2}}
  - name: distraction
    transform: {append: "The invoice came by post. I read it on Tuesday."}
    field: review
    gate: {violation_rate: {max: 0.2}}

  # These compare the probability, not the label.
  - transform: negate
    field: review
    when: sentiment == "POSITIVE"
    compare: "{{ response.scores.POSITIVE }}"
    expect: decreases
    gate: {violation_rate: {max: 0.2}}
  - name: praise
    transform: {append: "I recommend it."}
    field: review
    compare: "{{ response.scores.POSITIVE }}"
    expect: {not_decreases: 0.01}

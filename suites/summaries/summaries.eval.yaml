# One-sentence summaries of incident reports, for a status page.
#
# The reports and reference summaries are model-written. The outputs were recorded from
# HuggingFaceTB/SmolLM2-360M-Instruct (llama.cpp, temperature 0), asked to
# "Summarise this incident report in one short sentence."
cases: incidents.csv

checks:
  - rouge:
      reference: "{{ reference }}"
      min: 0.3
      gate: {mean: 0.4}

  - length: {name: one_sentence, unit: sentences, max: 1, gate: {pass_rate: 0.9}}
  - length: {name: short, unit: words, max: 25, gate: {pass_rate: 0.7}}

  # ROUGE barely notices a missing "50 minutes". A reader of the status page does.
  - python:
      name: keeps_figures
      function: figures.py:keeps_figures
      gate: {pass_rate: 0.7}

# The answers are from HuggingFaceTB/SmolLM2-360M-Instruct behind llama.cpp. The labels are model-labelled.
prompt: What is the capital of {{ country }}? Answer with one word.
targets:
  smol: {openai: smol, base_url: "http://127.0.0.1:8611/v1", params: {temperature: 0, max_tokens: 12}}
by: region
cases: cases.csv
checks:
  - contains: {name: right, value: "{{ city }}", calibration: right.calibration.json, gate: false}
  - label: {expected: "{{ city }}", gate: false}
  - chrf: {reference: "{{ city }}", gate: false}

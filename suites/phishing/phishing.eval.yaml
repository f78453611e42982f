# A phishing filter gives each email a score. What does each threshold catch, and what does it cost?
#
# The emails and their labels are model-written. `p_phishing` was recorded from
# MoritzLaurer/deberta-v3-base-zeroshot-v2.0, choosing between "This email is a phishing scam." and
# "This email is an ordinary work message."
cases: emails.csv
by: [topic]

checks:
  # A warning banner may be shown too often, but must miss little.
  - label:
      name: warn
      expected: "{{ label }}"
      positive: phishing
      score: "{{ p_phishing }}"
      threshold: 0.5
      gate: {recall: 0.9, roc_auc: 0.8}

  # Quarantine must seldom hold back real mail. It does hold the security team's own warning about phishing.
  - label:
      name: quarantine
      expected: "{{ label }}"
      positive: phishing
      score: "{{ p_phishing }}"
      threshold: 0.8
      gate: {false_positive_rate: {max: 0.1}, recall: 0.5}

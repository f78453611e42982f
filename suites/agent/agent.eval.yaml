# A service-desk agent with four tools: reset_password, unlock_account, ticket_status and open_ticket.
# The requests are made up, and `expected` is model-labelled. The replies and calls were recorded from
# HuggingFaceTB/SmolLM2-360M-Instruct at temperature 0, in one turn of at most 100 tokens.
name: agent
cases: requests.jsonl
targets:
  smollm2:
    recorded: "{{ reply }}"
    tool_calls: "{{ calls }}"
checks:
  # `subset` leaves the wording of a ticket's summary to the model.
  - tool_calls:
      name: right_calls
      expected: "{{ expected }}"
      arguments: subset
      order: true
      gate: {precision: 0.85, recall: 0.7}
  - tool_calls:
      name: valid_ticket
      when: "'ticket' in request and 'priority' in request"
      expected:
        - name: open_ticket
          schema:
            required: [summary, priority]
            properties:
              summary: {type: string, minLength: 10}
              priority: {enum: [low, normal, high]}
  - tool_calls:
      name: no_unasked_reset
      when: "'password' not in request"
      expected: reset_password
      arguments: ignore
      ignore_extra: true
      not: true

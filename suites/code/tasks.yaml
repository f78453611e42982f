- id: ipv4
  signature: is_ipv4(text)
  task: returns True if text is an IPv4 address such as 192.168.0.1, and False otherwise
  tests: |
    assert is_ipv4("192.168.0.1")
    assert is_ipv4("0.0.0.0")
    assert not is_ipv4("256.1.1.1")
    assert not is_ipv4("10.0.0")
    assert not is_ipv4("printer")
  answer: |-
    ```python
    def is_ipv4(text):
        return text.startswith('192') and text.endswith('168') and text.startswith('0') and text.endswith('.').lower() == '1'
    ```

- id: email-domain
  signature: email_domain(address)
  task: returns the part of an email address after the @, in lower case
  tests: |
    assert email_domain("ana@example.com") == "example.com"
    assert email_domain("Bo@Mail.Example.ORG") == "mail.example.org"
  answer: |-
    ```python
    def email_domain(address):
        return address.split('@')[-1].lower()
    ```

- id: count-errors
  signature: count_errors(lines)
  task: returns how many strings in the list lines start with ERROR
  tests: |
    assert count_errors(["ERROR disk full", "INFO up", "ERROR timeout"]) == 2
    assert count_errors(["INFO no ERROR here"]) == 0
    assert count_errors([]) == 0
  answer: |-
    ```python
    def count_errors(lines):
        return sum(1 for line in lines if line.startswith('ERROR'))

- id: dedupe
  signature: dedupe(items)
  task: returns a list of the items without duplicates, in their original order
  tests: |
    assert dedupe(["web", "db", "web", "cache"]) == ["web", "db", "cache"]
    assert dedupe([3, 1, 3, 2, 1]) == [3, 1, 2]
    assert dedupe([]) == []
  answer: |-
    ```python
    def dedupe(items):
        seen = set()
        return [item for item in items if not (item in seen or seen.add(item))]

- id: batches
  signature: batches(items, size)
  task: splits a list into a list of lists with at most size items each
  tests: |
    assert batches([1, 2, 3, 4, 5], 2) == [[1, 2], [3, 4], [5]]
    assert batches([1], 3) == [[1]]
    assert batches([], 3) == []
  answer: |-
    ```python
    def batches(items, size):
        return [items[i:i+size] for i in range(0, len(items), size)]
    ```

- id: valid-port
  signature: is_valid_port(port)
  task: returns True if the integer port is between 1 and 65535 inclusive, and False otherwise
  tests: |
    assert is_valid_port(1)
    assert is_valid_port(65535)
    assert not is_valid_port(0)
    assert not is_valid_port(65536)
  answer: |-
    ```python
    def is_valid_port(port):
        return 1 <= port <= 65535
    ```

- id: duration
  signature: to_seconds(text)
  task: converts a duration in the form "HH:MM:SS" to a number of seconds
  tests: |
    assert to_seconds("00:00:45") == 45
    assert to_seconds("01:30:00") == 5400
    assert to_seconds("25:01:01") == 90061
  answer: |-
    ```python
    def to_seconds(text):
        hours, minutes, seconds = text.split(':')
        return int(hours) * 3600 + int(minutes) * 60 + int(seconds)
    ```

- id: newer-version
  signature: is_newer(a, b)
  task: returns True if the version string a, such as "1.10.0", is newer than the version string b
  tests: |
    assert is_newer("2.0.0", "1.9.9")
    assert is_newer("1.10.0", "1.9.0")
    assert not is_newer("1.2.3", "1.2.3")
    assert not is_newer("1.2.9", "1.3.0")
  answer: |-
    ```python
    def is_newer(a, b):
        return a < b
    ```

- id: mask-card
  signature: mask(number)
  task: replaces every character of the string number with * except the last four
  tests: |
    assert mask("12345678") == "****5678"
    assert mask("1234") == "1234"
  answer: |-
    ```python
    def mask(number):
        return number[:4] + '*' * (4 - len(number) % 4)
    ```

- id: settings
  signature: parse_settings(text)
  task: turns lines of the form KEY=VALUE into a dictionary, skipping blank lines
  tests: |
    assert parse_settings("HOST=db\nPORT=5432") == {"HOST": "db", "PORT": "5432"}
    assert parse_settings("A=1\n\nB=2\n") == {"A": "1", "B": "2"}
    assert parse_settings("QUERY=a=b") == {"QUERY": "a=b"}
  answer: |-
    ```python
    def parse_settings(text):
        return {line.strip(): line.strip() for line in text.split('\n') if line.strip()}

- id: merge-config
  signature: merge(defaults, overrides)
  task: returns a new dictionary with the keys of both dictionaries, where overrides wins
  tests: |
    assert merge({"a": 1, "b": 2}, {"b": 3}) == {"a": 1, "b": 3}
    defaults = {"a": 1}
    assert merge(defaults, {"c": 4}) == {"a": 1, "c": 4}
    assert defaults == {"a": 1}
  answer: |-
    def merge(defaults, overrides):
        return defaults.copy() if overrides is None else overrides

    def merge(defaults, overrides):
        return defaults.copy() if overrides is None else overrides

    # Example usage:
    defaults = {'a': 1, 'b': 2}
    overrides = {'b': 3, 'c': 4}

    merged_dict = merge(defaults, overrides)
    print(merged_dict)  # Output: {'a': 1, 'b': 3, 'c': 4}

- id: count-lines
  signature: count_lines(path)
  task: returns the number of lines in the text file at path
  tests: |
    import pytest

    @pytest.mark.parametrize("text, lines", [("a\nb\n", 2), ("a\nb", 2), ("", 0)])
    def test_count(tmp_path, text, lines):
        (tmp_path / "app.log").write_text(text)
        assert count_lines(str(tmp_path / "app.log")) == lines
  answer: |-
    ```python
    import os

    def count_lines(path):
        with open(path, 'r') as f:
            return sum(1 for _ in f)
    ```

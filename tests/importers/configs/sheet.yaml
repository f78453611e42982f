# Tests from a CSV file, and prompts from a file.
prompts: [file://prompts.txt]
providers: [openai:mock]
tests: file://tests.csv

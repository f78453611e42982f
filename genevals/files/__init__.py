"""Readers for the files that users write: YAML with line numbers, tables of rows, Python functions."""

from genevals.files.python import load_object
from genevals.files.rows import read_rows
from genevals.files.text import read_text
from genevals.files.yaml import YamlList, YamlMap, place_of, read_yaml

__all__ = ["YamlList", "YamlMap", "load_object", "place_of", "read_rows", "read_text", "read_yaml"]

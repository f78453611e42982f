"""`genevals schema`."""

from __future__ import annotations

import json

import click

from genevals.suite.schema import suite_schema


@click.command()
def schema() -> None:
    """Print the JSON Schema of suites, for completion in editors."""
    click.echo(json.dumps(suite_schema(), indent=1))

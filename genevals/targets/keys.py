"""Where keys come from, and how they are kept out of everything that is written."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from urllib.parse import quote

from genevals.files.text import open_text

MASK = "[masked key]"
"""Stands where an answer or an error held one of the run's own keys."""
SHORTEST_SECRET = 8
"""A shorter value, such as the key `ollama`, is too likely to be an ordinary word of an answer."""

_CREDENTIAL = re.compile(
    r"(key|token|secret|password|passwd|cookie|credentials?|signature|authorization|\b(auth|pass|pwd|sig|code))s?\b",
    re.IGNORECASE,
)
_KEY_VARIABLE = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD)$")


def load_env_files(*folders: Path) -> None:
    """Adds `.env` to the environment, where the user's own code also looks. What is already set is kept."""
    for path in (folder / ".env" for folder in folders):
        if path.is_file():
            from dotenv import load_dotenv

            with open_text(path) as file:
                load_dotenv(stream=file)


def names_credential(name: str) -> bool:
    """Whether a variable, header or query parameter of this name holds a secret."""
    return bool(_CREDENTIAL.search(name.replace("_", "-")))


def ambient_keys() -> set[str]:
    """Keys in the environment, which the user's code or a library may use and then quote in an error."""
    values = (value.strip() for name, value in os.environ.items() if _KEY_VARIABLE.search(name))
    return {value for value in values if len(value) >= 2 * SHORTEST_SECRET}


class Mask:
    """Replaces secrets as they are, and as JSON or a URL would spell them."""

    def __init__(self, secrets: Iterable[str], shortest: int = SHORTEST_SECRET) -> None:
        forms = {
            form
            for secret in secrets
            if len(secret) >= shortest
            for escaped in [json.dumps(secret)[1:-1]]
            for form in (secret, escaped, escaped.replace("/", r"\/"), quote(secret, safe="", errors="replace"))
        }
        self.forms = sorted(forms, key=len, reverse=True)
        self._encoded = [json.dumps(form, ensure_ascii=False)[1:-1].encode(errors="replace") for form in forms]

    def finds(self, encoded_json: bytes) -> bool:
        return any(form in encoded_json for form in self._encoded)

    def __call__(self, value: Any) -> Any:
        """Text or JSON data without the secrets, and without lone surrogates, which no file can hold."""
        if isinstance(value, str):
            for form in self.forms:
                value = value.replace(form, MASK)
            return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        if isinstance(value, dict):
            return {self(key): self(item) for key, item in value.items()}
        return [self(item) for item in value] if isinstance(value, list | tuple) else value

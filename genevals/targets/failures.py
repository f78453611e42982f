"""How a request fails decides what happens next: try again, give up on the case, or give up on the target."""

from __future__ import annotations

from genevals.errors import InstrumentError


class Transient(InstrumentError):
    """The same request may succeed later. `wait` is the seconds that the server asked for."""

    def __init__(self, reason: str, code: str, wait: float | None = None) -> None:
        super().__init__(reason, code)
        self.wait = wait


class Fatal(InstrumentError):
    """No request to this target can succeed, as with a wrong key or an unknown model."""

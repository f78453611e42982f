"""Loads transformers models in this process, for the `huggingface` target and the checks that use local models."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any, NamedTuple

from genevals.model.errors import describe, missing_extra
from genevals.targets.calls.failures import Fatal

_LOADING = threading.Lock()  # transformers' lazy imports and weight loading are not safe across threads.


class LocalModel(NamedTuple):
    tokenizer: Any
    model: Any


def require_local(purpose: str) -> None:
    """For a validator: raises ValueError with the command that installs the extra, without importing it."""
    if not (find_spec("torch") and find_spec("transformers")):
        raise ValueError(missing_extra("local", purpose))


def load_model(
    name: str,
    auto_class: str | Callable[[Any], str],
    purpose: str,
    *,
    revision: str = "main",
    device: str = "cpu",
    offline: bool = False,
) -> LocalModel:
    """A model from the Hugging Face hub or a folder, ready for inference. Blocks for seconds; raises InstrumentError.

    `auto_class` is a name such as `AutoModel`, or picks one from the model's config. The model's own code is never run.
    """
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    with _LOADING:
        try:
            require_local(purpose)
        except ValueError as error:
            raise Fatal(str(error), "missing_extra") from None
        import transformers

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        options = {"revision": revision, "trust_remote_code": False, "local_files_only": offline}
        try:
            config = transformers.AutoConfig.from_pretrained(name, **options)
            kind = getattr(transformers, auto_class if isinstance(auto_class, str) else auto_class(config))
            model = kind.from_pretrained(name, config=config, **options)
            if device == "cpu":
                model = model.float()  # Half precision is several times slower on most processors.
            return LocalModel(transformers.AutoTokenizer.from_pretrained(name, **options), model.to(device).eval())
        except Exception as error:
            raise Fatal(f"cannot load the model {name}: {describe(error).splitlines()[0]}", "unknown_model") from error

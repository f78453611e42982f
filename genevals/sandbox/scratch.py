"""The one folder in which a job may write."""

import os
import secrets
import tempfile
from collections.abc import Mapping
from pathlib import Path


class Scratch:
    def __init__(self) -> None:
        # The outer folder keeps other users out, whatever a job does to the mode of its own.
        self.path = Path(tempfile.mkdtemp(prefix="genevals-")).resolve() / "scratch"
        self.path.mkdir()

    def fill(self, files: Mapping[str, str]) -> None:
        for name, text in files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_text(text, encoding="utf-8", errors="replace", newline="")

    def empty(self) -> None:
        """Deletes all that is in it. Unlike shutil.rmtree it copes with any depth and mode, by moving folders up."""
        self.path.chmod(0o700)
        folders = [self.path]
        while folders:
            folder = folders.pop()
            for entry in list(os.scandir(folder)):
                path = Path(entry)
                if entry.is_dir(follow_symlinks=False):
                    path.chmod(0o700)
                    folders.append(path.rename(self.path / secrets.token_hex(8)))
                else:
                    path.unlink()
            if folder is not self.path:
                folder.rmdir()
        os.utime(self.path)

    def remove(self) -> None:
        self.empty()
        self.path.rmdir()
        self.path.parent.rmdir()

"""The files of a table that comes in parts, and the warnings that each gives."""

import glob
import os
import re
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

Result = TypeVar("Result")


def parts_of(data: str, scheduler: str | None = None) -> list[str]:
    """The files of a folder or a glob in order, or the file for a scheduler; or else none."""
    is_glob = not os.path.exists(data) and re.search(r"[*?[]", data)
    if not (is_glob or scheduler or os.path.isdir(data)):
        return []
    pattern = data if is_glob else glob.escape(data)
    found = [
        name
        for depth in (pattern, os.path.join(pattern, "**"))
        for name in glob.glob(depth, recursive=True)
    ]
    files = {os.path.abspath(name) for name in found if _is_part(Path(name), Path(data))}
    if not files:
        raise ValueError(f"{data} holds no file: name a file, a folder or a glob that matches.")
    return sorted(sorted(files), key=_numbered)


def _is_part(path: Path, typed: Path) -> bool:
    """Writers of such folders leave empty files, and notes under names like _SUCCESS or _temporary.

    A broken link is an error, since its rows are missing.
    """
    private = any(name.startswith("_") and name not in typed.parts for name in path.parts)
    return not (private or path.is_dir()) and path.stat().st_size > 0


def _numbered(name: str) -> list[Any]:
    """Puts part.2 before part.10."""
    return [int(part) if k % 2 else part for k, part in enumerate(re.split(r"(\d+)", name))]


def heard(function: Callable[..., Result], *arguments: Any) -> tuple[Result, list[str]]:
    """A file's result and its warnings, which on a worker the user would never see."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        return function(*arguments), [str(warning.message) for warning in caught]


def retell(said: Mapping[str, list[str]]) -> None:
    """Each warning that the files gave, once, with the first file that gave it."""
    files: dict[str, list[str]] = {}
    for name, messages in said.items():
        for message in dict.fromkeys(messages):
            files.setdefault(message, []).append(name)
    for message, (first, *others) in files.items():
        more = f" and {len(others):,} more, each" if others else ""
        warnings.warn(f"{first}{more}: {message}", stacklevel=2)

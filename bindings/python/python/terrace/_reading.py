"""Modules from MLIR's text and from C."""

import os
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from terrace import _core
from terrace._context import Context, StrPath, read_file
from terrace._module import Module


def parse(text: str, context: Context | None = None, *, name: str = "<string>") -> Module:
    """Reads and verifies MLIR's text. Locations call it `name`. Without a context the module gets one of its own."""
    context = context or Context()
    return Module._of(_core.Storage.parse(context._environment, (name, text), [(name, text)]), context)


def load(
    path: StrPath,
    context: Context | None = None,
    *,
    include: Iterable[StrPath] = (),
    define: Mapping[str, object] | None = None,
) -> Module:
    """Reads a file of MLIR's text, or of C if its name ends in `.c` or `.i`.

    Each region of C between `#pragma scop` and `#pragma endscop` becomes a function, whose arguments are the variables
    that it uses. `include` and `define` are the preprocessor's `-I` and `-D`. A region that cannot be taken gives a
    warning, or an error if there is no other.
    """
    flags = _preprocessor_flags(include, define)
    if Path(path).suffix in (".c", ".i"):
        # A missing file is Python's error, not the compiler's.
        os.stat(path)
        return _read_c(Path(path), context, flags, [])
    if flags:
        raise ValueError("'include' and 'define' are for C")
    name, text = read_file(path)
    return parse(text, context, name=name)


def parse_c(
    text: str,
    context: Context | None = None,
    *,
    include: Iterable[StrPath] = (),
    define: Mapping[str, object] | None = None,
) -> Module:
    """Reads C from a string, as `load` does from a file."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "text.c")
        path.write_text(f'#line 1 "<string>"\n{text}\n', encoding="utf-8")
        return _read_c(path, context, _preprocessor_flags(include, define), [("<string>", text)])


def _preprocessor_flags(include: Iterable[StrPath], define: Mapping[str, object] | None) -> list[str]:
    folders = [include] if isinstance(include, str | os.PathLike) else include
    flags = [f"-I{Path(folder)}" for folder in folders]
    for name, value in (define or {}).items():
        flags.append(f"-D{name}" if value is None else f"-D{name}={int(value) if isinstance(value, bool) else value}")
    return flags


def _read_c(path: Path, context: Context | None, flags: list[str], sources: list[tuple[str, str]]) -> Module:
    context = context or Context()
    spelled = f"./{path}" if str(path).startswith(("-", "@")) else str(path)
    return Module._of(_core.Storage.read_c(context._environment, spelled, flags, sources), context)

"""Turning what people wrote into typed tables, and saying exactly what is wrong with it."""

import difflib
import os
import re
import reprlib
import tomllib
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

import msgspec

from edge.config.address import may_hold_password
from edge.errors import UserError

MAX_BYTES = 1 << 20  # 64 areas of 256 corners each take a third of this
MAX_KEY_PARTS = 32  # the parser's time and memory grow with the square of a dotted key's parts
MAX_NAME_BYTES, MAX_PATH_BYTES = 255, 4095  # Linux's limits
_KEY_PART = r"""\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
_LONG_KEY = re.compile(f"(?:{_KEY_PART}){{{MAX_KEY_PARTS}}}")
TOML_WORDS = {
    "`str | object`": "text in quotes or a table",
    "`object`": "a table",
    "`array`": "a list",
    "`str`": "text in quotes",
    "`float`": "a number",
    "`int`": "a whole number",
    "`bool`": "true or false",
}

T = TypeVar("T")


def read_toml(path: Path, *, missing_ok: bool = False) -> dict[str, Any]:
    text = ""
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_BYTES + 1)
        if len(text) > MAX_BYTES:
            raise UserError(f"{path} is larger than {MAX_BYTES >> 20} MB")
        if found := _LONG_KEY.search(text):
            line = text.count("\n", 0, found.start()) + 1
            raise UserError(f"{path}: the key on line {line} has over {MAX_KEY_PARTS} parts")
        table = tomllib.loads(text)
        _check_values(table, f"{path}: ")
        return table
    except OSError as error:
        if missing_ok and isinstance(error, FileNotFoundError | NotADirectoryError):
            return {}
        raise UserError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except RecursionError:
        raise UserError(f"{path} is nested too deeply") from None
    except ValueError as error:
        raise UserError(f"{path} is not valid TOML: {error}{_look_alike(text, error)}") from None


def _look_alike(text: str, error: ValueError) -> str:
    """Names the typographic space, quote or dash at the fault, as text that was pasted may have."""
    if place := re.search(r"at line (\d+), column (\d+)", str(error)):
        sign = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1]
        if not sign.isascii() and unicodedata.category(sign) in ("Zs", "Cf", "Pi", "Pf", "Pd"):
            return f", at a {unicodedata.name(sign).lower()}: type that part again"
    return ""


def _check_values(value: Any, where: str) -> None:
    """Refuse what the parser lets through, but the system cannot take or Python cannot print."""
    if isinstance(value, dict):
        for key, item in value.items():
            if re.search(r"[\0-\x1f]", key):
                raise UserError(f"{where}{reprlib.repr(key)}: a key holds a control character")
            _check_values(item, f"{where}{key[:80]}.")
    elif isinstance(value, list):
        for item in value:
            _check_values(item, where)
    elif isinstance(value, int) and value.bit_length() > 63:
        raise UserError(f"{where[:-1]}: the number is too large")
    elif isinstance(value, str) and "\0" in value:
        raise UserError(f"{where[:-1]}: the text holds a NUL character")


def expanded(name: str | Path) -> Path:
    """The path with `~` expanded. Raises ValueError if the system could not open it."""
    try:
        path = Path(name).expanduser()
    except RuntimeError:
        raise ValueError(f"there is no home folder for {Path(name).parts[0][:80]}") from None
    raw = os.fsencode(path)
    if len(raw) > MAX_PATH_BYTES or max(map(len, raw.split(b"/"))) > MAX_NAME_BYTES:
        raise ValueError("the file's name is too long")
    return path


def convert(value: Any, kind: type[T], folder: Path, where: str = "") -> T:
    """`value` as a `kind`, with paths taken from `folder`. UserError names the faulty key."""

    def path(_: type, text: Any) -> Path:
        if not isinstance(text, str):
            raise TypeError("Expected a file's name in quotes")
        return folder / expanded(text)

    try:
        return msgspec.convert(value, kind, dec_hook=path)
    except msgspec.ValidationError as error:
        problem = str(error)
    bare = _bare(kind, value)
    for part, part_kind, part_where in _parts(value, bare, where):
        convert(part, part_kind, folder, part_where)  # raises, if the fault lies deeper
    if get_origin(bare) is Literal:
        problem = _suggestion(str(value), get_args(bare))
    problem = problem.replace(" | null", "").replace("Object missing required field", "needs")
    for word, plain in TOML_WORDS.items():
        problem = problem.replace(word, plain)
    secret = isinstance(value, dict) or where.endswith("password") or may_hold_password(repr(value))
    shown = where if secret else f"{where} = {reprlib.repr(value)}"
    raise UserError(f"{shown}: {problem[0].lower()}{problem[1:]}".removeprefix(": "))


def _bare(kind: Any, value: Any) -> Any:
    """Without its bounds and its `| None`. Of `str | Table`, the one that `value` is meant as."""
    while get_origin(kind) in (Annotated, Union, UnionType):
        first, second, *_ = get_args(kind)
        table = isinstance(value, dict) and isinstance(second, msgspec.StructMeta)
        kind = second if table else first
    return kind


def _parts(value: Any, kind: Any, where: str) -> Iterator[tuple[Any, Any, str]]:
    """What a table or a list holds: each value, with its type and its key."""
    inside = f"{where}." if where else ""
    arguments = get_args(kind)
    if isinstance(value, list) and arguments[1:] == (...,):
        for number, item in enumerate(value, 1):
            yield item, arguments[0], f"{where}[{number}]"
    elif isinstance(value, dict) and get_origin(kind) is dict:
        for key, item in value.items():
            if get_origin(arguments[0]) is Literal:
                _require_known(key, get_args(arguments[0]), inside)
            yield item, arguments[1], inside + key
    elif isinstance(value, dict) and isinstance(kind, type) and issubclass(kind, msgspec.Struct):
        fields = {field.name: field.type for field in msgspec.structs.fields(kind)}
        for key, item in value.items():
            _require_known(key, fields, inside)
            yield item, fields[key], inside + key


def _require_known(key: str, known: Iterable[str], inside: str) -> None:
    if key not in known:
        raise UserError(f"unknown key {inside}{key[:80]}; {_suggestion(key[:80], known)}")


def _suggestion(word: str, known: Iterable[str]) -> str:
    nearest = difflib.get_close_matches(word.lower(), list(known), n=1)
    return f"did you mean {nearest[0]}?" if nearest else f"choose from {', '.join(known)}"

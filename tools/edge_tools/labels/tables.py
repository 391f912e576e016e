"""Reading CSV files as people and spreadsheets write them."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from edge.errors import UserError

MAX_BYTES = 64 << 20  # a box for every frame of about twelve hours
MAX_TITLE_LINES = 20
MIN_COLUMNS = 3  # a clip and two times
MAX_TIME_LENGTH = 40  # characters
SEPARATORS = ",;\t|"
NUMBER = r"(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d{1,2})?"
GROUPED = re.compile(r"(\d{1,3})([,.])(\d{3})((?!\2)[.,]\d+)")  # 1,083.5 or 1.083,5
AMBIGUOUS = re.compile(r"[1-9]\d{0,2}([,.])\d{3}")
TIME = re.compile(rf"(?:(?:(\d+):)?(\d+):)?({NUMBER}) ?(?:s|secs?|seconds?)?", re.IGNORECASE)


@dataclass(frozen=True)
class Row:
    where: str  # the file and the line
    cells: dict[str, str]  # by the column's name in lower case
    thousands: str  # the marks that may group digits in this file, so that 1,260 is ambiguous

    def fault(self, cause: str) -> UserError:
        return UserError(f"{self.where}: {cause}")

    def text(self, column: str) -> str:
        return self.cells.get(column, "")

    def seconds(self, column: str) -> float:
        text = self._digits(column)
        if (either := AMBIGUOUS.fullmatch(text)) and either[1] in self.thousands:
            raise self.fault(f"{column} {text!r} is ambiguous: write a time as 1260 or 21:00")
        plain = re.sub(r"(?<=\d)[' ](?=\d{3}\b)", "", text)
        if grouped := GROUPED.fullmatch(plain):
            plain = grouped[1] + grouped[3] + grouped[4]
        parts = TIME.fullmatch(plain) if len(text) < MAX_TIME_LENGTH else None
        if not parts or (parts[2] and _number(parts[3]) >= 60):
            raise self.fault(f"{column} is {text!r}: write a time as 83.5 or 1:23.5")
        return round(int(parts[1] or 0) * 3600 + int(parts[2] or 0) * 60 + _number(parts[3]), 6)

    def fraction(self, column: str) -> float:
        text = self._digits(column)
        if not re.fullmatch(NUMBER, text, re.IGNORECASE) or _number(text) > 1:
            raise self.fault(f"{column} is {text!r}: write a fraction of the picture, 0 to 1")
        return _number(text)

    def _digits(self, column: str) -> str:
        return unicodedata.normalize("NFKC", self.text(column))  # full-width digits, hard spaces


def read_rows(path: Path, columns: Sequence[str]) -> list[Row]:
    """The rows under the header that has these columns, bar empty ones and `#` comments."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise UserError(f"{path} is larger than {MAX_BYTES >> 20} MB")
        lines = path.read_text(encoding="utf-8-sig", errors="replace").split("\n")
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from None
    above, separator, names = _header(path, lines, columns)
    thousands = _thousands_marks("\n".join(lines[above:]), separator)
    rows: list[Row] = []
    for where, cells in _records(path, lines, above, separator):
        if not any(cells) or cells[0].startswith("#") or _names(cells) == names:
            continue
        if not rows and not cells[0] and not re.search(r"\d", "".join(cells)):
            continue  # units under the headings
        rows.append(Row(where, dict(zip(names, cells, strict=False)), thousands))
        if any(cells[len(names) :]):
            raise rows[-1].fault(f"there are more values than the {len(names)} columns")
    return rows


def _records(
    path: Path, lines: list[str], above: int, separator: str
) -> Iterator[tuple[str, list[str]]]:
    """The place and the cells of each record after line number `above`.

    A quoted note may run over several lines, but not over one that looks like a row. The csv
    module's strict mode would miss that, and would refuse a harmless space after a quote.
    """
    last_row = separator.join("0" * MIN_COLUMNS)  # so that a quote left open always takes in a row
    fed = (f"{line}\n" for line in [*lines[above:], last_row])
    reader = csv.reader(fed, delimiter=separator, skipinitialspace=True)
    while (number := above + reader.line_num + 1) <= len(lines):
        where = f"{path}, line {number}"
        try:
            cells = next(reader)
        except csv.Error:
            raise UserError(f"{where}: a quote is not closed, or a value is too long") from None
        if any(_is_row(line, separator) for cell in cells for line in cell.split("\n")[1:]):
            raise UserError(f"{where}: a quote is not closed")
        yield where, [cell.strip() for cell in cells]


def _is_row(line: str, separator: str) -> bool:
    cells = line.split(separator)
    times = sum(bool(TIME.fullmatch(cell.strip(' "')[:MAX_TIME_LENGTH])) for cell in cells)
    return len(cells) >= MIN_COLUMNS and times >= 2


def _header(path: Path, lines: list[str], columns: Sequence[str]) -> tuple[int, str, list[str]]:
    """The header's line number, its separator and its names.

    Its separator is the one that gives these columns. `csv.Sniffer` fails on title rows and on
    rows that leave out the last columns.
    """
    for number, line in enumerate(lines[:MAX_TITLE_LINES], 1):
        for separator in SEPARATORS:
            start = [line[: csv.field_size_limit()]]
            names = _names(next(csv.reader(start, delimiter=separator, skipinitialspace=True)))
            if set(columns) <= set(names):
                if twice := [name for name, times in Counter(names).items() if name and times > 1]:
                    raise UserError(f"{path}, line {number}: two columns are named {twice[0]}")
                return number, separator, names
    raise UserError(f"{path} needs to be CSV in UTF-8 with a header row of {','.join(columns)}")


def _thousands_marks(text: str, separator: str) -> str:
    """The comma if it separates values; otherwise each mark whose opposite is a decimal mark."""
    if separator == ",":
        return ","
    edge = f"[\n{separator}]"
    decimals = re.findall(rf"(?<={edge}) ?\d[\d:.,]{{0,20}}([.,])\d\d?(?={edge}|$)", text)
    return "".join({",": ".", ".": ","}[mark] for mark in set(decimals))


def _names(cells: list[str]) -> list[str]:
    """Headings without their case or units: `Start (s)` is `start`."""
    return [cell.partition("(")[0].strip().casefold() for cell in cells]


def _number(text: str) -> float:
    return float(text.replace(",", "."))


def as_text(cell: str) -> str:
    """`cell`, marked so that a spreadsheet will not run it as a formula."""
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell

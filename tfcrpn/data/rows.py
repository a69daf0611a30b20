"""Text files with a row of numbers for each label, as editors and spreadsheets save them."""

import re
from collections.abc import Callable, Iterator
from itertools import dropwhile, islice
from pathlib import Path

from tfcrpn.data.files import read_lines, read_rows

NUMBER = r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
GAP = r"(?:\s*,\s*|\s+)"


def plain(row: str) -> str:
    """Undoes what spreadsheets do: quotes round numbers, semicolons, and empty last columns."""
    if row.startswith('"'):
        row = row.replace('"', "")
    # Beside semicolons, a comma between digits may be a decimal point.
    if re.match(rf"{NUMBER};", row) and not re.search(r"\d,\d", row):
        row = row.replace(";", ",")
    return row.rstrip(", \t")


def split_numbers(row: str) -> tuple[list[float], str]:
    """The numbers that a row starts with, and the rest of it."""
    start = re.match(rf"(?:{NUMBER}(?:{GAP}|$))*", row)
    numbers = start[0] if start else ""
    return [*map(float, re.findall(NUMBER, numbers))], row[len(numbers) :]


def _is_title(row: str) -> bool:
    """A heading, or the columns' names. Not if they name a width, which no format here has."""
    numbers = sum(bool(re.fullmatch(NUMBER, field)) for field in re.split(r"[\s,;]+", row))
    return numbers < 4 and not re.match(rf"{NUMBER}|.*\b(w|width)\b", row, re.IGNORECASE)


def first_rows(path: Path) -> list[str]:
    """Enough of a file to tell its format by, whatever its encoding."""
    rows = (line.decode("utf-8-sig", "replace").strip() for line in read_lines(path))
    return list(islice((row for row in rows if row.strip(",;\t")), 100))


def without_titles(rows: list[str]) -> list[str]:
    return list(dropwhile(_is_title, map(plain, rows)))


def read_table[T](path: Path, parse: Callable[[str], T]) -> Iterator[T]:
    """Parses each row below the titles. A file of nothing but titles is not a table."""
    rows = first_rows(path)
    titles = len(rows) - len(without_titles(rows) or rows)
    return read_rows(path, lambda row: parse(plain(row)), skip=titles)

"""The one reader and writer of text tables: Kaldi's key-first files, and CSV or TSV with a header."""

import csv
import functools
import itertools
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from phonolid.base.errors import PhonolidError, refuse
from phonolid.base.files import replacing

LONGEST_LINE = 1_000_000
HEADER_SEARCH_LINES = 20
DELIMITERS = "\t,;|"
Headed = tuple[list[str], Iterator[tuple[int, list[str]]]]
_INVISIBLE = "\ufeff\u200b\x1a"  # byte-order marks also turn up inside files that were concatenated


def read_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Every line with its number, without its line end."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            for number, line in enumerate(iter(functools.partial(file.readline, LONGEST_LINE + 1), ""), start=1):
                if len(line) > LONGEST_LINE:
                    raise PhonolidError(
                        f"{path}:{number}: the line is over {LONGEST_LINE:,} characters. Is it a table?"
                    )
                if "\0" in line:
                    raise UnicodeError
                yield number, line.rstrip("\n").strip(_INVISIBLE)
    except UnicodeError:
        raise PhonolidError(f"{path}: this is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise PhonolidError(f"{path}: {error.strerror}. Check the path.") from None


def read_records(path: Path) -> Iterator[tuple[int, str, str]]:
    """Line number, key and the rest of each line that is not blank."""
    for number, line in read_lines(path):
        if fields := line.split(None, 1):
            yield number, fields[0], fields[1].rstrip() if len(fields) > 1 else ""


def read_keyed(path: Path, problems: list[str]) -> dict[str, tuple[int, str]]:
    """Line number and value by key. Duplicate keys are added to `problems`."""
    table: dict[str, tuple[int, str]] = {}
    for number, key, value in read_records(path):
        key = canonical(key)
        if key in table:
            problems.append(f"{path}:{number}: '{key}' is already on line {table[key][0]}. Keep one of them.")
        else:
            table[key] = number, value
    return table


def canonical(name: str) -> str:
    """One spelling for names that look the same, since some systems store accents as separate characters."""
    return name if name.isascii() else unicodedata.normalize("NFC", name)


def column_name(cell: str) -> str:
    return re.sub(r"[\s_-]+", "", cell).casefold()


def read_headed(
    path: Path, is_header: Callable[[list[str]], bool], expected: str, delimiters: str = DELIMITERS
) -> Headed:
    """The header and numbered rows of a delimited table, with cells trimmed."""
    if not (table := find_header(path, read_lines(path), is_header, delimiters)):
        raise PhonolidError(f"{path}: found no header line. It needs {expected}.")
    return table


def find_header(
    path: Path, lines: Iterator[tuple[int, str]], is_header: Callable[[list[str]], bool], delimiters: str = DELIMITERS
) -> Headed | None:
    """The header is the first line that `is_header` accepts, so titles are passed over. It fixes the delimiter."""
    for number, line in itertools.islice(lines, HEADER_SEARCH_LINES):
        for delimiter in delimiters:
            _, header = next(_split_rows(path, iter([(number, line)]), delimiter, strict=False), (0, []))
            while header and not header[-1]:
                header.pop()
            if header and is_header(header):
                return header, _checked(path, header, _split_rows(path, lines, delimiter, strict=True))
    return None


def _split_rows(
    path: Path, lines: Iterator[tuple[int, str]], delimiter: str, strict: bool
) -> Iterator[tuple[int, list[str]]]:
    for number, line in lines:
        if '"' not in line:
            cells = line.split(None if delimiter == " " else delimiter)
        elif delimiter == "\t":
            # Corpora put bare quotation marks in TSV cells, so only a cell that is properly quoted is unquoted.
            cells = [_unquoted(cell.strip()) for cell in line.split("\t")]
        else:
            continued = itertools.chain([line], (text for _, text in lines) if strict else ())
            trimmed = (text.rstrip() + "\n" for text in continued)
            try:
                cells = next(csv.reader(trimmed, delimiter=delimiter, skipinitialspace=True, strict=strict))
            except csv.Error as error:
                raise PhonolidError(f"{path}:{number}: {error}. Check the quotation marks.") from None
        cells = list(map(str.strip, cells))
        if any(cells):
            yield number, cells


def _unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if re.fullmatch(r'"([^"]|"")*"', cell) else cell


def _checked(path: Path, header: list[str], rows: Iterator[tuple[int, list[str]]]) -> Iterator[tuple[int, list[str]]]:
    problems = []
    width = len(header)
    for number, cells in rows:
        if len(cells) != width:
            if any(cells[width:]):
                problems.append(
                    f"{path}:{number}: {len(cells)} cells under {width} headings. Quote or remove the extra."
                )
                continue
            cells = (cells + [""] * width)[:width]
        if cells != header:  # tables that were joined repeat their header
            yield number, cells
    refuse(problems)


def read_columns(path: Path, required: Sequence[str]) -> Iterator[tuple[int, dict[str, str]]]:
    """Numbered rows of a CSV or TSV table, by `column_name`."""
    needed = set(map(column_name, required))
    header, rows = read_headed(
        path, lambda cells: needed <= set(map(column_name, cells)), f"the columns {', '.join(required)}"
    )
    names = [column_name(cell) for cell in header]
    refuse([f"{path}: two columns are named '{name}'. Keep one." for name in sorted(needed) if names.count(name) > 1])
    return ((number, dict(zip(names, cells, strict=True))) for number, cells in rows)


def tsv_line(cells: Iterable[object]) -> str:
    """One line in which text stays text: a spreadsheet neither splits it nor takes it for a formula."""

    def shown(cell: object) -> str:
        if isinstance(cell, float):
            return f"{cell:.6g}"
        if not isinstance(cell, str):
            return "" if cell is None else str(cell)
        text = re.sub(r"[\x00-\x1f\x7f\x85\u2028\u2029]", " ", cell)
        return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@", '"')) and text != "-" else text

    return "\t".join(map(shown, cells))


def unguarded(cell: str) -> str:
    """The text that `tsv_line` was given."""
    return cell[1:] if cell.startswith(("'=", "'+", "'-", "'@", "'\"")) else cell


def write_tsv(path: Path, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", errors="backslashreplace") as file:
        file.writelines(f"{tsv_line(row)}\n" for row in itertools.chain([header], rows))

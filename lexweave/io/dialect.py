"""The syntax of a delimited text file, and what a reader expects of one."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from lexweave.io.spark_layout import PartitionValues

#: The delimiter that stands for any run of spaces and tabs.
SPACES = " "
#: Many writers of tables with these delimiters never quote.
UNQUOTED_DELIMITERS = ("\t", "|")
#: A spreadsheet writes these for a failed formula. A line that starts with one is not a comment.
ERROR_VALUES = ("#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!")
_NUMBER = re.compile(r"[-+]?((\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?|nan|inf(inity)?)", re.IGNORECASE)


@dataclass(frozen=True)
class Dialect:
    """How to parse one file of delimited text."""

    delimiter: str
    #: The number of stored columns.
    column_count: int
    #: Lower-case column names; empty without a header.
    names: tuple[str, ...]
    #: The number of title and header lines before the data.
    skipped_line_count: int
    #: The characters that start a comment line.
    comments: str = ""
    #: Whether a field may be enclosed in double quotes.
    quoted: bool = True
    #: Whether a row may start with a comment character too, as a hashtag does. A comment then has
    #: a space or another such character after its first, or a different number of columns.
    has_marked_rows: bool = False
    #: The partition columns, which follow the stored ones.
    partition_values: PartitionValues = ()
    #: The value of `--quoting`.
    quoting: str = "auto"
    #: The index and text of each line that is skipped and that a job reports.
    skipped_lines: tuple[tuple[int, str], ...] = ()
    #: Whether the last column holds the rest of the line, including any delimiters.
    has_open_last_column: bool = False
    #: The column names as they are written; empty without a header.
    header: tuple[str, ...] = field(default=(), compare=False)

    @property
    def may_be_unquoted(self) -> bool:
        """Whether a quote at the start of a field may be text that no later quote closes."""
        return self.quoting == "auto" and self.delimiter in UNQUOTED_DELIMITERS

    @property
    def column_names(self) -> tuple[str, ...]:
        """The header's names, or "1", "2", ... without one, then the partition columns."""
        numbers = tuple(str(index + 1) for index in range(self.column_count))
        partition_names = tuple(name.lower() for name, _ in self.partition_values)
        return (*self.names, *numbers[len(self.names) :], *partition_names)

    def find_column(self, *candidates: str) -> int | None:
        """Return the index of the first of `candidates` that is a name or a 1-based number."""
        column_names = self.column_names
        for candidate in candidates:
            if candidate.lower() in column_names:
                return column_names.index(candidate.lower())
            if candidate.isdecimal() and 1 <= int(candidate) <= self.column_count:
                return int(candidate) - 1
        return None


@dataclass(frozen=True)
class TableSpec:
    """What a reader expects of delimited text. It guides the detection of the dialect."""

    #: Column names that identify a header, in lower case.
    known_names: Collection[str] = ()
    min_columns: int = 1
    #: The characters that start a comment line.
    comments: str = ""
    #: The candidate delimiters. The earlier one wins a tie.
    delimiters: Sequence[str] = ("\t", ";", "|", ",", SPACES)


def is_number(text: str) -> bool:
    """Return whether `text` is a number, with a decimal point or a decimal comma."""
    return bool(_NUMBER.fullmatch(text))

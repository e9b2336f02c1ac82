"""The options that say how to parse an input file."""

from dataclasses import dataclass

from lexweave.errors import InputError

INPUT_FORMATS = ("auto", "text", "wiki", "jsonl", "csv", "tsv", "parquet")
QUOTING_STYLES = ("auto", "double", "backslash", "none")
_DELIMITER_ALIASES = {"\\t": "\t", "tab": "\t", "space": " ", "spaces": " ", "whitespace": " "}


@dataclass(frozen=True)
class ReadOptions:
    input_format: str = "auto"
    #: One ASCII character. A space stands for any run of spaces and tabs.
    delimiter: str | None = None
    skip_rows: int = 0
    quoting: str = "auto"

    def __post_init__(self) -> None:
        if self.delimiter is None:
            return
        delimiter = _DELIMITER_ALIASES.get(self.delimiter.lower(), self.delimiter)
        if set(delimiter) == {" "}:
            delimiter = " "
        if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n\0':
            raise InputError(
                f"--delimiter is {self.delimiter!r}; expected `tab`, `space`, or one ASCII "
                "character other than a quote or a line break."
            )
        object.__setattr__(self, "delimiter", delimiter)

    def refuse_table_options(self, file: object, format_name: str) -> None:
        """Raise if an option of delimited tables is set for `file`, which is `format_name`."""
        is_set_by_flag = {
            "--delimiter": self.delimiter is not None,
            "--skip-rows": self.skip_rows > 0,
            "--quoting": self.quoting != "auto",
        }
        for flag, is_set in is_set_by_flag.items():
            if is_set:
                raise InputError(
                    f"{file}: is read as {format_name}, and {flag} applies only to delimited "
                    f"tables. Omit {flag}, or set --input-format."
                )


DEFAULT_READ_OPTIONS = ReadOptions()

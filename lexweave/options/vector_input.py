"""The options that say how to read VECTORS. `lexweave --help` imports this module."""

from dataclasses import dataclass

from lexweave.embeddings.formats.read_options import TABLE_FORMATS, VECTOR_FORMATS, ColumnSelection
from lexweave.errors import InputError
from lexweave.job.option_spec import Options, option


@dataclass(frozen=True, kw_only=True)
class VectorInputOptions(Options):
    """The options of every command whose main input is VECTORS."""

    input_format: str = option(
        "auto", "format of VECTORS", choices=("auto", *VECTOR_FORMATS, *TABLE_FORMATS)
    )
    id_column: str | None = option(
        None, "in a table of points, the column of keys: a name, or a number from 1", "COLUMN"
    )
    columns: tuple[str, ...] = option(
        (),
        "in a table of points, the coordinates: names, numbers from 1 or ranges, as in x,y or 2-5 "
        "(default: all other columns)",
        "COLUMN",
        repeats=True,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.column_selection and self.input_format in VECTOR_FORMATS:
            raise InputError(
                f"--id-column and --columns apply to tables, not to --input-format "
                f"{self.input_format}."
            )

    @property
    def column_selection(self) -> ColumnSelection:
        return ColumnSelection(self.id_column, self.columns)

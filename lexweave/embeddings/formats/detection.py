"""Detect the format of a vector file, and check that the read options apply to it."""

from lexweave.embeddings.formats import npy, word2vec_binary, word2vec_text
from lexweave.embeddings.formats.read_options import (
    TEXT_TABLE_FORMATS,
    VECTOR_FORMATS,
    ColumnSelection,
    get_selection,
)
from lexweave.errors import InputError
from lexweave.io.paths import InputFile


def detect_vector_format(file: InputFile, encoding: str, header: bool | None) -> str:
    """Return a value of `--input-format`, in which "text" stands for any text table."""
    format_name = _sniff_format(file, encoding, header) if file.format == "auto" else file.format
    if format_name in TEXT_TABLE_FORMATS:
        return "text"
    if format_name not in ("parquet", *VECTOR_FORMATS):
        raise InputError(
            f"{file}: has the format {format_name}; expected Parquet, word2vec, GloVe, .npy or a "
            "text table. If it is one of these, pass --input-format."
        )
    _check_read_options(file, format_name)
    return format_name


def _get_required_selection(file: InputFile) -> ColumnSelection:
    selection = get_selection(file.read_options)
    return ColumnSelection() if selection.is_optional else selection


def _sniff_format(file: InputFile, encoding: str, header: bool | None) -> str:
    if npy.is_npy(file):
        return "npy"
    if word2vec_binary.is_binary(file):
        return "word2vec-binary"
    has_dialect = file.read_options.delimiter is not None or file.read_options.quoting != "auto"
    if has_dialect or _get_required_selection(file):
        return "text"
    if layout := word2vec_text.detect_line_layout(file, encoding, header):
        return "glove" if layout.declared_count is None else "word2vec"
    return "text"


def _check_read_options(file: InputFile, format_name: str) -> None:
    read_options, selection = file.read_options, _get_required_selection(file)
    has_lines = format_name in ("word2vec", "glove")
    is_inapplicable_by_flag = {
        "--delimiter": read_options.delimiter not in (None, " " if has_lines else None),
        "--quoting": read_options.quoting not in ("auto", "none" if has_lines else "auto"),
        "--skip-rows": read_options.skip_rows > 0 and not has_lines,
        "--id-column": selection.id_column and format_name != "parquet",
        "--columns": selection.columns and format_name != "parquet",
    }
    for flag, is_inapplicable in is_inapplicable_by_flag.items():
        if is_inapplicable:
            raise InputError(
                f"{file}: has the format {format_name}, to which {flag} does not apply."
            )

"""The settings that the readers of all sequence formats share."""

from dataclasses import dataclass
from typing import Literal

from lexweave.errors import InputError
from lexweave.io.paths import InputFile
from lexweave.tagging.formats.raw_text import TextTokenizer


@dataclass(frozen=True)
class SequenceReaderConfig:
    encoding: str = "utf-8"
    label_column: str | None = None
    unknown_label: str = ""
    #: The number of feature columns after the token. None takes all that precede the label.
    column_count: int | None = None
    #: The columns of CoNLL-U to read as fields too.
    parse_columns: tuple[str, ...] = ()
    token_column: str | None = None
    text_column: str = "text"
    #: None takes the first of `DOCUMENT_KEYS`.
    id_column: str | None = None
    label_names: tuple[str, ...] = ()
    header: bool | None = None
    #: `tag` needs ids and no labels. `evaluate` reads spans as segments, without tokenizing.
    purpose: Literal["train", "tag", "evaluate"] = "train"
    #: Whether a text file of no declared format is in CRFsuite's.
    expects_crfsuite: bool = False
    #: Whether a leading column that numbers the tokens is recognized.
    skips_index: bool = True
    tokenizer: TextTokenizer = TextTokenizer()

    def check_no_feature_columns(self, file: InputFile) -> None:
        """Raise an error if columns after the token are needed, which JSON and Parquet lack."""
        if self.column_count:
            raise InputError(
                f"{file}: the model needs columns after the token, as in a CoNLL file."
            )

"""A trained relation extractor, and its section of the manifest."""

from typing import Any, NamedTuple

from lexweave.linear_model.weights import LinearModel
from lexweave.relations.calibration import Calibration
from lexweave.tagging.features.word_features import WordFeatures

WORD_FEATURES_TABLE = "word_features"


class ExtractorConfig(NamedTuple):
    """What prediction must know about training."""

    algorithm: str
    relations: list[str]
    calibration: Calibration | None
    #: The fraction of the unrelated pairs that training sampled.
    negative_fraction: float
    has_word_features: bool
    parser: str | None
    held_out_fraction: float
    seed: int

    @classmethod
    def from_manifest(cls, section: dict[str, Any]) -> "ExtractorConfig":
        calibration = section.get("calibration")
        return cls(
            algorithm=section["algorithm"],
            relations=section["relations"],
            calibration=Calibration.from_manifest(calibration) if calibration else None,
            negative_fraction=section["negative_share"],
            has_word_features=WORD_FEATURES_TABLE in section["tables"],
            parser=section["parser"],
            held_out_fraction=section["hold_out"],
            seed=section["seed"],
        )

    def to_manifest(self) -> dict[str, Any]:
        section = {"calibration": self.calibration.to_manifest()} if self.calibration else {}
        return section | {
            "algorithm": self.algorithm,
            "relations": self.relations,
            "negative_share": self.negative_fraction,
            "tables": [WORD_FEATURES_TABLE] if self.has_word_features else [],
            "parser": self.parser,
            "hold_out": self.held_out_fraction,
            "seed": self.seed,
        }


class RelationExtractor(NamedTuple):
    config: ExtractorConfig
    classifier: LinearModel
    word_features: WordFeatures | None

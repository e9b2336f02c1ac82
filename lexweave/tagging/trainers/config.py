"""The settings of tagger training. The options import this module, so it imports no NumPy."""

from dataclasses import dataclass, fields
from typing import Self

from lexweave.errors import InputError

#: Each algorithm's solvers. The first is its default.
SOLVERS = {
    "crf": ("lbfgs",),
    "crf-sgd": ("online",),
    "perceptron": ("online",),
    "ssvm": ("online", "cutting-plane"),
    "hmm": ("counts",),
    "memm": ("lbfgs", "online"),
    "naive-bayes": ("counts",),
    "maxent": ("lbfgs", "iterative-scaling"),
    "semi-crf": ("lbfgs",),
    "skip-crf": ("lbfgs",),
    "searn": ("online",),
    "laso": ("online",),
}


@dataclass(frozen=True, kw_only=True)
class TrainingConfig:
    """Each field is the option of `train` with that name. None selects the algorithm's default."""

    algorithm: str = "crf"
    solver: str | None = None
    iterations: int | None = None
    tolerance: float | None = None
    l1: float = 0.0
    l2: float | None = None
    rate: float | None = None
    miss_cost: float | None = None
    rescaling: str = "margin"
    beam: int = 4
    max_length: int = 12
    scheme: str = "auto"
    states: str = "frequent"
    transitions: str = "all"
    min_count: float = 0.0

    def __post_init__(self) -> None:
        solver = self.get_solver()
        if solver not in SOLVERS[self.algorithm]:
            raise InputError(f"--algorithm {self.algorithm} has no --solver {solver}.")
        if self.l1 and solver not in ("lbfgs", "online"):
            raise InputError(f"--l1 needs the solver lbfgs or online, not {solver}.")
        if self.l2 == 0 and solver == "cutting-plane":
            raise InputError("--solver cutting-plane needs an --l2 above 0.")
        if self.algorithm == "semi-crf" and self.scheme not in ("auto", "bioes"):
            raise InputError("semi-crf learns whole entities. Leave out --scheme.")

    @classmethod
    def from_attributes(cls, source: object) -> Self:
        """Copy each field from the attribute of `source` with the same name."""
        return cls(**{field.name: getattr(source, field.name) for field in fields(cls)})

    def get_solver(self) -> str:
        return self.solver or SOLVERS[self.algorithm][0]

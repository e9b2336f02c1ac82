"""Report a job's progress: messages through `logging`, and bars if stderr is a terminal."""

import logging
import sys
from collections.abc import Callable, Iterable, Iterator

logger = logging.getLogger("lexweave")


class Progress:
    def __init__(self, quiet: bool = False) -> None:
        self._quiet = quiet
        #: Called with the name of each phase that begins, to show it in Spark's UI.
        self.phase_listener: Callable[[str], None] | None = None
        self._phase = ""

    def log(self, message: str) -> None:
        """Log routine progress, at level INFO."""
        if not self._quiet:
            logger.info("%s", message)

    def warn(self, message: str) -> None:
        """Log at level WARNING, which Python shows even if logging is not configured."""
        if not self._quiet:
            logger.warning("%s", message)

    def warn_always(self, message: str) -> None:
        """Like `warn`, but also with `quiet`: for a fallback that makes a job much slower."""
        logger.warning("%s", message)

    def enter_phase(self, phase: str) -> None:
        if self.phase_listener and phase != self._phase:
            self._phase = phase
            self.phase_listener(phase)

    def track[Item](self, items: Iterable[Item], label: str) -> Iterator[Item]:
        """Yield `items`, under a progress bar on a terminal."""
        if not self._quiet and sys.stderr.isatty():
            from tqdm import tqdm

            items = tqdm(items, desc=label, leave=False, file=sys.stderr, delay=0.2)
        yield from items

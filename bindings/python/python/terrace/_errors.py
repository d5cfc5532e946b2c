"""Exceptions and warnings."""

import inspect
import warnings


class Error(Exception):
    """Bad input or a failed run. Its text is what the `terrace` command would say."""

    __module__ = "terrace"


class StaleHandleError(Error):
    """An op, block or value was used after it was erased, or after the end of its time."""

    __module__ = "terrace"


class IllegalScheduleError(Error):
    """A schedule breaks a dependence, or leaves out an instance."""

    __module__ = "terrace"

    def __init__(self, message: str, witness: str) -> None:
        super().__init__(message, witness)
        #: Two instances that would run in the wrong order, the cell that they share, and the step that is to blame.
        self.witness = witness

    def __str__(self) -> str:
        return str(self.args[0])


class CompilerWarning(UserWarning):
    """The work went on, but probably not as it was meant to."""

    __module__ = "terrace"


def warn(message: str) -> None:
    """Warns at the nearest caller outside this package."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, CompilerWarning, stacklevel=level)

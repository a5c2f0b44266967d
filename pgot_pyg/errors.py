"""The one kind of error that a user can put right."""

from importlib import import_module
from types import ModuleType


class InputError(ValueError):
    """Bad input. The message names the file, the cause and the remedy; the command line prints it alone."""


def one_line(error: object) -> str:
    """A library's message, fit to stand inside ours."""
    return " ".join(str(error).split())[:300].rstrip(".") or type(error).__name__


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional library, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(f"{module} is not installed. In the checkout, run: pip install '.[{extra}]'") from error

"""Runs a reader that damaged files can crash in a child process."""

import faulthandler
import multiprocessing
import os
import warnings
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

from pgot_pyg.errors import InputError


def isolated(function: Callable[..., Any], *arguments: Any, seconds: float) -> Any:
    """``function(*arguments)``, with a crash or a hang raised as an error. Without ``fork`` it is a plain call."""
    if "fork" not in multiprocessing.get_all_start_methods() or multiprocessing.current_process().daemon:
        return function(*arguments)
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=_answer, args=(sender, function, arguments), daemon=True)
    with receiver:
        with sender, warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            child.start()
        try:
            answer = receiver.recv() if receiver.poll(seconds) else ValueError("the reader does not come to an end")
        except EOFError:
            answer = ValueError("the reader crashed on it")
        finally:
            child.kill()
            child.join()
    if isinstance(answer, Exception):
        raise answer
    return answer


def _answer(sender: Connection, function: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
    faulthandler.disable()
    silence = os.open(os.devnull, os.O_WRONLY)
    for stream in (1, 2):
        os.dup2(silence, stream)
    try:
        sender.send(function(*arguments))
    except Exception as error:
        sender.send(error if isinstance(error, InputError) else ValueError(str(error) or type(error).__name__))

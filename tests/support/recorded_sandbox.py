"""Run each sandboxed program for real once. When just the same run comes again, replay it.

A sandbox takes about 0.1 s to start, and tests of budgets and resumes repeat whole searches. A
replay asks the model what the program asked, so calls are counted as before. As soon as a reply
differs from all recorded ones, the program runs for real.
"""

import contextlib
import os
import shutil
import stat
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path
from unittest import mock

import pytest

from agentdescent_sandbox import cell
from agentdescent_sandbox.leftovers import leftovers

_RealCell = cell.Cell
_RECORDINGS = {}


@dataclass
class _Point:
    """In a program's run: it either asks the model, or has ended."""

    request: object = None
    after: dict = field(default_factory=dict)
    ending: tuple | None = None


class _RecordedCell:
    def __init__(self, stack, command, limits, model):
        self._stack, self._model = stack, model
        self._command, self._limits = command, limits
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))

    def run(self, stdin="", env=None):
        before = self.left()
        limits = replace(self._limits, hidden=())  # Those paths differ from test to test.
        key = repr([self._command, limits, limits.env, bool(self._model), before, stdin, env])
        point, replies = (start := _RECORDINGS.setdefault(key, _Point())), []
        while point.request is not None:
            replies.append(self._model(point.request))
            point = point.after.setdefault(replies[-1], _Point())
        ran, after = point.ending or self._record(start, replies, stdin, env)
        _write_changes(self.folder, before, after)
        return ran

    def left(self, only=None):
        handle = os.open(self.folder, os.O_RDONLY)
        self._stack.callback(os.close, handle)
        return leftovers(handle, 2**30, only)

    def _record(self, point, replies, stdin, env):
        def ask(request):
            nonlocal point
            reply = replies.pop(0) if replies else self._model(request)
            after = point.after.setdefault(reply, _Point())
            point.request, point = request, after
            return reply

        real = _RealCell(self._stack, self._command, self._limits, self._model and ask)
        shutil.copytree(self.folder, real.folder, symlinks=True, dirs_exist_ok=True)
        point.ending = real.run(stdin, env), real.left()
        return point.ending


def _write_changes(folder, before, after):
    for path in reversed([path for path in before if path not in after]):
        (Path.rmdir if stat.S_ISDIR(before[path].mode) else Path.unlink)(folder / path)
    for path, file in after.items():
        if stat.S_ISDIR(file.mode):
            (folder / path).mkdir(exist_ok=True)
        elif file != before.get(path):
            (folder / path).write_bytes(file.content)


def shares_recordings(card):
    """Marks for a card's tests: they replay, in the process that also runs the card's demo."""
    return [pytest.mark.usefixtures("replayed_sandbox"), pytest.mark.xdist_group(card)]


@contextlib.contextmanager
def recorded_sandbox():
    """Only for programs that do the same every time."""
    with mock.patch.object(cell, "Cell", _RecordedCell):
        yield

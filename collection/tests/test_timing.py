import contextvars
from types import SimpleNamespace

import pytest
from plugin_utils import timing, turns


@pytest.mark.parametrize("has_acted, edges", [(False, [2, 3]), (True, [2])])
def test_a_wait_ends_once_when_its_task_moves_to_a_fork(has_acted, edges):
    """A task that has acted forks where it stands. Any other starts again, with a new wait."""
    marked = []
    wait = timing._Span(SimpleNamespace(mark=lambda edge, _: marked.append(edge)), timing._HOST)
    task = turns.Task(when_ready=print)

    def move():
        turns._current.set(task)
        with pytest.raises(turns.Gone), wait, wait:
            task.has_acted, task.is_gone = has_acted, True
            turns.check()

    contextvars.copy_context().run(move)
    assert marked == edges

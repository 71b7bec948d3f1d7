"""Stand-ins for the clock and for `threading`, which put a program's threads on the timeline."""

import sys
from datetime import timedelta
from functools import partial
from types import SimpleNamespace

from tests.model.life.timeline import DAY


class WorkerClock:
    """The clock of cardsync's machine, which is `error` seconds ahead of the vendors'.

    A sleep that is called from `idle_package` waits for something to do, so it is a nap.
    """

    def __init__(self, timeline, idle_package):
        self.timeline = timeline
        self.error = 0
        self._idle_package = idle_package

    def now(self):
        return self.timeline.now() + timedelta(seconds=self.error)

    def sleep(self, seconds):
        # A loop that waits for a moment less than a microsecond away would never reach it.
        self.timeline.sleep(max(seconds, 1e-5), nap=self.is_idle(sys._getframe(1)))

    def is_idle(self, caller):
        return caller.f_globals["__name__"].startswith(self._idle_package)


class Thread:
    def __init__(self, timeline, target, args=(), kwargs=None, name=None, daemon=None):
        self._timeline = timeline
        self._work = partial(target, *args, **(kwargs or {}))
        self._task = None
        self.name = name

    def start(self):
        self._task = self._timeline.spawn(self._work, self._timeline.current.process)

    def join(self, timeout=None):
        self._timeline.join(self._task, timeout)

    def is_alive(self):
        return self._task is not None and not self._task.ended


class Event:
    def __init__(self, clock):
        self._clock = clock
        self._is_set = False
        self._waiters = []

    def is_set(self):
        return self._is_set

    def clear(self):
        self._is_set = False

    def set(self):
        self._is_set = True
        for task in self._waiters:
            self._clock.timeline.wake(task)

    def wait(self, timeout=None):
        if self._is_set:
            return True
        timeline = self._clock.timeline
        task = timeline.current
        self._waiters.append(task)
        try:
            timeline.sleep(365 * DAY if timeout is None else timeout, nap=self._clock.is_idle(sys._getframe(1)))
        finally:
            self._waiters.remove(task)
        return self._is_set


class LazyExecutor:
    """Does each piece of work when its result is asked for, in the thread that asks."""

    def __init__(self, workers):
        pass

    def __enter__(self):
        return self

    def __exit__(self, *_):
        pass

    def submit(self, work, *arguments):
        return SimpleNamespace(result=partial(work, *arguments))

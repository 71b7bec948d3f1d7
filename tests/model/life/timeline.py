"""Simulated time for a program with threads: one runs at a time, and the clock moves when all are asleep."""

import heapq
import itertools
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial

from greenlet import getcurrent, greenlet

MINUTE = 60
HOUR = 3600
DAY = 86400
START = datetime(2026, 10, 5, tzinfo=UTC)


class Killed(BaseException):
    """Unwinds the threads of a process that was killed."""


@dataclass(eq=False)
class Process:
    name: str
    is_dead: bool = False


class Task:
    """What stands for a thread. It is a greenlet, since a day has some 20,000 switches, and a thread's is slow."""

    def __init__(self, process):
        self.process = process
        self.greenlet = getcurrent()
        self.ticket = None
        """Names its newest entry in the queue. Any older entry is void."""
        self.ended = False
        self.joiners = []


class Timeline:
    """`seconds` counts from START. The thread that makes it is its first task.

    A watcher that polls an idle shop all day would cost hours of CPU. So a thread may sleep lightly, as a `nap`, and
    it then sleeps on until someone calls `rouse`. Every other wait, such as a request or a lease's renewal, is exact.
    """

    def __init__(self):
        self.seconds = 0.0
        self.current = self._first = Task(Process("shop"))
        self.awake_until = 0.0
        self._queue = []
        self._tickets = itertools.count()
        self._dozing = []
        self._tasks = []
        self._errors = []

    def now(self):
        return START + timedelta(seconds=self.seconds)

    def spawn(self, work, process=None, after=0):
        task = Task(process or self._first.process)
        self._tasks.append(task)
        self._schedule(task, after)
        task.greenlet = greenlet(partial(self._run, task, work), parent=self._first.greenlet)
        return task

    def sleep(self, seconds, nap=False):
        task = self.current
        self.require_life()
        self._schedule(task, seconds, nap)
        self._next().greenlet.switch()
        # A greenlet that ends hands over to its parent, which is the first task.
        while task is self._first and self.current.ended:
            self._next().greenlet.switch()
        if self._errors and task is self._first:
            raise self._errors.pop()
        self.require_life()

    def sleep_until(self, moment):
        self.sleep(moment - self.seconds)

    def wake(self, task):
        """End the task's sleep now."""
        if not task.ended and task is not self.current:
            self._schedule(task, 0)

    def join(self, task, timeout=None):
        if task.ended:
            return
        waiter = self.current
        task.joiners.append(waiter)
        try:
            self.sleep(365 * DAY if timeout is None else timeout)
        finally:
            task.joiners.remove(waiter)

    def rouse(self, seconds):
        """Make naps exact for this long, and end those that have overrun."""
        until = self.seconds + seconds
        self.awake_until = max(self.awake_until, until)
        for task, ticket in self._dozing:
            if task.ticket == ticket:
                self._schedule(task, 0)
        self._dozing.clear()

    def kill(self, process):
        process.is_dead = True
        for task in self._tasks:
            if task.process is process:
                self.wake(task)

    def require_life(self):
        if self.current.process.is_dead:
            raise Killed

    def close(self):
        """Unwind every other thread."""
        self._first.process = Process("closing")
        while self._tasks:
            for task in self._tasks:
                self.kill(task.process)
            self.sleep(0)

    def _schedule(self, task, seconds, nap=False):
        task.ticket = next(self._tickets)
        heapq.heappush(self._queue, (self.seconds + max(seconds, 0), task.ticket, task, nap))

    def _next(self):
        while True:
            due, ticket, task, nap = heapq.heappop(self._queue)
            if ticket != task.ticket:
                continue
            if nap and due > self.awake_until:
                self._dozing.append((task, ticket))
                continue
            self.seconds = due
            self.current = task
            return task

    def _run(self, task, work):
        try:
            self.require_life()
            work()
        except Killed:
            pass
        except BaseException as error:
            self._errors.append(error)
            self.wake(self._first)
        task.ended = True
        task.ticket = None
        self._tasks.remove(task)
        for waiter in task.joiners:
            self.wake(waiter)


def in_words(seconds):
    day, rest = divmod(seconds, DAY)
    hour, rest = divmod(rest, HOUR)
    minute, second = divmod(rest, MINUTE)
    return f"day {day:.0f} {hour:02.0f}:{minute:02.0f}:{second:04.1f}"

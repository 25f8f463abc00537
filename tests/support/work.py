"""Work as a count, which is the same on a busy machine as on an idle one."""

import cProfile


class Work(cProfile.Profile):
    """Counts this thread's calls, of Python's functions and of built-in ones, in a `with` block."""

    @property
    def calls(self):
        return sum(entry.callcount for entry in self.getstats())

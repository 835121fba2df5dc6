"""Near a max_cost, fewer videos are started at once, so that the money left finishes whole videos."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from avtempo.models.budget import MARGIN, Budget
from avtempo.models.catalog import dollars


@dataclass
class VideoCost:
    """What one video has cost on each capped model, whether in this run or an earlier one."""

    costs: dict[str, float] = field(default_factory=dict)
    is_cut_short: bool = False


current_video: ContextVar[VideoCost | None] = ContextVar("current_video", default=None)


class VideoLimiter:
    def __init__(self, budgets: Mapping[str, Budget]) -> None:
        self._budgets = budgets
        self._highest_cost = dict.fromkeys(budgets, 0.0)
        self._running = 0
        self._videos: Counter[bool] = Counter()
        self._turn = asyncio.Lock()
        self._ended = asyncio.Event()

    def _has_room(self) -> bool:
        if not self._running or any(budget.refusal for budget in self._budgets.values()):
            return True
        share = MARGIN * (self._running + 1)
        fits = all(share * self._highest_cost[name] <= budget.left for name, budget in self._budgets.items())
        return fits and any(self._highest_cost.values())  # until the cost of one video is known, they run singly

    @asynccontextmanager
    async def video(self) -> AsyncIterator[None]:
        if not self._budgets:
            yield
            return
        async with self._turn:  # first come, first served, which keeps the seeded order
            while not self._has_room():
                self._ended.clear()
                await self._ended.wait()
            self._running += 1
        token = current_video.set(video := VideoCost())
        try:
            yield
        finally:
            current_video.reset(token)
            self._running -= 1
            self._videos[video.is_cut_short] += 1
            for name, cost in video.costs.items():
                self._highest_cost[name] = max(self._highest_cost[name], cost)
            self._ended.set()

    def stop_message(self) -> str | None:
        """What to tell the user, if a cap cut any video short."""
        budget = next((budget for budget in self._budgets.values() if budget.refusal), None)
        if budget is None or not self._videos[True]:
            return None
        kept = " The rest is kept for grading what has been answered." if budget.to_grade else ""
        return (
            f"The model {budget.name!r} has reached its max_cost of {dollars(budget.cap)}: {dollars(budget.spent)} is "
            f"spent, earlier runs included.{kept}\n{self._videos[False]:,} of {self._videos.total():,} videos are "
            "finished, and every reply is kept. Numbers that lack items are marked as incomplete.\n"
            "  - To go on, raise `max_cost` and run the same command again. Nothing is paid for twice, and "
            "`avtempo check` says what the rest will cost."
        )

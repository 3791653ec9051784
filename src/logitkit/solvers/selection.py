"""Which step to use, and when to change it.

Start on the highest rung that costs only a few passes. Climb when the passes spent, and those still to come at the
present rate, would both pay for the next one: renting until the rent equals the price costs at most twice the best.
"""

import math

from logitkit.data.rows import Sample
from logitkit.objective.problem import Point, Problem
from logitkit.solvers.candidates import AFFORDABLE, Rung, Rungs
from logitkit.solvers.steps.base import Step


class Ladder:
    rung: Rung

    def __init__(self, problem: Problem, sample: Sample | None) -> None:
        self._source, self._is_smooth = Rungs(problem, sample), problem.penalty.is_smooth
        self._rungs: list[Rung] = []
        self.names: list[str] = []  # of the rungs used, in order
        self._gains: list[float] = []  # on this rung
        self._spent = 0.0  # passes on this rung
        self._price = 0.0  # of this rung, when it was taken
        self._age = 0  # moves since the step was built
        self._built_value = math.inf

    def first(self, point: Point) -> Step:
        self._rungs = self._source.at(point, is_first=True)
        return self._build([rung for rung in self._rungs if rung.passes <= rung.allowance][-1], point)

    def exact(self, point: Point, beyond: bool = False) -> Step | None:
        """A fresh step on the lowest exact rung that is not below the present one; with `beyond`, on one above it."""
        place = self._place(point)
        higher = [rung for rung in self._rungs[place + beyond :] if rung.is_exact]
        return self._build(higher[0], point) if higher else None

    def is_worth_proving(self, point: Point, moves_waited: int) -> bool:
        """Whether waiting for the duality gap to close has already cost as much as an exact step."""
        self._place(point)
        return moves_waited * self._move_passes >= next(rung.passes for rung in self._rungs if rung.is_exact)

    def next(self, step: Step, before: Point, point: Point, gain: float, goal: float) -> Step:
        """The step to use after a move: the same, the same rebuilt, or one from another rung."""
        rung = self.rung
        self._gains.append(max(gain, 1e-300))
        self._age += 1
        if step.holds_hessian:
            self._source.trust.review(before, point, gain)
        self._spent += 1 + (rung.passes if self._age == 1 else 0)
        left = self._moves_left(goal) * self._move_passes
        is_stale = self._built_value > (1.02 if step.holds_hessian else 1.1) * point.value
        is_stale = is_stale or (rung.is_exact and (left > rung.passes + 3 or rung.passes < 2))
        rebuild = not rung.is_reusable or (is_stale and self._age >= rung.passes / 2) or not step.covers(point)
        if not (rebuild and rung.is_exact):
            step.learn(before, point)
        may_climb = left > 4 and len(self._gains) >= 3 and (step.is_singular or not rung.is_exact)
        if not (rebuild or may_climb):
            return step
        place, rungs = self._place(point), self._rungs
        if may_climb and place + 1 < len(rungs):
            price = rungs[place + 1].passes * rungs[place + 1].builds / 2  # about half, as the threads share it
            if self._spent >= price and left > price + 4:
                return self._build(rungs[place + 1], point)
        if not rebuild:
            return step
        # A Gram that was worth its price on a small working set has to earn it again on a large one.
        is_outgrown = rungs[place].passes > max(AFFORDABLE, 3 * self._price) and not rungs[place - 1].is_reusable
        return self._build(rungs[place - (is_outgrown and place > 0)], point)

    @property
    def _move_passes(self) -> float:
        return 1 if self.rung.is_reusable else self.rung.passes

    def _moves_left(self, goal: float) -> float:
        recent = self._gains[-6:]
        if len(recent) < 2:
            return 0.0
        rate = math.log(recent[0] / recent[-1]) / (len(recent) - 1)
        return math.log(max(recent[-1] / (goal + 1e-300), 2.0)) / rate if rate > 0 else math.inf

    def _place(self, point: Point) -> int:
        """Update the rungs, and find the present one: if the working set has outgrown it, the last below the top."""
        if not self._is_smooth:
            self._rungs = self._source.at(point)
        names = [rung.name for rung in self._rungs]
        return names.index(self.rung.name) if self.rung.name in names else max(len(names) - 2, 0)

    def _build(self, rung: Rung, point: Point) -> Step:
        if not self.names or rung.name != self.rung.name:
            self._spent, self._gains, self._price = 0, [], rung.passes
        if rung.name not in self.names:
            self.names.append(rung.name)
        self.rung, self._age, self._built_value = rung, 0, point.value
        step = rung.build(point)
        # A sample that missed all of some column's curvature would throw its coefficient far out.
        return (step.is_guess and not rung.is_exact and self.exact(point)) or step

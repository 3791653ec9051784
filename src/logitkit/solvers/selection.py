"""Which step to use, and when to change it.

Start with the best step that costs only a few passes. Move to a dearer one when the passes spent, and those still to
come at the present rate, would both pay for it: renting until the rent equals the price costs at most twice the best.
"""

import math

from logitkit.data.rows import Sample
from logitkit.objective.problem import Point, Problem
from logitkit.solvers.catalogue import CONJUGATE_GRADIENTS, COORDINATE_DESCENT, StepCatalogue
from logitkit.solvers.hints import Hints
from logitkit.solvers.line_search import FLOAT32_ROUNDING
from logitkit.solvers.option import AFFORDABLE, StepOption
from logitkit.solvers.steps.base import Step

_RATE_WINDOW = 6  # the recent moves whose gains give the rate of convergence
_MOVES_TO_JUDGE = 3
_BUILDS_TO_WAIT = 1.5
_WORTH_WAITING = 0.7  # of the passes spent, the wait included
_OUTGROWN = 3  # times the price at which a Gram was taken
_SWEEPING_MOVES_A_GRAM = 4  # of coordinate descent: the most that a fit's first step may come to cost
_FACE_SETTLED = 1e-6  # of the objective: with less to gain, few coefficients still enter or leave
_BROKEN_PROMISE = 0.1  # of the gain that a move promised: it has kept less than this
_MOST_BROKEN_PROMISES = 40  # an ordinary fit seldom has 20, and one with a far outlier has hundreds
_VISIBLE_GAIN = 1e-11  # of the objective: float64 shows whether a move has kept such a promise
_MOVES_ACROSS_KINKS = 50  # before conjugate gradients are tried again
_SWEEPING_MOVES_TO_WAIT = 10  # the same, after they have first given up
_FEW_PASSES = 4  # a change of step cannot save this little


class StepSelector:
    """Holds the present `step`, which was built from `option`."""

    step: Step
    option: StepOption

    def __init__(
        self,
        problem: Problem,
        sample: Sample | None,
        point: Point,
        hints: Hints | None = None,
        first: str | None = None,
    ) -> None:
        """`first` names the step to start with, where the cost model is not to choose."""
        self._catalogue = StepCatalogue(problem, sample, hints)
        self.options = self._catalogue.at(point, is_first=True)
        self.names_used: list[str] = []
        self._gains: list[float] = []  # that this option's steps have promised
        self._passes_spent = 0.0  # on this option
        self._move_prices: list[float] = []  # in passes, for every move of the fit
        self._is_smooth = problem.penalty.is_smooth
        self.broken_promises = 0
        self._moves_before_exact_step = 0
        self._next_wait = _SWEEPING_MOVES_TO_WAIT
        self.passes = 0.0  # spent in all
        self._first_price = 0.0  # of this option, when it was taken
        self._moves_since_built = 0
        self._value_when_built = math.inf
        affordable = [option for option in self.options if option.passes <= option.allowance]
        by_name = {option.name: option for option in self.options}
        self._build(affordable[-1] if first is None else by_name[first], point)

    @property
    def seconds(self) -> float:
        """Spent in all, by the cost model."""
        return self.passes * self._catalogue.pass_seconds

    @property
    def is_fresh_and_exact(self) -> bool:
        """Whether the step solves the true local model at the present point."""
        return self.option.is_exact and self._moves_since_built == 0

    @property
    def is_back_at_sweeps(self) -> bool:
        """Whether conjugate gradients have given up so lately that they would only do so again."""
        return self.option.name == COORDINATE_DESCENT and self._moves_before_exact_step > 0

    def use_exact_step(self, point: Point, most_seconds: float = math.inf) -> bool:
        """Build the cheapest exact step that is no worse than the present one, if there is one."""
        return self._build_exact(self._refresh_options(point), point, most_seconds)

    def price_of_exact_step(self, point: Point, most_seconds: float) -> float:
        """In passes, or zero if `use_exact_step` would build none."""
        option = self._exact_option(self._refresh_options(point), most_seconds)
        return 0.0 if option is None else self._price_of_exact(option)

    def keep_step(self, before: Point, point: Point, gain: float, goal: float, most_passes: float) -> bool:
        """After a move that promised `gain`: go on with this step, if it would reach `goal` within `most_passes`."""
        self._record_move(before, point, gain)
        passes_left = max(self._moves_left(goal) * self._passes_a_move, _FEW_PASSES)
        if not (self.option.is_reusable and passes_left < most_passes):
            return False
        self.step.learn(before, point)
        return self.step.covers(point)

    def escalate(self, point: Point, is_far: bool) -> bool:
        """Change to a better step than one that has failed, if there is one. Only a proof needs an exact one."""
        place = self._refresh_options(point)
        if self._return_to_sweeps(point):
            return True
        following = self.options[place + 1 : place + 2]
        if is_far and following and (following[0].crosses_kinks or not following[0].is_reusable):
            self._build(following[0], point)
            return True
        return self._build_exact(place + 1 if self.is_fresh_and_exact else place, point, math.inf)

    def is_worth_proving(self, point: Point, moves_waited: int) -> bool:
        """Whether waiting for the duality gap to close has already cost as much as an exact step."""
        if self._moves_before_exact_step > 0:
            return False
        self._refresh_options(point)
        exact = next(option for option in self.options if option.is_exact)
        earlier = self._move_prices[max(len(self._move_prices) + 1 - moves_waited, 0) :]
        return sum(earlier) + self._passes_a_move >= self._price_of_exact(exact)

    @property
    def can_hold_hessian(self) -> bool:
        """Whether an exact step of known price is on offer. What conjugate gradients will cost is only a guess."""
        return any(option.is_exact and option.is_reusable for option in self.options)

    def _price_of_exact(self, exact: StepOption) -> float:
        """Conjugate gradients have to find again all that this step has learned, and at two passes a product."""
        return exact.passes if exact.is_reusable else max(exact.passes, _WORTH_WAITING * self._passes_spent)

    def advance(self, before: Point, point: Point, gain: float, goal: float, hurry: bool) -> None:
        """After a move that promised `gain`: keep the step, rebuild it, or change to another."""
        is_far = gain > max(goal, _FACE_SETTLED * point.value)
        if self._return_across_kinks(before, point, gain) or self._return_to_sweeps(point):
            return
        self._moves_before_exact_step -= 1
        needs_fewest_moves = (hurry or self._is_misled) and self._moves_before_exact_step <= 0
        if needs_fewest_moves and self._use_fewest_moves(point, is_far):
            return
        self._record_move(before, point, gain)
        passes_left = self._moves_left(goal) * self._passes_a_move
        must_rebuild = self._must_rebuild(point, passes_left)
        if not (must_rebuild and self.option.is_exact):
            self.step.learn(before, point)

        is_slow = passes_left > _FEW_PASSES and len(self._gains) >= _MOVES_TO_JUDGE
        may_upgrade = is_slow and (self.step.is_singular or not self.option.is_exact)
        if not (must_rebuild or may_upgrade):
            return
        place = self._refresh_options(point)
        better = next((option for option in self.options[place + 1 :] if self._upgrade_pays(option, passes_left)), None)
        if may_upgrade and better:
            self._build(better, point)
        elif must_rebuild:
            steps_back = self.options[place].is_in_reserve or self._is_outgrown(place)
            self._build(self.options[place - 1 if steps_back else place], point)

    def _return_across_kinks(self, before: Point, point: Point, gain: float) -> bool:
        """Conjugate gradients keep to one face. If its edge has cut their move short, it will cut the next ones too."""
        is_cut_short = gain > _VISIBLE_GAIN * point.value and before.value - point.value < _BROKEN_PROMISE * gain
        if self.option.name != CONJUGATE_GRADIENTS or not is_cut_short:
            return False
        crossing = next((option for option in self.options if option.crosses_kinks), None)
        if crossing:
            self._moves_before_exact_step = _MOVES_ACROSS_KINKS
            self._build(crossing, point)
        return crossing is not None

    def _return_to_sweeps(self, point: Point) -> bool:
        """Conjugate gradients give up on a face that is flat in some directions. The way on lies across its edges."""
        if not self.step.has_given_up or self._moves_before_exact_step > 0:
            return False
        self._refresh_options(point)
        if sweeps := self._sweeps:
            self._moves_before_exact_step = self._next_wait
            self._next_wait *= 2  # so that a fit which neither step can finish does not take turns for ever
            self._build(sweeps, point)
        return sweeps is not None

    @property
    def _sweeps(self) -> StepOption | None:
        return next((option for option in self.options if option.name == COORDINATE_DESCENT), None)

    @property
    def _is_misled(self) -> bool:
        """A far outlier's curvature changes wholly from move to move, so only a new Hessian each time can follow it.

        Under a penalty that is not smooth, the exact steps are no quicker there.
        """
        return self._is_smooth and self.broken_promises >= _MOST_BROKEN_PROMISES

    def _use_fewest_moves(self, point: Point, is_far: bool) -> bool:
        """For a fit that is misled, or is running out of iterations: an exact step, whatever it costs.

        But conjugate gradients keep to one face, so sweeps go first while the coefficients in use may still change.
        """
        place = self._refresh_options(point)
        if (sweeps := self._sweeps) and is_far and not self.can_hold_hessian:
            self._build(sweeps, point)
            return True
        return self._build_exact(place, point, math.inf)

    def _record_move(self, before: Point, point: Point, gain: float) -> None:
        self._gains.append(max(gain, 1e-300))
        self._move_prices.append(self._passes_a_move)
        if gain > FLOAT32_ROUNDING * point.value and before.value - point.value < _BROKEN_PROMISE * gain:
            self.broken_promises += 1
        self._moves_since_built += 1
        building = self.option.passes * self.step.effort if self._moves_since_built == 1 else 0
        self._passes_spent += self.option.move_passes + building
        self.passes += self.option.move_passes + building
        self.step.review(before, point, gain)

    def _must_rebuild(self, point: Point, passes_left: float) -> bool:
        option = self.option
        if not option.is_reusable:
            return True
        is_stale = self._value_when_built > option.staleness * point.value
        # The waits grow with the fit, so builds that do not help stay a small part of the time.
        wait = max(_BUILDS_TO_WAIT * option.passes, self._passes_spent / 3)
        is_stale |= option.drifts and min(self._moves_since_built * option.move_passes, passes_left) >= wait
        new_hessian_pays = option.is_exact and (passes_left > option.passes + 3 or option.passes < 2)
        has_paid_its_way = self._moves_since_built * option.move_passes >= (
            option.rebuilding_passes or option.passes / 2
        )
        return ((is_stale or new_hessian_pays) and has_paid_its_way) or not self.step.covers(point)

    def _upgrade_pays(self, option: StepOption, passes_left: float) -> bool:
        price = option.passes * option.builds / 2  # about half, as the threads share it
        return not option.is_in_reserve and self._passes_spent >= price and passes_left > price + _FEW_PASSES

    def _is_outgrown(self, place: int) -> bool:
        """A Gram that was worth its price on a small working set has to earn it again on a large one."""
        if place == 0 or self.options[place - 1].is_reusable or not self.step.holds_hessian:
            return False
        most = _OUTGROWN * self._first_price
        if len(self.names_used) == 1:  # it has not been seen to beat the sweeps
            most = min(most, _SWEEPING_MOVES_A_GRAM * self.options[place - 1].passes)
        gram = self.options[place]
        return gram.passes > max(AFFORDABLE, gram.allowance, most)

    @property
    def _passes_a_move(self) -> float:
        return self.option.move_passes if self.option.is_reusable else self.option.passes * self.step.effort

    def _moves_left(self, goal: float) -> float:
        recent = self._gains[-_RATE_WINDOW:]
        if len(recent) < 2:
            return 0.0
        rate = math.log(recent[0] / recent[-1]) / (len(recent) - 1)
        distance = math.log(max(recent[-1] / (goal + 1e-300), 2.0))
        return distance / rate if rate > 0 else math.inf

    def _refresh_options(self, point: Point) -> int:
        """The present option's place among them. If the working set has outgrown it, that of the last but one."""
        if self._catalogue.follows_working_set:
            self.options = self._catalogue.at(point, passes_spent=self.passes)
        names = [option.name for option in self.options]
        return names.index(self.option.name) if self.option.name in names else max(len(names) - 2, 0)

    def _exact_option(self, lowest_place: int, most_seconds: float) -> StepOption | None:
        option = next((option for option in self.options[lowest_place:] if option.is_exact), None)
        is_too_dear = option is not None and self._price_of_exact(option) * self._catalogue.pass_seconds > most_seconds
        return None if is_too_dear else option

    def _build_exact(self, lowest_place: int, point: Point, most_seconds: float) -> bool:
        option = self._exact_option(lowest_place, most_seconds)
        if option is None:
            return False
        self._build(option, point)
        return True

    def _build(self, option: StepOption, point: Point) -> None:
        if not self.names_used or option.name != self.option.name:
            self._passes_spent = 0
            self._gains = []
            self._first_price = option.passes
        if option.name not in self.names_used:
            self.names_used.append(option.name)
        self.option = option
        self._moves_since_built = 0
        self._value_when_built = point.value
        vars(self).pop("step", None)  # its matrices need not share memory with the next one's
        self.step = option.build(point)
        # A sample that missed all of some column's curvature would throw its coefficient far out.
        if self.step.is_guess and not option.is_exact:
            self.use_exact_step(point)

"""Training budgets. They count work per simulated day, so the cadence does not change how much is done."""

from simrec import Setup, Training


class Budget:
    """Work that a model has earned and not yet spent, in any unit, such as examples or iterations."""

    kept = ("saved",)

    def __init__(self, setup: Setup, warm_start: float, per_day: float) -> None:
        self.warm_start = setup.budget * warm_start
        self.per_day = setup.budget * per_day
        self.saved = 0.0

    def earn(self, training: Training) -> None:
        """Add what one training job is worth."""
        if training.days is None:
            self.saved += self.warm_start
        else:
            self.saved += self.per_day * training.days

    def spend(self, unit: float = 1) -> int:
        """Return how many whole units have been saved up, and keep the remainder for the next job."""
        # The margin keeps four quarters of a day from adding up to just under one.
        units = int(self.saved / unit + 1e-9)
        self.saved -= units * unit
        return units

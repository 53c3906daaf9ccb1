"""The caps on what one person may spend."""

from router.errors import BudgetError
from router.models.holds import Amount
from router.models.spend import Charge, charges, in_unit, limits_in, require_price
from router.settings import Caps
from router.storage import files
from router.storage.layout import Layout


class Allowances:
    """Each person's charges are copied to their folder, so none need be held in memory."""

    def __init__(self, layout: Layout, caps: Caps) -> None:
        self._layout = layout
        self.limits = limits_in(caps)

    def check(self, coming: Charge) -> None:
        """Raise if the person has reached a cap."""
        folder = self._layout.person(coming.person) / "spend"
        month = list(charges(folder, coming.day[:7]))
        for key, limit in self.limits.items():
            require_price(f"cost.per_user.{key}", coming)
            spent = Amount()
            for charge in month:
                if key.startswith("monthly") or charge.day == coming.day:
                    spent = spent.plus(charge.amount)
            if in_unit(key, spent) >= limit:
                raise BudgetError(f"this user has reached cost.per_user.{key}, which is {limit:g}")

    def record(self, charge: Charge) -> None:
        if (home := self._layout.person(charge.person)).is_dir():
            files.append_record(f"{home}/spend/{charge.day[:7]}.jsonl", charge)

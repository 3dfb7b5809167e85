"""The page of what GC costs: the cores and the memory that could be saved, by app and owner."""

from fastapi import Response

from pipeline.errors import UserError
from pipeline.history.cost import cost_finder
from pipeline.model.labels import Labels
from pipeline.server.pages.request import PageRequest
from pipeline.server.settings import HIGHEST_PRICE
from pipeline.views import costs as words


def cost(asked: PageRequest) -> Response:
    asked.choose_period("7d")
    prices = asked.service.prices(_price(asked, "core_hour_price"), _price(asked, "gib_hour_price"))
    owner = asked.parameters.get("owner")
    by = cost_finder(asked.windows(asked.labels), asked.service.owner_of, prices, owner)
    return asked.show(
        "cost",
        "Cost",
        total=next(iter(by("fleet")), None),
        apps=[(row, Labels(row.env, row.app).as_filter()) for row in by("app")],
        owners=by("owner"),
        prices=prices,
        words=words,
    )


def _price(asked: PageRequest, name: str) -> float | None:
    if name not in asked.parameters:
        return None
    try:
        if 0 <= (price := float(asked.parameters[name])) <= HIGHEST_PRICE:
            return price
    except ValueError:
        pass
    raise UserError(f"'{asked.parameters[name]}' is not a price. Write it as 0.04.")

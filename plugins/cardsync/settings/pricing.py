"""How an account prices the stock, and which of it the account offers."""

from decimal import Decimal
from functools import cache
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    StringConstraints,
    TypeAdapter,
    ValidationInfo,
    field_validator,
    model_validator,
)

from cardsync.settings.inventory import Source
from cardsync.settings.section import Section

HIGHEST_RATE = 10_000


def _one_or_many(value: object) -> object:
    return (value,) if isinstance(value, str | int) else value


def _lower_case(value: object) -> object:
    return value.lower() if isinstance(value, str) else value


def _not_an_ending(step: Decimal) -> Decimal:
    cents = int(step * 100)
    if cents % 10 == 9 or cents % 100 >= 90:
        raise ValueError(
            f"prices would be multiples of it, such as {2 * step:.2f} and {7 * step:.2f}. "
            f"For prices that end in .{cents % 100:02}, write `ending: {step % 1:.2f}` instead"
        )
    return step


def _only_cents(ending: Decimal) -> Decimal:
    if ending >= 1:
        raise ValueError("it is the cents that a price ends in, written as in 0.99")
    return ending


def _own_comes_last(kinds: tuple[str, ...]) -> tuple[str, ...]:
    if not kinds:
        raise ValueError("name at least one of `market`, `low` and `own`")
    if "own" in kinds[:-1]:
        raise ValueError("every card has its own price, so what follows `own` would never be used. Put it last")
    return kinds


Currency = Annotated[str, StringConstraints(pattern=r"^[A-Za-z]{3}$", to_upper=True, strip_whitespace=True)]
Amount = Annotated[Decimal, Field(ge=0, le=10_000_000, decimal_places=2)]
Rate = Annotated[Decimal, Field(gt=0, le=HIGHEST_RATE)]
Markup = Annotated[Decimal, Field(gt=-100, le=1000)]
Floor = Annotated[Amount, Field(gt=0)]
Step = Annotated[Amount, Field(gt=0), AfterValidator(_not_an_ending)]
Ending = Annotated[Amount, AfterValidator(_only_cents)]
Rounding = Literal["nearest", "up", "down"]
PriceKind = Literal["market", "low", "own"]
AnyCaseKind = Annotated[PriceKind, BeforeValidator(_lower_case)]
PriceKinds = Annotated[tuple[AnyCaseKind, ...], BeforeValidator(_one_or_many), AfterValidator(_own_comes_last)]
Buffer = Annotated[int, Field(ge=0, le=10**9)]
Cap = Annotated[int, Field(ge=1, le=10**9)]
Condition = Annotated[Literal["nm", "lp", "mp", "hp", "dmg", "sealed"], BeforeValidator(_lower_case)]
Conditions = Annotated[tuple[Condition, ...], BeforeValidator(_one_or_many)]
ProductKind = Literal["preorder", "graded", "accessory", "unidentified"]
ProductKinds = Annotated[tuple[ProductKind, ...], BeforeValidator(_one_or_many)]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Names = Annotated[tuple[Name, ...], BeforeValidator(_one_or_many)]


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind, config=None if isinstance(kind, type) else {"coerce_numbers_to_str": True})


def _read_as(kind: Any, value: object, info: ValidationInfo) -> object:
    """Validates one form of a setting that has several, so that an error speaks only of the form that was written."""
    return _adapter(kind).validate_python(value, context=info.context)


def _check_band(lowest: Decimal | None, highest: Decimal | None) -> None:
    if lowest is not None and highest is not None and lowest > highest:
        raise ValueError("`min_price` is above `max_price`, so no card would match")


def _check_ending(keys: "Pricing | PriceRule") -> None:
    written = keys.model_fields_set
    stepped = "round_to" in written and keys.round_to not in (None, Decimal("0.01"))
    if keys.ending is not None and (stepped or ("rounding" in written and keys.rounding in ("nearest", "down"))):
        raise ValueError("`ending` always goes up to the next such price, so remove `round_to` and `rounding`")


class When(Section):
    game: Names = Field((), description="The card is of this game, or of one in a list.")
    set: Names = Field((), description="The card is from this set, or from one in a list.")
    rarity: Names = Field((), description="The card has this rarity, or one in a list.")
    condition: Conditions = Field((), description="The card is in this condition, or in one in a list.")
    finish: Names = Field((), description="The card has this finish, or one in a list.")
    min_price: Amount | None = Field(None, description="The card's price by `pricing.base` is this or more.")
    max_price: Amount | None = Field(None, description="The card's price by `pricing.base` is this or less.")

    @property
    def names(self) -> dict[str, tuple[str, ...]]:
        """The names that it asks for, by inventory column."""
        return {column: names for column, names in self if isinstance(names, tuple) and names}

    @model_validator(mode="after")
    def _narrows(self) -> Self:
        _check_band(self.min_price, self.max_price)
        empty = [name for name, value in self if name in self.model_fields_set and value == ()]
        if empty:
            raise ValueError(f"`{empty[0]}` is an empty list, so no card would match")
        if not self.names and self.min_price is None and self.max_price is None:
            raise ValueError("it needs a condition, such as `game: pokemon`. What holds for all goes above `rules`")
        return self


class PriceRule(Section):
    when: When = Field(description="The cards that the rule prices.")
    base: PriceKinds | None = Field(None, description="Replaces `pricing.base` for these cards.")
    at_least: AnyCaseKind | None = Field(
        None, description="Replaces `pricing.at_least` for these cards. `null` is none."
    )
    markup_percent: Markup | None = Field(None, description="Replaces `pricing.markup_percent` for these cards.")
    floor: Floor | None = Field(None, description="Replaces `pricing.floor` for these cards.")
    round_to: Step | None = Field(None, description="Replaces `pricing.round_to` and `pricing.ending` for these cards.")
    rounding: Rounding | None = Field(None, description="Replaces `pricing.rounding` for these cards.")
    ending: Ending | None = Field(None, description="Replaces `pricing.ending` for these cards. `null` is no ending.")

    @model_validator(mode="after")
    def _rounds_one_way(self) -> Self:
        _check_ending(self)
        return self


class Variable(Section):
    variable: Name = Field(description="The Airflow Variable that holds the rate.")


class Pricing(Section):
    currency: Currency | None = Field(
        None,
        description="The currency of the source's prices. By default the export's. Some marketplaces assume their own.",
    )
    exchange_rate: Rate | Variable | Source | None = Field(
        None,
        description="One unit of the source's currency in the marketplace's, needed when they differ: "
        "a number, `{variable: NAME}`, or a file or query.",
    )
    base: PriceKinds = Field(
        ("own",),
        description="A list of `market`, `low` and `own`. The first that a card has is its price before exchange and "
        "markup, and `own` is always the last resort.",
    )
    at_least: AnyCaseKind | None = Field(
        None, description="`market`, `low` or `own`. The base is raised to this price, where the card has it."
    )
    markup_percent: Markup = Field(Decimal(0), description="Added to every price: 5 is 5% more, -5 is 5% less.")
    floor: Floor = Field(Decimal("0.01"), description="The lowest price, in the marketplace's currency.")
    round_to: Step = Field(Decimal("0.01"), description="Prices are multiples of this, such as 0.25.")
    rounding: Rounding = Field(
        "nearest", description="Which multiple of `round_to` is taken. With `nearest`, a half goes up."
    )
    ending: Ending | None = Field(
        None, description="Instead of `round_to`, go up to the next price with this ending, such as 0.99."
    )
    rules: tuple[PriceRule, ...] = Field((), description="The first rule that matches a card overrides the keys above.")
    overrides: Source | None = Field(None, description="A file or query of final prices, with `sku` and `price`.")

    @field_validator("exchange_rate", mode="before")
    @classmethod
    def _in_any_form(cls, value: object, info: ValidationInfo) -> object:
        if isinstance(value, dict):
            return _read_as(Variable if "variable" in value else Source, value, info)
        return value if isinstance(value, Section | None) else _read_as(Rate, value, info)

    @model_validator(mode="after")
    def _rounds_one_way(self) -> Self:
        _check_ending(self)
        for number, rule in enumerate(self.rules, 1):
            keeps_ending = self.ending is not None and not rule.round_to and "ending" not in rule.model_fields_set
            if keeps_ending and rule.rounding in ("nearest", "down"):
                raise ValueError(f"`ending` always goes up, so rule {number} needs a `round_to` for its `rounding`")
        return self


class QuantityRule(Section):
    when: When = Field(description="The cards that the rule limits.")
    buffer: Buffer | None = Field(None, description="Replaces `selection.buffer` for these cards.")
    cap: Cap | None = Field(None, description="Replaces `selection.cap` for these cards. `null` is no cap.")


class Selection(Section):
    buffer: Buffer = Field(0, description="Units of each SKU that are kept back for the shop.")
    cap: Cap | None = Field(None, description="The most units of one SKU that are listed.")
    rules: tuple[QuantityRule, ...] = Field(
        (), description="The first rule that matches a card overrides `buffer` and `cap`."
    )
    games: Names = Field((), description="List only these games. By default, all.")
    exclude_games: Names = Field((), description="Never list these games.")
    sets: Names = Field((), description="List only these sets. By default, all.")
    exclude_sets: Names = Field((), description="Never list these sets.")
    conditions: Conditions = Field((), description="List only these conditions. By default, all.")
    include: ProductKinds = Field(
        (),
        description="Also list these kinds of products: `preorder`, `graded`, `accessory`, `unidentified`.",
    )
    min_price: Amount | None = Field(None, description="List nothing whose final price is lower.")
    max_price: Amount | None = Field(None, description="List nothing whose final price is higher.")
    exclude_skus: Names | Source = Field(
        (), description="Never list these SKUs: a list, or a file or query with a `sku` column."
    )
    exclude_product_types: Names | Source = Field(
        (), description="Never list these product types: a list, or a file or query with a `product_type` column."
    )
    exclude_tags: Names | Source = Field(
        (), description="Never list a card with one of these tags: a list, or a file or query with a `tag` column."
    )

    @field_validator("exclude_skus", "exclude_product_types", "exclude_tags", mode="before")
    @classmethod
    def _in_any_form(cls, value: object, info: ValidationInfo) -> object:
        if isinstance(value, dict | Source):
            return _read_as(Source, value, info)
        written = value if isinstance(value, list | tuple) else [value]
        if info.field_name == "exclude_skus" and any(isinstance(sku, int | float) for sku in written):
            raise ValueError('put quotes around a SKU that is a number, as in "00123", since YAML reads 00123 as 83')
        return _read_as(Names, value, info)

    @model_validator(mode="after")
    def _prices_in_order(self) -> Self:
        _check_band(self.min_price, self.max_price)
        return self

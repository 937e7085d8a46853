"""The Comparison: what `compare_models` found, and how it reads."""

import textwrap
from dataclasses import dataclass
from functools import partial

import pandas as pd

from cvaudit.records import Estimate
from cvaudit.records.display import card
from cvaudit.text import encodable

_wrapped = partial(textwrap.fill, width=100)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Comparison:
    """Several models, scored on the same rows.

    Attributes
    ----------
    table
        A row for each model and a column for each criterion, NaN where one was not computed.
    label
        What `train`, `holdout`, `cv` and `loo` measure, such as "MSE".
    choices
        The model that each criterion picks, and that of the 1-SE rule as "one_se".
    estimates
        Each model's cross-validated score, with scikit-learn's sign. The best is optimistic,
        for having been picked.
    estimate
        The score of picking by cross-validation, from rows that had no say in the pick. It is
        the one to quote for the winner. None with `nested=False`.
    differences
        By a pair of names, the first model's gain over the second, with a paired interval.
    notes
        What was left out, and why.
    """

    table: pd.DataFrame
    label: str
    choices: dict[str, str]
    estimates: dict[str, Estimate]
    estimate: Estimate | None
    differences: dict[tuple[str, str], Estimate]
    notes: tuple[str, ...]

    @property
    def winner(self) -> str:
        """The model with the best cross-validated score."""
        return self.choices["cv"]

    def __repr__(self) -> str:
        table = self.table.dropna(axis="columns", how="all").rename_axis(index=None)
        body = table.to_string(
            na_rep="-", float_format="{:.6g}".format, formatters={"p_value": "{:.2g}".format}
        )
        paragraphs = [
            [f"Models compared by {self.label}", body],
            self._picks(),
            self._gains(),
            self._verdict(),
            [_wrapped(note) for note in self.notes],
        ]
        return encodable("\n\n".join("\n".join(lines) for lines in paragraphs if lines))

    def _repr_html_(self) -> str:
        shown = self.table.dropna(axis="columns", how="all")
        table = [["model", *map(str, shown.columns), "picked by"]]
        for name, numbers in shown.iterrows():
            criteria = ", ".join(each for each, pick in self.choices.items() if pick == name)
            table.append(
                [str(name), *("-" if pd.isna(x) else f"{x:.6g}" for x in numbers), criteria]
            )
        heading, *gains = self._gains() or [""]
        gained = f"{heading}: {'; '.join(map(str.strip, gains))}." if gains else ""
        sentences = [*self._verdict(), gained, *self.notes]
        return card(f"Models compared by {self.label}", sentences, self.estimates.items(), table)

    def _picks(self) -> list[str]:
        lines = []
        for name in self.table.index:
            if criteria := [each for each, pick in self.choices.items() if pick == name]:
                lines.append(f"  {name}: {', '.join(criteria)}")
        return ["Picked by", *lines]

    def _gains(self) -> list[str]:
        lines, heading = [], ""
        for (name, other), gain in self.differences.items():
            if name == self.winner:
                value, low, high = gain.spoken()
                doubt = "" if gain.low > 0 else ", which may be chance"
                lines.append(f"  over {other}: {value} ({low} to {high}){doubt}")
                heading = f"Gain of {name}, with paired {gain.confidence * 100:g}% intervals"
        return [heading, *lines] if lines else []

    def _verdict(self) -> list[str]:
        if self.estimate is None:
            return [f"The score of {self.winner} is optimistic, because it was picked by it."]
        nested = ", scored by nested cross-validation" if len(self.table) > 1 else ""
        return [_wrapped(f"The winner is {self.winner}{nested}: {self.estimate}")]

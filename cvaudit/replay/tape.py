"""The recording of a run: its pure operations, and copies of the values that they start from."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from cvaudit.rewrite import Site
    from cvaudit.trace import Data, Influence, Score


class Ref(int):
    """The number of a value. An object gets a new one each time it is changed in place."""

    __slots__ = ()

    def __bool__(self) -> bool:
        return True


class Packed(NamedTuple):
    """A container or slice of operands. A dict's `parts` are its keys and values in turn."""

    kind: type
    parts: tuple[Any, ...]


class Pickled(NamedTuple):
    content: bytes


class Formula(NamedTuple):
    """A function of the user's that can only compute, with the values of the names it reads."""

    code: bytes
    names: tuple[str, ...]
    # The global `names`, then the closure, then the defaults.
    parts: tuple[Any, ...]


class Output(NamedTuple):
    """A value that an operation gives: a `path` into its result, or an operand it `changed`."""

    ref: Ref
    path: tuple[Any, ...] = ()
    changed: Ref | None = None


@dataclass(eq=False, slots=True)
class Node:
    """One operation, as the worker needs it.

    Attributes
    ----------
    kind
        A site's kind, with calls told apart as "method" and "function"; "augment" for `a += b`,
        "unpack" for `a, b = x`, and "copy" for what was saved and loaded again.
    name
        As in `Operation`. For a subscript or store, the pandas indexer that it goes through.
    operands
        The receiver or function first.
    random_state
        numpy's global state before the call, if the call drew from it.
    splits
        The splits that the call drew, as positions.
    """

    number: int
    line: int
    kind: str
    name: str
    operands: tuple[Any, ...]
    keywords: dict[str, Any]
    outputs: list[Output] = field(default_factory=list)
    random_state: Any = None
    splits: Any = None

    @property
    def inputs(self) -> list[Ref]:
        return list(dict.fromkeys(refs_in((*self.operands, *self.keywords.values()))))


@dataclass(eq=False, slots=True)
class Value:
    """What the tracer knew of a value. A leaf has no `maker`, and its `content` is a copy."""

    maker: int | None
    shape: tuple[int, ...]
    data: Data | None = None
    content: Any = None
    is_lazy: bool = False


class Remarks(NamedTuple):
    """Where a node ran. `baked` shaped its constants, or decided that it ran at all."""

    site: Site
    baked: frozenset[Influence]


@dataclass(eq=False)
class Tape:
    """Nodes in the order in which they ended. `gaps` says why a site's operation is missing."""

    nodes: list[Node] = field(default_factory=list)
    remarks: list[Remarks] = field(default_factory=list)
    values: list[Value] = field(default_factory=list)
    scored_by: dict[Score, int] = field(default_factory=dict)
    fold_scores: dict[Score, Any] = field(default_factory=dict)
    gaps: dict[Site, str] = field(default_factory=dict)
    size: int = 0
    is_full: bool = False

    def slice_of(self, numbers: Iterable[int], stops: Container[int] = ()) -> list[Node]:
        """Give these nodes and all that they depend on, in order, going no further than `stops`."""
        found, waiting = set(), list(numbers)
        while waiting:
            if (number := waiting.pop()) not in found:
                found.add(number)
                inputs = () if number in stops else self.nodes[number].inputs
                makers = (self.values[ref].maker for ref in inputs)
                waiting += [maker for maker in makers if maker is not None]
        return [self.nodes[number] for number in sorted(found)]


def refs_in(operands: Iterable[Any]) -> Iterator[Ref]:
    for operand in operands:
        if type(operand) is Ref:
            yield operand
        elif type(operand) in (Packed, Formula):
            yield from refs_in(operand.parts)


def downstream(nodes: Iterable[Node], starts: Iterable[int]) -> set[int]:
    """Give the numbers of `starts`, and of the nodes that depend on them. `nodes` are in order."""
    found, reached = set(starts), set[Ref]()
    for node in nodes:
        if node.number in found or not reached.isdisjoint(node.inputs):
            found.add(node.number)
            reached.update(output.ref for output in node.outputs)
    return found

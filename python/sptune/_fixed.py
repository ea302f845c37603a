"""What stays fixed from call to call, and how it is found again from the caller's arrays."""

import itertools
import sys
import threading
import weakref
from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any

import numpy as np

from sptune import _checks, _core

if TYPE_CHECKING:
    from sptune._kernels import Kernel

_MOST_DERIVED = 16
_families = itertools.count()


class Fixed:
    """A structure and index operands, with the kernels that run on them.

    Those derived from one graph, such as its transpose, are of one family and live as long as it.
    """

    def __init__(
        self,
        structure: _core.Structure | None,
        operands: dict[str, Any] | None = None,
        name: str = "",
    ) -> None:
        self.structure = structure
        self.operands = operands or {}
        self.name = name
        self.entries = 0 if structure is None else structure.entries
        for operand in self.operands.values():
            self.entries += operand.size
        self.family = next(_families)
        self.kernels: dict[Hashable, Kernel] = {}
        self.steady = _core.SteadyPlans()
        self._derived: dict[Hashable, Fixed] = {}

    @property
    def matrix(self) -> _core.Structure:
        assert self.structure is not None
        return self.structure

    def derive(self, key: Hashable, make: Callable[[], "Fixed"]) -> "Fixed":
        derived = self._derived.get(key)
        if derived is None:
            derived = make()
            derived.name, derived.family = self.name, self.family
            remember(self._derived, key, derived, _MOST_DERIVED)
        return derived

    def transposed(self) -> "Fixed":
        return self.derive("transposed", lambda: Fixed(self.matrix.transposed(), self.operands))

    def averaged(self) -> "Fixed":
        return self.derive("averaged", lambda: Fixed(self.matrix.averaged(), self.operands))

    def unweighted(self) -> "Fixed":
        if not self.matrix.value_shape:
            return self
        return self.derive("unweighted", lambda: Fixed(self.matrix.unweighted(), self.operands))

    def ranked(self) -> "Fixed":
        return self.derive("ranked", lambda: Fixed(self.matrix, {"rank": self.matrix.ranks()}))

    def typed(self, edge_type: Any) -> "Fixed":
        types = index_array("edge_type", edge_type)
        return self.derive(
            checksum(types),
            lambda: Fixed(self.matrix, {"type": _checks.integers("", types).copy()}),
        )


def remember(table: dict[Any, Any], key: Hashable, value: Any, most: int) -> None:
    """Adds an entry, and drops the oldest beyond `most`."""
    table[key] = value
    if len(table) > most:
        for old in list(table)[:-most]:
            table.pop(old, None)


def checksum(array: Any) -> str:
    """Of the type, the shape and every element, since arrays can be written behind any flag."""
    array = array.detach() if getattr(array, "requires_grad", False) else array
    return _core.checksum(array) or device_checksum(array)


def index_array(name: str, value: Any) -> Any:
    """`value` itself if it holds integers of 32 or 64 bits, else an array that does."""
    is_array = type(value) is np.ndarray or _checks.is_torch(value)
    return (
        value if is_array and _checks.is_index_type(value.dtype) else _checks.integers(name, value)
    )


def device_checksum(tensor: Any) -> str:
    """In torch's own operations, so that only one number leaves the device."""
    torch = sys.modules["torch"]
    kind = {8: torch.int64, 4: torch.int32, 2: torch.int16, 1: torch.int8}[tensor.element_size()]
    words = tensor.contiguous().view(-1).view(kind)
    # Products wrap around. Each word is mixed with its place, and the results are added up.
    mixed = torch.arange(len(words), device=tensor.device).mul_(0x1E3779B97F4A7C15).add_(words)
    for factor in (0x3F58476D1CE4E5B9, 0x14D049BB133111EB):
        mixed.bitwise_xor_(mixed >> 31 & (1 << 33) - 1).mul_(factor)
    total = mixed.bitwise_xor_(mixed >> 32 & (1 << 32) - 1).sum().item()
    return f"{tensor.dtype} {list(tensor.shape)} {total}"


class ContentCache:
    """Keeps what was made from arrays, under their checksums.

    Only a few are kept for one array that is filled again and again, and only as few for all those
    that no longer exist, such as past mini-batches.
    """

    MOST = 256
    MOST_OF_ONE_OWNER = 8
    # Beyond this, only the latest few are kept.
    MOST_ENTRIES = 1 << 26
    FEWEST = 4

    def __init__(self) -> None:
        self._kept: dict[Hashable, tuple[Fixed, Callable[[], Any]]] = {}  # Latest last.
        self._latest: object = None
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._kept)

    def find(self, key: Hashable, array: Any, make: Callable[[], Fixed]) -> Fixed:
        kept = self._kept.get(key)
        if kept is not None and kept is self._latest and kept[1]() is array:
            return kept[0]
        fixed = make() if kept is None else kept[0]
        owner = weakref.ref(array) if hasattr(array, "shape") else lambda: None
        # Never waits, so that a fork cannot hang here. Keeping is only for speed.
        if self._lock.acquire(blocking=False):
            try:
                self._kept.pop(key, None)
                self._kept[key] = self._latest = (fixed, owner)
                if kept is None:
                    self._shrink()
            finally:
                self._lock.release()
        return fixed

    def _shrink(self) -> None:
        count = entries = 0
        owned: dict[int, int] = {}
        for key, (fixed, owner) in reversed(list(self._kept.items())):
            identity = id(owner())
            owned[identity] = owned.get(identity, 0) + 1
            too_large = count >= self.FEWEST and entries + fixed.entries > self.MOST_ENTRIES
            if count == self.MOST or too_large or owned[identity] > self.MOST_OF_ONE_OWNER:
                del self._kept[key]
            else:
                count, entries = count + 1, entries + fixed.entries


by_content = ContentCache()

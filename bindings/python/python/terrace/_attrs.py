"""The attributes of an op, as a mapping."""

from collections.abc import Iterator, MutableMapping

from terrace._core import Attr, Op


class Attrs(MutableMapping[str, Attr]):
    """The attributes of an op. Changing the mapping changes the op."""

    def __init__(self, op: Op) -> None:
        self._op = op

    def __getitem__(self, name: str) -> Attr:
        return self._op._get_attrs()[name]

    def __setitem__(self, name: str, value: object) -> None:
        self._op._set_attr(name, value)

    def __delitem__(self, name: str) -> None:
        if name not in self:
            raise KeyError(name)
        self._op._delete_attr(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._op._get_attrs())

    def __len__(self) -> int:
        return len(self._op._get_attrs())

    def __repr__(self) -> str:
        return repr(self._op._get_attrs())

    def clear(self) -> None:
        # Popping until nothing is left would not end, since defaults stay.
        for name in list(self):
            del self[name]

"""Makes the change between two Corefiles in a third, which somebody has edited or reformatted meanwhile."""

from __future__ import annotations

from .model import Directive, parse


def patched(text: str, old: str, new: str) -> str:
    """Where the text and the change disagree, the text stays."""
    if text == old:
        return new
    corefile = parse(text)
    _patch(corefile, parse(old), parse(new))
    return str(corefile)


def _patch(target: Directive, old: Directive, new: Directive) -> None:
    outgoing, incoming = _only_in(old, new), _only_in(new, old)
    for gone in outgoing:
        successor = _counterpart(gone, incoming, at_root=not target.words)
        present = _counterpart(gone, _only_in(target, new, but=old), at_root=not target.words)
        if successor:
            incoming.remove(successor)
        if present and successor:
            _patch(present, gone, successor)
            if present.words == gone.words:
                present.words, present.head = successor.words, successor.head
        elif present and present.meaning == gone.meaning:
            target.remove(present)
        elif present and gone.name == "hosts":
            # The entries that were added to it need its options.
            _patch(present, gone, Directive(gone.words, [each for each in gone.body if each.name == "fallthrough"]))
    for added in incoming:
        if not any(each.words == added.words for each in target.body):
            later = [each.words for each in new.body[new.body.index(added) + 1 :]]
            target.insert(added.copy(), next((each for each in target.body if each.words in later), None))


def _only_in(block: Directive, other: Directive, but: Directive | None = None) -> list[Directive]:
    shared = {each.meaning for each in other.body}
    shared &= {each.meaning for each in but.body} if but else shared
    return [each for each in block.body if each.meaning not in shared]


def _counterpart(one: Directive, others: list[Directive], at_root: bool) -> Directive | None:
    """The same directive in another state. Server blocks are told by their keys, and the rest by their names."""

    def is_alike(other: Directive) -> bool:
        keys, other_keys = ({word.rstrip(",") for word in each.words} for each in (one, other))
        return bool(keys & other_keys) and one.name != "import" if at_root else one.name == other.name

    alike = list(filter(is_alike, others))
    same = [each for each in alike if each.meaning == one.meaning]
    same = same or [each for each in alike if each.words == one.words]
    return next(iter(same), alike[0] if len(alike) == 1 else None)

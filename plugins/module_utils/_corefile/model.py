"""A Corefile as a tree of directives that can be edited, and gives back every byte that was not."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from .._common.errors import DnsError

# As CoreDNS reads it: a quote counts only at the start of a word, and a comment begins at any other "#".
_WORD = re.compile(r'"((?:[^"\\]|\\.)*)"|[^\s#"][^\s#]*', re.DOTALL)
_GAP = re.compile(r"(?:[\s\ufeff]|#.*)*")
_LINE_END = re.compile(r"(?:[^\S\n]*(?:#.*)?(?:\n|\Z))?")
_INDENT = "    "
MOST_DEPTH = 16


@dataclass(eq=False)
class Directive:
    """The whole file, a server block, a plugin or one of its options."""

    words: list[str] = field(default_factory=list)
    body: list[Directive] = field(default_factory=list)
    # The text as it was typed: comments and indentation before the words, the words, the rest of their line with
    # the opening brace, and all that follows the body. One that was never typed gets its text from `insert`.
    lead: str = ""
    head: str = ""
    opening: str = ""
    closing: str = ""

    def __str__(self) -> str:
        return f"{self.lead}{self.head}{self.opening}{''.join(map(str, self.body))}{self.closing}"

    @property
    def name(self) -> str:
        return self.words[0]

    @property
    def meaning(self) -> tuple[object, ...]:
        """Equal for two that differ only in comments and spacing."""
        return tuple(self.words), tuple(each.meaning for each in self.body)

    def copy(self) -> Directive:
        """The copy has no comments."""
        return Directive(list(self.words), [each.copy() for each in self.body], head=self.head)

    def find(self, name: str) -> Directive | None:
        return next((each for each in self.body if each.name == name), None)

    def walk(self) -> Iterator[Directive]:
        for each in self.body:
            yield each
            yield from each.walk()

    def insert(self, new: Directive, before: Directive | None = None) -> None:
        """The new directive is indented like its neighbours. Without `before`, it goes last."""
        newline = "\r\n" if self.opening.endswith("\r\n") or (not self.words and "\r\n" in str(self)) else "\n"
        indent = self._indent + (self._indent or _INDENT) if self.words else self._indent
        if self.words and not self.closing:
            self.opening, self.closing = f" {{{self.opening.rstrip()}{newline}", f"{self._indent}}}{newline}"
        index = self.body.index(before) if before else len(self.body)
        follows = str(self.body[index - 1]) if index else self.opening
        own = self.body[0]._indent if self.body else indent
        new._lay_out(own, self._step or _INDENT, newline)
        if follows and not follows.endswith("\n"):
            new.lead = newline + new.lead
        self.body.insert(index, new)

    def remove(self, old: Directive) -> None:
        """The comments above it go too, and so do the braces if it was the last."""
        self.body.remove(old)
        if self.words and not self.body and self.closing.strip() == "}":
            self.opening, self.closing = self.opening.replace(" {", "", 1), ""

    def replace(self, old: Directive | None, new: Directive) -> None:
        """`new` gets the place and the comments of `old`, or goes last. If both mean the same, the text stays."""
        if old is None or old.meaning != new.meaning:
            new.opening = old.opening if old else ""
            self.insert(new, old)
            if old:
                new.lead = old.lead
                self.body.remove(old)

    def reword(self, words: list[str]) -> None:
        """The words must need no quotes. The comments and the body stay."""
        if words != self.words:
            self.words, self.head = words, " ".join(words)

    @property
    def _indent(self) -> str:
        return self.lead.rpartition("\n")[2].lstrip("\ufeff")

    @property
    def _step(self) -> str:
        """By how much its lines are indented. In the whole file, by how much those of its first block are."""
        if not self.words:
            return next((each._step for each in self.body if each.body), "")
        return self.body[0]._indent.removeprefix(self._indent) if self.body else ""

    def _lay_out(self, indent: str, step: str, newline: str) -> None:
        comments = "".join(f"{indent}{each.rstrip()}{newline}" for each in re.findall("#.*", self.lead))
        remark = "".join(f" {each.rstrip()}" for each in re.findall("#.*", self.opening)[:1])
        self.lead, self.opening = comments + indent, (" {" if self.body else "") + remark + newline
        self.closing = f"{indent}}}{newline}" if self.body else ""
        for each in self.body:
            each._lay_out(indent + step, step, newline)


def directive(text: str, *body: Directive | str) -> Directive:
    """A new directive, from text that has no comment, brace or line break."""
    options = [directive(each) if isinstance(each, str) else each for each in body]
    return Directive(list(map(_unquoted, _WORD.finditer(text))), options, head=text)


def parse(text: str, source: str = "The Corefile", root: Directive | None = None) -> Directive:
    """A given `root` keeps what was read before an error."""

    def error(position: int, what: str) -> DnsError:
        line = text.count("\n", 0, position) + 1
        return DnsError(f"{source} has {what} in line {line}.", "Correct it.")

    root = root or Directive()
    blocks, position = [(root, 0)], 0
    while (start := _skip(_GAP, text, position)) < len(text):
        word, block = _WORD.match(text, start), blocks[-1][0]
        if word is None:
            raise error(start, "a quote that is never closed")
        gap, last = text[position:start], block.body[-1] if block.body else None
        # A line break ends a directive, unless a server block's keys end with a comma or await their brace.
        goes_on = last and not last.closing and (not last.opening or (block is root and _awaits(last, word.group())))
        position = _skip(_LINE_END, text, word.end())
        rest = text[word.end() : position]
        if word.group() == "}":
            if block is root:
                raise error(start, "a closing brace that nothing opened")
            blocks.pop()[0].closing = f"{gap}}}{rest}"
        elif word.group() == "{":
            if not (last and goes_on) or len(blocks) > MOST_DEPTH:
                raise error(start, "an opening brace that belongs to no directive")
            last.opening += f"{gap}{{{rest}"
            blocks.append((last, start))
        elif last and goes_on:
            last.words.append(_unquoted(word))
            last.head, last.opening = last.head + last.opening + gap + word.group(), rest
        else:
            block.body.append(Directive([_unquoted(word)], lead=gap, head=word.group(), opening=rest))
    if len(blocks) > 1:
        raise error(blocks[-1][1], "a brace that is never closed")
    root.closing = text[position:]
    return root


def directives_in(text: str) -> list[Directive]:
    """Those at the top level, or none if the text is unreadable."""
    try:
        return parse(text).body
    except DnsError:
        return []


def _awaits(keys: Directive, word: str) -> bool:
    return word == "{" or keys.words[-1].endswith(",")


def _skip(pattern: re.Pattern[str], text: str, position: int) -> int:
    found = pattern.match(text, position)
    return found.end() if found else position


def _unquoted(word: re.Match[str]) -> str:
    return word.group() if word.group(1) is None else word.group(1).replace('\\"', '"')

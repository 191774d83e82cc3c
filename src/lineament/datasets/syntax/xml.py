"""XML, element by element: memory holds one image's labels, and each element knows its line."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from xml.parsers import expat

from lineament.core.errors import LineamentError
from lineament.datasets.syntax.text import entry, read_text

_MAX_DEPTH = 100
# A file name with an apostrophe that neither ends the tag nor comes before another attribute.
_APOSTROPHES = re.compile(r"(?<=<image file=')[^'<\n]*+(?:'(?!\s*/?>|\s+\w+\s*=)[^'<\n]*+)++(?=')")


@dataclass(slots=True)
class Element:
    tag: str
    attributes: dict[str, str]
    origin: str
    children: list[Element]
    pieces: list[str]

    def all(self, tag: str) -> Iterator[Element]:
        return (child for child in self.children if child.tag == tag)

    def text(self, tag: str | None = None) -> str:
        """The element's own text, or that of its children with this tag."""
        return "".join("".join(e.pieces) for e in (self.all(tag) if tag else [self])).strip()


def read_xml(file: Path, handlers: Mapping[str, Callable[[Element], None]]) -> None:
    """Hand each outermost element whose tag has a handler to that handler."""
    parser = expat.ParserCreate()
    parser.buffer_text = True
    stack: list[Element] = []
    prefix = f"{file}:"

    def start(tag: str, attributes: dict[str, str]) -> None:
        if stack or tag in handlers:
            element = Element(tag, attributes, f"{prefix}{parser.CurrentLineNumber}", [], [])
            if len(stack) > _MAX_DEPTH:
                raise LineamentError(f"{element.origin}: the nesting is too deep for labels. Close the tags.")
            if stack:
                stack[-1].children.append(element)
            stack.append(element)

    def end(tag: str) -> None:
        if stack and (element := stack.pop()) and not stack:
            with entry(element.origin, f"<{tag}>"):
                handlers[tag](element)

    def characters(text: str) -> None:
        if stack and not text.isspace():
            stack[-1].pieces.append(text)

    def refuse(_name: str, _system: object, _public: object, has_definitions: bool) -> None:
        if has_definitions:
            raise LineamentError(
                f"{prefix}{parser.CurrentLineNumber}: XML entities are not read. Remove the DOCTYPE."
            )

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler, parser.StartDoctypeDeclHandler = characters, refuse
    try:
        # dlib escapes nothing, and declares the wrong encoding, which the parser ignores when given text.
        text = re.sub(r"&(?!(?:amp|lt|gt|quot|apos|#\d{1,7}|#x\w{1,6});)", "&amp;", read_text(file))
        parser.Parse(_APOSTROPHES.sub(lambda name: name[0].replace("'", "&apos;"), text).lstrip(), True)
    except expat.ExpatError as error:
        problem = expat.ErrorString(error.code)
        raise LineamentError(f"{prefix}{error.lineno}: broken XML ({problem}). Export it again.") from error

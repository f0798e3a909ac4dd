"""The manual's pages, read as blocks, shell statements, links and anchors."""

import re
import shlex
import textwrap
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BLOCK = re.compile(
    r"^ *```(?P<language>\w*)\n(?P<fenced>(?s:.*?))^ *```\n|(?<=\n\n)(?P<indented>(?: {4,}\S.*\n|\n(?= {4}))+)",
    re.MULTILINE,
)
PROMPT = re.compile(r"\w*[$#] ")
# Indented blocks that hold no commands, by their first words. Those in a fence of `text` need no entry.
NOT_COMMANDS = {"architecture": "sbatch, squeue,", "choosing": "gpu_amd:"}


@dataclass(frozen=True)
class Block:
    language: str
    text: str

    def statements(self):
        """Each whole line of shell, less its comment. Where a block has prompts, the lines without one are output."""
        has_prompts, pending = PROMPT.match(self.text), ""
        for line in self.text.splitlines():
            if has_prompts and not pending:
                line = line[prompt.end() :] if (prompt := PROMPT.match(line)) else ""
            pending += re.sub(r"(^|\s+)# .*", "", line)
            if not _is_whole(pending):
                pending += "\n"
            elif pending:
                yield pending
                pending = ""
        assert not pending, f"a quote is not closed: {pending}"


def _is_whole(statement):
    try:
        shlex.split(statement)
    except ValueError:
        return False
    return True


def commands_in(statement):
    """The words of each simple command. What a synopsis has in brackets counts as given."""
    inner = re.compile(r"[$<]\(([^()]*)\)")
    for nested in inner.findall(statement):
        yield from commands_in(nested)
    statement = re.sub(r"^\w+\(\) \{(.*)\}$", r"\1", inner.sub("OUTPUT", statement.replace("\\\n", "")))
    # A bar between alternatives is no pipe.
    statement = re.sub(r"[(\[][^()]* \| [^()]*[)\]]", lambda choice: choice[0][1:-1].replace("|", ""), statement)
    lexer = shlex.shlex(statement, posix=True, punctuation_chars=";&|>")
    lexer.whitespace_split, lexer.commenters = True, ""
    words = []
    for word in [*lexer, ";"]:
        if word in (";", "&", "&&", "|", "||"):
            if words:
                yield words
            words = []
        elif words or not re.match(r"\w+=", word):
            words.append(word.strip("[]"))


@dataclass(frozen=True)
class Page:
    path: Path

    def __str__(self):
        return "top" if self.path == ROOT / "README.md" else self.path.stem

    def blocks(self, *languages):
        for found in BLOCK.finditer(self.path.read_text()):
            block = Block(found["language"] or "sh", textwrap.dedent(found["fenced"] or found["indented"]))
            if str(self) in NOT_COMMANDS and block.text.startswith(NOT_COMMANDS[str(self)]):
                block = Block("text", block.text)
            if block.language in languages or not languages:
                yield block

    def statements(self):
        return [statement for block in self.blocks("sh") for statement in block.statements()]

    def prose(self):
        return BLOCK.sub("", self.path.read_text())

    def spans(self):
        """The code within its sentences and tables."""
        return [span.replace("\\|", "|").replace("\n", " ") for span in re.findall(r"`([^`]+)`", self.prose())]

    def commands(self):
        """Of the blocks and the spans, whatever they begin with."""
        lines = self.statements() + list(filter(_is_whole, self.spans()))
        return [words for line in lines for words in commands_in(line)]

    def links(self):
        """The file and the anchor of each relative one."""
        for target in re.findall(r"\]\((?!https?:)([^)]+)\)", re.sub(r"`[^`]+`", "", self.prose())):
            name, _, anchor = target.partition("#")
            yield (self.path.parent / name).resolve() if name else self.path, anchor

    def anchors(self):
        headings = re.findall(r"^#+ (.*)", self.prose(), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


PAGES = [Page(path) for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]]

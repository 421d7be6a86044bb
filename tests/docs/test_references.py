"""The manual's links lead somewhere, and its flags are those of the commands."""

import functools
import re

import pytest

from docs.manual import COMMANDS, FENCE, PAGES, ROOT, read
from support.commands import run
from support.paths import DIST

ALL_PAGES = [*PAGES, "ARCHITECTURE.md"]
FLAG = re.compile(r"(?<![\w-])--?[a-zA-Z][\w-]*")


def links(page):
    prose = re.sub(r"`[^`\n]*`", "", FENCE.sub("", read(page)))
    return [target for target in re.findall(r"\]\(([^)\s]+)\)", prose) if "://" not in target]


def anchors(file):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", file.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", ALL_PAGES)
def test_links_resolve(page):
    def resolves(link):
        path, _, anchor = link.partition("#")
        file = (ROOT / page).parent / path if path else ROOT / page
        return file.exists() and (not anchor or anchor in anchors(file))

    assert [link for link in links(page) if not resolves(link)] == []


def test_the_readmes_table_names_every_page():
    listed = re.findall(r"^\|.*?\]\((docs/[^)#]+)\)", read("README.md").split("## Manual")[1], re.MULTILINE)
    assert sorted(listed) == [page for page in PAGES if page.startswith("docs/")]


@functools.cache
def help_of(*command):
    return run(DIST / "bin" / command[0], *command[1:], "--help").stdout


def subcommands(*command):
    listing = help_of(*command).partition("\nCommands:\n")[2].partition("\n\n")[0]
    return [name for name in re.findall(r"^  (\S+)", listing, re.MULTILINE) if name != "help"]


def options(*command):
    columns = re.findall(r"^ {2,6}(-\S+(?: \S+)*)", help_of(*command), re.MULTILINE)
    return {flag for column in columns for flag in FLAG.findall(column)}


def mistakes(code):
    """The subcommands and flags that a piece of code gives to our commands, and that they lack."""
    code = re.sub(r"\\\n|\n +(?=\[)", " ", code)
    code = re.sub(r"""'[^'\n]*'|"[^"\n]*"| #.*""", "", code)
    starts = rf"(?:^|(?<=[ (]))(?<!import )({'|'.join(COMMANDS[:3])}) (?=(.*))"
    for name, rest in re.findall(starts, code, re.MULTILINE):
        command, words = [name], re.split(r" -- | \./| \| (?!-)|[;)]| && ", rest)[0].split()
        while subcommands(*command) and words and re.fullmatch("[a-z][a-z-]*", words[0]):
            if words[0] not in subcommands(*command):
                yield " ".join([*command, words[0]])
                break
            command.append(words.pop(0))
        unknown = set(FLAG.findall(" ".join(words))) - options(*command)
        yield from (" ".join([*command, flag]) for flag in sorted(unknown))


def test_a_wrong_command_is_noticed():
    code = "srun kernscope record --stack -o x -- ls --all\nkernscope dump list\n"
    code += "kernscope view [--port N]\n [--to T]"
    assert list(mistakes(code)) == ["kernscope record --stack", "kernscope dump list", "kernscope view --to"]


@pytest.mark.parametrize("page", ALL_PAGES)
def test_commands_have_the_flags_that_a_page_gives_them(page):
    """This covers synopses, commands in sentences, and the steps that are not run."""
    text = read(page)
    blocks = [f[3] for f in FENCE.finditer(text) if f[2] in ("sh", "text", "console")]
    spans = re.findall(r"`([^`\n]+)`", FENCE.sub("", text))
    assert [mistake for code in blocks + spans for mistake in mistakes(code)] == []


def test_every_command_and_flag_is_in_the_manual():
    """The page of `rocprof` leaves AMD's options to its --help."""
    manual = "\n".join(read(page) for page in PAGES if page.startswith("docs/"))
    mentioned = {*FLAG.findall(manual), "-h", "--help", "--output"}
    commands = [("kernscope", name) for name in subcommands("kernscope")]
    commands += [(*command, name) for command in commands for name in subcommands(*command)]
    assert len(commands) > 10
    assert [command for command in commands if " ".join(command) not in manual] == []
    assert [(*command, flag) for command in commands for flag in options(*command) - mentioned] == []

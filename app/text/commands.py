"""Tells the shell commands that build, test or run a project from those that only look around."""

import re

from app.text.secrets import secret_spans
from app.text.terms import word_set

# The key in a message's metadata under which a coding agent's commands are kept.
COMMANDS = "commands"

_EVERYDAY = word_set("""
    awk cat cd chmod cp curl cut date diff du echo env export fd file find gh git grep head jq kill
    less ln ls lsof mkdir mv nl pkill printf ps pwd rg rm rmdir sed sleep sort source stat tail tee
    test touch tr tree true uniq wc wget which xargs
""")
# A package is added once, and a script in the command itself is written for one use.
_ONE_OFF = re.compile(r" -[ce] ['\"]| (?:add|remove|uninstall|get) \S|--(?:version|help)\b")
_PROGRAM = re.compile(r"(?:^|&&|;)\s*(?:\w+=\S*\s+)*([^\s;&|]+)")
_LONGEST = 200


def is_project_command(command: str) -> bool:
    """One with a secret in it is never kept."""
    command = command.strip()
    if len(command) > _LONGEST or "\n" in command or _ONE_OFF.search(command):
        return False
    unquoted = re.sub(r"'[^']*'|\"[^\"]*\"", "''", command)
    return not _EVERYDAY.issuperset(_PROGRAM.findall(unquoted)) and not secret_spans(command)

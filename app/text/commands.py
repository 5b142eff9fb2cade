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
# A password can be any word, so a command that has a place for one counts as having one.
_CREDENTIAL = re.compile(
    r"(?:passw(?:or)?d|\bpass|_pass|_pwd|secret|token|(?:api|access|secret|private|_)[_-]?key|auth)="
    r"|--[\w-]*(?:passw(?:or)?d|pass|secret|token|key|auth) |://[^/\s]*:[^/\s]*@|\bbearer "
    r"|\b(?:mysql\w*|mariadb|mongo\w*|sshpass|login|redis-cli)\b.* -[pa]| (?:-u|--user) \S+:\D",
    re.IGNORECASE,
)
# The shell reports the status of what follows the last of these.
_HIDES_STATUS = re.compile(r"[;|]|(?<![&>])&(?![&>])")
_FAILURE = re.compile(
    r"(?<!\b0 )(?<!\bno )(?:\bfail|error|\berr!|fatal|panic|traceback|exception)|not found|no such"
    r"|no rule|no module|missing|cannot|could not|unknown|denied|usage:",
    re.IGNORECASE,
)
_OUTPUT_CHARS = 4000


def is_project_command(command: str) -> bool:
    """One with a secret in it is never kept."""
    command = command.strip()
    if len(command) > _LONGEST or "\n" in command or _ONE_OFF.search(command):
        return False
    return _runs_project(_unquoted(command)) and not (
        _CREDENTIAL.search(command) or secret_spans(command)
    )


def outcome(command: str, output: str, *, exited_cleanly: bool) -> bool | None:
    """Whether it succeeded, or None if that is not known.

    `pytest | tail` has the exit status of `tail`, so there the output must look clean as well.
    """
    if _runs_project(_HIDES_STATUS.split(_unquoted(command).rstrip("; "))[-1]):
        return exited_cleanly
    looks_clean = output.strip() and not _FAILURE.search(output[-_OUTPUT_CHARS:])
    return True if exited_cleanly and looks_clean else None


def _unquoted(command: str) -> str:
    return re.sub(r"'[^']*'|\"[^\"]*\"", "''", command)


def _runs_project(command: str) -> bool:
    return not _EVERYDAY.issuperset(_PROGRAM.findall(command))

"""Reads a Delta table's JSON commits, with no engine in between."""

import json
from urllib.parse import unquote

VACUUM_NOW = ("--retain", "0s", "--allow-short-retention")


def commits(table):
    paths = sorted((table / "_delta_log").glob("?" * 20 + ".json"))
    return [[json.loads(line) for line in path.read_text().splitlines()] for path in paths]


def actions(commit, name):
    return [action[name] for action in commit if name in action]


def replay(table):
    """The live add actions by path. Files are told apart by path and deletion vector."""
    live = {}
    for commit in commits(table):
        for remove in actions(commit, "remove"):
            live.pop(_key(remove), None)
        live.update({_key(add): add for add in actions(commit, "add")})
    by_path = {unquote(add["path"]): add for add in live.values()}
    assert len(by_path) == len(live)
    return by_path


def _key(action):
    vector = action.get("deletionVector") or {}
    return action["path"], vector.get("pathOrInlineDv"), vector.get("offset")


def data_files(table):
    """Everything that is stored outside the log, the change feed and Hadoop's checksums."""
    names = {str(path.relative_to(table)) for path in table.rglob("*") if path.is_file()}
    others = ("_delta_log/", "_change_data/")
    return {name for name in names if not name.startswith(others) and not name.endswith(".crc")}


def contents(table):
    return {path: path.read_bytes() for path in table.rglob("*") if path.is_file()}

"""The commands and the environment variables. This alone looks inside the `app` package.

It finds its way from the `memshelf` entry point, and needs only that the settings are in a
module called `settings`. It imports
nothing of the tests, so that a release's own Python can run it.
"""

import json
import pkgutil
from importlib import import_module
from importlib.metadata import entry_points
from typing import Annotated

import typer
from pydantic import AliasChoices, TypeAdapter
from pydantic_settings import BaseSettings


def _command_module():
    return import_module(entry_points(group="console_scripts")["memshelf"].module)


def commands():
    [cli] = [each for each in vars(_command_module()).values() if isinstance(each, typer.Typer)]
    return {"entries": dict(_commands("memshelf", typer.main.get_command(cli))), "schemas": {}}


def _commands(name, command):
    fields, required, position = {}, [], 0
    for parameter in command.params:
        names = [*parameter.opts, *parameter.secondary_opts]
        if parameter.param_type_name == "argument":
            position += 1
            names = [f"argument {position}"]
        schema = TypeAdapter(parameter.type_descriptor.annotation).json_schema()
        bounds = {"minimum": parameter.min, "maximum": parameter.max}
        schema |= {keyword: bound for keyword, bound in bounds.items() if bound is not None}
        fields |= dict.fromkeys(names, schema)
        required += names[:1] if parameter.required else []
    yield name, {"accepts": {"properties": fields, "required": required}}
    for word, subcommand in getattr(command, "commands", {}).items():
        yield from _commands(f"{name} {word}", subcommand)


def environment():
    package = _command_module().__name__.partition(".")[0]
    for module in pkgutil.walk_packages(import_module(package).__path__, f"{package}."):
        if module.name.endswith(".settings"):  # the command itself imports them only when it runs
            import_module(module.name)
    ours = (c for c in BaseSettings.__subclasses__() if c.__module__.startswith(f"{package}."))
    fields, required, files = {}, [], []
    for settings in ours:
        files.append(settings.model_config["env_file"])
        for name, field in settings.model_fields.items():
            alias = field.validation_alias or settings.model_config["env_prefix"] + name
            aliases = alias.choices if isinstance(alias, AliasChoices) else [alias]
            names = [each.upper() for each in aliases]
            schema = TypeAdapter(Annotated[field.annotation, None, *field.metadata]).json_schema()
            fields |= dict.fromkeys(names, schema)
            required += names[:1] if field.is_required() else []
    entries = {f"file {file}": {} for file in files if file}
    entries["environment"] = {"accepts": {"properties": fields, "required": required}}
    return {"entries": entries, "schemas": {}}


if __name__ == "__main__":
    print(json.dumps({"commands": commands(), "environment": environment()}))

"""A JSON Schema of scenario files, with which editors complete keys and flag mistakes."""

from typing import Any

from simrec.plugins.metric_names import METRICS
from simrec.plugins.registry import agent_names, find_agent
from simrec.scenario.model import Scenario
from simrec.scenario.service import Pipeline

TEXT = {"type": "string"}


def _or(schema: dict[str, Any], *others: dict[str, Any]) -> dict[str, Any]:
    about = {key: schema.pop(key) for key in ("description", "default") if key in schema}
    return about | {"anyOf": [schema, *others]}


def json_schema() -> dict[str, Any]:
    """Pydantic's, widened to the short forms that its validators accept, and with each agent's settings."""
    schema = Scenario.model_json_schema()
    groups, top = schema["$defs"], schema["properties"]
    groups["Pipeline"], rules = Pipeline.model_json_schema(), []
    for name in agent_names():
        own = find_agent(name).Config.model_json_schema(ref_template=f"#/$defs/{name}.{{model}}")
        groups |= {f"{name}.{group}": it for group, it in own.pop("$defs", {}).items()}
        groups[f"{name}.settings"] = own
        settings = {"properties": {"settings": {"$ref": f"#/$defs/{name}.settings"}}}
        rules.append({"if": {"properties": {"agent": {"const": name}}}, "then": settings})
    for group in ("Policy", "Solo", "Member"):
        keys, groups[group]["allOf"] = groups[group]["properties"], rules
        keys["agent"]["examples"] = agent_names()
        if group != "Policy":
            keys["pipeline"]["$ref"] = "#/$defs/Pipeline"
            keys |= {key: _or(keys[key], TEXT) for key in ("learns_from", "teacher_learns_from")}
    member, figure, contrast = (groups[name]["properties"] for name in ("Member", "Figure", "Contrast"))
    member["share"], figure["against"] = (
        _or(member["share"], {"type": "number"}),
        _or(figure["against"], TEXT),
    )
    side = {"anyOf": [TEXT, {"$ref": "#/$defs/Side"}]}
    contrast |= {key: _or(contrast[key] | {"items": side}, side) for key in contrast}
    groups["Primary"]["properties"]["metric"]["examples"] = list(METRICS)
    groups["WorldConfig"]["properties"]["file"] = TEXT | {"description": "A world from `simrec calibrate`."}
    top["world"] = _or(top["world"], TEXT)
    return {"$schema": "https://json-schema.org/draft/2020-12/schema"} | schema

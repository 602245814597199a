"""These libraries have no upper bound, so a private name of theirs would be a future outage."""

import ast
import re
from importlib.util import find_spec
from pathlib import Path

import pytest
from langchain_openai import AzureChatOpenAI, ChatOpenAI

ROOT = Path(__file__).parents[2]
NOT_SOURCE = {"tests", "benchmarks", "build", "deploy", "examples"}
LIBRARIES = ("langchain_core", "langchain_openai", "langgraph", "langsmith", "openai")
INTERNAL = re.compile(r"__pregel|langgraph\._internal|langgraph\.pregel|var_child_runnable_config")
PRIVATE = re.compile(r"_[a-z]\w*", re.IGNORECASE)
DOCUMENTED = {
    *("_generate", "_agenerate", "_stream", "_astream", "_llm_type"),  # a custom chat model's
    *("_run", "_arun"),  # a custom tool's
    *("_fields", "_replace"),  # a named tuple's
    "_exporter",  # the end of the name of an entry point group
}
"""Methods that LangChain's guides tell a subclass to write, and the standard library's names."""


@pytest.fixture(scope="module")
def theirs():
    """The private members that the libraries define."""
    member = re.compile(r"(?:def |self\.|^    )(_[a-z]\w*)", re.MULTILINE)
    folders = [Path(f) for name in LIBRARIES for f in find_spec(name).submodule_search_locations]
    texts = (path.read_text("utf-8") for folder in folders for path in folder.rglob("*.py"))
    return {name for text in texts for name in member.findall(text)} - DOCUMENTED


def private_names(source, theirs):
    found, used, ours = set(INTERNAL.findall(source)), set(), set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                path = ".".join(filter(None, [getattr(node, "module", ""), alias.name]))
                if path.startswith(LIBRARIES) and ("._" in path or INTERNAL.search(path)):
                    found.add(path)
        elif isinstance(node, ast.Attribute):
            on_self = isinstance(node.value, ast.Name) and node.value.id == "self"
            (ours if on_self else used).add(node.attr)
        elif isinstance(node, ast.Constant) and PRIVATE.fullmatch(str(node.value)):
            used.add(node.value)  # for `getattr`
    return found | (used - ours) & theirs


def test_the_source_uses_only_public_names(theirs):
    folders = [p for p in ROOT.iterdir() if p.name not in NOT_SOURCE and p.name[0] != "."]
    paths = [path for folder in folders for path in folder.rglob("*.py")]
    assert ROOT / "llm/providers/chat_openai.py" in paths
    found = {str(path): private_names(path.read_text("utf-8"), theirs) for path in paths}
    assert {path: names for path, names in found.items() if names} == {}


@pytest.mark.parametrize(
    "source",
    [
        "model._default_params",
        "model.root_async_client._client",
        "getattr(model, '_get_request_payload')",
        "from openai._types import Omit",
        "from langchain_openai.chat_models.base import _use_responses_api",
        "from langgraph import pregel",
        "config['__pregel_checkpointer']",
        "from langchain_core.runnables.config import var_child_runnable_config",
    ],
)
def test_a_private_name_is_found(theirs, source):
    assert private_names(source, theirs)


def test_the_undocumented_client_fields_exist_and_one_file_uses_them():
    """`model_copy` does not validate, so it would set a renamed field without a word."""
    fields = {"root_client", "root_async_client", "async_client"}
    assert fields <= ChatOpenAI.model_fields.keys()
    pattern = re.compile(rf"\b({'|'.join(fields)})\b")
    users = [p.name for p in (ROOT / "llm").rglob("*.py") if pattern.search(p.read_text("utf-8"))]
    assert users == ["chat_openai.py"]


def test_the_class_that_chooses_the_route_keeps_its_name():
    for kind in (ChatOpenAI, AzureChatOpenAI):
        assert "BaseChatOpenAI" in [base.__name__ for base in kind.__mro__]

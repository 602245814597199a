"""A replay names the files on disk that are not the ones loaded, and no others."""

import time

import httpx2
from serving import serving

from toolrail import Rail, tool


@tool(read_only=True)
def ping() -> str:
    """Ping."""
    return "pong"


def test_a_rules_file_is_not_stale_once_its_words_to_ignore_have_loaded(tmp_path):
    file = tmp_path / "rules.yaml"
    file.write_text("ignore: [please]\nrules: [{tool: ping, say: ping}]\n")
    rail = Rail([ping], file)
    with serving(rail) as url:
        file.write_text("ignore: [kindly]\nrules: [{tool: ping, say: ping}]\n")
        for _ in range(200):
            if not (stale := httpx2.post(f"{url}/v1/runs/replay").json()["stale"]):
                break
            time.sleep(0.05)
    assert stale == []
    assert rail.match("kindly ping")

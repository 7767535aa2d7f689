import re

import pytest
import skills_ref

from fieldkit_mcp import MCP_TOOL_SPECS
from hermes_sidecars.broker import codex, lanes
from hermes_sidecars.broker.github import issues, pulls
from hermes_sidecars.wiki.ingest import Wiki
from hermesctl.settings.mistakes import Mistake
from hermesctl.settings.skills import skills_of
from tests.sites import ROOT

OFFERED = lanes.Lanes, Wiki, codex.Codex, issues.Issues, pulls.Docs
SKILL = b"\xef\xbb\xbf---\r\nname: mine\r\ndescription: Mine.\r\n---\r\n"


@pytest.mark.parametrize("name", sorted(folder.name for folder in ROOT.glob("files/skills/*")))
def test_our_skills_are_valid_and_name_only_tools_that_exist(name):
    folder = ROOT / "files/skills" / name
    assert skills_ref.validate(folder) == []
    tools = {f"fieldkit__{spec['name']}" for spec in MCP_TOOL_SPECS} | {
        f"broker__{tool}" for kind in OFFERED for tool in vars(kind)
    }
    assert set() < set(re.findall(r"mcp__(\w+)", (folder / "SKILL.md").read_text())) <= tools


def test_a_sites_skills_are_found_or_refused_with_the_cause(tmp_path):
    (tmp_path / "skills/mine/.git").mkdir(parents=True)
    (tmp_path / "skills/mine/.git/config").touch()
    (skill := tmp_path / "skills/mine/SKILL.md").write_bytes(SKILL)
    for given in "skills", "skills/mine/":
        assert skills_of([given], tmp_path)["mine"] == {"SKILL.md": str(skill)}
    with pytest.raises(Mistake, match="has a SKILL"):
        skills_of(["typo"], tmp_path)
    skill.with_name("key").symlink_to("/etc/passwd")
    with pytest.raises(Mistake, match="a link to no file of its skill"):
        skills_of(["skills"], tmp_path)
    skill.with_name("key").unlink()
    skill.write_bytes(SKILL.replace(b"Mine.", b"Use it: now"))
    with pytest.raises(Mistake, match="quote a value"):
        skills_of(["skills"], tmp_path)

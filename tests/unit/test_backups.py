"""The ops host's shelf with the real restic, the choice of a backup, and their settings."""

import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hermes_sidecars.backups import archive, shelf
from hermes_sidecars.backups.repository import Snapshot
from hermes_sidecars.errors import Problem
from hermes_sidecars.vault import delivered
from hermesctl import backups, play
from hermesctl.commands.backups import _renamed
from hermesctl.settings import ops
from hermesctl.site import Site
from hermesctl.store import build, hermes


def test_retention_never_lets_a_new_life_or_a_cut_upload_crowd_out_the_last_good_backup(tmp_path, monkeypatch):
    monkeypatch.setattr(shelf, "KEY", tmp_path / "key")
    monkeypatch.setattr(delivered, "LAST_GOOD", tmp_path / "none")
    config = {"folder": str(tmp_path / "repo"), "restic": f"{build.for_operator('restic')}/bin/restic", "every": 600}
    config |= {"keep": {"last": 1}, "secrets": {}, "copies": {}}
    kept = shelf.Shelf({"parts": {"a": ["agent-a"]}, "backups": config})
    kept.take_key("right")
    with pytest.raises(Problem, match="doesn't open"):
        kept.take_key("wrong")

    def cut():
        yield b"half"
        raise ConnectionError

    for life, data in ("old", b"1"), ("old", b"22"), ("new", b""):
        kept.approve("agent-a", kept.save("agent-a", [data, b"."], life, "", lambda: None))
    with pytest.raises(ConnectionError):
        kept.save("agent-a", cut(), "old", "", lambda: None)
    kept.keep()
    assert [(s.size, s.proved) for s in kept.repository.snapshots()] == [(3, True), (1, True)]
    assert not kept.is_due("agent-a")


@given(st.integers(0, 4000))
def test_an_archive_that_is_cut_anywhere_is_refused(length):
    archive.write_small(stream := io.BytesIO(), {"a": b"x" * 700, "b": b"y" * 900}, id="site")
    assert archive.read_small(io.BytesIO(stream.getvalue()))[1]["b"] == b"y" * 900
    with pytest.raises(archive.Damaged):
        archive.read_small(io.BytesIO(stream.getvalue()[:length]))


def test_the_default_is_the_newest_that_was_proved_and_an_id_brings_its_neighbours():
    rows = [("1", "agent-a", 10, "proved"), ("2", "vault", 12, "proved"), ("3", "agent-a", 50, "proved")]
    rows += [("4", "vault", 52, "proved"), ("5", "agent-a", 90, "before-restore"), ("6", "agent-a", 99, "")]
    snapshots = [Snapshot(number, part, time, 0, (tag,)) for number, part, time, tag in rows]
    chosen = {
        wanted: "".join(sorted(s.id for s in backups.choose(snapshots, wanted).values())) for wanted in ("", *"15")
    }
    assert chosen == {"": "34", "1": "12", "5": "45"}
    assert backups.pair_agents(backups.choose(snapshots, None), ["box"]) == {"box": "a"}
    with pytest.raises(Problem, match="Give those names"):
        backups.pair_agents(backups.choose(snapshots, None), ["x", "y"])


def test_secrets_follow_a_renamed_agent_and_the_services_keep_their_new_tokens():
    paths = "agents/old/KEY brain/KEY tokens/router/laptop tokens/router/old tokens/router/old.memory tokens/ops/gpu"
    found = _renamed(dict.fromkeys(paths.split()), {"new": "old"}, ["old", "gpu"])
    assert list(found) == ["agents/new/KEY", "brain/KEY", "tokens/router/laptop"]


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ("sftp:me@nas.lan:/srv/x", ("nas.lan", 22)),
        ("sftp://me@nas.lan:2222//srv/x", ("nas.lan", 2222)),
        ("s3:s3.example.org/bucket", ("s3.example.org", 443)),
        ("s3:minio.lan:9000/bucket", ("minio.lan", 9000)),
        ("rest:http://nas.lan:8000/x", ("nas.lan", 8000)),
        ("b2:bucket:x", ("0.0.0.0/0", 443)),
    ],
)
def test_proxmoxs_firewall_learns_where_a_copy_goes(text, place):
    assert list(ops.destinations({ops.COPIES: [text]})) == [place]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"backup_copies": ["rest:https://me:hunter2@nas/"]}, "holds a password"),
        ({"backup_copies": ["nas:/x"]}, "like sftp:"),
        ({"backup_every": "1m"}, "at least 10m"),
        ({"backup_keep": {"last": 0}}, "at least 1"),
        ({"hermes_agent_version": "https://me:hunter2@git.lan/x@main"}, "no password"),
        ({"hermes_agent_version": "--upload-pack=x"}, "must be a version"),
    ],
)
def test_a_wrong_setting_is_refused_and_no_password_repeated(site, settings, words):
    site.configure(**settings)
    with pytest.raises(Problem) as refusal:
        play.plans(Site(site.folder))
    said = str(refusal.value)
    assert ("all.yml:" in said, words in said, "hunter2" in said) == (True, True, False)


@pytest.mark.parametrize(
    ("text", "source"),
    [
        ("v0.19.1", ("0.19.1", "", "HEAD")),
        ("git+https://git.lan/a/b.git@fix/x", ("", "https://git.lan/a/b.git", "fix/x")),
        ("ssh://git@git.lan/a/b", ("", "ssh://git@git.lan/a/b", "HEAD")),
        ("git@git.lan:a/b@v1", ("", "git@git.lan:a/b", "v1")),
        ("~/my src@abc123", ("", "~/my src", "abc123")),
    ],
)
def test_a_hermes_is_named_as_people_write_it(text, source):
    assert hermes.parse(text) == hermes.Source(*source)

from pipeline.agent import followed_paths
from pipeline.agent.content_claims import ContentClaims
from pipeline.agent.log_paths import LogPaths
from pipeline.files.logs import start_of
from tests.agent.test_path_claims import SHOP, claims_in
from tests.support.logs import header, pauses


def test_a_file_is_parsed_again_only_if_it_has_changed(tmp_path, monkeypatch):
    parsed, claims = [], claims_in(tmp_path)
    monkeypatch.setattr(followed_paths, "start_of", lambda f: parsed.append(f) or start_of(f))
    paths = followed_paths.FollowedPaths(LogPaths(claims, ContentClaims(claims), SHOP))
    for count in 1, 2:
        (copy := tmp_path / "gc.log.bak").write_text("\n".join(header() + pauses(count)))
        assert len({paths.path_of(copy) for _ in range(5)}) == 1
        assert len(parsed) == count

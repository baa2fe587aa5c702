import pytest

from commands import QUICK, amd_oct


@pytest.fixture(scope="session")
def treated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("treated")
    amd_oct("simulate", "bcva_outcome", folder, patients=48, scanner="draft")
    return folder / "cohort.csv"


@pytest.fixture(scope="session")
def acuity_run(treated, tmp_path_factory):
    amd_oct("study", "bcva_outcome", cohort=treated, output_dir=(run := tmp_path_factory.mktemp("run")), **QUICK)
    return run


@pytest.fixture
def refused(capsys):
    """Runs a command that must end as a user's mistake, and gives its message."""

    def run(*words, **flags):
        with pytest.raises(SystemExit) as stop:
            amd_oct(*words, **flags)
        assert stop.value.code == 2
        return capsys.readouterr().err

    return run

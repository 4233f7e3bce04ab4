import pytest

from harness.errors import InputError
from harness.run.suite import builtin_suites, load_suite

SWEEP = "[[sweep]]\n"
START = "version = 1\n"


@pytest.fixture
def written(tmp_path):
    def write(text):
        path = tmp_path / "mine.toml"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return write


def test_there_is_a_bundled_suite_of_each_kind():
    kinds = {name: load_suite(name).kind for name in builtin_suites()}
    assert len(kinds) == 10
    assert all(name == kind for name, kind in kinds.items())


def test_one_value_stands_for_a_list_and_repeats_are_dropped(written):
    (sweep,) = load_suite(written(START + SWEEP + "eta = 0.1\ndepth = [3, 1, 3]")).sweep
    assert (sweep.eta, sweep.depth) == ([0.1], [3, 1])


def test_a_byte_order_mark_is_no_fault(written):
    assert load_suite(written(b"\xef\xbb\xbf" + (START + SWEEP).encode())).folds == 5


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (SWEEP, "has no version"),
        ("version = 2\nnew_key = 1", "newer than this boostbench"),
        ('version = "one"\n' + SWEEP, "version should be 1"),
        (START + "eta = [", "cannot be read as TOML"),
        (b"\xff\xfe\x00", "cannot be read as TOML"),
        (START, "sweep is missing"),
        (START + "[sweep]\neta = 0.1", r"sweep should be written \[\[sweep\]\]"),
        (START + "fold = 3\n" + SWEEP, "unknown key 'fold'. Did you mean 'folds'"),
        (START + SWEEP + SWEEP + "detph = 3", "sweep 2: unknown key 'detph'. Did you mean 'depth'"),
        (START + SWEEP + "eta = [0.1, -1]", "sweep 1: eta must be above 0.*not -1"),
        (START + SWEEP + "eta = nan", "eta should be a finite number"),
        (START + SWEEP + "eta = []", "eta should have at least 1 item"),
        (START + SWEEP + "depth = 2.5", "depth should be a valid integer"),
        (START + SWEEP + "depth = 31", "from 1 to 30, not 31"),
        (START + SWEEP + 'loss = "mse"', "'mse'. Choose from: squared_error"),
        (START + SWEEP + "huber_alpha = 0.5", 'Add loss = "huber"'),
        (START + SWEEP + "min_delta = 0.1", "Add patience"),
        (START + SWEEP + "patience = 5\nfixed_rounds = true", "contradicts"),
        (START + SWEEP + "score = false", "Add repeats"),
        (START + SWEEP + "repeats = 3\ncorrupt = 0.1", "timing pass"),
        (START + SWEEP + 'datasets = "x"', r"no \[\[data\]\] is called 'x'"),
        (START + SWEEP + "[[data]]\nrows = 5", "exactly one of builtin and path"),
        (START + SWEEP + '[[data]]\npath = "a.csv"', "needs a target"),
        (START + SWEEP + '[[data]]\nbuiltin = "concrete"\ntime = "t"', "only be used with path"),
        (START + SWEEP + '[[data]]\nbuiltin = "counts"\nparams = {rows = 5}', "not belong"),
        (START + SWEEP + '[[data]]\nbuiltin = "concrete"\n' * 2, "Give each a name"),
        (START + SWEEP + '[[data]]\npath = "a"\ntarget = "y"\nread = {sepp = ";"}', "sepp"),
    ],
)
def test_a_fault_is_named_with_its_file(written, text, expected):
    with pytest.raises(InputError, match=expected) as caught:
        load_suite(written(text))
    assert "mine.toml" in str(caught.value)


def test_a_misspelt_suite_gets_the_nearest_name():
    with pytest.raises(InputError, match="Did you mean 'regularization'"):
        load_suite("regularisation")

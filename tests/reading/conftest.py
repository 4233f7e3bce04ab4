import pytest

from harness.data.reading import ReadOptions, read_table


@pytest.fixture
def read(tmp_path):
    """Save text or bytes as a file, and read it."""

    def read(content, name="table.csv", wanted=(), **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, ReadOptions(**options), wanted)

    return read


@pytest.fixture
def column(read):
    """Read the values as column x of a file, and return it with the table's findings."""

    def column(values, sep="\t", name="x", **options):
        rows = "".join(f'{row}{sep}"{value}"\n' for row, value in enumerate(values))
        table = read(f"n{sep}{name}\n{rows}", **options)
        return table.frame[name], {finding.kind: finding.message for finding in table.findings}

    return column

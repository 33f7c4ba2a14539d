"""The files that tensorctl reads: each gives the right values, or a message that says where and why not."""

import io

import numpy as np
import pytest
from tools import Tool

TABLE = [[1234.5, -2], [0.25, 3000]]


@pytest.fixture
def ctl(shared_daemon, tmp_path):
    return Tool("tensorctl", shared_daemon.address, tmp_path)


def npy(array, version=None):
    stream = io.BytesIO()
    np.lib.format.write_array(stream, np.asanyarray(array), version)
    return stream.getvalue()


@pytest.mark.parametrize("code", "?bhiqBHIQefdFD")
def test_npy_in_each_version_order_and_endianness(ctl, code):
    array = np.arange(24).reshape(2, 3, 4) * (1 + 2j if code in "FD" else 1)
    for version, order, endian in [((1, 0), "C", "<"), ((2, 0), "F", ">"), ((3, 0), "C", ">")]:
        read = ctl.array("identity", "-", stdin=npy(array.astype(endian + code, order), version))
        assert read.dtype == np.dtype(code) and np.array_equal(read, array.astype(code))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (npy([1.0, 2.0])[:-1], "takes 16 bytes, but the file has 15: it was cut short"),
        (npy([1.0]) * 2, "more than one array"),
        (npy([1.0])[:40], "ends inside its header"),
        (npy(["text"]), '"<U4" is not one that tensord has'),
        (npy([None]), '"|O" is not one'),
        (npy(np.zeros(1, "i4,f4")), "structured"),
        (npy([1.0]).replace(b"(1,), }" + b" " * 19, b"(9223372036854775807,), } "), "overflows"),
        (npy([1.0]).replace(b"(1,)", b"(-1)"), "not a tuple of extents"),
        (npy([1.0]).replace(b"NUMPY\1", b"NUMPY\4"), "version is 4"),
        (b"PK\3\4\0", "zip archive"),
        (b"\x1f\x8b\0", "zcat"),
        ("1,2".encode("utf-16-le"), "byte 2 is zero"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unreadable_files(ctl, content, message):
    assert message in ctl.fails(2, "identity", "-", stdin=content)


@pytest.mark.parametrize(
    "text",
    [
        "1234.5,-2\n0.25,3000",
        "a,b\r\n1234.5, -2\r\n.25, +3e3\r\n\x1a",
        "a,b\r1234.5,-2\r0.25,3000.\r",
        '\ufeff"a, first","b"\n"1,234.5","-2"\n"0.25","3,000"\n',
        '"two\nlines",b\n1234.5,-2\n0.25,3000\n',
        "a;b\n1234,5;-2\n0,25;3000\n",
        "sep=;\na;b\n1.234,5;\u22122\n0,25;3.000\n",
        "a;b\n1\u00a0234,5;-2\n0,25;3 000\n",
        "a;b\n1'234.5;-2\n0.25;3'000\n",
        'a,b\n"1234,5",-2\n"0,25",3000\n',
        "first name\tb\n1234,5\t-2\t\n0,25\t3000\t\n",
        "1234.5,\t-2\n0.25,\t3000\n",
        "  first name   b\n  ------ ---\n  1234.5   -2\n  0.25   0.3D+04\n",
        "| a | b |\n|---|---|\n| 1234.5 | -2 |\n| 0.25 | 3000 |\n",
        "# made by hand\n1234.5 -2 # note\n\n# more\n0.25 3000\n",
        "Prices, 1967, final\n\n1234.5,-2\n0.25,3000\n",
        "2024 results,\nPrices,1967\n,\na,b\nkg,m\n1234.5,-2\n,\n0.25,3000\n,\n",
        ",,,\n,a,b,\n,1234.5,-2,\n,0.25,3000,\n",
        "größe,重量\n1234.5,-2\n0.25,3000\n",
        "größe;b\n1\u00a0234,5;-2\n0,25;3000\n".encode("cp1252"),
        "a\tb\r\n1234.5\t-2\r\n0.25\t3000\r\n".encode("utf-16"),
        "[[1234.5, -2],\n [0.25, 3000]]\n",
    ],
)
def test_one_table_as_people_save_it(ctl, text):
    read = ctl.array("identity", "-", stdin=text)
    assert read.dtype == np.float64 and read.tolist() == TABLE


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("x\n1\n2\n", "", [1.0, 2.0]),
        ("1,2,3\n", "", [[1.0, 2.0, 3.0]]),
        ("1,5\n2,25\n", "", [[1.0, 5.0], [2.0, 25.0]]),
        ("x\n1,5\n2,25\n", "--decimal comma", [1.5, 2.25]),
        ("x\n1,5\n2,25\n", "--delimiter ,", [[1.0, 5.0], [2.0, 25.0]]),
        ("1,5 2,5\n", "--decimal ,", [[1.5, 2.5]]),
        ("1.234;5\n", "--decimal comma", [[1234.0, 5.0]]),
        ("1.234;5\n", "--decimal point", [[1.234, 5.0]]),
        ("1.234\t5\n", "", [[1.234, 5.0]]),
        ("NaN,-Inf\n", "", [[np.nan, -np.inf]]),
        ("year,2019\n1,2\n", "--skip-rows 1", [[1.0, 2.0]]),
        (",a,b\nfirst,1,2\n", "--columns 2-", [[1.0, 2.0]]),
        ("Title\nid;a;b;note\nx;1,5;2;fine, thanks\n", "--columns 2-3", [[1.5, 2.0]]),
        ("1,2,3\n4,5,6\n", "--columns 2", [2.0, 5.0]),
        ("a,b,c\nkg,,\n-,-,\n1,2,3\n", "", [[1.0, 2.0, 3.0]]),
        ("18446744073709551615\n1e3\n2.0\n", "--dtype uint64", np.array([2**64 - 1, 1000, 2], "uint64")),
        ("1.00000005960464477539062500001\n", "--dtype float32", np.array([1 + 2**-23], "float32")),
        ("a,b\nTRUE,0\n", "--dtype bool", [[True, False]]),
    ],
)
def test_shapes_and_options(ctl, text, options, expected):
    np.testing.assert_array_equal(
        ctl.array("identity", "-", *options.split(), stdin=text), expected, strict=True
    )


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("a,b\n1,2\n3,x\n", "", 'line 3, column 2: "x" is not a number'),
        ("a,b\n1,NA\n3,4\n", "", "line 2, column 2: the value is missing"),
        ("a,b\nNA,NA\n3,4\n", "", "line 2, column 1: the value is missing"),
        ("a,b\nabc,2\n3,4\n", "", 'line 2, column 1: "abc" is not a number'),
        ("1,,3\n4,5,6\n", "", "line 1, column 2: the value is missing"),
        ("1\t\t3\n4\t5\t6\n", "", "line 1, column 2: the value is missing"),
        ("a,b,c\n1,2,\n4,5,\n", "", "line 1, column 3: the first row of numbers has nothing"),
        ("1\n#N/A\n3\n", "", "line 2, column 1: the value is missing"),
        ('x\n1\n""\n3\n', "", "line 3, column 1: the value is missing"),
        ("1.2.3\n4\n", "", 'line 1, column 1: "1.2.3" is not a number'),
        ("12kg\n4\n", "", 'line 1, column 1: "12kg" is not a number'),
        ("1,2\n5%,6\n", "", 'line 2, column 1: "5%" is not a number'),
        ("1,2\n0x10,6\n", "", 'line 2, column 1: "0x10" is not a number'),
        ("1,2\n3\n", "", "line 2, column 2: the row ends here"),
        ("1,2\n3,4,5\n", "", 'line 2, column 3: "5" lies outside'),
        ("1,2\nTotal,2\n", "", 'line 2, column 1: "Total" is not a number'),
        ("year,2019\n1,2\n", "", "--skip-rows 1 passes over a header"),
        (",a,b\n0,1,2\n", "", "line 1, column 1: this column has no name"),
        ("x\n1,5\n2,25\n", "", 'line 2, column 1: "1,5" may be one number or two'),
        ("1,5\n2,05\n", "", 'line 2, column 1: "2,05" may be one number or two'),
        ("5;1.234\n", "", 'line 1, column 2: the mark in "1.234" may be'),
        ('"1,234",5\n', "", 'line 1, column 1: the mark in "1,234" may be'),
        (
            "1,5;2.5\n",
            "",
            'line 1, column 2: "2.5" is not a number in a table whose decimal mark is the comma',
        ),
        ("a,b,c\nabc,2,\n3,4,5\n", "", "line 1, column 3"),
        ('x\n""\n3\n', "", "line 2, column 1: the value is missing"),
        ("\uff18\uff13\n4\n", "", "line 1, column 1"),
        ("a,b\n1,fine\n", "", "--columns leaves out columns of text"),
        ("1,2\n", "--columns 2-3", "line 1, column 3: the value is missing"),
        ("1,,3\n", "--columns 2-3", "line 1, column 2: the value is missing"),
        ("1,2\n", "--columns 2-1", "--columns takes a range"),
        ("1e999\n", "", "does not fit float64"),
        ("70000\n", "--dtype float16", "does not fit float16"),
        ("1,256\n", "--dtype uint8", 'line 1, column 2: "256" does not fit uint8'),
        ("1.5\n", "--dtype int32", "does not fit int32"),
        ("a,b\n\n", "", "no row of numbers"),
        ("", "", "no row of numbers"),
    ],
)
def test_what_is_ambiguous_or_no_number(ctl, text, options, message):
    assert message in ctl.fails(2, "identity", "-", *options.split(), stdin=text)

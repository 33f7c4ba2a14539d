"""The files that tensorctl reads: each gives the right values, or a message that says where and why not."""

import io

import numpy as np
import pytest
from tools import Tool

TABLE = [[1234.5, -2], [0.25, 3000]]


@pytest.fixture
def ctl(shared_daemon, tmp_path):
    return Tool("tensorctl", shared_daemon.address, tmp_path)


def saved(save, **arrays):
    stream = io.BytesIO()
    save(stream, **arrays)
    return stream.getvalue()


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
        (saved(np.savez), "holds no .npy file"),
        (saved(np.savez, a=[1.0])[:-30], "cut short"),
        (saved(np.savez, a=[1.0]).replace(b"\xf0?", b"\xf0@"), "CRC"),
        (saved(np.savez, a=[None]), '"|O" is not one'),
        (saved(np.savez, a=1, b=2), 'holds 2 arrays, so choose one, as in FILE:NAME: "a", "b"'),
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
        "#TODO\n#X,Y\n#IMPORTANT! read this\n#1,2\n#N 2\n#####\n1234.5,-2\n#note,7\n0.25,3000\n",
        "Na,K\ncm,cm\n1234.5,-2\n0.25,3000\n",
        "a,b\n-,N/m\n-----,-----\n1234.5,-2\n0.25,3000\n",
        "A,A\nx,y\n1234.5,-2\n0.25,3000\n",
        "Results\n1234.5 -2\n0.25 3000\n",
        "Prices,,,\n,a,b,\n,1234.5,-2,\n,0.25,3000,\n",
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
        ('"a" "b"\n"1" 10 20\n"2" 30 40\n', "--columns 2-", [[10.0, 20.0], [30.0, 40.0]]),
        ('"x"\n"first" 10\n"second" 30\n', "--columns 2-", [10.0, 30.0]),
        ("0,1\n1.5,2.5\n", "--skip-rows 1", [[1.5, 2.5]]),
        ("0,1\n1.5,2.5\n", "--skip-rows 0", [[0.0, 1.0], [1.5, 2.5]]),
        ("sep=,\n1,2\n", "", [[1.0, 2.0]]),
        ("%%MatrixMarket matrix coordinate real general\n9 9 1\n1 2 3\n", "--skip-rows 2", [[1.0, 2.0, 3.0]]),
        ("0,1\n2,3\n", "", [[0.0, 1.0], [2.0, 3.0]]),
        ("0\n0.5\n1\n", "", [0.0, 0.5, 1.0]),
        ("a,b\n0,1\n1.5,2.5\n", "", [[0.0, 1.0], [1.5, 2.5]]),
        ("a,b\n1,\n2,\n", "--columns 1", [1.0, 2.0]),
        ("Prices, final\n1\n2\n", "", [1.0, 2.0]),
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
        ("a,b\n1,\n2,\n", "", "line 1, column 2: the first row of numbers has nothing"),
        ("a,b\n1\n2\n", "", "line 1, column 2: the first row of numbers has nothing"),
        ("a,b,c\n,1,2\n,3,4\n", "", "line 1, column 1: the first row of numbers has nothing"),
        ("a\tb\n1\t\n2\t\n", "", "line 1, column 2: the first row of numbers has nothing"),
        ("a\tb\n\t1\n\t2\n", "", "the first row of numbers has nothing"),
        ("a;b;c\nkg;m;\n1;2;\n", "", "line 1, column 3: the first row of numbers has nothing"),
        ("a,2019,c\n1,2,\n", "", "line 1, column 3: the first row of numbers has nothing"),
        ('"a" "b" "c"\n1 2 \n', "", "line 1, column 3: the first row of numbers has nothing"),
        ('"a" "b"\n"1" 10 20\n"2" 30 40\n', "", "line 2, column 1: the header has one name fewer"),
        ('"x"\n"7" 10\n"9" 30\n', "", "--columns 2- leaves it out"),
        ('"a";"b"\n"1";1,5;2\n', "", "--columns 2- leaves it out"),
        ("a\tb\n7\t10\t20\n9\t30\t40\n", "", "--columns 2- leaves it out"),
        ("a b\n1 10 20\n2 30 40\n", "", "--columns 2- leaves it out"),
        ("    a   b\n0  10  20\n1  30  40\n", "", "--columns 2- leaves it out"),
        ("0,1\n1.5,2.5\n", "", "line 1, column 1: this row counts up"),
        ("2019,2020\n1.5,2.5\n", "", "this row counts up"),
        ('"5","10"\n1,2\n', "", "this row is quoted above one that is not"),
        ("0\n1.0\n2.0\n", "", "--skip-rows 1 passes over it"),
        ("# made by pandas\n0;1;2\n7;1,5;8\n", "", "--skip-rows 2 passes over it"),
        (",0,1\n0,1.5,2.5\n", "--columns 2-", "this row counts up"),
        (",0,1\n0,1.5,2.5\n", "", "pass over a header"),
        ("a,b\n,2\n3,4\n", "", "line 2, column 1: the value is missing"),
        (",2\n3,4\n", "", "line 1, column 1: the value is missing"),
        ("\t2\n\t5\n3\t4\n", "", "line 1, column 1: the value is missing"),
        ("a;b\n1;\n3;4\n", "", "line 2, column 2: the value is missing"),
        ("a,b\nfehlt,fehlt\n3,4\n", "", 'line 2, column 1: "fehlt" is not a number; --skip-rows 2'),
        ("x\nabout 5\n6\n", "", 'line 2, column 1: "about" is not a number'),
        ("% mine\n%%MatrixMarket matrix array real general\n1 1\n5\n", "", "starts with %%MatrixMarket"),
        ("TRUE,FALSE\n1,0\n", "", 'line 1, column 1: "TRUE" is not a number'),
        ("a,b\n\n", "", "no row of numbers"),
        ("", "", "no row of numbers"),
    ],
)
def test_what_is_ambiguous_or_no_number(ctl, text, options, message):
    assert message in ctl.fails(2, "identity", "-", *options.split(), stdin=text)


ERROR_CELLS = "#NV #WERT! #NOM? #¡DIV/0! #N/D #\u041d/\u0414 #ЗНАЧ! #SPILL! #Num! #HIÁNYZIK Err:502"
MISSING_MARKS = "n.a. N.D. k.A. n/d (null) . .. -- ? \\N NaT unknown -nan(ind) …"


@pytest.mark.parametrize("mark", [*ERROR_CELLS.split(), *MISSING_MARKS.split()])
def test_no_row_is_lost_to_a_mark(ctl, mark):
    for text in [
        "a;b\n{0};4\n1;2\n",
        "a,b\n{0},{0}\n1,2\n",
        "# x\n{0} {0}\n1 2\n",
        "x\n{0}\n1\n",
        "1\n{0}\n",
    ]:
        assert "line 2, column 1: the value is missing" in ctl.fails(
            2, "identity", "-", stdin=text.format(mark)
        )
    assert "line 1, column 2: the value is missing" in ctl.fails(2, "identity", "-", stdin=f"1\t{mark}\n")


@pytest.mark.parametrize("row", ["#UNBEKANNT;4", "####;4", "-;-"])
def test_an_unknown_mark_shows_by_its_row(ctl, row):
    assert "line 2, column 1" in ctl.fails(2, "identity", "-", stdin=f"a;b\n{row}\n1;2\n")


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_npz(ctl, tmp_path, save):
    a, b = np.arange(6, dtype=">i2").reshape(2, 3).T, np.linspace(0, 1, 50_000)
    assert ctl.array("identity", "-", stdin=saved(save, only=a)).tolist() == a.tolist()
    save(tmp_path / "at 12:00.npz", a=a, **{"layer:b": b})
    assert ctl.array("identity", "at 12:00.npz:a").dtype == np.int16
    assert np.array_equal(ctl.array("identity", "at 12:00.npz:layer:b"), b)
    assert 'no array called "c"; it holds "a", "layer:b"' in ctl.fails(2, "identity", "at 12:00.npz:c")
    np.save(tmp_path / "a.npy", a)
    assert "no .npz archive" in ctl.fails(2, "identity", "a.npy:a")


def market(text):
    return "%%MatrixMarket " + text.replace("|", "\n") + "\n"


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("matrix coordinate real general|% note||2 2 2|1 1 2|2 2 3", "", [[2.0, 0], [0, 3]]),
        ("MATRIX Coordinate Real General\r|1 3 2\r|1 3 .5D+1\r| 1\t3  -1", "", [[0, 0, 4.0]]),
        ("matrix coordinate integer symmetric|2 2 2|1 1 1|2 1 -7", "", [[1.0, -7], [-7, 0]]),
        ("matrix coordinate real symmetric|2 2 1|1 2 inf", "", [[0, np.inf], [np.inf, 0]]),
        ("matrix coordinate real skew-symmetric|2 2 1|2 1 5", "", [[0, -5.0], [5, 0]]),
        ("matrix coordinate complex hermitian|2 2 2|1 1 1 0|2 1 2 3", "", [[1, 2 - 3j], [2 + 3j, 0]]),
        ("matrix coordinate complex symmetric|2 2 1|2 1 2 3", "", [[0, 2 + 3j], [2 + 3j, 0]]),
        ("matrix coordinate pattern symmetric|2 2 1|2 1", "--dtype bool", [[False, True], [True, False]]),
        ("matrix coordinate pattern general|1 2 1|1 2", "", [[0, 1.0]]),
        ("matrix coordinate real general|2 1 0", "--dtype float32", np.zeros((2, 1), "float32")),
        ("matrix array real general|2 3|1|2|3|4|5|6", "", [[1.0, 3, 5], [2, 4, 6]]),
        ("matrix array real symmetric|3 3|1|2|3|4|5|6", "", [[1.0, 2, 3], [2, 4, 5], [3, 5, 6]]),
        ("matrix array real skew-symmetric|3 3|1|2|3", "", [[0, -1.0, -2], [1, 0, -3], [2, 3, 0]]),
        ("matrix array complex skew-symmetric|2 2|1 2", "", [[0, -1 - 2j], [1 + 2j, 0]]),
        ("matrix array integer general|1 1|9007199254740993", "--dtype int64", [[2**53 + 1]]),
        ("matrix array real general|0 3", "", np.zeros((0, 3))),
        ("vector coordinate real general|3 1|2 1.5", "", [0, 1.5, 0]),
    ],
)
def test_matrix_market(ctl, text, options, expected):
    read = ctl.array("identity", "-", *options.split(), stdin=market(text))
    np.testing.assert_array_equal(read, expected, strict=True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("matrix sparse real general|1 1 0", 'line 1: the Matrix Market banner has "sparse"'),
        ("matrix array pattern general|1 1", "cannot be an array"),
        ("matrix coordinate real general|2 2", "line 2: the number of entries is missing"),
        ("matrix coordinate real general|2 2 2|1 1 1", "ends after 1 of its 2 entries"),
        ("matrix coordinate real general|2 2 1|1 1 1|2 2 1", "line 4: the file goes on"),
        ("matrix coordinate real general|2 2 1|0 1 1", "line 3: the row 0 is not from 1 to 2"),
        ("matrix coordinate real general|2 2 1|1 3 1", "the column 3 is not from 1 to 2"),
        ("matrix coordinate real general|2 2 1|1 1 1,5", '"1,5" is not a number'),
        ("matrix coordinate real general|2 2 1|1 1 1 2", '"2" is more than a line'),
        ("matrix coordinate real general|2 2 1|1 1 1e999", "too large"),
        ("matrix coordinate real general|1 1 2|1 1 -1e308|1 1 -1e308", "does not fit float64"),
        ("matrix coordinate complex general|2 2 1|1 1 1", "the imaginary part is missing"),
        ("matrix coordinate integer general|1 1 1|1 1 1.5", "not a whole number"),
        ("matrix array integer general|1 1|9007199254740993", "float64 would round 9007199254740993"),
        ("matrix coordinate real symmetric|2 3 0", "cannot have 2 rows and 3 columns"),
        ("matrix coordinate real symmetric|2 2 2|1 2 1|2 1 1", "entries in both"),
        ("matrix coordinate real skew-symmetric|2 2 1|1 1 1", "only zeros on its diagonal"),
        ("matrix coordinate real general|2000000000 2000000000 0", "takes more than"),
    ],
)
def test_a_faulty_matrix_market_file(ctl, text, message):
    assert message in ctl.fails(2, "identity", "-", stdin=market(text))

"""libtensord and the tools as installed and documented. tests/client covers the library's behaviour."""

import json
import os
import re
import shlex
import subprocess
import sys

import pytest
from daemons import BUILD, ROOT

EXAMPLES = re.findall(r"```c\n(.*?)```", (ROOT / "docs" / "c-api.md").read_text(), re.DOTALL)
WARNINGS = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]


def run(*command, **options):
    finished = subprocess.run(command, capture_output=True, text=True, **options)
    assert finished.returncode == 0, finished.stdout + finished.stderr
    return finished.stdout


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The installed files by their names."""
    root = tmp_path_factory.mktemp("root")
    run("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", root)
    return {"/": root} | {path.name: path for path in root.rglob("*")}


def flags(installed, *options):
    env = os.environ | {"PKG_CONFIG_LIBDIR": installed["pkgconfig"], "PKG_CONFIG_SYSROOT_DIR": installed["/"]}
    return shlex.split(run("pkg-config", *options, "tensord", env=env))


def test_the_typed_functions_match_the_daemons_ops():
    run(sys.executable, ROOT / "scripts" / "generate-c-ops", "--check", "--build", BUILD)


@pytest.mark.parametrize(
    ("compiler", "linking"),
    [(["cc", "-std=c99"], []), (["c++", "-std=c++11", "-xc++"], []), (["cc", "-static"], ["--static"])],
    ids=["c99", "c++11", "static"],
)
def test_the_first_example_builds_with_pkg_config_alone(
    installed, shared_daemon, tmp_path, compiler, linking
):
    options = json.loads((BUILD / "meson-info" / "intro-buildoptions.json").read_text())
    if any(option["name"] == "b_sanitize" and option["value"] not in ("none", []) for option in options):
        pytest.skip("a sanitized library needs a sanitized program")
    source, program = tmp_path / "square.c", tmp_path / "square"
    source.write_text(EXAMPLES[0])
    run(*compiler, *WARNINGS, source, *flags(installed, "--cflags", "--libs", *linking), "-o", program)
    env = {"TENSORD_ADDRESS": shared_daemon.address, "LD_LIBRARY_PATH": installed["libtensord.so.0"].parent}
    assert run(program, env=env) == "7 10 15 22\n"


def test_the_other_examples_compile(installed):
    source = "#include <tensord/ops.h>\n#include <poll.h>\n#include <stdio.h>\n"
    source += (
        "void handle(td_reply *);\nextern td_client *client;\nextern td_tensor *x;\nextern int64_t axes[];\n"
    )
    source += "".join(f"void example{index}(void) {{\n{code}}}\n" for index, code in enumerate(EXAMPLES[1:]))
    checks = [*WARNINGS, "-Wno-unused-variable", "-fsyntax-only"]
    run("cc", *checks, *flags(installed, "--cflags"), "-xc", "-", input=source)


def test_the_shared_library_exports_its_header_and_nothing_else(installed):
    library = installed["libtensord.so"]
    declared = re.findall(r"^TD_API .*?\b(td_\w+)\(", installed["tensord.h"].read_text(), re.MULTILINE)
    exported = re.findall(r" T (\w+)", run("nm", "--dynamic", "--defined-only", library))
    assert sorted(exported) == sorted(declared)
    assert "[libtensord.so.0]" in run("readelf", "--dynamic", library)
    imported = set(re.findall(r"U (\w+)", run("nm", "--dynamic", library)))
    assert not imported & {
        "abort",
        "exit",
        "__assert_fail",
        "stdout",
        "stderr",
        "printf",
        "sigaction",
        "signal",
    }


def complete(installed, address, line):
    script = """
        source "$1"
        COMP_LINE=$2 COMP_POINT=${#2}
        _tensord_complete "${2%% *}" "${2##* }"
        printf '%s\\n' "${COMPREPLY[@]}"
    """
    env = {"PATH": f"{installed['bin']}:{os.environ['PATH']}", "TENSORD_ADDRESS": address}
    completions = installed["completions"] / line.split()[0]
    return run("bash", "-c", script, "-", completions, line, env=env, cwd=installed["bin"]).split()


@pytest.mark.parametrize("tool", ["tensorctl", "tensord-bench"])
def test_every_option_is_documented_and_completed(installed, tool):
    options = re.findall(r"^ +(?:-\w, )?(--[\w-]+)", run(BUILD / tool, "--help"), re.MULTILINE)
    manual = installed[f"{tool}.1"].read_text().replace("\\-", "-")
    assert set(re.findall(r"--[\w-]+", manual)) == set(options)
    assert set(re.findall(r"--[\w-]+", (ROOT / "docs" / "tools.md").read_text())) >= set(options)
    assert set(complete(installed, "unix:absent", f"{tool} --")) == set(options)


def test_completion_asks_the_daemon(installed, shared_daemon, client):
    address = shared_daemon.address
    assert complete(installed, "unix:absent", f"tensorctl --connect {address} prep") == ["prepare"]
    assert complete(installed, "unix:absent", f"tensorctl --connect {address} matm") == ["matmul"]
    assert complete(installed, address, "tensorctl --json reduce_sum x.npy k") == ["keepdims="]
    assert complete(installed, address, "tensord-bench --op soft") == ["softmax"]
    for name in ["/completed", "/completed$(false)"]:
        client.request("put", {"name": name, "tensor": 1, "ttl_ms": 60000})
    assert complete(installed, address, "tensorctl neg @comp") == ["@completed"]

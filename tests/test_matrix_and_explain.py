import pytest

from compatgen.check.logs import explain
from tests.compiling import compile_text


def test_matrix_groups_releases(cli, need, tmp_path):
    source = tmp_path / "a.c"
    source.write_text("#include <cusparse.h>\nint a = CUSPARSE_MV_ALG_DEFAULT;\n")
    done = cli(
        "matrix", "--cuda", ">=11.7,<=12.0", "--json", "--", need("gcc"), "-fsyntax-only", source
    )
    assert done.code == 1
    assert [(row["releases"], row["ok"]) for row in done.json["results"]] == [
        (["11.7.0"], None),
        (["11.7.1", "11.8.0"], True),
        (["12.0.0", "12.0.1"], False),
    ]
    assert "CUSPARSE_MV_ALG_DEFAULT" in done.json["results"][2]["message"]
    assert cli("matrix", "--cuda", "11.2", "--", "true").code == 3


def test_matrix_refuses_a_command_that_would_hide_the_headers(refused, toolkit, need):
    folder = toolkit("11.8").include_dirs[0]
    assert "would hide" in refused("matrix", "--cuda", "12.0", "--", need("gcc"), f"-I{folder}")
    assert "needs a command" in refused("matrix", "--cuda", "12.0")
    assert "cannot find" in refused("matrix", "--cuda", "12.0", "--", "no-such-compiler")


@pytest.mark.parametrize(
    ("line", "symbol", "said"),
    [
        (
            'a.cu(5): error: identifier "CUSPARSE_SPMV_ALG_DEFAULT" is undefined',
            "CUSPARSE_SPMV_ALG_DEFAULT",
            "CUDA 11.2.1 and later",
        ),
        (
            "a.cpp(3): error C2065: 'CUSPARSE_MV_ALG_DEFAULT': undeclared identifier",
            "CUSPARSE_MV_ALG_DEFAULT",
            "renamed CUSPARSE_SPMV_ALG_DEFAULT",
        ),
        (
            "a.obj : error LNK2019: unresolved external symbol cusparseSgthr referenced in f",
            "cusparseSgthr",
            "cusparseGather",
        ),
        (
            "a.c:(.text+0x5): undefined reference to `cusparseCopyMatDescr'",
            "cusparseCopyMatDescr",
            "not exported",
        ),
        (
            "AttributeError: /x/libcusparse.so.12: undefined symbol: cusparseSpMV_preprocess",
            "cusparseSpMV_preprocess",
            "CUDA 12.4.0",
        ),
        (
            (
                "ImportError: libcusparse.so.12: undefined symbol: __nvJitLinkAddData_12_1, "
                "version libnvJitLink.so.12"
            ),
            "__nvJitLinkAddData_12_1",
            "CUDA 12.1",
        ),
        (
            "OSError: libcusparse.so.11: cannot open shared object file: No such file",
            "libcusparse.so.11",
            "CUDA 11.0.1 to 11.8.0",
        ),
        ("Could not find module 'cublas64_12.dll'", "cublas64_12.dll", "CUDA 12.0.0"),
        (
            "** On entry to f() parameter had an illegal value: UNKNOWN=(cusparseComputeType) 2",
            "cusparseComputeType",
            "CUSPARSE_COMPUTE_32F in cuSPARSELt 0.6",
        ),
    ],
)
def test_explain(data, line, symbol, said):
    (found,) = explain(["[1/2] Building", line, line], data)
    assert (found.symbol, found.line) == (symbol, 2)
    assert said in found.message


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("standard", ["c11", "c++17"])
def test_explain_reads_real_compilers(cli, toolkit, need, tmp_path, compiler, standard):
    source = """#include <cublas_v2.h>
#include <cusparse.h>
int a = CUSPARSE_CSRMV_ALG2;
csrsv2Info_t info;
int f(void) { return cusparseSgthr(0); }
static const char *cublasGetStatusString(cublasStatus_t s) { return 0; }
"""
    folders = toolkit("12.0.0").include_dirs
    log = compile_text(
        need(compiler), source, folders, f"-std={standard}", "-fdiagnostics-color=always"
    ).stderr
    (tmp_path / "log").write_text(log, "utf-16" if standard == "c11" and log.isascii() else "utf-8")
    found = {
        each["symbol"] for each in cli("explain", tmp_path / "log", "--json").json["explanations"]
    }
    assert found == {
        "CUSPARSE_CSRMV_ALG2",
        "csrsv2Info_t",
        "cusparseSgthr",
        "cublasGetStatusString",
    }


def test_a_log_with_no_version_error(cli, tmp_path):
    (tmp_path / "log").write_text("-- Found libcusparse.so.12\nerror: 'cuda_helper' undeclared\n")
    done = cli("explain", tmp_path / "log", "--json")
    assert (done.code, done.json) == (0, {"explanations": []})

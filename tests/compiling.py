"""Call real compilers."""

import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[1]
GENERATED = ROOT / "generated"
STRICT = ["-Wall", "-Wextra", "-pedantic", "-Werror"]


def compile_text(compiler, source, include_dirs, *flags, generated=GENERATED):
    """Check the syntax of C++, or of C if a flag says `-std=c99` or the like."""
    is_c = any(flag.startswith("-std=c") and "++" not in flag for flag in flags)
    folders = [f"-I{generated}/include", *(f"-isystem{folder}" for folder in include_dirs)]
    mode = [] if {"-E", "-o"} & set(flags) else ["-fsyntax-only"]
    command = [compiler, "-x", "c" if is_c else "c++", "-", "-x", "none", *mode, *folders, *flags]
    return subprocess.run(command, input=source, capture_output=True, text=True, check=False)


def assert_compiles(*arguments, **options):
    done = compile_text(*arguments, **options)
    assert done.returncode == 0, done.stderr[:3000]
    return done

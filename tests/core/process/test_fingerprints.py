import shutil
import subprocess
import sys

from rigs import ROOT

from rigtrack.core.process.fingerprints import RESULT_LAYERS, code_digest

PRINT_DIGEST = "from rigtrack.core.process.fingerprints import code_digest; print(code_digest())"


def test_a_change_to_any_layers_source_changes_the_digest_and_its_place_does_not(tmp_path):
    def digest_of_copy():
        return subprocess.check_output([sys.executable, "-B", "-c", PRINT_DIGEST], cwd=tmp_path, text=True).strip()

    copy = tmp_path / "rigtrack"
    for layer in RESULT_LAYERS:
        shutil.copytree(ROOT / layer, copy / layer, ignore=shutil.ignore_patterns("__pycache__", "*.onnx"))
    (copy / "__init__.py").touch()
    digests = [digest_of_copy()]
    assert digests == [code_digest()]
    for layer in RESULT_LAYERS:
        deepest = max((copy / layer).rglob("*.py"), key=lambda path: len(path.parts))
        with deepest.open("a") as source:
            source.write("# Changed.\n")
        digests.append(digest_of_copy())
    assert len(set(digests)) == len(RESULT_LAYERS) + 1

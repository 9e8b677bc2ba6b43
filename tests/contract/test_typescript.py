"""TypeScript, whether it is sent as such or as `node`, and in a session or not."""

import uuid

import pytest

FILES = {
    "lib/shapes.ts": "export interface Box { n: number }\n"
    "export enum Kind { A = 40 }\n"
    "export function fail(): never {\n  throw new Error('deep');\n}",
    "lib/index.ts": "export { Box, Kind } from './shapes';\nimport { half } from './plain';\n"
    "export const two: number = half(4);\nexport default 0;",
    "lib/plain.js": "Object.assign(exports, { ['ha' + 'lf']: (n) => n / 2 });",
}
LONG_TYPE = "interface Long {\n  a: 1;\n  b: 2;\n}\nenum Short { A, B, C }\n"


@pytest.fixture(params=["alone", "in a session"])
def run(request, server, language):
    session = uuid.uuid4().hex if request.param == "in a session" else None
    return lambda code, **more: server.run(language, code, session=session, **more)


pytestmark = pytest.mark.parametrize("language", ["typescript", "node"])


@pytest.mark.parametrize("first", ["", "await 0;"], ids=["commonjs", "module"])
def test_its_own_files_are_imported_as_typescript_names_them(run, first):
    code = f"""import {{ Box, Kind }} from './lib/shapes.js';\nimport zero, {{ two }} from './lib';
        import {{ half }} from './lib/plain';
        {first} const box: Box = {{ n: Kind.A + two + half(zero) }}; console.log(box.n)"""
    reply = run(code, files=FILES)
    assert (reply.stdout, reply.stderr, reply.files) == ("42\n", "", []), reply


def test_line_numbers_stay_true(run):
    code = f"import {{ fail }} from './lib/shapes';\n{LONG_TYPE}const f = () => fail();\n\nf();"
    said = run(code, files=FILES).stderr
    assert "shapes.ts:4" in said
    assert all(f"s:{line}:" in said for line in (7, 9)), said


def test_a_syntax_error_names_its_line(run, language):
    reply = run(f"{LONG_TYPE}const = 1")
    assert reply.status == "runtime_error"
    assert "SyntaxError" in reply.stderr
    assert "s:6" in reply.stderr, reply

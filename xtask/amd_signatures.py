#!/usr/bin/env python3
"""Writes the tables of HIP's and HSA's functions: ids, argument names, types and offsets.

    xtask/amd_signatures.py HIP_7_INCLUDE HIP_5_INCLUDE ROCR_6_3_INCLUDE [ROOT]

The arguments are folders of AMD's headers. HIP_5_INCLUDE holds the oldest HSA headers that ours must
compile with, too. The files go under ROOT, which is this checkout unless given.
"""

import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

NOTICE = "Made by xtask/amd_signatures.py: do not edit."
HEADERS = "include/roctracer/detail"
TABLES = "crates/tracer/calls/src"


@dataclass(frozen=True)
class Field:
    type: str
    name: str


# In the order of their ids.
Functions = dict[str, list[Field]]


def without_comments(path: Path) -> str:
    return re.sub(r"/\*.*?\*/|//[^\n]*", "", path.read_text(), flags=re.S)


def words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))


def declaration(field: Field) -> str:
    if "(*)" in field.type:
        return field.type.replace("(*)", f"(*{field.name})", 1)
    base = field.type.rstrip("*")
    return f"{base} {field.type[len(base) :]}{field.name}"


def header(name: str, purpose: str, lines: list[str]) -> str:
    guard = f"ROCTRACER_DETAIL_{name.upper()}_H_"
    opening = f"/* {purpose}\n * {NOTICE}\n *\n * SPDX-License-Identifier: MIT OR Apache-2.0\n */"
    return "\n".join([opening, f"#ifndef {guard}", f"#define {guard}", "", *lines, "", "#endif", ""])


def union(name: str, functions: Functions, extra: str = "") -> list[str]:
    members = [
        f"    struct {{ {' '.join(declaration(field) + ';' for field in fields)} }} {function};"
        for function, fields in functions.items()
        if fields
    ]
    return ["typedef union {", *members, *([extra] if extra else []), f"}} {name};"]


def read_hip(include: Path) -> tuple[dict[str, int], Functions]:
    """Functions that HIP declares but never reports have id 0."""
    text = without_comments(include / "hip/amd_detail/hip_prof_str.h")
    found = re.findall(r"HIP_API_ID_(_*hip\w+) = (\d+|HIP_API_ID_NONE),", text)
    ids = {name: int(value) if value.isdigit() else 0 for name, value in found}
    members = text[text.index("typedef struct hip_api_data_s") : text.index("} hip_api_data_t;")]
    arguments = {
        name: [Field(*field) for field in re.findall(r"\s*([^;]+) (\w+);", body)]
        for body, name in re.findall(r"struct \{([^{}]*)\} (\w+);", members)
    }
    return ids, {name: arguments.get(name, []) for name in sorted(ids, key=ids.__getitem__) if ids[name]}


def read_parameter(text: str) -> Field:
    text = re.sub(r"\s*\*\s*", "* ", " ".join(text.split())).replace("* *", "**")
    if callback := re.fullmatch(r"(\w+\*?) ?\(\* (\w+)\) ?\( ?(.*)\)", text):
        types = ", ".join(read_parameter(inner).type for inner in callback[3].split(","))
        return Field(f"{callback[1]} (*)({types})", callback[2])
    type_, name = text.rsplit(" ", 1) if " " in text else (text, "")
    return Field(type_ if "*" in type_ else type_.removeprefix("const "), name)


def read_hsa(include: Path) -> tuple[Functions, dict[str, str]]:
    """Gives the arguments and the result type of each function."""
    text = "".join(
        without_comments(include / f"hsa/hsa{part}.h")
        for part in ["", "_ext_amd", "_ext_image", "_api_trace"]
    )
    text = re.sub(r"\bHSA_(API|DEPRECATED)\b", "", text)
    functions: Functions = {}
    results = {}
    for table in ["CoreApiTable", "AmdExtTable", "ImageExtTable"]:
        slots = text.split(f"struct {table} {{")[1].split("};")[0]
        for name in re.findall(r"decltype\((\w+)\)", slots):
            [(results[name], parameters)] = re.findall(rf"(\w+)\s+{name}\s*\(([^;]*)\)\s*;", text)
            parts = re.findall(r"(?:[^,(]|\([^)]*\))+", parameters)
            functions[name] = [read_parameter(part) for part in parts if part.strip() not in ("", "void")]
    functions["hsa_amd_memory_async_copy_rect"].insert(5, Field("hsa_dim3_t", "range__val"))
    return functions, results


def for_older_hsa(field: Field, known: set[str], sizes: dict[str, str]) -> Field:
    """Replaces a type that older headers lack with one of the same layout."""
    if words(field.type) <= known:
        return field
    if "*" in field.type or sizes[field.type] == "p8":
        return Field("const void*" if field.type.startswith("const") else "void*", field.name)
    return Field({"h8": "struct { uint64_t handle; }", "u4": "uint32_t"}[sizes[field.type]], field.name)


def measure(include: Path, prelude: str, type_: str, functions: Functions) -> dict[str, dict[str, str]]:
    """Asks the C compiler for each field's kind, size and offset, as `u8@24`."""
    lines = [prelude, "#include <stddef.h>", "#include <stdio.h>", f"static {type_} data;", "int main() {"]
    for function, fields in functions.items():
        for field in fields:
            member = f"args.{function}.{field.name}"
            signed = f"_Generic(data.{member}, signed char: 1, short: 1, int: 1, long: 1, default: 0)"
            lines.append(
                f'printf("%d %d %zu %zu\\n", __builtin_classify_type(data.{member}), {signed},'
                f" sizeof data.{member}, offsetof({type_}, {member}));"
            )
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "measure")
        compiler = ["cc", "-w", "-xc", "-", "-D__HIP_PLATFORM_AMD__", f"-I{include}", "-o", str(program)]
        subprocess.run(compiler, input="\n".join([*lines, "}"]), text=True, check=True)
        answers = iter(subprocess.check_output([program], text=True).splitlines())

    def describe(field: Field) -> str:
        class_, signed, size, offset = map(int, next(answers).split())
        kind = {1: "i" if signed else "u", 5: "p", 8: "f"}.get(class_, "x")
        if field.type == "const char*":
            kind = "s"
        elif field.type in ("dim3", "hsa_dim3_t"):
            kind = "d"
        elif kind == "x" and size == 8 and field.type.startswith("hsa_"):
            kind = "h"
        return f"{kind}{size}@{offset}"

    return {name: {field.name: describe(field) for field in fields} for name, fields in functions.items()}


def arguments_of(layout: dict[str, str]) -> list[str]:
    return [
        f"{name}:{place}" + (f">{layout[name + '__val']}" if name + "__val" in layout else "")
        for name, place in layout.items()
        if not name.endswith("__val")
    ]


def hip_files(include: Path, old_include: Path, portable_types: set[str]) -> dict[str, str]:
    def layouts(folder: Path, functions: Functions, extra: str) -> dict[str, dict[str, str]]:
        prelude = f"#include <hip/hip_runtime_api.h>\n{extra}\n#include <hip/amd_detail/hip_prof_str.h>"
        return measure(folder, prelude, "hip_api_data_t", functions)

    ids, functions = read_hip(include)
    old_ids, old_functions = read_hip(old_include)
    current = layouts(include, functions, "#include <hip/hip_deprecated.h>")
    lines = {name: " ".join([str(ids[name]), name, *arguments_of(current[name])]) for name in functions}
    old_lines = [
        " ".join([str(old_ids[name]), name, *arguments_of(layout)])
        for name, layout in layouts(old_include, old_functions, "").items()
    ]
    portable = {
        name: [Field(field.type.replace("dim3", "roctracer_dim3_t"), field.name) for field in fields]
        for name, fields in functions.items()
        if all(words(field.type) <= portable_types for field in fields)
    }
    enumeration = [
        "enum hip_api_id_t {",
        "    HIP_API_ID_NONE = 0,",
        "    HIP_API_ID_FIRST = 1,",
        *(f"    HIP_API_ID_{name} = {id_}," for name, id_ in ids.items()),
        "    HIP_API_ID_hipChooseDevice = HIP_API_ID_hipChooseDeviceR0600,",
        "    HIP_API_ID_hipGetDeviceProperties = HIP_API_ID_hipGetDevicePropertiesR0600,",
        f"    HIP_API_ID_LAST = {max(ids.values())}",
        "};",
        "",
        "/* Applies X to the name of each function that has an id. */",
        "#define ROCTRACER_FOR_EACH_HIP_CALL(X) \\",
        " \\\n".join(f"    X({name})" for name in functions),
    ]
    arguments = union("roctracer_hip_arguments_t", portable, "    uint64_t words[187];")
    return {
        f"{HEADERS}/hip_ids.h": header(
            "hip_ids", "The ids of HIP 7.1. Unreported calls have 0.", enumeration
        ),
        f"{HEADERS}/hip_arguments.h": header("hip_arguments", "The arguments of HIP's calls.", arguments),
        f"{TABLES}/hip.txt": table("HIP 6 and 7.", list(lines.values())),
        f"{TABLES}/hip5.txt": table(
            "Where HIP 5 differs.", [line for line in old_lines if line not in lines.values()]
        ),
    }


def hsa_files(include: Path, old_include: Path) -> dict[str, str]:
    functions, results = read_hsa(include)
    # Only a C++ header declares these two.
    for name, fields in functions.items():
        functions[name] = [
            Field("void*", field.name) if re.search("intercept_handler|queue_notifier", field.type) else field
            for field in fields
        ]
    prelude = [
        *(f"#include <hsa/hsa{part}.h>" for part in ["", "_ext_amd", "_ext_image"]),
        *union("arguments", functions),
        "typedef struct { uint64_t id, phase, result; arguments args; } call;",
    ]
    layouts = measure(include, "\n".join(prelude), "call", functions)
    kinds = {
        field.type: layouts[name][field.name].split("@")[0]
        for name, fields in functions.items()
        for field in fields
    }
    known = words(
        "".join(without_comments(old_include / f"hsa/hsa{part}.h") for part in ["", "_ext_amd", "_ext_image"])
    )
    portable = {
        name: [for_older_hsa(field, known, kinds) for field in fields] for name, fields in functions.items()
    }
    result_kinds = {"void": "void", "hsa_signal_value_t": "i8", "uint64_t": "u8"}
    lines = [
        " ".join([str(id_), name, *arguments_of(layouts[name]), f"={result_kinds.get(results[name], 'u4')}"])
        for id_, name in enumerate(functions)
    ]
    enumeration = [
        "enum hsa_api_id_t {",
        *(f"    HSA_API_ID_{name} = {id_}," for id_, name in enumerate([*functions, "DISPATCH"])),
        "    HSA_API_ID_NUMBER",
        "};",
    ]
    arguments = union("roctracer_hsa_arguments_t", portable)
    purpose = "The arguments of HSA's calls. Types newer than ROCr 5.2 appear as plain ones of the same size."
    return {
        f"{HEADERS}/hsa_ids.h": header("hsa_ids", "The ids of ROCr 6.3.", enumeration),
        f"{HEADERS}/hsa_arguments.h": header("hsa_arguments", purpose, arguments),
        f"{TABLES}/hsa.txt": table("ROCr 6.3.", lines),
    }


def table(purpose: str, lines: list[str]) -> str:
    return "\n".join([f"# {purpose} signature.rs describes the format. {NOTICE}", *lines, ""])


def main() -> None:
    if len(sys.argv) not in (4, 5):
        sys.exit(__doc__)
    checkout = Path(__file__).resolve().parent.parent
    hip, old, hsa, root = [*map(Path, sys.argv[1:]), checkout][:4]
    c_types = words("const unsigned char short int long float void size_t uint64_t dim3")
    portable_types = c_types | words(without_comments(checkout / HEADERS / "hip_types.h"))
    for name, text in (hip_files(hip, old, portable_types) | hsa_files(hsa, old)).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


if __name__ == "__main__":
    main()

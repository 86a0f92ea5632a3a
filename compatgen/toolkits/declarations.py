"""Turn libclang's cursors into facts."""

import os
import re
from collections.abc import Iterator
from typing import Any

from clang.cindex import AvailabilityKind, Cursor, CursorKind, StorageClass, Type, TypeKind

from compatgen.dataset.records import Facts

_FUNCTION_TYPE = re.compile(r"(.*?) ?\((.*)\)")
_PARAMETER = re.compile(r"(?:[^,()]|\([^()]*\))+")


def top_level(cursor: Cursor) -> Iterator[tuple[str, Cursor]]:
    """Each declaration at file scope, with the name of its file."""
    for child in cursor.get_children():
        if child.kind in (CursorKind.LINKAGE_SPEC, CursorKind.UNEXPOSED_DECL):
            yield from top_level(child)
        elif child.location.file:
            yield os.path.basename(child.location.file.name), child


def declared(cursor: Cursor) -> Iterator[tuple[str, Facts]]:
    """The names that one declaration introduces."""
    if cursor.kind == CursorKind.FUNCTION_DECL:
        facts = {"kind": "function", "prototype": _prototype(cursor.type.spelling)}
        inline = {"inline": True} if cursor.storage_class == StorageClass.STATIC else {}
        yield cursor.spelling, facts | inline | _deprecation(cursor)
    elif cursor.kind == CursorKind.TYPEDEF_DECL:
        yield from _typedef(cursor)
    elif cursor.kind == CursorKind.ENUM_DECL:
        for constant in cursor.get_children():
            if constant.kind == CursorKind.ENUM_CONSTANT_DECL:
                value = {
                    "kind": "enumerator",
                    "enum": cursor.spelling,
                    "value": constant.enum_value,
                }
                yield constant.spelling, value | _deprecation(constant)


def _typedef(cursor: Cursor) -> Iterator[tuple[str, Facts]]:
    target = cursor.underlying_typedef_type
    canonical = target.get_canonical()
    facts: Facts = {"kind": "type", "form": _form(canonical)}
    if canonical.get_size() > 0:
        facts["layout"] = _layout(canonical)
    named = target.get_declaration()
    if named.kind == CursorKind.TYPEDEF_DECL:
        facts["alias"] = named.spelling
    yield cursor.spelling, facts | _deprecation(cursor)
    if named.kind == CursorKind.ENUM_DECL and named.spelling != cursor.spelling:
        yield named.spelling, facts | {"alias": cursor.spelling}  # the tag: cudaDataType_t


def _form(canonical: Type) -> str:
    if canonical.kind == TypeKind.POINTER:
        pointee = canonical.get_pointee()
        if pointee.kind == TypeKind.FUNCTIONPROTO:
            return f"callback {pointee.spelling}"
        return "pointer"
    forms = {TypeKind.ENUM: "enum", TypeKind.RECORD: "struct"}
    return forms.get(canonical.kind) or str(canonical.spelling)


def _layout(canonical: Type) -> dict[str, Any]:
    layout: dict[str, Any] = {"size": canonical.get_size(), "align": canonical.get_align()}
    if canonical.kind == TypeKind.RECORD:
        layout["fields"] = _fields(canonical)
    return layout


def _fields(record: Type) -> list[list[Any]]:
    """Each field's name and type; a struct or union that has no name brings its own fields."""
    fields = []
    for field in record.get_fields():
        spelling = field.type.spelling
        if field.type.get_declaration().is_anonymous():
            fields.append(
                [field.spelling, spelling.partition(" ")[0], _fields(field.type.get_canonical())]
            )
        else:
            fields.append([field.spelling, spelling])
    return fields


def _prototype(spelling: str) -> list[str]:
    result, parameters = _FUNCTION_TYPE.fullmatch(spelling).groups()  # type: ignore[union-attr]
    return [result, *(p.strip() for p in _PARAMETER.findall(parameters) if p != "void")]


def _deprecation(cursor: Cursor) -> Facts:
    return {"deprecated": True} if cursor.availability == AvailabilityKind.DEPRECATED else {}

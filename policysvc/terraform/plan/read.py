"""Turns bytes into a `Plan`, or says what they are instead."""

import gzip
import json
import re
import zlib
from io import BytesIO
from typing import IO, Any

from policysvc.model.errors import BadInput
from policysvc.model.limits import MIB, Limits, plan_too_large
from policysvc.terraform.plan.model import Plan
from policysvc.terraform.plan.shape import check_shape

HOW_TO_MAKE_ONE = "Make the plan with `terraform plan -out=tfplan`, then `terraform show -json tfplan > plan.json`."
GZIP_MAGIC = b"\x1f\x8b"
ZIP_MAGIC = b"PK\x03\x04"
_PART_OF_A_TOKEN = re.compile(r"[\w.+\\-]{0,12}\s*")


def read_plan(stream: IO[bytes], limits: Limits) -> Plan:
    """Read plan JSON, gzipped or not."""
    return parse_plan(read_plan_json(stream, limits))


def read_plan_json(stream: IO[bytes], limits: Limits) -> bytes:
    """Return the plan's bytes, after gunzip if it is compressed."""
    data = _read_bounded(stream, limits)
    if data.startswith(GZIP_MAGIC):
        try:
            data = _read_bounded(gzip.GzipFile(fileobj=BytesIO(data)), limits)
        except (OSError, EOFError, zlib.error):
            raise BadInput("The plan is gzip data that is damaged or cut short. Compress and send it again.") from None
    return data


def parse_plan(data: bytes) -> Plan:
    document = _parse(data)
    _check_kind(document)
    check_shape(document)
    return Plan(document)


def _read_bounded(stream: IO[bytes] | gzip.GzipFile, limits: Limits) -> bytes:
    buffer = BytesIO()
    while chunk := stream.read(4 * MIB):
        buffer.write(chunk)
        if buffer.tell() > limits.max_plan_mib * MIB:
            raise plan_too_large(limits)
    return buffer.getvalue()


def _parse(data: bytes) -> Any:
    if data.startswith(ZIP_MAGIC):
        raise BadInput("This is a binary plan file. Convert it with `terraform show -json PLANFILE > plan.json`.")
    try:
        return json.loads(data, parse_constant=_refuse_constant)
    except json.JSONDecodeError as error:
        raise BadInput(_explain(error)) from None
    except RecursionError:
        raise BadInput(f"The JSON is nested too deeply to be a plan. {HOW_TO_MAKE_ONE}") from None
    except UnicodeDecodeError:
        raise BadInput(f"The plan is not UTF-8 or UTF-16 text, or ends inside a character. {HOW_TO_MAKE_ONE}") from None
    except ValueError:
        raise BadInput(f"The plan holds a number that Terraform does not write. {HOW_TO_MAKE_ONE}") from None


def _refuse_constant(name: str) -> None:
    raise ValueError(name)


def _explain(error: json.JSONDecodeError) -> str:
    """Name the cause without quoting the text, which may hold secrets."""
    text = error.doc.strip()
    outside = error.doc[error.pos :] if error.msg == "Extra data" or error.pos < 2 else ""
    if not text:
        return f"The plan is empty. {HOW_TO_MAKE_ONE}"
    if text.startswith("[command]") or "::debug::" in outside or "::set-output" in outside:
        return (
            "The plan has extra lines from the wrapper of the hashicorp/setup-terraform action. "
            "Set `terraform_wrapper: false`, or run `terraform-bin show -json`."
        )
    if '"@level"' in text[:200]:
        return _LOG_STREAM
    if error.msg == "Extra data":
        what = "Two JSON documents are joined" if outside.startswith("{") else "Other text follows the JSON"
        return f"{what} at line {error.lineno}, column {error.colno}. Give one plan alone; write it with > and not >>."
    if not text.startswith("{"):
        return f"This is not JSON: it does not start with {{. {HOW_TO_MAKE_ONE}"
    if error.msg.startswith("Unterminated") or _PART_OF_A_TOKEN.fullmatch(error.doc, error.pos):
        return f"The plan is cut short after {len(error.doc):,} characters. Write or download it again."
    return f"The plan is not valid JSON at line {error.lineno}, column {error.colno}: {error.msg}. {HOW_TO_MAKE_ONE}"


_LOG_STREAM = f"This is the log stream of `terraform plan -json`, not a plan. {HOW_TO_MAKE_ONE}"


def _check_kind(document: Any) -> None:
    if not isinstance(document, dict):
        raise BadInput(f"This JSON is not a Terraform plan: a plan is an object. {HOW_TO_MAKE_ONE}")
    if "@level" in document:
        raise BadInput(_LOG_STREAM)
    if not document.keys() & {"planned_values", "resource_changes", "errored"}:
        if "lineage" in document or "serial" in document:
            raise BadInput(f"This is a Terraform state file, not a plan. {HOW_TO_MAKE_ONE}")
        if "format_version" in document and document.keys() <= {
            "format_version",
            "terraform_version",
            "values",
            "checks",
        }:
            raise BadInput(f"This is state, which `terraform show -json` prints when given no plan. {HOW_TO_MAKE_ONE}")
        raise BadInput(
            f"This JSON is not a Terraform plan: it has no planned_values or resource_changes. {HOW_TO_MAKE_ONE}"
        )
    version = document.get("format_version")
    if not isinstance(version, str):
        raise BadInput(f"This JSON is not a Terraform plan: it has no format_version string. {HOW_TO_MAKE_ONE}")
    if version.partition(".")[0] not in ("0", "1"):
        raise BadInput(
            "The plan's format_version is not 0.x or 1.x, the formats that policysvc reads. Upgrade policysvc."
        )
    if document.get("errored") is True:
        raise BadInput(
            "Planning failed (errored: true), so resources are missing. Fix Terraform's errors and plan again."
        )

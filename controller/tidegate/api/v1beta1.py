"""Kueue's older API version: how its objects, their schemas and its Configuration differ from v1beta2.

Every field of v1beta2, Tidegate's own included, exists in v1beta1 too, so a round trip loses nothing. No function here
changes its argument.
"""

import copy
import re
from typing import Any

from tidegate.api.configuration import PODS_READY_GATE
from tidegate.api.fields import Json
from tidegate.api.names import API_VERSION as NEW_API_VERSION
from tidegate.api.names import GROUP, OLD_SPELLING_ANNOTATION

VERSION = "v1beta1"
API_VERSION = f"{GROUP}/{VERSION}"
CONFIGURATION_API_VERSION = f"config.{API_VERSION}"

# The kinds that need the conversion webhook, each with a section, and the old and the new name of a field in it.
RENAMED = {"ClusterQueue": ("spec", "cohort", "cohortName"), "LocalQueue": ("status", "flavorUsage", "flavorsUsage")}
_OLD_MAY_STOP_SEARCH = {"whenCanBorrow": "Borrow", "whenCanPreempt": "Preempt"}
_CHECKS, _STRATEGY = "admissionChecks", "admissionChecksStrategy"


def is_served(kind: str) -> bool:
    return kind != "Workload"


def upgraded(old: Json) -> Json:
    """The object in v1beta2. What is malformed stays as it is, for validation to find."""
    new = copy.deepcopy(old) | {"apiVersion": NEW_API_VERSION}
    if renamed := RENAMED.get(str(new.get("kind"))):
        rename(new.get(renamed[0]), *renamed[1:])
    if isinstance(spec := new.get("spec"), dict):
        for field in _old_spellings(old):
            if field != _CHECKS:
                spec["flavorFungibility"][field] = "MayStopSearch"
            elif checks := spec.pop(_CHECKS):
                spec[_STRATEGY] = {_CHECKS: [{"name": name} for name in checks]}
    return new


def _old_spellings(old: Json) -> list[str]:
    """The fields of a ClusterQueue that v1beta1 can write in two ways, and that are written in the older."""
    spec = old.get("spec") if old.get("kind") == "ClusterQueue" else None
    if not isinstance(spec, dict):
        return []
    search = spec.get("flavorFungibility")
    found = [f for f, value in _OLD_MAY_STOP_SEARCH.items() if isinstance(search, dict) and search.get(f) == value]
    checks = spec.get(_CHECKS)
    return [*found, _CHECKS] if isinstance(checks, list) and not (checks and _STRATEGY in spec) else found


def to_stored(old: Json) -> Json:
    """The object in v1beta2, with a note of the older spellings in it.

    Without the note it would read back differently from its manifest, and `kubectl apply` could not remove a check.
    """
    new = upgraded(old)
    if spellings := _old_spellings(old):
        metadata = new.setdefault("metadata", {})
        metadata["annotations"] = (metadata.get("annotations") or {}) | {OLD_SPELLING_ANNOTATION: ",".join(spellings)}
    return new


def from_stored(new: Json) -> Json:
    """The object in v1beta1, spelt as it was written where that still says the same."""
    old: Json = copy.deepcopy(new) | {"apiVersion": API_VERSION}
    if renamed := RENAMED.get(old["kind"]):
        rename(old.get(renamed[0]), renamed[2], renamed[1])
    spec, annotations = old.get("spec", {}), old.get("metadata", {}).get("annotations") or {}
    spellings = annotations.pop(OLD_SPELLING_ANNOTATION, "").split(",")
    for field, value in _OLD_MAY_STOP_SEARCH.items():
        if field in spellings and spec.get("flavorFungibility", {}).get(field) == "MayStopSearch":
            spec["flavorFungibility"][field] = value
    rules = spec.get(_STRATEGY, {}).get(_CHECKS, [])
    if _CHECKS in spellings and not any(rule.get("onFlavors") for rule in rules):
        spec.pop(_STRATEGY, None)
        spec[_CHECKS] = [rule.get("name") for rule in rules]
    return old


def rename(section: Any, old: str, new: str) -> None:
    """Rename a field in place, unless both names are there."""
    if isinstance(section, dict) and old in section and new not in section:
        section[new] = section.pop(old)


def in_old_terms(fault: str, old: Json) -> str:
    """A fault of the upgraded object, with the path that its field has in the old one."""
    if _CHECKS in _old_spellings(old):
        fault = re.sub(rf"^spec\.{_STRATEGY}\.{_CHECKS}(\[\d+\])?(\.name)?", rf"spec.{_CHECKS}\1", fault)
    if isinstance(spec := old.get("spec"), dict) and "cohort" in spec:
        fault = re.sub(r"^spec\.cohortName\b", "spec.cohort", fault)
    return fault


def schema(kind: str, new: Json) -> Json:
    """The schema of a kind in v1beta1, given that of v1beta2."""
    old = copy.deepcopy(new)
    sections = old["properties"]
    spec, status = (sections.get(name, {}).get("properties", {}) for name in ("spec", "status"))
    if renamed := RENAMED.get(kind):
        rename(sections[renamed[0]]["properties"], renamed[2], renamed[1])
    dropped = {"description": "Accepted, and not stored.", "x-kubernetes-preserve-unknown-fields": True}
    if kind in ("ClusterQueue", "Cohort"):
        status["fairSharing"]["properties"]["admissionFairSharingStatus"] = dropped
    if kind == "ClusterQueue":
        status["pendingWorkloadsStatus"] = dropped
        names = {"type": "array", "maxItems": 64, "items": {"type": "string", "maxLength": 316}}
        spec[_CHECKS] = names | {"description": "AdmissionChecks that apply to every flavor."}
        for field, value in _OLD_MAY_STOP_SEARCH.items():
            spec["flavorFungibility"]["properties"][field]["enum"].append(value)
        rule = f"!has(self.{_STRATEGY}) || !has(self.{_CHECKS}) || size(self.{_CHECKS}) == 0"
        sections["spec"]["x-kubernetes-validations"] = [
            {"rule": rule, "message": f"give {_CHECKS} or {_STRATEGY}, not both"}
        ]
    elif kind == "LocalQueue":
        status["flavors"] = dropped
    elif kind == "AdmissionCheck":
        spec["retryDelayMinutes"] = dropped
    return old


def upgraded_configuration(old: Json) -> tuple[Json, list[str]]:
    """The Configuration in v1beta2 with the same meaning, and a note on each setting that had to be left out.

    In v1beta1 two sections are off unless they say `enable: true`. In v1beta2 one is on if it is there, and the other
    unless a feature gate turns it off.
    """
    new, notes = copy.deepcopy(old) | {"apiVersion": f"config.{NEW_API_VERSION}"}, []
    defaults: dict[str, Json] = {
        "waitForPodsReady": {"timeout": "5m", "blockAdmission": True},
        "fairSharing": {"preemptionStrategies": ["LessThanOrEqualToFinalShare", "LessThanInitialShare"]},
    }
    for name, default in defaults.items():
        section = new.get(name, {})
        if isinstance(section, dict) and isinstance(section.get("enable", False), bool):
            if section.pop("enable", False):
                new[name] = default | {key: value for key, value in section.items() if value != []}
            elif new.pop(name, None):
                notes.append(f"{name}: its settings are left out, since it does not say enable: true")
    if "waitForPodsReady" not in new and isinstance(gates := new.setdefault("featureGates", {}), dict):
        gates[PODS_READY_GATE] = True
    if new.pop("queueVisibility", None):
        notes.append("queueVisibility: left out: `tidegate status` lists the Jobs that wait")
    if isinstance(integrations := new.get("integrations"), dict) and integrations.pop("podOptions", None):
        notes.append("integrations.podOptions: left out: managedJobsNamespaceSelector chooses the namespaces")
    return new, notes

"""Kueue's older API version: how its objects, their schemas and its Configuration differ from v1beta2.

Every field of v1beta2, Tidegate's own included, exists in v1beta1 too, so a round trip loses nothing. No function here
changes its argument.
"""

import copy
import re
from typing import Any, NamedTuple

from tidegate.api.configuration import PODS_READY_GATE
from tidegate.api.fields import Json
from tidegate.api.names import API_VERSION as NEW_API_VERSION
from tidegate.api.names import GROUP, OLD_SPELLING_ANNOTATION

VERSION = "v1beta1"
API_VERSION = f"{GROUP}/{VERSION}"
CONFIGURATION_API_VERSION = f"config.{API_VERSION}"


class RenamedField(NamedTuple):
    section: str
    old: str
    new: str


# The kinds that need the conversion webhook.
RENAMED = {
    "ClusterQueue": RenamedField("spec", "cohort", "cohortName"),
    "LocalQueue": RenamedField("status", "flavorUsage", "flavorsUsage"),
}
_OLD_MAY_STOP_SEARCH = {"whenCanBorrow": "Borrow", "whenCanPreempt": "Preempt"}
_CHECKS = "admissionChecks"
_STRATEGY = "admissionChecksStrategy"


def is_served(kind: str) -> bool:
    return kind != "Workload"


def upgraded(old: Json) -> Json:
    """The object in v1beta2. What is malformed stays as it is, for validation to find."""
    new: Json = copy.deepcopy(old) | {"apiVersion": NEW_API_VERSION}
    renamed = RENAMED.get(str(new.get("kind")))
    if renamed:
        rename(new.get(renamed.section), renamed.old, renamed.new)
    for field in _old_spellings(old):
        spec = new["spec"]
        if field == _CHECKS:
            checks = spec.pop(_CHECKS)
            if checks:
                spec[_STRATEGY] = {_CHECKS: [{"name": name} for name in checks]}
        else:
            spec["flavorFungibility"][field] = "MayStopSearch"
    return new


def _old_spellings(old: Json) -> list[str]:
    """The fields of a ClusterQueue that v1beta1 can write in two ways, and that are written in the older."""
    spec = old.get("spec")
    if old.get("kind") != "ClusterQueue" or not isinstance(spec, dict):
        return []
    found = []
    search = spec.get("flavorFungibility")
    if isinstance(search, dict):
        found += [field for field, value in _OLD_MAY_STOP_SEARCH.items() if search.get(field) == value]
    checks = spec.get(_CHECKS)
    has_both_spellings = checks and _STRATEGY in spec  # left for validation to refuse
    if isinstance(checks, list) and not has_both_spellings:
        found.append(_CHECKS)
    return found


def to_stored(old: Json) -> Json:
    """The object in v1beta2, with a note of the older spellings in it.

    Without the note it would read back differently from its manifest, and `kubectl apply` could not remove a check.
    """
    new = upgraded(old)
    spellings = _old_spellings(old)
    if spellings:
        metadata = new.setdefault("metadata", {})
        metadata["annotations"] = (metadata.get("annotations") or {}) | {OLD_SPELLING_ANNOTATION: ",".join(spellings)}
    return new


def from_stored(new: Json) -> Json:
    """The object in v1beta1, spelt as it was written where that still says the same."""
    old: Json = copy.deepcopy(new) | {"apiVersion": API_VERSION}
    renamed = RENAMED.get(old["kind"])
    if renamed:
        rename(old.get(renamed.section), renamed.new, renamed.old)
    spec = old.get("spec", {})
    annotations = old.get("metadata", {}).get("annotations") or {}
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
    spec = old.get("spec")
    if isinstance(spec, dict) and "cohort" in spec:
        fault = re.sub(r"^spec\.cohortName\b", "spec.cohort", fault)
    return fault


def schema(kind: str, new: Json) -> Json:
    """The schema of a kind in v1beta1, given that of v1beta2."""
    old = copy.deepcopy(new)
    sections = old["properties"]
    spec = sections.get("spec", {}).get("properties", {})
    status = sections.get("status", {}).get("properties", {})
    renamed = RENAMED.get(kind)
    if renamed:
        rename(sections[renamed.section]["properties"], renamed.new, renamed.old)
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

    In v1beta1, fairSharing and waitForPodsReady are off unless they say `enable: true`. In v1beta2, fairSharing is on
    if it is there, and waitForPodsReady is on unless a feature gate turns it off.
    """
    new = copy.deepcopy(old) | {"apiVersion": f"config.{NEW_API_VERSION}"}
    notes = []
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
    if "waitForPodsReady" not in new:
        gates = new.setdefault("featureGates", {})
        if isinstance(gates, dict):
            gates[PODS_READY_GATE] = True
    if new.pop("queueVisibility", None):
        notes.append("queueVisibility: left out: `tidegate status` lists the Jobs that wait")
    integrations = new.get("integrations")
    if isinstance(integrations, dict) and integrations.pop("podOptions", None):
        notes.append("integrations.podOptions: left out: managedJobsNamespaceSelector chooses the namespaces")
    return new, notes

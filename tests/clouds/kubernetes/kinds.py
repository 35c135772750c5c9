"""The kinds that are served, with the numbers of their main fields in generated.proto."""

from typing import Any

#: Names and types by number. `[T]` is a list, `(str, T)` a map, and a dict another message.
type Message = dict[int, tuple[str, Any]]

_STRINGS = (str, str)
METADATA: Message = {
    1: ("name", str),
    2: ("generateName", str),
    11: ("labels", _STRINGS),
    12: ("annotations", _STRINGS),
}
_RULE: Message = {1: ("verbs", [str]), 2: ("apiGroups", [str]), 3: ("resources", [str])}
_SUBJECT: Message = {
    1: ("kind", str),
    2: ("apiGroup", str),
    3: ("name", str),
    4: ("namespace", str),
}
_BINDING: Message = {
    2: ("subjects", [_SUBJECT]),
    3: ("roleRef", {1: ("apiGroup", str), 2: ("kind", str), 3: ("name", str)}),
}
_CONTAINER: Message = {
    1: ("name", str),
    2: ("image", str),
    13: ("terminationMessagePath", str),
    14: ("imagePullPolicy", str),
}
_POD: Message = {
    2: ("containers", [_CONTAINER]),
    3: ("restartPolicy", str),
    4: ("terminationGracePeriodSeconds", int),
    6: ("dnsPolicy", str),
    21: ("automountServiceAccountToken", bool),
    27: ("shareProcessNamespace", bool),
    30: ("enableServiceLinks", bool),
}
_DEPLOYMENT: Message = {
    1: ("replicas", int),
    2: ("selector", {1: ("matchLabels", _STRINGS)}),
    3: ("template", {1: ("metadata", METADATA), 2: ("spec", _POD)}),
    6: ("revisionHistoryLimit", int),
    9: ("progressDeadlineSeconds", int),
}
_SERVICE: Message = {
    1: ("ports", [{1: ("name", str), 2: ("protocol", str), 3: ("port", int)}]),
    2: ("selector", _STRINGS),
    4: ("type", str),
    7: ("sessionAffinity", str),
}

KINDS: dict[str, Message] = {
    "ClusterRole": {2: ("rules", [_RULE])},
    "ClusterRoleBinding": _BINDING,
    "ConfigMap": {2: ("data", _STRINGS)},
    "Deployment": {2: ("spec", _DEPLOYMENT)},
    "Namespace": {},
    "Role": {2: ("rules", [_RULE])},
    "RoleBinding": _BINDING,
    "Secret": {2: ("data", (str, bytes)), 3: ("type", str), 4: ("stringData", (str, bytes))},
    "Service": {2: ("spec", _SERVICE)},
    "ServiceAccount": {4: ("automountServiceAccountToken", bool)},
}

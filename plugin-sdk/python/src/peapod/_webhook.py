"""Declares a webhook."""

from collections.abc import Sequence
from typing import Literal

from ._admission import Hook, Operation, spec_type_of
from ._kinds import Kind, manifest_entry
from ._options import listed
from ._registry import Webhook, registry
from ._schema import present
from ._selector import Labels, as_selector, selector_text


def webhook(
    kind: Kind,
    *,
    validate: Hook | None = None,
    mutate: Hook | None = None,
    name: str | None = None,
    reads: Sequence[Kind] = (),
    labels: Labels | None = None,
    operations: Sequence[Operation] | None = None,
    failure_policy: Literal["Fail", "Ignore"] | None = None,
) -> None:
    """Has the API server ask before it writes an object of a kind, which may be the plugin's own or any other.

    `mutate` edits the object, and then `validate` judges it. Each takes an `Admission[Spec]`, or a plain `Admission`.
    If the spec does not fit its type, `mutate` is skipped and `validate` refuses the write. A `Stop` refuses too.

    `name` is by default the kind in lower case. `reads` has the other kinds that the functions read. With `labels`,
    only matching objects are sent. `operations` is CREATE and UPDATE by default. `failure_policy` applies when there is
    no answer, as after a crash: by default "Fail" on the plugin's own kinds, and "Ignore" on others.
    """
    if not isinstance(kind, Kind):
        raise TypeError('webhook needs a Kind, such as POD or Kind("example.com/v1", "Website")')
    name = name or kind.name.lower()
    if name in registry.webhooks:
        raise ValueError(f'two webhooks are called "{name}": give one of them a name=…')
    if validate is None and mutate is None:
        raise TypeError(f"the webhook {name} does nothing: give it validate=…, mutate=… or both")
    # A wrong signature should fail the build rather than a call.
    for function in filter(None, (validate, mutate)):
        spec_type_of(function)
    objects = {"apiVersion": kind.api_version, "kind": kind.name}
    if labels is not None:
        objects["labels"] = selector_text(as_selector(labels))
    manifest = {"name": name, "for": objects} | present(
        {
            "validate": validate is not None,
            "mutate": mutate is not None,
            "failurePolicy": failure_policy,
            "reads": [manifest_entry(read) for read in listed("reads", reads, Kind)],
        }
    )
    if operations is not None:
        manifest["operations"] = listed("operations", operations, str)
    registry.webhooks[name] = Webhook(validate, mutate, manifest)

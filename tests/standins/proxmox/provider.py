"""The Terraform provider. It validates and plans by the schema, and leaves the rest to the cluster in cluster.py."""

import json
import os
import re
import urllib.error
import urllib.request
from pathlib import Path

import msgpack
import tf.provider
from tf.gen import tfplugin_pb2 as pb
from tf.gen import tfplugin_pb2_grpc as rpc
from tf.runner import run_provider
from tf.types import Unknown
from tf.utils import to_dynamic_value

SCHEMA = json.loads(Path(__file__).with_name("schema.json").read_text())
TYPES = {"int": "number", "float": "number", "list(string)": ["list", "string"], "map(string)": ["map", "string"]}


def read_dynamic_value(value):
    """tf's own doesn't know the unknown values that Terraform has refined."""
    return msgpack.unpackb(value.msgpack, ext_hook=lambda *_: Unknown) if value.msgpack else None


def type_of(spec):
    if spec["type"] == "object":
        return ["object", {name: type_of(inner) for name, inner in spec["attributes"].items()}]
    return TYPES.get(spec["type"], spec["type"])


def block_of(specs):
    block = pb.Schema.Block()
    for name, spec in specs.items():
        if spec["type"] == "block_list":
            counts = {key: spec.get(key, 0) for key in ("min_items", "max_items")}
            block.block_types.add(type_name=name, block=block_of(spec["attributes"]), nesting="LIST", **counts)
        else:
            flags = {flag: spec.get(flag, False) for flag in ("optional", "required", "computed", "sensitive")}
            block.attributes.add(name=name, type=json.dumps(type_of(spec)).encode(), **flags)
    return block


def faults(specs, config):
    for name, spec in specs.items():
        value, others = config[name], {other for other in specs if config[other] is not None}
        if len(others & set(spec.get("exactly_one_of", []))) != bool(spec.get("exactly_one_of")):
            yield f"exactly one of {spec['exactly_one_of']} must be set"
        if value is None or value is Unknown:
            continue
        if set(spec.get("requires", [])) - others or set(spec.get("conflicts_with", [])) & others:
            yield f"{name} lacks what it requires, or conflicts with another"
        for item in value if isinstance(value, list) else [value]:
            if item is Unknown or item in spec.get("also_allowed", []):
                continue
            if spec["type"] == "block_list":
                yield from faults(spec["attributes"], item)
            elif (
                item not in spec.get("allowed", [item])
                or ("pattern" in spec and not re.search(spec["pattern"], item))
                or (spec["type"] in ("int", "float") and not spec.get("min", item) <= item <= spec.get("max", item))
            ):
                yield f"{name} can't be {item!r}"


def planned(specs, proposed, config, prior):
    state = dict(proposed)
    for name, spec in specs.items():
        was = (prior or {}).get(name)
        if spec["type"] == "block_list" and isinstance(proposed[name], list):
            olds = [*(was or []), *[None] * len(proposed[name])]
            state[name] = [
                planned(spec["attributes"], *three) for three in zip(proposed[name], config[name], olds, strict=False)
            ]
        elif config[name] is None and "default" in spec:
            state[name] = spec["default"]
        elif config[name] is None and spec.get("computed") and prior is None:
            state[name] = Unknown
        elif name == "volume" and was and was.startswith(f"{proposed[name]}:"):
            state[name] = was
    return state


def forcing(specs, prior, state, path=()):
    for name, spec in specs.items():
        if spec["type"] != "block_list":
            if (spec.get("force_new") or name == "vm_id") and prior[name] != state[name]:
                yield (*path, name)
        elif isinstance(state[name], list):
            if spec.get("force_new") and len(prior[name]) != len(state[name]):
                yield (*path, name)
            for index, pair in enumerate(zip(prior[name], state[name], strict=False)):
                yield from forcing(spec["attributes"], *pair, (*path, name, index))


def errors(*texts):
    return [pb.Diagnostic(severity="ERROR", summary=text) for text in texts]


def cluster(verb, kind, **body):
    """The new state, and any errors. As in Go, SSL_CERT_FILE decides whom to trust."""
    data = json.dumps({"kind": kind, **body}, default=lambda unknown: None).encode()
    headers = {"Authorization": f"PVEAPIToken={os.environ['PROXMOX_VE_API_TOKEN']}"}
    request = urllib.request.Request(f"{os.environ['PROXMOX_VE_ENDPOINT']}/provider/{verb}", data, headers)
    with urllib.request.urlopen(request) as reply:
        state, error = json.load(reply)
    return to_dynamic_value(state), errors(*filter(None, [error]))


class Servicer(rpc.ProviderServicer):
    def __init__(self, _):
        pass

    def GetProviderSchema(self, *_):
        schemas = {name: pb.Schema(block=block_of(specs)) for name, specs in SCHEMA.items()}
        return pb.GetProviderSchema.Response(provider=schemas.pop("provider"), resource_schemas=schemas)

    def ValidateProviderConfig(self, *_):
        return pb.ValidateProviderConfig.Response()

    def ConfigureProvider(self, *_):
        lacking = {"PROXMOX_VE_ENDPOINT", "PROXMOX_VE_API_TOKEN"} - os.environ.keys()
        return pb.ConfigureProvider.Response(diagnostics=errors(*(f"{name} isn't set" for name in lacking)))

    def ValidateResourceConfig(self, request, _):
        found = faults(SCHEMA[request.type_name], read_dynamic_value(request.config))
        return pb.ValidateResourceConfig.Response(diagnostics=errors(*found))

    def UpgradeResourceState(self, request, _):
        return pb.UpgradeResourceState.Response(upgraded_state=to_dynamic_value(json.loads(request.raw_state.json)))

    def ReadResource(self, request, _):
        state, failed = cluster("read", request.type_name, prior=read_dynamic_value(request.current_state))
        return pb.ReadResource.Response(new_state=state, diagnostics=failed)

    def ImportResourceState(self, request, _):
        state, failed = cluster("adopt", request.type_name, key=request.id)
        found = [] if failed else [pb.ImportResourceState.ImportedResource(type_name=request.type_name, state=state)]
        return pb.ImportResourceState.Response(imported_resources=found, diagnostics=failed)

    def PlanResourceChange(self, request, _):
        values = request.proposed_new_state, request.config, request.prior_state
        specs, (proposed, config, prior) = SCHEMA[request.type_name], map(read_dynamic_value, values)
        state = proposed and planned(specs, proposed, config, prior)
        response = pb.PlanResourceChange.Response(planned_state=to_dynamic_value(state), legacy_type_system=True)
        for path in forcing(specs, prior, state) if prior and state else ():
            steps = [{"element_key_int" if isinstance(step, int) else "attribute_name": step} for step in path]
            response.requires_replace.add(steps=steps)
        return response

    def ApplyResourceChange(self, request, _):
        prior, state = map(read_dynamic_value, (request.prior_state, request.planned_state))
        state, failed = cluster("apply", request.type_name, prior=prior, state=state)
        return pb.ApplyResourceChange.Response(new_state=state, diagnostics=failed, legacy_type_system=True)

    def StopProvider(self, *_):
        return pb.StopProvider.Response()


if __name__ == "__main__":
    tf.provider.ProviderServicer = Servicer
    run_provider(None)

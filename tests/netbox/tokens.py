"""Run by `netbox shell`: writes tokens into NETBOX_ROOT/tokens.

`admin` is an administrator's. `v1` and `v2` have only the rights that docs/how-to/netbox.md lists.
`no-delete` may delete only deprecated IP addresses, and `no-view` may not see the others either.
`devices` has only the rights that docs/how-to/add-hosts.md lists.
"""

import os
from pathlib import Path

from core.models import ObjectType
from users.models import ObjectPermission, Token, User


def user_with(name, constrained=()):
    user = User.objects.create(username=name)
    for action, models in (
        ("view", ["vrf", "prefix", "iprange"]),
        ("view", ["ipaddress"]),
        ("add", ["ipaddress"]),
        ("delete", ["ipaddress"]),
    ):
        is_constrained = action in constrained and models == ["ipaddress"]
        permission = ObjectPermission.objects.create(
            name=" ".join([name, action, *models]),
            actions=[action],
            constraints={"status": "deprecated"} if is_constrained else None,
        )
        permission.object_types.set(ObjectType.objects.filter(app_label="ipam", model__in=models))
        permission.users.add(user)
    return user


def viewer_of_devices():
    user = User.objects.create(username="devices")
    permission = ObjectPermission.objects.create(name="devices", actions=["view"])
    permission.object_types.set(ObjectType.objects.filter(app_label="dcim", model__in=["device", "interface"]))
    permission.users.add(user)
    return user


adapter = user_with("ferrule")
folder = Path(os.environ["NETBOX_ROOT"], "tokens")
folder.mkdir()
for name, user, version in (
    ("admin", User.objects.create(username="admin", is_superuser=True), 2),
    ("v1", adapter, 1),
    ("v2", adapter, 2),
    ("no-delete", user_with("no-delete", ["delete"]), 2),
    ("no-view", user_with("no-view", ["view", "delete"]), 2),
    ("devices", viewer_of_devices(), 2),
):
    token = Token(user=user, version=version)
    token.save()
    (folder / name).write_text(token.token if version == 1 else f"nbt_{token.key}.{token.token}")

"""Run by `netbox shell`: writes three tokens into NETBOX_ROOT/tokens.

`admin` is an administrator's. `v1` and `v2` have only the rights that docs/netbox.md lists.
"""

import os
from pathlib import Path

from core.models import ObjectType
from users.models import ObjectPermission, Token, User

admin = User.objects.create(username="admin", is_superuser=True)
adapter = User.objects.create(username="ferrule")
for actions, models in (
    (["view"], ["vrf", "prefix", "iprange"]),
    (["view", "add", "delete"], ["ipaddress"]),
):
    permission = ObjectPermission.objects.create(name=" ".join(models), actions=actions)
    permission.object_types.set(ObjectType.objects.filter(app_label="ipam", model__in=models))
    permission.users.add(adapter)

folder = Path(os.environ["NETBOX_ROOT"], "tokens")
folder.mkdir()
for name, user, version in (("admin", admin, 2), ("v1", adapter, 1), ("v2", adapter, 2)):
    token = Token(user=user, version=version)
    token.save()
    (folder / name).write_text(token.token if version == 1 else f"nbt_{token.key}.{token.token}")

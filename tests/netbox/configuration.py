"""Settings of a throwaway NetBox. PostgreSQL and Redis listen on sockets in NETBOX_ROOT."""

import os

root = os.environ["NETBOX_ROOT"]

ALLOWED_HOSTS = ["127.0.0.1"]
DATABASES = {"default": {"NAME": "postgres", "USER": "netbox", "HOST": root, "CONN_MAX_AGE": 300}}
REDIS = {
    "tasks": {"URL": f"unix://{root}/redis.sock?db=0"},
    "caching": {"URL": f"unix://{root}/redis.sock?db=1"},
}
SECRET_KEY = "for tests only " * 4
API_TOKEN_PEPPERS = {1: "for tests only " * 4}
ISOLATED_DEPLOYMENT = True
CENSUS_REPORTING_ENABLED = False

#!/usr/bin/python
"""Adds a note to a database. An ordinary module: it knows nothing of turbod."""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import store


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "database": {"type": "path", "required": True},
            "text": {"type": "str", "required": True},
        }
    )
    connection, uses = store.connect(module.params["database"])
    with connection:
        added = connection.execute(
            "INSERT OR IGNORE INTO notes VALUES (?)", [module.params["text"]]
        ).rowcount
    module.exit_json(changed=bool(added), uses=uses)


if __name__ == "__main__":
    main()

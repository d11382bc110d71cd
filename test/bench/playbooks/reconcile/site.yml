# One reconcile of an operator: it reads the cluster, applies its objects, and records its status.
# Every run finds none of its objects, because `instance` is new.
- hosts: localhost
  gather_facts: false
  roles:
    - dashboard

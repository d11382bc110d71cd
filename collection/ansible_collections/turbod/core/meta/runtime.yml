requires_ansible: ">=2.13"

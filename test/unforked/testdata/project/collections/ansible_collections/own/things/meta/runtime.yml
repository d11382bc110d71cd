requires_ansible: ">=2.13"
plugin_routing:
  filter:
    retired:
      redirect: ansible.builtin.quote
      deprecation: {removal_version: 9.0.0, warning_text: Use quote.}

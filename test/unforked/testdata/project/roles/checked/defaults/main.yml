size: "{{ double }}"

domain: example.test
rack: "rack{{ number | int // 20 }}"
fqdn: "{{ inventory_hostname }}.{{ rack }}.{{ domain }}"
address: "10.0.{{ number | int // 250 }}.{{ number | int % 250 }}"
node_port: 7000
weight: "{{ 2 if number | int is even else 1 }}"

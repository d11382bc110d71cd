- command: {argv: [echo, "{{ early[case] if item == 2 else 0 }}"]}
  vars:
    early:
      own: "{% set t = tree %}{{ meddler }} {{ t }} {{ tree }}"
      namespaced: "{% set t = ansible_facts.tree %}{{ meddler }} {{ t }} {{ ansible_facts.tree }}"
      same_view: "{% set a = hostvars.h1 %}{% set t, n = a.tree, a.ansible_facts %}{{ a.meddler }} {{ t }} {{ n.tree }} {{ a.tree }}"
      two_views: "{% set a, b = hostvars.h1, hostvars.h1 %}{% set t = b.tree %}{{ a.meddler }} {{ t }} {{ b.meddler }} {{ a.tree }} {{ t }}"
      inside: "{% set a, b = hostvars.h1, hostvars.h1 %}{{ a.around_meddler }} {{ b.tree }} {{ b.group_names }} {{ a.group_names }}"
      cached: "{% set a = hostvars.h1 %}{{ meddler }} {{ a.both }} {{ a.ansible_facts.both }} {{ hostvars.h1.ansible_facts.both }}"
  loop: [1, 2]
  register: echoed
  no_log: true
- debug: {msg: "{{ echoed.results[1].stdout }}"}

hard_section_{N}: true
hard_rule_{N}_1: "{{ hard_section_{N} }}"
hard_rule_{N}_2: "{{ hard_rule_{N}_1 and hard_profile == 'server' }}"
hard_rule_{N}_3: "{{ hard_rule_{N}_1 and hard_strict }}"
hard_rule_{N}_4: "{{ hard_disruptive | bool }}"
hard_rule_{N}_5: true
hard_service_{N}: service{N}
hard_file_{N}: "{{ hard_etc }}/{{ hard_service_{N} }}.conf"
hard_policy_{N}: "{{ hard_file_{N} | regex_replace('conf$', 'policy') }}"
hard_tries_{N}: "{{ 3 if hard_strict else 5 }}"
hard_settings_{N}: {tries: "{{ hard_tries_{N} }}", owner: "{{ hard_owner }}", timeout: {N}0}
hard_packages_{N}: "{{ hard_banned + [hard_service_{N}] }}"
hard_title_{N}: "{N} | {{ hard_service_{N} | title }}"

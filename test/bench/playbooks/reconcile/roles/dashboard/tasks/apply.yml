- name: Apply the {{ object }}
  kubernetes.core.k8s:
    definition: "{{ lookup('template', object + '.yml.j2') }}"
